/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_IMAGE_H
#define PACUNWIND_IMAGE_H

#include <libelf.h>

#include "loss.h"
#include "util.h"

/* The most bytes that image_read() returns at once. */
#define IMAGE_WINDOW	(256 << 10)

/* A run of instructions, at [@offset, @offset + @size) of the file. */
struct code_range {
	u64 offset;
	u64 size;
	u64 address;
};

/* .eh_frame or .debug_frame. @data is NULL if the file lacks it. */
struct frame_section {
	const char *name;
	bool is_eh_frame;
	struct flaw flaw;	/* why @data is NULL, if the section is there */
	Elf_Data *data;
	u64 address;
};

/* An arm64 program or library, as far as unwinding cares. */
struct image {
	int fd;
	u64 size;
	Elf *elf;
	struct code_range *code;	/* sorted, and disjoint in the file */
	size_t nr_code;
	struct frame_section eh_frame;
	struct frame_section debug_frame;

	u32 *window;
	u64 window_offset;
	u64 window_size;
};

int image_open(struct image *image, int fd, struct error *error);
void image_close(struct image *image);
const struct code_range *image_code_at(const struct image *image, u64 address);
const u32 *image_read(struct image *image, u64 offset, u64 size,
		      struct error *error);
const char *image_interpreter(const struct image *image);

#endif /* PACUNWIND_IMAGE_H */
