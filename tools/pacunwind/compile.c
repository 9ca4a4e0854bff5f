// SPDX-License-Identifier: GPL-2.0-only
/*
 * From a file to its table. Each instruction takes its rule from the first of
 * these that has one: .eh_frame, .debug_frame, the instructions around it. Where
 * the instructions show the CFI to be wrong, they win.
 */

#include <stdlib.h>

#include "cfi.h"
#include "compile.h"
#include "infer.h"
#include "landing.h"
#include "repair.h"

#define NR_SECTIONS	2

struct compiler {
	struct image image;
	struct frames frames[NR_SECTIONS];
	size_t next_fde[NR_SECTIONS];
	struct rows cfi_rows;
	struct compiled *result;
	struct error *error;
};

static int add_function(struct compiler *c, const struct frames *frames, const struct fde *fde,
			u64 start, u64 end)
{
	size_t first_row = c->cfi_rows.nr_rows;

	c->result->nr_functions++;
	cfi_run(frames, fde, start, end, &c->cfi_rows);
	return landing_mend(&c->cfi_rows, first_row, &c->image, start, end, c->error);
}

/*
 * Add rows for [@start, @end) from section @level, and from the later sections
 * where it has none. Successive calls go up the file, and no FDE runs twice.
 */
static int cover(struct compiler *c, int level, u64 start, u64 end)
{
	const struct frames *frames;

	if (start >= end)
		return 0;
	if (level == NR_SECTIONS) {
		rows_add(&c->cfi_rows, start, unknown, RA_UNSIGNED);
		return 0;
	}

	for (frames = &c->frames[level]; start < end && c->next_fde[level] < frames->nr_fdes;) {
		const struct fde *fde = &frames->fdes[c->next_fde[level]];
		u64 from = MAX(start, fde->start), to = MIN(end, fde->end);

		if (fde->start >= end)
			break;
		c->next_fde[level]++;
		if (from >= to)
			continue;

		if (cover(c, level + 1, start, from) || add_function(c, frames, fde, from, to))
			return -1;
		start = to;
	}
	return cover(c, level + 1, start, end);
}

static int read_cfi(struct compiler *c)
{
	frames_read(&c->frames[0], &c->image, &c->image.eh_frame, &c->result->loss);
	frames_read(&c->frames[1], &c->image, &c->image.debug_frame, &c->result->loss);
	c->result->cfi_size = c->frames[0].size + c->frames[1].size;

	for (size_t i = 0; i < c->image.nr_code; i++) {
		const struct code_range *code = &c->image.code[i];

		if (cover(c, 0, code->offset, code->offset + code->size))
			return -1;
	}
	return 0;
}

static int fill_gap(struct compiler *c, u64 start, u64 end)
{
	struct rows *rows = &c->result->rows;

	start = roundup(start, INSN_SIZE);
	while (start + INSN_SIZE <= end) {
		size_t count = MIN(end - start, IMAGE_WINDOW) / INSN_SIZE;
		const u32 *code = image_read(&c->image, start, count * INSN_SIZE, c->error);

		if (!code)
			return -1;

		/* Padding is never run, so the rule before may as well cover it. */
		if (!is_padding(code, count))
			infer_rows(code, count, start, &c->cfi_rows, rows);
		start += count * INSN_SIZE;
	}
	return 0;
}

/* Copy the rows of one range of code to the result, with their gaps filled. */
static int fill_range(struct compiler *c, u64 start, u64 end)
{
	const struct rows *cfi = &c->cfi_rows;

	for (size_t i = rows_find(cfi, start); start < end; i++) {
		struct pacunwind_rule rule = cfi->rules[cfi->rows[i - 1].rule];
		u64 next = i < cfi->nr_rows ? MIN(cfi->rows[i].offset, end) : end;

		if (rule.kind != PACUNWIND_KIND_NONE)
			rows_add(&c->result->rows, start, rule, cfi->rows[i - 1].ra_state);
		else if (fill_gap(c, start, next))
			return -1;
		start = next;
	}
	return 0;
}

static int build_table(struct compiler *c)
{
	struct compiled *result = c->result;

	if (read_cfi(c) || repair(&c->cfi_rows, &c->image, c->error))
		return -1;

	result->code_start = c->image.code[0].offset;
	for (size_t i = 0; i < c->image.nr_code; i++) {
		const struct code_range *code = &c->image.code[i];
		u64 end = code->offset + code->size;

		if (fill_range(c, code->offset, end))
			return -1;
		if (i + 1 == c->image.nr_code || code[1].offset > end)
			rows_add(&result->rows, end, unknown, RA_UNSIGNED);
		result->code_size += code->size;
		result->code_end = end;
	}

	result->rows.too_many_rules |= c->cfi_rows.too_many_rules;
	result->table.data = rows_pack(&result->rows, &result->table.size, c->error);
	return result->table.data ? 0 : -1;
}

/* On success, call compiled_free() afterwards. */
int compile(struct compiled *compiled, int fd, struct error *error)
{
	struct compiler c = { .result = compiled, .error = error };
	int ret;

	*compiled = (struct compiled){};
	if (image_open(&c.image, fd, error))
		return -1;

	ret = build_table(&c);
	if (ret)
		compiled_free(compiled);

	rows_free(&c.cfi_rows);
	for (int i = 0; i < NR_SECTIONS; i++)
		frames_free(&c.frames[i]);
	image_close(&c.image);
	return ret;
}

void compiled_free(struct compiled *compiled)
{
	rows_free(&compiled->rows);
	free(compiled->table.data);
}
