// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CIEs and FDEs of a section. libdw splits it into entries, and leaves their
 * augmentations and addresses to its caller.
 */

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>

#include "frames.h"

#define ENCODING_FORMAT	0x0f

static u64 read_encoded(struct reader *reader, u8 encoding)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_uleb128:
		return read_uleb(reader);
	case DW_EH_PE_sleb128:
		return read_sleb(reader);
	case DW_EH_PE_udata2:
		return read_unsigned(reader, 2);
	case DW_EH_PE_sdata2:
		return read_signed(reader, 2);
	case DW_EH_PE_udata4:
		return read_unsigned(reader, 4);
	case DW_EH_PE_sdata4:
		return read_signed(reader, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return read_unsigned(reader, 8);
	default:
		reader->failed = true;
		return 0;
	}
}

/* A link-time address, from a reader that is within @section. */
u64 read_address(struct reader *reader, const struct frame_section *section,
		 u8 encoding)
{
	u64 here = section->address + (reader->next - section_reader(section).next);
	u64 value = read_encoded(reader, encoding);

	switch (encoding & ~ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return value;
	case DW_EH_PE_pcrel:
		return here + value;
	default:
		reader->failed = true;
		return 0;
	}
}

int fail_corrupt(const struct frames *frames, u64 section_offset,
		 const char *cause, struct error *error)
{
	return fail(error, "corrupt CFI in the entry at %s+0x%llx: %s",
		    frames->section->name, (unsigned long long)section_offset, cause);
}

/* Returns what is wrong with the entry, or NULL. */
static const char *parse_cie(struct cie *cie, const Dwarf_CIE *raw)
{
	const char *letter = raw->augmentation;
	struct reader data = {
		.next = raw->augmentation_data,
		.end = raw->augmentation_data + raw->augmentation_data_size,
	};

	cie->code_align = raw->code_alignment_factor;
	cie->data_align = raw->data_alignment_factor;
	cie->ra_column = raw->return_address_register;
	cie->program.next = raw->initial_instructions;
	cie->program.end = raw->initial_instructions_end;
	cie->has_augmentation_data = *letter == 'z';

	for (letter += cie->has_augmentation_data; *letter; letter++) {
		switch (*letter) {
		case 'R':
			cie->address_encoding = read_u8(&data);
			break;
		case 'P':
			read_encoded(&data, read_u8(&data));
			break;
		case 'L':
			read_u8(&data);
			break;
		case 'S':
			cie->is_signal_frame = true;
			break;
		case 'B':	/* Signed with key B. Stripping is the same for both. */
		case 'G':	/* Tags its stack. The walk drops every tag. */
			break;
		default:
			return "unknown augmentation";
		}
	}
	return data.failed ? "bad augmentation data" : NULL;
}

static int compare_cie_to_offset(const void *key, const void *element)
{
	u64 a = *(const u64 *)key, b = ((const struct cie *)element)->section_offset;

	return (a > b) - (a < b);
}

static const char *add_fde(struct frames *frames, const struct image *image,
			   const Dwarf_FDE *raw, u64 section_offset)
{
	struct fde fde = {
		.section_offset = section_offset,
		.program = { .next = raw->start, .end = raw->end },
	};
	u64 cie_offset = raw->CIE_pointer, size, skip;
	const struct code_range *code;

	if (frames->nr_cies)
		fde.cie = bsearch(&cie_offset, frames->cies, frames->nr_cies,
				  sizeof(*frames->cies), compare_cie_to_offset);
	if (!fde.cie)
		return "it does not point to a CIE";

	fde.address = read_address(&fde.program, frames->section,
				   fde.cie->address_encoding);
	size = read_encoded(&fde.program, fde.cie->address_encoding);
	if (fde.cie->has_augmentation_data)
		read_block(&fde.program, read_uleb(&fde.program));
	if (fde.program.failed)
		return "bad address range or augmentation data";

	/*
	 * Linkers keep the entries of functions that they drop, at address zero
	 * or -1. And no CFI describes arm64's signal frames in full, so their
	 * trampolines are left to be known by their instructions.
	 */
	code = image_code_at(image, fde.address);
	if (!code || !fde.address || !size || fde.cie->is_signal_frame)
		return NULL;

	skip = fde.address - code->address;
	if (size > code->size - skip)
		return "its function runs past the end of the code";

	fde.start = code->offset + skip;
	fde.end = fde.start + size;
	frames->fdes = xgrow(frames->fdes, frames->nr_fdes, sizeof(fde));
	frames->fdes[frames->nr_fdes++] = fde;
	return NULL;
}

static const char *add_cie(struct frames *frames, const Dwarf_CIE *raw,
			   u64 section_offset)
{
	struct cie cie = { .section_offset = section_offset };
	const char *cause = parse_cie(&cie, raw);

	frames->cies = xgrow(frames->cies, frames->nr_cies, sizeof(cie));
	frames->cies[frames->nr_cies++] = cie;
	return cause;
}

static int read_entries(struct frames *frames, const struct image *image,
			bool want_cies, struct error *error)
{
	const unsigned char *ident = (void *)elf_getident(image->elf, NULL);
	const struct frame_section *section = frames->section;
	Dwarf_Off offset, next;

	for (offset = 0;; offset = next) {
		const char *cause = NULL;
		Dwarf_CFI_Entry entry;
		int ret;

		ret = dwarf_next_cfi(ident, section->data, section->is_eh_frame,
				     offset, &next, &entry);
		if (ret > 0)
			break;

		if (ret < 0)
			cause = dwarf_errmsg(-1);
		else if (want_cies && dwarf_cfi_cie_p(&entry))
			cause = add_cie(frames, &entry.cie, offset);
		else if (!want_cies && !dwarf_cfi_cie_p(&entry))
			cause = add_fde(frames, image, &entry.fde, offset);
		if (cause)
			return fail_corrupt(frames, offset, cause, error);
	}

	frames->size = offset;
	return 0;
}

static int compare_fdes(const void *left, const void *right)
{
	const struct fde *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->section_offset < b->section_offset ? -1 : 1;
}

/* Call frames_free() afterwards, whatever the result. */
int frames_read(struct frames *frames, const struct image *image,
		const struct frame_section *section, struct error *error)
{
	*frames = (struct frames){ .section = section };
	if (!section->data)
		return 0;

	/* CIEs first: in .debug_frame an FDE can come before its own. */
	if (read_entries(frames, image, true, error) ||
	    read_entries(frames, image, false, error))
		return -1;

	if (frames->nr_fdes)
		qsort(frames->fdes, frames->nr_fdes, sizeof(*frames->fdes), compare_fdes);
	return 0;
}

void frames_free(struct frames *frames)
{
	for (size_t i = 0; i < frames->nr_cies; i++)
		free(frames->cies[i].initial);
	free(frames->cies);
	free(frames->fdes);
}
