/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_ROWS_H
#define PACUNWIND_ROWS_H

#include <linux/pacunwind.h>

#include "util.h"

/* The values of DWARF register 34, RA_SIGN_STATE. */
enum ra_state { RA_UNSIGNED, RA_SIGNED, RA_SIGNED_WITH_PC };

/* The sign state is for `explain`. The kernel's rows go without, and are fewer. */
struct row {
	u64 offset;
	u32 rule;
	enum ra_state ra_state;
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

void rows_add(struct rows *rows, u64 offset, struct pacunwind_rule rule,
	      enum ra_state ra_state);
size_t rows_find(const struct rows *rows, u64 offset);
struct pacunwind_rule rows_rule_at(const struct rows *rows, u64 offset);
void *rows_pack(const struct rows *rows, size_t *size, struct error *error);
void rows_free(struct rows *rows);

#endif /* PACUNWIND_ROWS_H */
