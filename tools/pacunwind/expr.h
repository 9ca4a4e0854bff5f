/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_EXPR_H
#define PACUNWIND_EXPR_H

#include "reader.h"

/* Two more bases, beside those of enum pacunwind_base. */
#define BASE_CONSTANT		0xfe
#define BASE_UNSUPPORTED	0xff

/* A struct pacunwind_value that may not fit one. The numbers wrap. */
struct term {
	u64 offset;
	u64 vg;
	u8 base;
	bool load;
};

struct term term_of_register(u64 reg, u64 offset);
struct term term_load(struct term address);
struct term expr_reduce(struct reader expr, bool push_cfa);

#endif /* PACUNWIND_EXPR_H */
