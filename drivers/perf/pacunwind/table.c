// SPDX-License-Identifier: GPL-2.0-only
/*
 * Validation of unwind tables.
 *
 * A table comes from userspace, and the walk indexes with its contents in NMI
 * context and checks nothing. Every index is therefore checked here, once.
 */

#include <kunit/visibility.h>
#include <linux/build_bug.h>
#include <linux/errno.h>
#include <linux/export.h>
#include <linux/overflow.h>
#include <linux/string.h>

#include "table.h"

static_assert(sizeof(struct pacunwind_header) == 24);
static_assert(sizeof(struct pacunwind_rule) == 28);
static_assert(sizeof(struct pacunwind_row) == 4);

static bool value_is_valid(const struct pacunwind_value *value, u8 max_base)
{
	if (value->base > max_base || value->load > 1)
		return false;

	return value->base != PACUNWIND_BASE_LOST ||
	       (!value->offset && !value->vg && !value->load);
}

static bool rule_is_valid(const struct pacunwind_rule *rule)
{
	const struct pacunwind_rule bare = { .kind = rule->kind };

	switch (rule->kind) {
	case PACUNWIND_KIND_NONE:
	case PACUNWIND_KIND_UNSUPPORTED:
	case PACUNWIND_KIND_OUTERMOST:
	case PACUNWIND_KIND_SIGRETURN:
		return !memcmp(rule, &bare, sizeof(bare));
	case PACUNWIND_KIND_CFI:
	case PACUNWIND_KIND_INFERRED:
		return !memchr_inv(rule->reserved, 0, sizeof(rule->reserved)) &&
		       value_is_valid(&rule->cfa, PACUNWIND_BASE_SP) &&
		       value_is_valid(&rule->ra, PACUNWIND_BASE_CFA) &&
		       value_is_valid(&rule->fp, PACUNWIND_BASE_LOST);
	default:
		return false;
	}
}

static bool is_simply(const struct pacunwind_value *value, u8 base, bool load)
{
	return value->base == base && value->load == load && !value->vg;
}

static u8 shape_of(const struct pacunwind_rule *rule)
{
	u8 shape = PACUNWIND_SHAPE_PLAIN;

	if (rule->kind != PACUNWIND_KIND_CFI || !is_simply(&rule->ra, PACUNWIND_BASE_CFA, true))
		return 0;

	if (is_simply(&rule->cfa, PACUNWIND_BASE_FP, false))
		shape |= PACUNWIND_SHAPE_CFA_FROM_FP;
	else if (!is_simply(&rule->cfa, PACUNWIND_BASE_SP, false))
		return 0;

	if (is_simply(&rule->fp, PACUNWIND_BASE_FP, false) && !rule->fp.offset)
		shape |= PACUNWIND_SHAPE_KEEPS_FP;
	else if (!is_simply(&rule->fp, PACUNWIND_BASE_CFA, true))
		return 0;
	return shape;
}

static bool bucket_is_valid(const struct pacunwind_header *header,
			    const struct pacunwind_row *rows, u32 first, u32 end)
{
	if (first > end || end > header->nr_rows)
		return false;

	for (u32 i = first; i < end; i++) {
		if (rows[i].offset >= PACUNWIND_BUCKET_SIZE ||
		    rows[i].rule >= header->nr_rules ||
		    (i > first && rows[i].offset <= rows[i - 1].offset))
			return false;
	}
	return true;
}

/**
 * pacunwind_table_init() - Validate a table and make a view of it
 * @table: The view. It is written only on success.
 * @data: The table, in memory that userspace cannot write. On success its rules
 *	are given their shapes.
 * @size: Its size, at most %PACUNWIND_MAX_TABLE_SIZE.
 *
 * Return: 0, -EPROTONOSUPPORT for another version of the format, or -EINVAL.
 */
int pacunwind_table_init(struct pacunwind_table *table, void *data, size_t size)
{
	struct pacunwind_rule *rules = data + sizeof(struct pacunwind_header);
	const struct pacunwind_header *header = data;
	struct pacunwind_table view;
	u64 end;

	if (size < sizeof(*header))
		return -EINVAL;
	if (header->version != PACUNWIND_VERSION)
		return -EPROTONOSUPPORT;

	/* The counts have 32 bits, so this 64-bit sum cannot overflow. */
	if (size != sizeof(*header) + header->nr_rules * sizeof(*view.rules) +
		    (header->nr_buckets + 1ULL) * sizeof(*view.index) +
		    header->nr_rows * sizeof(*view.rows))
		return -EINVAL;
	if (!header->nr_buckets || header->nr_rules > PACUNWIND_MAX_RULES)
		return -EINVAL;

	view.start = header->start;
	view.span = (u64)header->nr_buckets << PACUNWIND_BUCKET_SHIFT;
	view.rules = rules;
	view.index = (const void *)&view.rules[header->nr_rules];
	view.rows = (const void *)&view.index[header->nr_buckets + 1];
	if (check_add_overflow(view.start, view.span, &end))
		return -EINVAL;

	for (u32 i = 0; i < header->nr_rules; i++) {
		if (!rule_is_valid(&view.rules[i]))
			return -EINVAL;
	}
	for (u32 i = 0; i < header->nr_buckets; i++) {
		if (!bucket_is_valid(header, view.rows, view.index[i],
				     view.index[i + 1]))
			return -EINVAL;
	}
	if (view.index[header->nr_buckets] != header->nr_rows)
		return -EINVAL;

	/* pacunwind_table_find() relies on a row at the very start. */
	if (view.index[0] || !view.index[1] || view.rows[0].offset)
		return -EINVAL;

	for (u32 i = 0; i < header->nr_rules; i++)
		rules[i].reserved[0] = shape_of(&rules[i]);
	*table = view;
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(pacunwind_table_init);
