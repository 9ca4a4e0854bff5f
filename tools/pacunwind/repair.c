// SPDX-License-Identifier: GPL-2.0-only
/*
 * Mending CFI that cannot be right.
 *
 * Exceptions are only thrown from calls, so that is where CFI gets tested, and
 * elsewhere it has faults that last. clang describes an epilogue late or, when it
 * optimises for size, not at all, and then its prologue late too. GCC forgets to
 * take down an SVE frame. But the rule at a return is known, and the one after a
 * prologue is tested, so both can be checked by undoing instructions from there.
 */

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#include "insn.h"
#include "repair.h"

/* To restore every SVE register takes about 35 instructions. */
#define MAX_EPILOGUE	64
/* After this many in a row that the CFI has right, the epilogue is over. */
#define MAX_AGREEING	6

struct fix {
	u64 offset;
	struct pacunwind_rule rule;
};

struct repairer {
	const struct rows *rows;
	size_t next_row;	/* the first one past the latest exit */
	size_t prologue_row;	/* the next that starts to describe a frame */
	u64 prologue_end;	/* its offset */
	struct fix *fixes;	/* by offset */
	size_t nr_fixes;
	struct fix resolver_entry;
};

static void add_fix(struct repairer *r, struct fix fix)
{
	if (r->nr_fixes && r->fixes[r->nr_fixes - 1].offset >= fix.offset)
		return;

	r->fixes = xgrow(r->fixes, r->nr_fixes, sizeof(fix));
	r->fixes[r->nr_fixes++] = fix;
}

static bool is_frameless(const struct pacunwind_rule *rule)
{
	const size_t values = offsetof(struct pacunwind_rule, cfa);

	return !memcmp((char *)rule + values, (char *)&frameless + values, sizeof(*rule) - values);
}

/* Whether what @cfi says of a register gives the same value as @truth does. */
static bool value_agrees(struct pacunwind_value cfi, const struct pacunwind_value *truth,
			 const struct pacunwind_value *cfa)
{
	if (!cfi.load)
		return !truth->load || (cfi.base != FP && cfi.base != LR);
	if (truth->load)
		return !memcmp(&cfi, truth, sizeof(cfi));

	/* The register is back. Its slot is as good, for as long as that is above SP. */
	return cfi.base == PACUNWIND_BASE_CFA &&
	       (cfa->base != SP || (s64)cfi.offset + cfa->offset >= 0);
}

static bool agrees(const struct pacunwind_rule *cfi, const struct pacunwind_rule *truth)
{
	/* While x29 is still this function's own, a CFA from it cannot be checked. */
	if (cfi->cfa.base != truth->cfa.base)
		return cfi->cfa.base != FP || truth->fp.load;

	return !memcmp(&cfi->cfa, &truth->cfa, sizeof(cfi->cfa)) &&
	       value_agrees(cfi->ra, &truth->ra, &cfi->cfa) &&
	       value_agrees(cfi->fp, &truth->fp, &cfi->cfa);
}

/* Whether @code[@i], at @offset, returns or makes a tail call. */
static bool is_exit(const struct repairer *r, const u32 *code, size_t i, u64 offset)
{
	u32 insn = le32toh(code[i]);
	struct pacunwind_rule target;

	if (is_return(insn))
		return true;
	if (!i || (!is_branch(insn) && !matches(insn, 0xfffffc1f, 0xd61f0000)))	/* br */
		return false;
	if (matches(le32toh(code[i - 1]), 0xffffffbf, 0xd50323bf))	/* autiasp, autibsp */
		return true;

	/* SP goes up, and then it branches to the start of a function, or to a PLT. */
	if (!is_branch(insn) || insn_undo(code, i - 1, frameless).cfa.offset <= 0)
		return false;
	target = rows_rule_at(r->rows, offset + (s64)signed_field(insn, 0, 26) * INSN_SIZE);
	return target.kind == PACUNWIND_KIND_NONE || is_frameless(&target);
}

/* @code[@i] is an exit, and is at @offset. */
static void check_epilogue(struct repairer *r, const u32 *code, size_t i, u64 offset)
{
	const struct rows *rows = r->rows;
	struct pacunwind_rule truth = frameless;
	struct fix found[MAX_EPILOGUE];
	size_t nr_found = 0, row;
	int agreeing = 0;

	while (r->next_row < rows->nr_rows && rows->rows[r->next_row].offset <= offset)
		r->next_row++;
	row = r->next_row;

	for (int n = 0; n < MAX_EPILOGUE && truth.kind && truth.cfa.offset >= 0; n++) {
		const struct pacunwind_rule *cfi;

		while (row && rows->rows[row - 1].offset > offset)
			row--;
		cfi = row ? &rows->rules[rows->rows[row - 1].rule] : &unknown;
		if (cfi->kind != PACUNWIND_KIND_CFI)
			break;

		if (!agrees(cfi, &truth)) {
			found[nr_found++] = (struct fix){ offset, truth };
			agreeing = 0;
		} else if (truth.ra.load || ++agreeing == MAX_AGREEING) {
			break;
		}

		if (!i)
			break;
		truth = insn_undo(code, --i, truth);
		offset -= INSN_SIZE;
	}

	while (nr_found)
		add_fix(r, found[--nr_found]);
}

static void find_next_prologue(struct repairer *r)
{
	const struct rows *rows = r->rows;

	r->prologue_end = UINT64_MAX;
	while (++r->prologue_row < rows->nr_rows) {
		const struct row *row = &rows->rows[r->prologue_row];

		if (row->rule != row[-1].rule &&
		    rows->rules[row->rule].kind == PACUNWIND_KIND_CFI &&
		    is_frameless(&rows->rules[row[-1].rule])) {
			r->prologue_end = row->offset;
			break;
		}
	}
}

/*
 * The CFI first knows of a frame at @code[@i]. If to undo the instructions before
 * that leads back to no frame, they made it, and any but the first lack a rule.
 */
static void check_prologue(struct repairer *r, const u32 *code, size_t i, u64 offset)
{
	const struct row *row = &r->rows->rows[r->prologue_row];
	struct pacunwind_rule truth = r->rows->rules[row->rule];
	struct fix found[MAX_EPILOGUE];
	size_t nr_found = 0;

	find_next_prologue(r);
	if (offset != row->offset || truth.cfa.load || truth.cfa.offset < 0 ||
	    truth.cfa.offset > MAX_FRAME)
		return;

	truth.kind = PACUNWIND_KIND_INFERRED;
	while (truth.kind && truth.cfa.offset >= 0 && i && nr_found < MAX_EPILOGUE &&
	       offset > row[-1].offset) {
		truth = insn_undo(code, --i, truth);
		offset -= INSN_SIZE;
		if (is_frameless(&truth)) {
			while (nr_found)
				add_fix(r, found[--nr_found]);
			return;
		}
		found[nr_found++] = (struct fix){ offset, truth };
	}
}

/*
 * glibc's lazy resolver leaves out of its CFA the two words that the PLT pushed for
 * it, and so has its return address above the CFA, where no frame has anything.
 */
static bool is_resolvers(const struct pacunwind_rule *rule)
{
	return rule->kind == PACUNWIND_KIND_CFI && rule->cfa.base == SP && !rule->cfa.load &&
	       rule->cfa.offset < 4096 && !rule->fp.load && rule->ra.load &&
	       rule->ra.base == PACUNWIND_BASE_CFA && rule->ra.offset == 8 && !rule->ra.vg;
}

static struct pacunwind_rule mend_resolver(struct pacunwind_rule rule)
{
	if (!is_resolvers(&rule))
		return rule;

	rule.kind = PACUNWIND_KIND_INFERRED;
	rule.cfa.offset += 16;
	rule.ra.offset -= 16;
	return rule.cfa.offset > 0 ? rule : frameless;
}

/* Its CFI starts one instruction late, after the landing pad. */
static struct fix find_resolver_entry(const struct rows *rows)
{
	for (const struct row *row = rows->rows; row < rows->rows + rows->nr_rows; row++) {
		if (is_resolvers(&rows->rules[row->rule]))
			return (struct fix){ row->offset - INSN_SIZE,
					     mend_resolver(rows->rules[row->rule]) };
	}
	return (struct fix){ .offset = UINT64_MAX };
}

static int check_range(struct repairer *r, struct image *image, u64 start, u64 end,
		       struct error *error)
{
	/* Each window starts with the end of the last, for an epilogue that spans the two. */
	for (size_t overlap = 0; start + INSN_SIZE <= end; overlap = MAX_EPILOGUE) {
		u64 base = start - overlap * INSN_SIZE;
		size_t count = MIN(end - base, IMAGE_WINDOW) / INSN_SIZE;
		const u32 *code = image_read(image, base, count * INSN_SIZE, error);

		if (!code)
			return -1;

		for (size_t i = overlap; i < count; i++) {
			u64 offset = base + i * INSN_SIZE;
			u32 insn = le32toh(code[i]);

			if (offset >= r->prologue_end)
				check_prologue(r, code, i, offset);

			/* Most words are neither a branch nor a hint. */
			if (!matches(insn, 0x1c000000, 0x14000000))
				continue;

			if (is_exit(r, code, i, offset))
				check_epilogue(r, code, i, offset);
			else if (offset == r->resolver_entry.offset &&
				 matches(insn, 0xffffff3f, 0xd503241f))		/* bti */
				add_fix(r, r->resolver_entry);
		}
		start = base + count * INSN_SIZE;
	}
	return 0;
}

static void apply_fixes(const struct repairer *r, struct rows *mended)
{
	const struct fix *fix = r->fixes, *last = fix ? fix + r->nr_fixes : NULL;
	const struct rows *rows = r->rows;

	for (const struct row *row = rows->rows; row < rows->rows + rows->nr_rows; row++) {
		u64 end = row + 1 < rows->rows + rows->nr_rows ? row[1].offset : UINT64_MAX;
		struct pacunwind_rule rule = mend_resolver(rows->rules[row->rule]);
		u64 offset = row->offset;

		for (; fix != last && fix->offset < end; fix++) {
			if (offset < fix->offset)
				rows_add(mended, offset, rule, row->ra_state);
			rows_add(mended, fix->offset, fix->rule, row->ra_state);
			offset = fix->offset + INSN_SIZE;
		}
		if (offset < end)
			rows_add(mended, offset, rule, row->ra_state);
	}
}

/* Replace @rows, which are what the CFI of @image gave, by mended ones. */
int repair(struct rows *rows, struct image *image, struct error *error)
{
	struct rows mended = { .too_many_rules = rows->too_many_rules };
	struct repairer r = { .rows = rows, .resolver_entry = find_resolver_entry(rows) };
	int ret = 0;

	find_next_prologue(&r);
	for (size_t i = 0; !ret && i < image->nr_code; i++) {
		const struct code_range *code = &image->code[i];

		ret = check_range(&r, image, roundup(code->offset, INSN_SIZE),
				  code->offset + code->size, error);
	}

	apply_fixes(&r, &mended);
	free(r.fixes);
	rows_free(rows);
	*rows = mended;
	return ret;
}
