/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_ENTRY_H
#define _PACUNWIND_ENTRY_H

#include <linux/atomic.h>

#include "table.h"

/**
 * struct pacunwind_tally - A &struct pacunwind_trouble that walks can update
 * @count: How many walks.
 * @offset: Where one of the latest was.
 */
struct pacunwind_tally {
	atomic_long_t count;
	u64 offset;
};

/**
 * struct pacunwind_entry - What a walk sees of a loaded table
 * @table: The table.
 * @guess: Walks that had to start guessing in its file.
 * @stops: Walks that ended badly there.
 *
 * Walks that go well only read this, so its cache lines stay shared.
 */
struct pacunwind_entry {
	struct pacunwind_table table;
	struct pacunwind_tally guess;
	struct pacunwind_tally stops[PACUNWIND_NR_STOPS];
};

static inline void pacunwind_tally_add(struct pacunwind_tally *tally, u64 offset)
{
	WRITE_ONCE(tally->offset, offset);
	atomic_long_inc(&tally->count);
}

#endif /* _PACUNWIND_ENTRY_H */
