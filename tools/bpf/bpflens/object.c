// SPDX-License-Identifier: GPL-2.0-only
/*
 * A BPF object file. libbpf's own reader keeps sub-programs and relocations to itself.
 */

#include <byteswap.h>
#include <endian.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "btf_check.h"
#include "object.h"

struct reader {
	struct object *object;
	struct section *sections;
	size_t nr_sections;
	Elf_Data *symbols;
	size_t symbol_names;
	struct bytes btf_ext;
	struct error *error;
};

#define OUR_BYTE_ORDER	(htole16(1) == 1 ? ELFDATA2LSB : ELFDATA2MSB)

static bool is_foreign(const struct object *object)
{
	return (object->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB) != OUR_BYTE_ORDER;
}

/* The size of the BPF object that starts at @data, or zero. Its section headers come last. */
size_t object_size_at(const u8 *data, size_t room)
{
	Elf64_Ehdr header;
	u64 end;

	if (room < sizeof(header) || memcmp(data, ELFMAG, SELFMAG) || data[EI_CLASS] != ELFCLASS64)
		return 0;

	memcpy(&header, data, sizeof(header));
	if (data[EI_DATA] != OUR_BYTE_ORDER) {
		header.e_machine = bswap_16(header.e_machine);
		header.e_shnum = bswap_16(header.e_shnum);
		header.e_shoff = bswap_64(header.e_shoff);
	}
	if (header.e_machine != EM_BPF)
		return 0;

	end = header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr);
	return header.e_shoff > room || end > room ? room : MAX(end, sizeof(header));
}

static void add_code(struct reader *r, struct section *section, const Elf_Data *data)
{
	struct object *object = r->object;

	section->first_site = object->nr_sites;
	section->nr_sites = data->d_size / sizeof(struct bpf_insn);
	for (u32 i = 0; i < section->nr_sites; i++) {
		struct site *site = APPEND(object->sites, object->nr_sites);
		struct bpf_insn raw;

		memcpy(&raw, data->d_buf + i * sizeof(raw), sizeof(raw));
		site->insn = !is_foreign(object) ? raw :
			     (struct bpf_insn){ raw.code, raw.src_reg, raw.dst_reg,
						bswap_16(raw.off), bswap_32(raw.imm) };
		site->function = NONE;
		site->relocation = NONE;
	}
}

static int read_sections(struct reader *r)
{
	struct object *object = r->object;
	size_t names, count;

	if (elf_getshdrnum(object->elf, &count) || elf_getshdrstrndx(object->elf, &names) || !count)
		return fail(r->error, "it is truncated: its section headers are missing");

	for (size_t i = 0; i < count; i++) {
		struct section *section = APPEND(r->sections, r->nr_sections);
		Elf_Scn *scn = elf_getscn(object->elf, i);
		Elf_Data *data = elf_getdata(scn, NULL);
		GElf_Shdr header;

		section->constants = NONE;
		if (gelf_getshdr(scn, &header))
			section->name = elf_strptr(object->elf, names, header.sh_name);
		if (!section->name || (i && !data))
			return fail(r->error, "section %zu is truncated or corrupt", i);
		if (!i || !data->d_buf)
			continue;

		if (header.sh_flags & SHF_EXECINSTR) {
			add_code(r, section, data);
		} else if (header.sh_type == SHT_SYMTAB) {
			r->symbols = data;
			r->symbol_names = header.sh_link;
		} else if (!strncmp(section->name, ".rodata", strlen(".rodata"))) {
			section->constants = object->nr_constants;
			APPEND(object->constants, object->nr_constants)->bytes =
				(struct bytes){ data->d_buf, data->d_size };
		} else if (!strcmp(section->name, ".BTF.ext")) {
			r->btf_ext = (struct bytes){ data->d_buf, data->d_size };
		} else if (!strcmp(section->name, ".BTF") && !object->btf) {
			object->btf = btf_checked(btf__new(data->d_buf, data->d_size));
			if (!object->btf)
				return fail(r->error, "its BTF is corrupt");
		}
	}

	if (!object->btf)
		return fail(r->error, "it has no BTF: compile it with -g");
	if (!r->symbols)
		return fail(r->error, "it has no symbols: strip it with -g, which keeps them");
	return btf__set_pointer_size(object->btf, sizeof(u64));
}

static const char *read_symbol(struct reader *r, size_t index, GElf_Sym *symbol)
{
	if (index > INT32_MAX || !gelf_getsym(r->symbols, index, symbol))
		return NULL;
	return elf_strptr(r->object->elf, r->symbol_names, symbol->st_name) ?: "";
}

static int add_function(struct reader *r, const struct section *section, const GElf_Sym *symbol,
			const char *name)
{
	u64 first = symbol->st_value / sizeof(struct bpf_insn);
	u64 count = symbol->st_size / sizeof(struct bpf_insn);
	struct object *object = r->object;
	struct function *function;

	if (first + count > section->nr_sites)
		return fail(r->error, "function %s runs past its section", name);

	/* Of a weak function's names, or an alias, the first will do. */
	first += section->first_site;
	if (!count || object->sites[first].function != NONE)
		return 0;

	function = APPEND(object->functions, object->nr_functions);
	*function = (struct function){
		.name = name,
		.section = section->name,
		.start = first,
		.end = first + count,
		.is_program = strcmp(section->name, ".text"),
		.is_global = GELF_ST_BIND(symbol->st_info) != STB_LOCAL &&
			     GELF_ST_VISIBILITY(symbol->st_other) == STV_DEFAULT,
	};
	for (u32 i = function->start; i < function->end; i++) {
		if (object->sites[i].function != NONE)
			return fail(r->error, "function %s overlaps another", name);
		object->sites[i].function = object->nr_functions - 1;
	}
	return 0;
}

/* A loader can set any global, but the compiler has used the value of one that is only const. */
static int read_symbols(struct reader *r)
{
	const char *name;
	GElf_Sym symbol;

	for (size_t i = 1; (name = read_symbol(r, i, &symbol)); i++) {
		const struct section *section;
		struct constants *constants;

		if (symbol.st_shndx >= r->nr_sections)
			continue;
		section = &r->sections[symbol.st_shndx];
		if (GELF_ST_TYPE(symbol.st_info) == STT_FUNC && section->nr_sites &&
		    add_function(r, section, &symbol, name))
			return -1;
		if (section->constants == NONE || GELF_ST_BIND(symbol.st_info) == STB_LOCAL)
			continue;

		constants = &r->object->constants[section->constants];
		*APPEND(constants->settings, constants->nr_settings) =
			(struct setting){ name, symbol.st_value, symbol.st_size };
	}
	return 0;
}

static bool is_kconfig(const struct btf *btf, const char *name)
{
	int id = btf__find_by_name_kind(btf, ".kconfig", BTF_KIND_DATASEC);
	const struct btf_type *section = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; section && i < btf_vlen(section); i++) {
		struct type variable = { btf, btf_var_secinfos(section)[i].type };

		if (!strcmp(type_name(variable), name))
			return true;
	}
	return false;
}

static void link_site(struct reader *r, struct site *site, const GElf_Sym *symbol)
{
	const struct section *section = &r->sections[symbol->st_shndx];
	s64 at = symbol->st_value / sizeof(struct bpf_insn);

	site->reference = REFERS_TO_OTHER;
	if (!symbol->st_shndx) {
		site->reference = is_kconfig(r->object->btf, site->symbol) ? REFERS_TO_KCONFIG :
									     REFERS_TO_KSYM;
	} else if (section->constants != NONE) {
		site->reference = REFERS_TO_CONSTANTS;
		site->index = section->constants;
		site->offset = symbol->st_value + site->insn.imm;
	} else if (section->nr_sites) {
		/* A call's addend is in instructions, less one, and an address's in bytes. */
		at += is_wide(&site->insn) ? site->insn.imm / 8 : site->insn.imm + 1LL;
		site->reference = REFERS_TO_CODE;
		site->index = at >= 0 && at < section->nr_sites ? section->first_site + at : NONE;
	}
}

static int read_relocations(struct reader *r, Elf_Scn *scn)
{
	const struct section *section;
	GElf_Shdr header;
	GElf_Rel rel;

	if (!gelf_getshdr(scn, &header) || header.sh_type != SHT_REL ||
	    header.sh_info >= r->nr_sections || !r->sections[header.sh_info].nr_sites)
		return 0;

	section = &r->sections[header.sh_info];
	for (int i = 0; gelf_getrel(elf_getdata(scn, NULL), i, &rel); i++) {
		u64 at = rel.r_offset / sizeof(struct bpf_insn);
		const char *name;
		GElf_Sym symbol;

		name = read_symbol(r, GELF_R_SYM(rel.r_info), &symbol);
		if (!name || at >= section->nr_sites || symbol.st_shndx >= r->nr_sections)
			return fail(r->error, "relocation %d of %s is corrupt", i, section->name);

		r->object->sites[section->first_site + at].symbol = name;
		link_site(r, &r->object->sites[section->first_site + at], &symbol);
	}
	return 0;
}

/* After this, no path leaves its function but by a call to the start of another. */
static int check_function(struct reader *r, const struct function *function)
{
	struct object *object = r->object;

	for (u32 i = function->start; i < function->end; i++) {
		struct site *site = &object->sites[i];
		const struct bpf_insn *insn = &site->insn;
		s64 to = is_jump(insn) ? i + jump_distance(insn) : i + is_wide(insn);
		bool is_right = to >= function->start && to < function->end &&
				insn->dst_reg < MAX_BPF_REG && insn->src_reg < MAX_BPF_REG;

		if (insn->code == (BPF_JMP | BPF_CALL) && insn->src_reg == BPF_PSEUDO_CALL &&
		    !site->reference) {
			site->reference = REFERS_TO_CODE;
			site->index = i + 1 + insn->imm;
		}
		if (site->reference == REFERS_TO_CODE) {
			u32 callee = site->index < object->nr_sites ?
				     object->sites[site->index].function : NONE;

			is_right &= callee != NONE &&
				    object->functions[callee].start == site->index;
		}
		if (!is_right)
			return fail(r->error, "instruction %u of %s is corrupt",
				    i - function->start, function->name);
		object->sites[to].is_target |= is_jump(insn);
	}
	return 0;
}

static int read_object(struct reader *r)
{
	struct object *object = r->object;
	int ret = read_sections(r) ?: read_symbols(r);

	for (size_t i = 1; !ret && i < r->nr_sections; i++)
		ret = read_relocations(r, elf_getscn(object->elf, i));
	for (size_t i = 0; !ret && i < object->nr_functions; i++)
		ret = check_function(r, &object->functions[i]);
	if (ret)
		return -1;
	if (!r->btf_ext.data)
		return object->nr_sites ? fail(r->error, "its .BTF.ext has been stripped") : 0;
	return btf_ext_read(object, &r->btf_ext, r->sections, r->nr_sections, r->error);
}

/* @bytes must be aligned as by malloc(), and last as long as the object. */
int object_open(struct object *object, const struct bytes *bytes, struct error *error)
{
	struct reader r = { .object = object, .error = error };
	int ret;

	elf_version(EV_CURRENT);
	*object = (struct object){ .elf = elf_memory((char *)bytes->data, bytes->size) };
	if (!object->elf || !object_size_at(bytes->data, bytes->size)) {
		object_close(object);
		return fail(error, "it is not a whole BPF object");
	}

	object->is_big_endian = bytes->data[EI_DATA] == ELFDATA2MSB;
	ret = read_object(&r);
	free(r.sections);
	if (ret)
		object_close(object);
	return ret;
}

void object_close(struct object *object)
{
	for (size_t i = 0; i < object->nr_constants; i++)
		free(object->constants[i].settings);
	free(object->constants);
	free(object->relocations);
	free(object->functions);
	free(object->sites);
	free(object->btf_ext);
	btf__free(object->btf);
	elf_end(object->elf);
}
