/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_TABLE_H
#define _PACUNWIND_TABLE_H

#include <linux/pacunwind.h>
#include <linux/types.h>

/**
 * struct pacunwind_table - A view of a table that passed validation
 * @start: File offset of the first bucket.
 * @span: Bytes of the file that the buckets cover.
 * @rules: The rules.
 * @index: The first row of each bucket, then the number of rows.
 * @rows: The rows.
 *
 * Neither the view nor the table changes after pacunwind_table_init().
 */
struct pacunwind_table {
	u64 start;
	u64 span;
	const struct pacunwind_rule *rules;
	const u32 *index;
	const struct pacunwind_row *rows;
};

int pacunwind_table_init(struct pacunwind_table *table, const void *data,
			 size_t size);

/**
 * pacunwind_table_find() - Find the rule for an instruction
 * @table: The table of the instruction's file.
 * @offset: The instruction's offset in that file.
 *
 * Context: Any, NMI included.
 * Return: The rule, or NULL if @offset is outside the table.
 */
static __always_inline const struct pacunwind_rule *
pacunwind_table_find(const struct pacunwind_table *table, u64 offset)
{
	const struct pacunwind_row *first, *end, *row;
	const u32 *bucket;

	offset -= table->start;
	if (offset >= table->span)
		return NULL;

	bucket = &table->index[offset >> PACUNWIND_BUCKET_SHIFT];
	offset &= PACUNWIND_BUCKET_SIZE - 1;
	first = &table->rows[bucket[0]];
	end = &table->rows[bucket[1]];

	/*
	 * Rows are spread evenly enough that a guess by proportion is a row or
	 * two out, which beats a binary search. Find the first row past @offset.
	 */
	row = first + (offset * (bucket[1] - bucket[0]) >> PACUNWIND_BUCKET_SHIFT);
	if (row < end && row->offset <= offset) {
		while (++row < end && row->offset <= offset)
			;
	} else {
		while (row > first && row[-1].offset > offset)
			row--;
	}

	/*
	 * The row before may be an earlier bucket's. There always is one,
	 * because the first row is at the table's first byte.
	 */
	return &table->rules[row[-1].rule];
}

#endif /* _PACUNWIND_TABLE_H */
