// SPDX-License-Identifier: GPL-2.0-only
/*
 * The functions with which libgcc lands an exception.
 *
 * _Unwind_RaiseException() and its kin copy the catcher's registers over those that
 * they saved, and then run for some 900 instructions with CFI that leads nowhere.
 * But each begins by describing its own frame in a struct _Unwind_Context, and the
 * return address is safe there. x29 stays the catcher's, which does no harm unless
 * the caller finds its own frame by it.
 *
 * They are known by their code, since a static program need have no symbols:
 *
 *	uw_init_context_1(&context, CFA, return address);
 *	memcpy(&target, &context, sizeof(context));
 */

#include <endian.h>

#include "insn.h"
#include "landing.h"

/* The context has 98 registers, the CFA and then the return address. */
#define CONTEXT_SIZE	960
#define CONTEXT_RA	792

/* The longest of them has about 100. */
#define MAX_INSNS	256

/* What a register holds, if that is known and is not a positive offset from SP. */
#define RETURN_ADDRESS	(-1)
#define SIZE_OF_CONTEXT	(-2)

static void track(int *regs, u32 insn)
{
	int *to = &regs[field(insn, 0, 5)];

	if (matches(insn, 0xffc003e0, 0x910003e0))		/* add xd, sp, #n */
		*to = field(insn, 10, 12);
	else if (matches(insn, 0xffe0ffe0, 0xaa0003e0))		/* mov xd, xm */
		*to = regs[field(insn, 16, 5)];
	else if (matches(insn, 0xffffffe0, 0xd2800000 | CONTEXT_SIZE << 5))	/* mov xd, #n */
		*to = SIZE_OF_CONTEXT;
}

/*
 * Returns the offset of the context from SP, or zero for any other function.
 * @described is the first instruction at which the context is filled in.
 */
static int find_context(const u32 *code, size_t count, int frame_size, size_t *described)
{
	int regs[32] = { [LR] = RETURN_ADDRESS }, context = 0;

	for (size_t i = 0; i < count; i++) {
		u32 insn = le32toh(code[i]);

		if (!matches(insn, 0xfc000000, 0x94000000)) {	/* bl */
			track(regs, insn);
		} else if (context) {
			return regs[1] == context && regs[2] == SIZE_OF_CONTEXT ? context : 0;
		} else if (regs[0] > 0 && regs[1] == frame_size && regs[2] == RETURN_ADDRESS) {
			context = regs[0];
			*described = i + 1;
		} else {
			break;
		}
	}
	return 0;
}

static int frame_size_of(const struct pacunwind_rule *rule)
{
	bool is_fixed = rule->cfa.base == SP && !rule->cfa.load && !rule->cfa.vg;

	return rule->kind == PACUNWIND_KIND_CFI && is_fixed ? rule->cfa.offset : 0;
}

/**
 * landing_mend() - Mend the function that was last added to some rows, if it lands
 * @rows: The rows.
 * @first_row: How many there were before it.
 * @image: The file.
 * @start: The function's offset.
 * @end: Its end.
 * @error: Why this failed.
 *
 * Return: 0, or -1 if the file cannot be read.
 */
int landing_mend(struct rows *rows, size_t first_row, struct image *image, u64 start, u64 end,
		 struct error *error)
{
	size_t count = (end - start) / INSN_SIZE, described = 0;
	struct row was[MAX_INSNS];
	int frame_size = 0, context;
	const u32 *code;

	for (size_t i = first_row; i < rows->nr_rows; i++)
		frame_size = MAX(frame_size, frame_size_of(&rows->rules[rows->rows[i].rule]));
	if (frame_size < 2 * CONTEXT_SIZE || count > MAX_INSNS || (start | end) % INSN_SIZE)
		return 0;

	code = image_read(image, start, end - start, error);
	if (!code)
		return -1;
	context = find_context(code, count, frame_size, &described);
	if (!context)
		return 0;

	for (size_t i = 0; i < count; i++)
		was[i] = rows->rows[rows_find(rows, start + i * INSN_SIZE) - 1];
	rows->nr_rows = first_row;

	for (size_t i = 0; i < count; i++) {
		struct pacunwind_rule rule = rows->rules[was[i].rule];

		if (i >= described && frame_size_of(&rule) == frame_size) {
			rule.kind = PACUNWIND_KIND_INFERRED;
			rule.ra = (struct pacunwind_value){
				.base = PACUNWIND_BASE_CFA,
				.offset = context + CONTEXT_RA - frame_size,
				.load = true,
			};
		}
		rows_add(rows, start + i * INSN_SIZE, rule, was[i].ra_state);
	}
	return 0;
}
