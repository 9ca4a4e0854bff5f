/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_VALUE_H
#define BPFLENS_VALUE_H

#include <linux/bpf.h>

#include "util.h"

enum value_kind {
	UNKNOWN_VALUE,	/* the verifier does not know it either */
	NUMBER,		/* @number, which is the value of relocation @id unless that is NONE */
	SETTING,	/* fixed when the object is loaded. Instruction @id refers to it. */
	FORGOTTEN,	/* the verifier may know it, but paths were merged to save time */
	CONTEXT,	/* the context, moved by @number, or if @id is set by a variable */
	STACK,		/* @number bytes from the top of frame @id */
	CONSTANTS,	/* @number bytes past what instruction @id refers to */
	FIELD_ADDRESS,	/* @number bytes past the offset that relocation @id gave */
	BITS,		/* what instruction @id read of a plain bitfield; see below */
	CODE,		/* the address of instruction @id */
};

/*
 * BITS follows what the program does to get a bitfield out of what it loaded. @number has
 * the loaded bits that are still there, and @shift says how far right they have moved.
 */
struct value {
	u8 kind;
	int8_t shift;
	u32 id;
	u64 number;
};

static inline bool same_value(const struct value *a, const struct value *b)
{
	return a->kind == b->kind && a->shift == b->shift && a->id == b->id &&
	       a->number == b->number;
}

struct value number(u64 n);
struct value narrowed(struct value value, u32 size, bool is_signed);
struct value merged(struct value a, struct value b);
struct value compute(const struct bpf_insn *insn, struct value dst, struct value src);
bool follow_bits(const struct bpf_insn *insn, struct value *bits, u64 operand);
bool is_taken(const struct bpf_insn *insn, u64 dst, u64 src);

#endif /* BPFLENS_VALUE_H */
