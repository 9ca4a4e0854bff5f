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
#include "reader.h"

#define FP	PACUNWIND_BASE_FP
#define LR	PACUNWIND_BASE_LR
#define SP	PACUNWIND_BASE_SP

#define INSN_NOP		0xd503201f
#define INSN_RET		0xd65f03c0
#define INSN_RETAA		0xd65f0bff
#define INSN_RETAB		0xd65f0fff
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
/* Larger frames are not believed, which also keeps the sums from overflowing. */
#define MAX_FRAME	(1 << 28)

static const struct pacunwind_rule unknown = { .kind = PACUNWIND_KIND_NONE };

/* Nothing is on the stack, and the caller's registers are in place. */
static const struct pacunwind_rule frameless = {
	.kind = PACUNWIND_KIND_INFERRED,
	.cfa.base = SP,
	.ra.base = LR,
	.fp.base = FP,
};

struct gap {
	const u32 *code;
	size_t count;
	u64 offset;
	const struct rows *known;
	struct pacunwind_rule *rules;
};

static u32 field(u32 insn, unsigned int low, unsigned int bits)
{
	return (insn >> low) & ((1U << bits) - 1);
}

static s32 signed_field(u32 insn, unsigned int low, unsigned int bits)
{
	return sign_extend(field(insn, low, bits), bits);
}

static bool matches(u32 insn, u32 mask, u32 value)
{
	return (insn & mask) == value;
}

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
	rule.ra_state = PACUNWIND_RA_UNSIGNED;
	return rule;
}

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

/* add or sub of a constant, which is also how mov to and from SP is spelt. */
static struct pacunwind_rule undo_add(struct pacunwind_rule rule, u32 insn)
{
	s32 imm = field(insn, 10, 12) << (12 * field(insn, 22, 1));
	u8 to = field(insn, 0, 5), from = field(insn, 5, 5);

	if (!needs(&rule, to))
		return rule;
	if (to != rule.cfa.base || (from != SP && from != FP))
		return unknown;

	rule.cfa.base = from;
	rule.cfa.offset += field(insn, 30, 1) ? -imm : imm;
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
			    matches(insn, 0xffa0f000, 0x04205000);	/* addvl, addpl */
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
	struct pacunwind_rule rule;
	struct access access;

	if (insn == INSN_RET || insn == INSN_RETAA || insn == INSN_RETAB)
		return frameless;
	if (insn == INSN_BR_X16 || insn == INSN_BR_X17)
		return rule_of_stub(gap, i);
	if (matches(insn, 0xfc000000, 0x14000000))		/* b */
		return rule_after(gap, i, signed_field(insn, 0, 26));

	rule = rule_after(gap, i, 1);

	if (matches(insn, 0xff000000, 0x54000000) ||		/* b.cond */
	    matches(insn, 0x7e000000, 0x34000000))		/* cbz, cbnz */
		return rule.kind ? rule : rule_after(gap, i, signed_field(insn, 5, 19));
	if (matches(insn, 0x7e000000, 0x36000000))		/* tbz, tbnz */
		return rule.kind ? rule : rule_after(gap, i, signed_field(insn, 5, 14));
	if (!rule.kind)
		return unknown;

	/* If LR matters after a call, the call did not return and this is another function. */
	if (matches(insn, 0xfc000000, 0x94000000) ||		/* bl */
	    matches(insn, 0xfeff0000, 0xd63f0000))		/* blr, blraa */
		return needs(&rule, LR) ? unknown : rule;
	if (matches(insn, 0xfe000000, 0xd6000000) ||		/* br, and other returns */
	    matches(insn, 0xffe0001f, 0xd4200000))		/* brk */
		return unknown;

	if (matches(insn, 0xbf800000, 0x91000000))
		return undo_add(rule, insn);
	if (decode_access(insn, &access))
		return undo_access(rule, &access);
	return may_clobber(insn, &rule) ? unknown : rule;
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
			rows_add(rows, offset + i * INSN_SIZE, gap.rules[i]);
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
