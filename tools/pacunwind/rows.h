/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_ROWS_H
#define PACUNWIND_ROWS_H

#include <linux/pacunwind.h>

#include "util.h"

struct row {
	u64 offset;
	u32 rule;
};

/* A table in the making. Start with it zeroed. */
struct rows {
	struct row *rows;
	size_t nr_rows;
	struct pacunwind_rule *rules;
	size_t nr_rules;
	u32 *rule_hash;
	bool too_many_rules;
};

void rows_add(struct rows *rows, u64 offset, struct pacunwind_rule rule);
size_t rows_find(const struct rows *rows, u64 offset);
struct pacunwind_rule rows_rule_at(const struct rows *rows, u64 offset);
void *rows_pack(const struct rows *rows, size_t *size, struct error *error);
void rows_free(struct rows *rows);

#endif /* PACUNWIND_ROWS_H */
