// SPDX-License-Identifier: GPL-2.0-only
/*
 * Undoing an instruction: from the rule that holds after it, the one before.
 *
 * This knows the few instructions with which frames are made and taken down. Of
 * any other it asks only whether it could change SP, x29 or x30.
 */

#include <endian.h>
#include <string.h>

#include "insn.h"

/* GCC sizes a large frame in a register, and may schedule other work in between. */
#define MAX_LOOK_BACK	16

static bool needs(const struct pacunwind_rule *rule, u8 reg)
{
	return rule->cfa.base == reg || rule->ra.base == reg || rule->fp.base == reg;
}

/* A load or store of one or two registers, at a base register plus a constant. */
struct access {
	u8 regs[2];
	unsigned int nr_regs;	/* zero unless they are general registers */
	bool is_whole;		/* all 64 bits of each */
	bool is_load;
	u8 base;
	s32 displacement;
	s32 writeback;
};

static bool decode_access(u32 insn, struct access *access)
{
	bool is_vector = field(insn, 26, 1);
	u32 size = field(insn, 30, 2);
	enum { PLAIN, POST_INDEX, OFFSET, PRE_INDEX } mode;
	s32 imm;

	*access = (struct access){
		.regs = { field(insn, 0, 5), field(insn, 10, 5) },
		.base = field(insn, 5, 5),
	};

	if (matches(insn, 0x3a000000, 0x28000000)) {		/* ldp, stp */
		if (!is_vector && size % 2)
			return false;
		mode = field(insn, 23, 2);
		imm = signed_field(insn, 15, 7) * (4 << (is_vector ? size : size / 2));
		access->nr_regs = 2;
		access->is_whole = size == 2;
		access->is_load = field(insn, 22, 1);
	} else if (matches(insn, 0x3b000000, 0x39000000) ||	/* ldr, str */
		   matches(insn, 0x3b200000, 0x38000000)) {
		bool is_scaled = field(insn, 24, 1);

		mode = is_scaled ? OFFSET : field(insn, 10, 2);
		imm = is_scaled ? (s32)field(insn, 10, 12) << size : signed_field(insn, 12, 9);
		access->nr_regs = 1;
		access->is_whole = size == 3 && !field(insn, 23, 1);
		access->is_load = field(insn, 22, 2);
	} else {
		return false;
	}

	if (is_vector)
		access->nr_regs = 0;
	access->displacement = mode == POST_INDEX ? 0 : imm;
	access->writeback = mode == POST_INDEX || mode == PRE_INDEX ? imm : 0;
	return true;
}

static struct pacunwind_rule undo_access(struct pacunwind_rule rule,
					 const struct access *access)
{
	bool is_in_frame = access->base == rule.cfa.base;

	if (is_in_frame)
		rule.cfa.offset += access->writeback;
	else if (access->writeback && needs(&rule, access->base))
		return unknown;

	for (unsigned int i = 0; i < access->nr_regs; i++) {
		u8 reg = access->regs[i];
		struct pacunwind_value *value = reg == LR ? &rule.ra : &rule.fp;
		struct pacunwind_value slot = {
			.base = PACUNWIND_BASE_CFA,
			.offset = access->displacement + 8 * i - rule.cfa.offset,
			.vg = -rule.cfa.vg,
			.load = 1,
		};
		bool is_slot = is_in_frame && access->is_whole;

		if (reg != LR && reg != FP)
			continue;

		if (!access->is_load) {
			if (is_slot && !memcmp(value, &slot, sizeof(slot)))
				*value = (struct pacunwind_value){ .base = reg };
		} else if (needs(&rule, reg)) {
			if (!is_slot || reg == rule.cfa.base)
				return unknown;
			*value = slot;
		}
	}
	return rule;
}

/* to = from + bytes + vg * VG, which is also how mov to and from SP is spelt. */
static struct pacunwind_rule undo_add(struct pacunwind_rule rule, u8 to, u8 from, s32 bytes,
				      s32 vg)
{
	if (!needs(&rule, to))
		return rule;
	if (to != rule.cfa.base || (from != SP && from != FP))
		return unknown;

	rule.cfa.base = from;
	rule.cfa.offset += bytes;
	rule.cfa.vg += vg;
	return rule;
}

/* Whether any other instruction might change a register that @rule needs. */
static bool may_clobber(u32 insn, const struct pacunwind_rule *rule)
{
	u8 rd = field(insn, 0, 5), rn = field(insn, 5, 5);

	/* In most instructions register 31 is zero. In these it is SP. */
	bool rd_can_be_sp = matches(insn, 0x3f000000, 0x11000000) ||	/* add, addg */
			    matches(insn, 0x3f200000, 0x0b200000) ||	/* add, extended */
			    (matches(insn, 0x1f800000, 0x12000000) &&	/* and, orr, eor */
			     field(insn, 29, 2) != 3) ||
			    matches(insn, 0xffe0fc00, 0x9ac01000) ||	/* irg */
			    matches(insn, 0xffa0f000, 0x04205000);	/* addpl, addsvl */
	bool writes_rd = matches(insn, 0x1c000000, 0x10000000) ||	/* data, immediate */
			 matches(insn, 0x0e000000, 0x0a000000) ||	/* data, register */
			 matches(insn, 0x0e000000, 0x08000000) ||	/* other loads */
			 matches(insn, 0xfff00000, 0xd5300000) ||	/* mrs */
			 matches(insn, 0x7f26fc00, 0x1e260000);		/* fmov */
	bool writes_rn = matches(insn, 0xbe800000, 0x0c800000) ||	/* ld1, post-index */
			 matches(insn, 0xff200400, 0xd9200400);		/* stg, indexed */

	if (writes_rn && needs(rule, rn))
		return true;
	return (rd_can_be_sp || (writes_rd && rd != SP)) && needs(rule, rd);
}

/* The constant that was put in @reg shortly before @code[@i], or zero. */
static s32 constant_in(const u32 *code, size_t i, u8 reg)
{
	for (size_t back = 1; back <= MIN(i, MAX_LOOK_BACK); back++) {
		u32 insn = le32toh(code[i - back]);

		if (matches(insn, 0xffe0001f, 0xd2800000 | reg))	/* mov */
			return field(insn, 5, 16);
		if (field(insn, 0, 5) == reg || matches(insn, 0x1c000000, 0x14000000))
			break;
	}
	return 0;
}

/* The rule at @code[@i], given the one at the next instruction, which it must lead to. */
struct pacunwind_rule insn_undo(const u32 *code, size_t i, struct pacunwind_rule after)
{
	u32 insn = le32toh(code[i]);
	struct access access;

	if (!after.kind || is_branch(insn) ||
	    matches(insn, 0xffe0001f, 0xd4200000))		/* brk */
		return unknown;

	/* If LR matters after a call, the call did not return and this is another function. */
	if (matches(insn, 0xfc000000, 0x94000000) ||		/* bl */
	    matches(insn, 0xfeff0000, 0xd63f0000))		/* blr, blraa */
		return needs(&after, LR) ? unknown : after;
	if (matches(insn, 0xfe000000, 0xd6000000))		/* br, ret */
		return unknown;

	if (matches(insn, 0xbf800000, 0x91000000)) {		/* add, sub */
		s32 bytes = field(insn, 10, 12) << (12 * field(insn, 22, 1));

		return undo_add(after, field(insn, 0, 5), field(insn, 5, 5),
				field(insn, 30, 1) ? -bytes : bytes, 0);
	}
	if (matches(insn, 0xbfe0ffff, 0x8b2063ff)) {		/* add sp, sp, reg; sub */
		s32 bytes = constant_in(code, i, field(insn, 16, 5));

		if (bytes)
			return undo_add(after, SP, SP, field(insn, 30, 1) ? -bytes : bytes, 0);
	}
	if (matches(insn, 0xffe0f800, 0x04205000))		/* addvl */
		return undo_add(after, field(insn, 0, 5), field(insn, 16, 5), 0,
				8 * signed_field(insn, 5, 6));

	if (decode_access(insn, &access))
		return undo_access(after, &access);
	return may_clobber(insn, &after) ? unknown : after;
}
