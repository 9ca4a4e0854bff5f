// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rules for code that has no CFI: PLTs, linker veneers, the vDSO, start-up code
 * and hand-written assembly.
 *
 * Most of that code has no frame record either, so a frame-pointer step would
 * skip its caller. But the rule at a "ret" is known, and so is the rule where a
 * branch lands in code that has CFI. From those this works backwards, undoing
 * one instruction at a time, and gives up on a path at the first instruction
 * whose effect on SP, x29 or x30 it cannot undo. Such a path gets no rule.
 */

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "infer.h"

#define INSN_NOP		0xd503201f
#define INSN_BR_X16		0xd61f0200
#define INSN_BR_X17		0xd61f0220
#define INSN_PUSH_X16_LR	0xa9bf7bf0	/* stp x16, x30, [sp, #-16]! */
#define INSN_MOV_X8_SIGRETURN	0xd2801168	/* mov x8, #__NR_rt_sigreturn */
#define INSN_SVC		0xd4000001
#define INSN_LLD_FILL		0xd4d4d4d4
#define INSN_VDSO_FILL		0x1f2003d5

/* The most instructions from the start of a linker's stub to its branch. */
#define MAX_STUB	4
/* A sweep settles all but the loops that it enters from above. */
#define MAX_SWEEPS	8

struct gap {
	const u32 *code;
	size_t count;
	u64 offset;
	const struct rows *known;
	struct pacunwind_rule *rules;
};

/* Outside the gap this is zero, which is no instruction. */
static u32 insn_at(const struct gap *gap, size_t i)
{
	return i < gap->count ? le32toh(gap->code[i]) : 0;
}

static bool is_simple(const struct pacunwind_value *value, u8 reg)
{
	if (value->vg || abs(value->offset / 2) > MAX_FRAME)
		return false;
	return value->load ? value->base == PACUNWIND_BASE_CFA :
			     value->base == reg && !value->offset;
}

/* The rule @distance instructions on from @i, if it is one that can be undone. */
static struct pacunwind_rule rule_after(const struct gap *gap, size_t i, s64 distance)
{
	u64 target = i + distance;
	struct pacunwind_rule rule;

	if (target < gap->count)
		rule = gap->rules[target];
	else
		rule = rows_rule_at(gap->known, gap->offset + target * INSN_SIZE);

	if (rule.kind < PACUNWIND_KIND_CFI || rule.cfa.load || rule.cfa.vg ||
	    (rule.cfa.base != SP && rule.cfa.base != FP) ||
	    rule.cfa.offset < 0 || rule.cfa.offset > MAX_FRAME ||
	    !is_simple(&rule.ra, LR) || !is_simple(&rule.fp, FP))
		return unknown;

	rule.kind = PACUNWIND_KIND_INFERRED;
	return rule;
}

/* The rule at the indirect branch that ends a PLT entry or a veneer. */
static struct pacunwind_rule rule_of_stub(const struct gap *gap, size_t i)
{
	for (size_t back = 1; back <= MAX_STUB; back++) {
		struct pacunwind_rule rule = frameless;
		u32 insn = insn_at(gap, i - back);

		if (!matches(insn, 0x9f00001f, 0x90000010) &&	/* adrp x16 */
		    !matches(insn, 0xff00001f, 0x58000010))	/* ldr x16, literal */
			continue;

		/* The PLT's header pushes two words for the lazy resolver. */
		if (insn_at(gap, i - back - 1) == INSN_PUSH_X16_LR)
			rule.cfa.offset = 16;
		return rule;
	}
	return unknown;
}

static struct pacunwind_rule rule_before(const struct gap *gap, size_t i)
{
	u32 insn = insn_at(gap, i);
	s32 distance = conditional_distance(insn);
	struct pacunwind_rule rule;

	if (is_return(insn))
		return frameless;
	if (insn == INSN_BR_X16 || insn == INSN_BR_X17)
		return rule_of_stub(gap, i);
	if (is_branch(insn))
		return rule_after(gap, i, signed_field(insn, 0, 26));

	rule = insn_undo(gap->code, i, rule_after(gap, i, 1));
	return !rule.kind && distance ? rule_after(gap, i, distance) : rule;
}

/*
 * A handler returns to the mov, so its rule is looked up in the word before. A
 * task that is inside the system call has its PC at the word after the svc.
 */
static void mark_sigreturn(struct gap *gap, size_t mov)
{
	for (size_t i = mov ? mov - 1 : 0; i <= mov + 2 && i < gap->count; i++) {
		if (i == mov || i == mov + 1 || is_padding(&gap->code[i], 1))
			gap->rules[i].kind = PACUNWIND_KIND_SIGRETURN;
	}
}

static bool sweep(struct gap *gap)
{
	bool learnt = false, incomplete = false;

	for (size_t i = gap->count; i--;) {
		struct pacunwind_rule rule;

		if (gap->rules[i].kind)
			continue;

		rule = rule_before(gap, i);
		if (rule.kind && rule.cfa.offset >= 0) {
			gap->rules[i] = rule;
			learnt = true;
		} else {
			incomplete = true;
		}
	}
	return learnt && incomplete;
}

/*
 * Add rows for the @count instructions in @code, which are at @offset of their
 * file. @known has the rows that the file's CFI gave.
 */
void infer_rows(const u32 *code, size_t count, u64 offset,
		const struct rows *known, struct rows *rows)
{
	struct gap gap = {
		.code = code,
		.count = count,
		.offset = offset,
		.known = known,
		.rules = xcalloc(count, sizeof(*gap.rules)),
	};

	for (size_t i = 0; i < count; i++) {
		if (insn_at(&gap, i) == INSN_MOV_X8_SIGRETURN && insn_at(&gap, i + 1) == INSN_SVC)
			mark_sigreturn(&gap, i);
	}

	for (int i = 0; i < MAX_SWEEPS && sweep(&gap); i++)
		;

	for (size_t i = 0; i < count; i++) {
		if (!i || memcmp(&gap.rules[i], &gap.rules[i - 1], sizeof(*gap.rules)))
			rows_add(rows, offset + i * INSN_SIZE, gap.rules[i], RA_UNSIGNED);
	}
	free(gap.rules);
}

/* Whether @code is only what an assembler or a linker puts between functions. */
bool is_padding(const u32 *code, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		u32 insn = le32toh(code[i]);

		if (insn && insn != INSN_NOP && insn != INSN_LLD_FILL && insn != INSN_VDSO_FILL)
			return false;
	}
	return true;
}
