/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_FRAMES_H
#define PACUNWIND_FRAMES_H

#include "image.h"
#include "loss.h"
#include "reader.h"

struct cfi_state;

/* What a group of FDEs has in common. */
struct cie {
	u64 section_offset;
	u64 code_align;
	s64 data_align;
	u64 ra_column;
	u8 address_encoding;
	bool has_augmentation_data;
	bool is_signal_frame;
	bool has_address_encoding;	/* if not, its FDEs cannot be placed */
	struct flaw flaw;		/* which all of its FDEs share */
	struct reader program;
	struct cfi_state *initial;	/* what @program leaves, once it has run */
};

/* The CFI of one function, which is at [@start, @end) of the file. */
struct fde {
	u64 start;
	u64 end;
	u64 address;
	u64 section_offset;
	struct cie *cie;
	struct reader program;
};

/* The entries of a section. */
struct frames {
	const struct frame_section *section;
	struct loss *loss;
	struct cie *cies;		/* by section offset */
	size_t nr_cies;
	struct fde *fdes;		/* by start */
	size_t nr_fdes;
	u64 size;			/* bytes up to the terminator */
};

static inline struct reader section_reader(const struct frame_section *section)
{
	const u8 *bytes = section->data->d_buf;

	return (struct reader){ .next = bytes, .end = bytes + section->data->d_size };
}

u64 read_address(struct reader *reader, const struct frame_section *section,
		 u8 encoding);
void frames_read(struct frames *frames, const struct image *image,
		 const struct frame_section *section, struct loss *loss);
void frames_free(struct frames *frames);

#endif /* PACUNWIND_FRAMES_H */
