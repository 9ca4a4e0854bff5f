/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_INSN_H
#define PACUNWIND_INSN_H

#include <linux/pacunwind.h>

#include "reader.h"

#define INSN_SIZE	4

/* Larger frames are not believed, which also keeps the sums from overflowing. */
#define MAX_FRAME	(1 << 28)

#define FP	PACUNWIND_BASE_FP
#define LR	PACUNWIND_BASE_LR
#define SP	PACUNWIND_BASE_SP

static const struct pacunwind_rule unknown = { .kind = PACUNWIND_KIND_NONE };

/* Nothing is on the stack, and the caller's registers are in place. */
static const struct pacunwind_rule frameless = {
	.kind = PACUNWIND_KIND_INFERRED,
	.cfa.base = SP,
	.ra.base = LR,
	.fp.base = FP,
};

static inline u32 field(u32 insn, unsigned int low, unsigned int bits)
{
	return (insn >> low) & ((1U << bits) - 1);
}

static inline s32 signed_field(u32 insn, unsigned int low, unsigned int bits)
{
	return sign_extend(field(insn, low, bits), bits);
}

static inline bool matches(u32 insn, u32 mask, u32 value)
{
	return (insn & mask) == value;
}

static inline bool is_return(u32 insn)
{
	return insn == 0xd65f03c0 || matches(insn, 0xfffffbff, 0xd65f0bff);	/* ret, retaa */
}

static inline bool is_branch(u32 insn)
{
	return matches(insn, 0xfc000000, 0x14000000);				/* b */
}

/* Where a conditional branch goes, in instructions from itself, or zero. */
static inline s32 conditional_distance(u32 insn)
{
	if (matches(insn, 0xff000000, 0x54000000) ||		/* b.cond */
	    matches(insn, 0x7e000000, 0x34000000))		/* cbz, cbnz */
		return signed_field(insn, 5, 19);
	if (matches(insn, 0x7e000000, 0x36000000))		/* tbz, tbnz */
		return signed_field(insn, 5, 14);
	return 0;
}

struct pacunwind_rule insn_undo(const u32 *code, size_t i, struct pacunwind_rule after);

#endif /* PACUNWIND_INSN_H */
