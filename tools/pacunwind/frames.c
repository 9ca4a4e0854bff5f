// SPDX-License-Identifier: GPL-2.0-only
/*
 * The CIEs and FDEs of a section. libdw splits it into entries, and leaves their
 * augmentations and addresses to its caller.
 */

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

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

/*
 * Read the augmentation data that belongs to each of @letters. Returns the first
 * letter whose data could not be read, which is the terminator if all could.
 */
static const char *read_augmentation(struct cie *cie, const char *letters, struct reader data)
{
	for (; *letters; letters++) {
		switch (*letters) {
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
		case 'B':	/* Signed with key B. Stripping is the same for both. */
		case 'G':	/* Tags its stack. The walk drops every tag. */
			break;
		default:
			return letters;
		}
		if (data.failed)
			break;
	}
	return letters;
}

/*
 * An unknown letter has data of an unknown size. The byte that belongs to a later R
 * can still be found from the end, if only letters that have no data follow it.
 */
static bool find_address_encoding(struct cie *cie, const char *unread, struct reader data)
{
	const char *letter = strchr(unread, 'R');

	if (!letter)
		return true;
	if (letter == unread || !reader_has_more(&data) || letter[1 + strspn(letter + 1, "SBG")])
		return false;

	cie->address_encoding = data.end[-1];
	return true;
}

static void parse_cie(struct cie *cie, const Dwarf_CIE *raw)
{
	struct reader data = {
		.next = raw->augmentation_data,
		.end = raw->augmentation_data + raw->augmentation_data_size,
	};
	const char *unread;

	cie->code_align = raw->code_alignment_factor;
	cie->data_align = raw->data_alignment_factor;
	cie->ra_column = raw->return_address_register;
	cie->program.next = raw->initial_instructions;
	cie->program.end = raw->initial_instructions_end;
	cie->has_augmentation_data = *raw->augmentation == 'z';
	cie->is_signal_frame = strchr(raw->augmentation, 'S');

	unread = read_augmentation(cie, raw->augmentation + cie->has_augmentation_data, data);
	cie->has_address_encoding = find_address_encoding(cie, unread, data);
	if (!*unread)
		return;

	if (strchr("RPL", *unread))
		cie->flaw = flaw_corrupt("bad augmentation data");
	else
		cie->flaw = flaw_unknown("unknown augmentation");
}

static int compare_cie_to_offset(const void *key, const void *element)
{
	u64 a = *(const u64 *)key, b = ((const struct cie *)element)->section_offset;

	return (a > b) - (a < b);
}

/* An FDE is added if its function can be found, even if its CIE cannot be used. */
static struct flaw add_fde(struct frames *frames, const struct image *image,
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
		return flaw_corrupt("it does not point to a CIE");
	if (!fde.cie->has_address_encoding)
		return fde.cie->flaw;

	fde.address = read_address(&fde.program, frames->section,
				   fde.cie->address_encoding);
	size = read_encoded(&fde.program, fde.cie->address_encoding);
	if (fde.cie->has_augmentation_data)
		read_block(&fde.program, read_uleb(&fde.program));
	if (fde.program.failed)
		return flaw_corrupt("bad address range or augmentation data");

	/*
	 * Linkers keep the entries of functions that they drop, at address zero
	 * or -1. And no CFI describes arm64's signal frames in full, so their
	 * trampolines are left to be known by their instructions.
	 */
	code = image_code_at(image, fde.address);
	if (!code || !fde.address || !size || fde.cie->is_signal_frame)
		return flaw_none();

	skip = fde.address - code->address;
	if (size > code->size - skip)
		return flaw_corrupt("its function runs past the end of the code");

	fde.start = code->offset + skip;
	fde.end = fde.start + size;
	frames->fdes = xgrow(frames->fdes, frames->nr_fdes, sizeof(fde));
	frames->fdes[frames->nr_fdes++] = fde;
	return flaw_none();
}

static void add_cie(struct frames *frames, const Dwarf_CIE *raw, u64 section_offset)
{
	struct cie cie = { .section_offset = section_offset };

	parse_cie(&cie, raw);
	frames->cies = xgrow(frames->cies, frames->nr_cies, sizeof(cie));
	frames->cies[frames->nr_cies++] = cie;
}

static void read_entries(struct frames *frames, const struct image *image, bool want_cies)
{
	const unsigned char *ident = (void *)elf_getident(image->elf, NULL);
	const struct frame_section *section = frames->section;
	Dwarf_Off offset, next = 0;

	/* libdw moves @next past a bad entry, unless it is the length that is bad. */
	do {
		struct flaw flaw = flaw_none();
		Dwarf_CFI_Entry entry;
		int ret;

		offset = next;
		ret = dwarf_next_cfi(ident, section->data, section->is_eh_frame,
				     offset, &next, &entry);
		if (ret > 0)
			break;

		if (ret < 0 && next <= offset)
			flaw = flaw_corrupt("its length is wrong, which hides the later ones");
		else if (ret < 0)
			flaw = flaw_corrupt(dwarf_errmsg(-1));
		else if (want_cies && dwarf_cfi_cie_p(&entry))
			add_cie(frames, &entry.cie, offset);
		else if (!want_cies && !dwarf_cfi_cie_p(&entry))
			flaw = add_fde(frames, image, &entry.fde, offset);

		if (flaw.fault && !want_cies)
			loss_add(frames->loss, section->name, offset, flaw);
	} while (next > offset);

	frames->size = offset;
}

static int compare_fdes(const void *left, const void *right)
{
	const struct fde *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return a->section_offset < b->section_offset ? -1 : 1;
}

/* Entries that cannot be used are counted in @loss. Call frames_free() afterwards. */
void frames_read(struct frames *frames, const struct image *image,
		 const struct frame_section *section, struct loss *loss)
{
	*frames = (struct frames){ .section = section, .loss = loss };
	if (section->flaw.fault)
		loss_add(loss, section->name, 0, section->flaw);
	if (!section->data)
		return;

	/* CIEs first: in .debug_frame an FDE can come before its own. */
	read_entries(frames, image, true);
	read_entries(frames, image, false);

	if (frames->nr_fdes)
		qsort(frames->fdes, frames->nr_fdes, sizeof(*frames->fdes), compare_fdes);
}

void frames_free(struct frames *frames)
{
	for (size_t i = 0; i < frames->nr_cies; i++)
		free(frames->cies[i].initial);
	free(frames->cies);
	free(frames->fdes);
}
