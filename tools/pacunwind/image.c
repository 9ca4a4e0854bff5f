// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the code and the CFI in an ELF file.
 *
 * The file is read and not mapped: a build may truncate it at any moment, and
 * that must not end a recording with SIGBUS.
 */

#include <dwarf.h>
#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "frames.h"
#include "image.h"

/* Far above real files, which have a segment or two and megabytes of CFI. */
#define MAX_CODE_RANGES		256
#define MAX_FRAME_SECTION	(1ULL << 30)

static bool is_within(const struct image *image, u64 offset, u64 size)
{
	return offset <= image->size && size <= image->size - offset;
}

static int fail_truncated(const struct image *image, const char *what,
			  struct error *error)
{
	return fail(error, "truncated: it ends after %llu bytes, before the end of %s",
		    (unsigned long long)image->size, what);
}

static int fail_libelf(struct error *error)
{
	return fail(error, "corrupt ELF file: %s", elf_errmsg(-1));
}

static int check_header(const struct image *image, struct error *error)
{
	const char *raw;
	GElf_Ehdr ehdr;

	if (elf_kind(image->elf) != ELF_K_ELF) {
		/* libelf takes a file that is shorter than a header for data. */
		raw = image->size < sizeof(ehdr) ? elf_rawfile(image->elf, NULL) : NULL;
		if (raw && image->size >= SELFMAG && !memcmp(raw, ELFMAG, SELFMAG))
			return fail_truncated(image, "its ELF header", error);
		return fail(error, "not an ELF file");
	}
	if (!gelf_getehdr(image->elf, &ehdr))
		return fail_libelf(error);

	if (ehdr.e_machine != EM_AARCH64)
		return fail(error, "not an arm64 file: its ELF machine is %u, not %u",
			    ehdr.e_machine, EM_AARCH64);
	if (ehdr.e_ident[EI_CLASS] != ELFCLASS64 ||
	    ehdr.e_ident[EI_DATA] != ELFDATA2LSB)
		return fail(error, "not a 64-bit little-endian arm64 file");
	if (ehdr.e_type != ET_EXEC && ehdr.e_type != ET_DYN)
		return fail(error, "not a program or a shared library: its ELF type is %u",
			    ehdr.e_type);

	if (!is_within(image, ehdr.e_phoff, ehdr.e_phnum * sizeof(Elf64_Phdr)))
		return fail_truncated(image, "its program headers", error);
	if (!is_within(image, ehdr.e_shoff, ehdr.e_shnum * sizeof(Elf64_Shdr)))
		return fail_truncated(image, "its section headers", error);
	return 0;
}

/* Step @index to the next program header of @type. Start with it at -1. */
static bool next_segment(const struct image *image, u32 type, int *index,
			 GElf_Phdr *phdr)
{
	while (gelf_getphdr(image->elf, ++*index, phdr)) {
		if (phdr->p_type == type)
			return true;
	}
	return false;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct code_range *a = left, *b = right;

	return (a->offset > b->offset) - (a->offset < b->offset);
}

/*
 * The part of a segment from its first executable section to its last. ld.bfd
 * puts read-only data beside them, which is not worth decoding.
 */
static struct code_range trim_to_sections(const struct image *image,
					  const GElf_Phdr *phdr)
{
	u64 first = phdr->p_filesz, end = 0;
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;

	while ((scn = elf_nextscn(image->elf, scn))) {
		if (!gelf_getshdr(scn, &shdr) || !(shdr.sh_flags & SHF_EXECINSTR) ||
		    shdr.sh_addr - phdr->p_vaddr >= phdr->p_filesz)
			continue;

		shdr.sh_addr -= phdr->p_vaddr;
		first = MIN(first, shdr.sh_addr);
		end = MAX(end, shdr.sh_addr + MIN(shdr.sh_size, phdr->p_filesz - shdr.sh_addr));
	}
	if (first >= end) {
		first = 0;
		end = phdr->p_filesz;
	}
	return (struct code_range){ phdr->p_offset + first, end - first, phdr->p_vaddr + first };
}

static int find_code(struct image *image, struct error *error)
{
	GElf_Phdr phdr;

	for (int i = -1; next_segment(image, PT_LOAD, &i, &phdr);) {
		if (phdr.p_filesz && !is_within(image, phdr.p_offset, phdr.p_filesz))
			return fail_truncated(image, "a segment", error);
		if (!(phdr.p_flags & PF_X) || !phdr.p_filesz)
			continue;
		if (image->nr_code == MAX_CODE_RANGES)
			return fail(error, "more than %d executable segments", MAX_CODE_RANGES);

		image->code = xgrow(image->code, image->nr_code, sizeof(*image->code));
		image->code[image->nr_code++] = trim_to_sections(image, &phdr);
	}
	if (!image->nr_code)
		return fail(error, "it has no code");

	qsort(image->code, image->nr_code, sizeof(*image->code), compare_ranges);
	for (size_t i = 1; i < image->nr_code; i++) {
		if (image->code[i].offset - image->code[i - 1].offset < image->code[i - 1].size)
			return fail(error, "corrupt ELF file: its executable segments overlap");
	}
	return 0;
}

static int read_section(struct image *image, Elf_Scn *scn, const GElf_Shdr *shdr,
			struct frame_section *section, struct error *error)
{
	bool is_compressed = shdr->sh_flags & SHF_COMPRESSED;
	GElf_Chdr chdr = { .ch_size = shdr->sh_size };

	if (shdr->sh_type == SHT_NOBITS)
		return fail(error, "it has debug information only, and no code");
	if (!is_within(image, shdr->sh_offset, shdr->sh_size))
		return fail_truncated(image, section->name, error);
	if (is_compressed && !gelf_getchdr(scn, &chdr))
		return fail_libelf(error);
	if (chdr.ch_size > MAX_FRAME_SECTION)
		return fail(error, "%s is larger than 1 GiB", section->name);
	if (is_compressed && elf_compress(scn, 0, 0) < 0) {
		if (chdr.ch_type == ELFCOMPRESS_ZLIB)
			section->flaw = flaw_corrupt("libelf cannot decompress the section");
		else
			section->flaw = flaw_unknown("libelf cannot decompress the section");
		return 0;
	}

	section->address = shdr->sh_addr;
	section->data = elf_getdata(scn, NULL);
	return section->data ? 0 : fail_libelf(error);
}

static int find_frame_sections(struct image *image, struct error *error)
{
	struct frame_section *const wanted[] = { &image->eh_frame, &image->debug_frame };
	Elf_Scn *scn = NULL;
	GElf_Shdr shdr;
	size_t names;

	if (elf_getshdrstrndx(image->elf, &names))
		return fail_libelf(error);

	while ((scn = elf_nextscn(image->elf, scn))) {
		const char *name;

		if (!gelf_getshdr(scn, &shdr))
			return fail_libelf(error);
		name = elf_strptr(image->elf, names, shdr.sh_name);

		for (size_t i = 0; name && i < ARRAY_SIZE(wanted); i++) {
			if (!wanted[i]->data && !strcmp(name, wanted[i]->name) &&
			    read_section(image, scn, &shdr, wanted[i], error))
				return -1;
		}
	}
	return 0;
}

/*
 * With no section headers, find .eh_frame as the C++ runtime does. Nothing then
 * gives its size: it is taken to run to its terminator, within its segment.
 */
static int find_eh_frame_by_segment(struct image *image, struct error *error)
{
	struct frame_section header = { .name = ".eh_frame_hdr" };
	struct reader reader;
	GElf_Phdr phdr;
	u8 encoding;
	u64 address;
	int i = -1;

	if (!next_segment(image, PT_GNU_EH_FRAME, &i, &phdr) || !phdr.p_filesz)
		return 0;

	header.address = phdr.p_vaddr;
	header.data = elf_getdata_rawchunk(image->elf, phdr.p_offset,
					   MIN(phdr.p_filesz, 16), ELF_T_BYTE);
	if (!header.data)
		return fail_libelf(error);

	reader = section_reader(&header);
	if (read_u8(&reader) != 1)
		return fail(error, "corrupt CFI: .eh_frame_hdr has an unknown version");
	encoding = read_u8(&reader);
	read_block(&reader, 2);
	address = read_address(&reader, &header, encoding);

	for (i = -1; !reader.failed && next_segment(image, PT_LOAD, &i, &phdr);) {
		u64 skip = address - phdr.p_vaddr;

		if (skip >= phdr.p_filesz)
			continue;
		image->eh_frame.address = address;
		image->eh_frame.data =
			elf_getdata_rawchunk(image->elf, phdr.p_offset + skip,
					     MIN(phdr.p_filesz - skip, MAX_FRAME_SECTION),
					     ELF_T_BYTE);
		return image->eh_frame.data ? 0 : fail_libelf(error);
	}
	return fail(error, "corrupt CFI: .eh_frame_hdr does not point into the file");
}

static int read_headers(struct image *image, struct error *error)
{
	if (!image->elf)
		return fail(error, "truncated or corrupt ELF file: %s", elf_errmsg(-1));
	if (check_header(image, error) || find_code(image, error) ||
	    find_frame_sections(image, error))
		return -1;
	return image->eh_frame.data ? 0 : find_eh_frame_by_segment(image, error);
}

/* @fd stays the caller's, and must stay open until image_close(). */
int image_open(struct image *image, int fd, struct error *error)
{
	/* FUSE refuses fstat() to all but the mount's owner, and the sandbox is nobody. */
	off_t size = lseek(fd, 0, SEEK_END);
	int ret;

	if (size < 0)
		return fail_errno(error, "");

	errno = 0;
	elf_version(EV_CURRENT);
	*image = (struct image){
		.fd = fd,
		.size = size,
		.elf = elf_begin(fd, ELF_C_READ, NULL),
		.eh_frame = { .name = ".eh_frame", .is_eh_frame = true },
		.debug_frame = { .name = ".debug_frame" },
	};
	ret = read_headers(image, error);

	/*
	 * When libelf cannot read or allocate, the file looks corrupt or seems to lack
	 * a segment or a section. Only errno tells that from the real thing.
	 */
	if (is_transient_errno(errno))
		ret = fail_errno(error, "");
	if (ret)
		image_close(image);
	return ret;
}

void image_close(struct image *image)
{
	free(image->window);
	free(image->code);
	elf_end(image->elf);
}

/* The code that is linked to run at @address, or NULL. */
const struct code_range *image_code_at(const struct image *image, u64 address)
{
	for (size_t i = 0; i < image->nr_code; i++) {
		if (address - image->code[i].address < image->code[i].size)
			return &image->code[i];
	}
	return NULL;
}

/*
 * The instructions at @offset, a multiple of four, valid until the next call.
 * Callers ask for many small pieces in order, so read ahead.
 */
const u32 *image_read(struct image *image, u64 offset, u64 size,
		      struct error *error)
{
	if (offset < image->window_offset ||
	    offset + size > image->window_offset + image->window_size) {
		ssize_t got;

		if (!image->window)
			image->window = xcalloc(1, IMAGE_WINDOW);

		got = pread(image->fd, image->window, IMAGE_WINDOW, offset);
		if (got < 0) {
			set_errno_error(error, "");
			return NULL;
		}
		if (got < (ssize_t)size) {
			set_error(error, "truncated while it was being read");
			return NULL;
		}
		image->window_offset = offset;
		image->window_size = got;
	}
	return image->window + (offset - image->window_offset) / sizeof(u32);
}

/* The program's dynamic loader, valid until image_close(), or NULL. */
const char *image_interpreter(const struct image *image)
{
	GElf_Phdr phdr;
	Elf_Data *data;
	int i = -1;

	if (!next_segment(image, PT_INTERP, &i, &phdr))
		return NULL;

	data = elf_getdata_rawchunk(image->elf, phdr.p_offset, phdr.p_filesz, ELF_T_BYTE);
	return data && data->d_size && memchr(data->d_buf, 0, data->d_size) ? data->d_buf : NULL;
}
