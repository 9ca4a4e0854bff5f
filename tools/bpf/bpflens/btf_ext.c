// SPDX-License-Identifier: GPL-2.0-only
/*
 * .BTF.ext, for an object's source lines and CO-RE relocations. libbpf has no way to
 * list either. Documentation/bpf/btf.rst gives the format, which is all 32-bit words.
 */

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "object.h"

/* The words of the header. Each table has its offset there, and then its size. */
#define HEADER_SIZE	1
#define HEADER_LINES	4
#define HEADER_CORE	6

/* Both kinds of record have at least four words, and the first is an offset in the code. */
#define RECORD_WORDS	4

struct tables {
	struct object *object;
	size_t nr_words;
	const struct section *sections;
	size_t nr_sections;
};

static bool add_line(struct object *object, u32 site, const u32 *record)
{
	const struct bpf_line_info *line = (const void *)record;

	object->sites[site].line = line;
	return btf__name_by_offset(object->btf, line->file_name_off) &&
	       btf__name_by_offset(object->btf, line->line_off);
}

static bool add_relocation(struct object *object, u32 site, const u32 *record)
{
	struct bpf_core_relo *relocation = APPEND(object->relocations, object->nr_relocations);

	memcpy(relocation, record, sizeof(*relocation));
	relocation->insn_off = site;
	object->sites[site].relocation = object->nr_relocations - 1;
	return relocation->type_id < btf__type_cnt(object->btf) &&
	       btf__name_by_offset(object->btf, relocation->access_str_off);
}

static const struct section *find_section(const struct tables *t, u32 name_offset)
{
	const char *name = btf__name_by_offset(t->object->btf, name_offset);

	for (size_t i = 0; name && i < t->nr_sections; i++) {
		if (t->sections[i].nr_sites && !strcmp(t->sections[i].name, name))
			return &t->sections[i];
	}
	return NULL;
}

static bool read_table(const struct tables *t, u32 place,
		       bool (*add)(struct object *object, u32 site, const u32 *record))
{
	const u32 *words = t->object->btf_ext;
	u64 at, end, stride;

	if (words[HEADER_SIZE] / 4 < place + 2 || !words[place + 1])
		return true;

	at = ((u64)words[HEADER_SIZE] + words[place]) / 4;
	end = at + words[place + 1] / 4;
	stride = at < end && end <= t->nr_words ? words[at++] / 4 : 0;
	if (stride < RECORD_WORDS)
		return false;

	while (end - at >= 2) {
		const struct section *section = find_section(t, words[at++]);
		u64 count = words[at++];

		if (!section || count * stride > end - at)
			return false;
		for (; count--; at += stride) {
			u32 index = words[at] / sizeof(struct bpf_insn);

			if (index >= section->nr_sites ||
			    !add(t->object, section->first_site + index, &words[at]))
				return false;
		}
	}
	return at == end;
}

int btf_ext_read(struct object *object, const struct bytes *bytes, const struct section *sections,
		 size_t nr_sections, struct error *error)
{
	struct tables t = { object, bytes->size / 4, sections, nr_sections };
	u32 *words = check_allocation(malloc(bytes->size + 1));

	object->btf_ext = memcpy(words, bytes->data, bytes->size);
	for (size_t i = 0; i < t.nr_words; i++)
		words[i] = object->is_big_endian ? be32toh(words[i]) : le32toh(words[i]);

	if (t.nr_words <= HEADER_SIZE || words[HEADER_SIZE] > bytes->size ||
	    !read_table(&t, HEADER_LINES, add_line) || !read_table(&t, HEADER_CORE, add_relocation))
		return fail(error, "its .BTF.ext is corrupt");

	/* A line holds until the next. */
	for (size_t i = 1; i < object->nr_sites; i++) {
		struct site *site = &object->sites[i - 1];

		if ((!site[1].line || !BPF_LINE_INFO_LINE_NUM(site[1].line->line_col)) &&
		    site[1].function == site->function && site->line)
			site[1].line = site->line;
	}
	return 0;
}
