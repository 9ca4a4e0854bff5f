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

/*
 * Nearly every frame is of a function that has made a call, finds its CFA from SP
 * or x29, and has saved its return address. Such a rule is plain. Which rules are
 * is worked out once, and noted in a reserved byte of the kernel's copy.
 */
#define PACUNWIND_SHAPE_PLAIN		0x1
#define PACUNWIND_SHAPE_CFA_FROM_FP	0x2
#define PACUNWIND_SHAPE_KEEPS_FP	0x4

static inline u8 pacunwind_rule_shape(const struct pacunwind_rule *rule)
{
	return rule->reserved[0];
}

int pacunwind_table_init(struct pacunwind_table *table, void *data, size_t size);

/* The rule for the byte that is @offset from @table's start, and within its span. */
static __always_inline const struct pacunwind_rule *
pacunwind_table_rule(const struct pacunwind_table *table, u64 offset)
{
	const u32 *bucket = &table->index[offset >> PACUNWIND_BUCKET_SHIFT];
	const struct pacunwind_row *first = &table->rows[bucket[0]];
	const struct pacunwind_row *end = &table->rows[bucket[1]], *row;

	/*
	 * Rows are spread evenly enough that a guess by proportion is a row or
	 * two out, which beats a binary search. Find the first row past @offset.
	 */
	offset &= PACUNWIND_BUCKET_SIZE - 1;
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

/**
 * pacunwind_table_find() - Find the rule for an instruction
 * @table: The table of the instruction's file.
 * @offset: The instruction's offset in that file.
 *
 * Context: Any, NMI included.
 * Return: The rule, or NULL if @offset is outside the table.
 */
static inline const struct pacunwind_rule *
pacunwind_table_find(const struct pacunwind_table *table, u64 offset)
{
	offset -= table->start;
	return offset < table->span ? pacunwind_table_rule(table, offset) : NULL;
}

#endif /* _PACUNWIND_TABLE_H */
