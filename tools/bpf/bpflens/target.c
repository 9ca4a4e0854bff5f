// SPDX-License-Identifier: GPL-2.0-only
/*
 * Targets: from NAME=KERNEL[,MODULE...] to BTF that can be searched.
 */

#include <bpf/libbpf.h>
#include <err.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "btf_check.h"
#include "file.h"
#include "target.h"

/* libbpf reads ELF, and a module's distilled base, only from a path. */
static struct btf *parse(const struct bytes *bytes, struct btf *base)
{
	int fd = memfd_create("btf", MFD_CLOEXEC);
	char *path = xasprintf("/proc/self/fd/%d", fd);
	struct btf *btf;

	if (write(fd, bytes->data, bytes->size) != (ssize_t)bytes->size)
		err(EXIT_BAD_INPUT, "memfd");
	btf = btf_checked(btf__parse_split(path, base));
	free(path);
	close(fd);
	return btf;
}

/* A boot image has no sections. Its BTF is the largest thing in it that parses as such. */
static struct btf *search_image(const struct bytes *bytes)
{
	struct btf *best = NULL;

	for (size_t at = 0; at + sizeof(struct btf_header) <= bytes->size; at += sizeof(u32)) {
		const struct btf_header *header = (void *)(bytes->data + at);
		bool is_swapped = header->magic == __builtin_bswap16(BTF_MAGIC);
		u32 parts[] = { header->hdr_len, header->str_off, header->str_len };
		struct btf *btf;
		u64 size = 0;

		if ((header->magic != BTF_MAGIC && !is_swapped) || header->version != BTF_VERSION)
			continue;
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
			size += is_swapped ? __builtin_bswap32(parts[i]) : parts[i];
		btf = size <= bytes->size - at ? btf_checked(btf__new(header, size)) : NULL;
		if (!btf)
			continue;

		if (!best || btf__type_cnt(btf) > btf__type_cnt(best)) {
			btf__free(best);
			best = btf;
		} else {
			btf__free(btf);
		}
		at += size - size % sizeof(u32) - sizeof(u32);
	}
	return best;
}

static bool has_type(const struct btf *btf, const char *name)
{
	return btf && btf__find_by_name_kind(btf, name, BTF_KIND_STRUCT) > 0;
}

static bool has_section(const struct bytes *bytes, const char *wanted)
{
	Elf_Scn *section = NULL;
	bool is_found = false;
	GElf_Shdr header;
	size_t names;
	Elf *elf;

	elf_version(EV_CURRENT);
	elf = elf_memory((char *)bytes->data, bytes->size);
	if (!elf_getshdrstrndx(elf, &names)) {
		while (!is_found && gelf_getshdr(section = elf_nextscn(elf, section), &header)) {
			const char *name = elf_strptr(elf, names, header.sh_name);

			is_found = name && !strcmp(name, wanted);
		}
	}
	elf_end(elf);
	return is_found;
}

/* An older libbpf ignores the section, and so takes a module's IDs for other types. */
static bool can_read_distilled_base(void)
{
	return libbpf_major_version() > 1 || libbpf_minor_version() >= 5;
}

static struct btf *load(const char *path, struct btf *base)
{
	struct error error;
	struct bytes bytes;
	struct btf *btf;
	bool is_elf;

	if (file_read(&bytes, path, &error) || file_unwrap_kernel(&bytes, &error))
		errx(EXIT_BAD_INPUT, "%s: %s", path, error.text);

	is_elf = bytes.size > SELFMAG && !memcmp(bytes.data, ELFMAG, SELFMAG);
	if (is_elf && !has_section(&bytes, ".BTF"))
		errx(EXIT_BAD_INPUT, "%s: it has no BTF, or is truncated", path);
	if (is_elf && has_section(&bytes, ".BTF.base") && !can_read_distilled_base())
		errx(EXIT_BAD_INPUT, "%s: its distilled base BTF needs libbpf 1.5, and this is %s",
		     path, libbpf_version_string());

	btf = parse(&bytes, base);
	if (!btf && is_elf)
		errx(EXIT_BAD_INPUT, "%s: it is truncated or corrupt, or %s", path,
		     base ? "not a module of that kernel" : "a module that lacks its kernel");

	/* What is left of a truncated kernel may have the BTF of a built-in BPF program. */
	if (!btf && !base) {
		btf = search_image(&bytes);
		btf = has_type(btf, "list_head") ? btf : NULL;
	}
	if (!btf)
		errx(EXIT_BAD_INPUT, "%s: no whole BTF was found in it", path);

	free(bytes.data);
	return btf;
}

static int compare_names(const struct named_type *a, const struct named_type *b)
{
	return a->length != b->length ? (a->length > b->length) - (a->length < b->length) :
					memcmp(a->name, b->name, a->length);
}

/* glibc's qsort() need not be stable, so the place in @order breaks ties. */
static int compare_places(const void *left, const void *right, void *index)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const struct named_type *types = index;

	return compare_names(&types[a], &types[b]) ?: (a > b) - (a < b);
}

static void make_index(struct target *target)
{
	struct named_type *all = NULL;
	size_t *order = NULL, count = 0, nr_places = 0;

	for (size_t i = 0; i < target->nr_btfs; i++) {
		const struct btf *btf = target->btfs[i];

		for (u32 id = i ? btf__type_cnt(target->btfs[0]) : 1; id < btf__type_cnt(btf);
		     id++) {
			struct type type = { btf, id };
			const char *name = type_name(type);

			if (!*name || kind_of(type) == BTF_KIND_FUNC)
				continue;
			*APPEND(order, nr_places) = count;
			*APPEND(all, count) = (struct named_type){ name, essential_length(name),
								   type };
		}
	}

	if (count)
		qsort_r(order, count, sizeof(*order), compare_places, all);
	for (size_t i = 0; i < count; i++)
		*APPEND(target->index, target->nr_named) = all[order[i]];
	free(order);
	free(all);
}

/* The types that have @name, flavors apart. */
const struct named_type *target_find(const struct target *target, const char *name,
				     size_t *count)
{
	const struct named_type key = { .name = name, .length = essential_length(name) };
	size_t low = 0, high = target->nr_named;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_names(&target->index[middle], &key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < target->nr_named && !compare_names(&target->index[high], &key))
		high++;
	*count = high - low;
	return *count ? &target->index[low] : NULL;
}

/* BTF has no version. The verifier's registers lost a member in the same release. */
static bool relaxes_context(const struct btf *btf)
{
	int id = btf__find_by_name_kind(btf, "bpf_reg_state", BTF_KIND_STRUCT);
	const struct btf_type *state = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; state && i < btf_vlen(state); i++) {
		if (!strcmp(btf__name_by_offset(btf, btf_members(state)[i].name_off), "off"))
			return false;
	}
	return state;
}

/* This exits on bad input. */
void target_open(struct target *target, const char *argument)
{
	char *files, *path;

	*target = (struct target){ .name = xasprintf("%s", argument) };
	files = strchr(target->name, '=');
	if (!files || files == target->name)
		errx(EXIT_BAD_INPUT, "--target %s: it should be NAME=KERNEL[,MODULE...]", argument);
	*files++ = '\0';

	/* A comma in the name of a file that exists is part of that name. */
	while (files) {
		struct btf *btf;

		path = files;
		if (access(path, F_OK))
			strsep(&files, ",");
		else
			files = NULL;
		btf = load(path, target->nr_btfs ? target->btfs[0] : NULL);
		*APPEND(target->btfs, target->nr_btfs) = btf;
	}

	make_index(target);
	target->relaxes_context = relaxes_context(target->btfs[0]);
}

void target_close(struct target *target)
{
	while (target->nr_btfs)
		btf__free(target->btfs[--target->nr_btfs]);
	free(target->btfs);
	free(target->index);
	free(target->name);
}
