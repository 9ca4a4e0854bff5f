// SPDX-License-Identifier: GPL-2.0-only
/*
 * DWARF expressions, reduced to "register + constant + constant * VG".
 *
 * Compilers use expressions in CFI for SVE frames, and those all have that form.
 */

#include <dwarf.h>
#include <linux/pacunwind.h>

#include "expr.h"

#define DWARF_REG_VG	46
#define STACK_DEPTH	16

static const struct term unsupported = { .base = BASE_UNSUPPORTED };

static struct term constant(u64 value)
{
	return (struct term){ .base = BASE_CONSTANT, .offset = value };
}

struct term term_of_register(u64 reg, u64 offset)
{
	if (reg == DWARF_REG_VG)
		return (struct term){ .base = BASE_CONSTANT, .offset = offset, .vg = 1 };
	if (reg > PACUNWIND_BASE_SP)
		return unsupported;
	return (struct term){ .base = reg, .offset = offset };
}

struct term term_load(struct term address)
{
	if (address.load)
		return unsupported;
	address.load = true;
	return address;
}

static struct term add(struct term a, struct term b)
{
	if (a.load || b.load || (a.base != BASE_CONSTANT && b.base != BASE_CONSTANT))
		return unsupported;

	return (struct term){
		.base = a.base == BASE_CONSTANT ? b.base : a.base,
		.offset = a.offset + b.offset,
		.vg = a.vg + b.vg,
	};
}

static struct term multiply(struct term a, struct term b)
{
	if (a.load || b.load || a.base != BASE_CONSTANT || b.base != BASE_CONSTANT ||
	    (a.vg && b.vg))
		return unsupported;

	return (struct term){
		.base = BASE_CONSTANT,
		.offset = a.offset * b.offset,
		.vg = a.vg * b.offset + b.vg * a.offset,
	};
}

struct stack {
	struct term terms[STACK_DEPTH];
	unsigned int depth;
};

static struct term pop(struct stack *stack)
{
	return stack->depth ? stack->terms[--stack->depth] : unsupported;
}

/* Take an operation's operands, and return what it pushes. */
static struct term execute(struct reader *expr, struct stack *stack)
{
	u8 op = read_u8(expr);
	struct term top;
	u64 reg;

	switch (op) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return constant(op - DW_OP_lit0);
	case DW_OP_const1u:
	case DW_OP_const2u:
	case DW_OP_const4u:
	case DW_OP_const8u:
		return constant(read_unsigned(expr, 1 << (op - DW_OP_const1u) / 2));
	case DW_OP_const1s:
	case DW_OP_const2s:
	case DW_OP_const4s:
	case DW_OP_const8s:
		return constant(read_signed(expr, 1 << (op - DW_OP_const1s) / 2));
	case DW_OP_constu:
		return constant(read_uleb(expr));
	case DW_OP_consts:
		return constant(read_sleb(expr));
	case DW_OP_breg0 ... DW_OP_breg31:
		return term_of_register(op - DW_OP_breg0, read_sleb(expr));
	case DW_OP_bregx:
		reg = read_uleb(expr);
		return term_of_register(reg, read_sleb(expr));
	case DW_OP_deref:
		return term_load(pop(stack));
	case DW_OP_neg:
		return multiply(pop(stack), constant(-1));
	case DW_OP_plus_uconst:
		return add(pop(stack), constant(read_uleb(expr)));
	case DW_OP_plus:
		top = pop(stack);
		return add(pop(stack), top);
	case DW_OP_minus:
		top = multiply(pop(stack), constant(-1));
		return add(pop(stack), top);
	case DW_OP_mul:
		top = pop(stack);
		return multiply(pop(stack), top);
	default:
		return unsupported;
	}
}

/* A register's expression starts with the CFA on the stack; the CFA's, empty. */
struct term expr_reduce(struct reader expr, bool push_cfa)
{
	struct stack stack = { .terms[0].base = PACUNWIND_BASE_CFA, .depth = push_cfa };

	while (reader_has_more(&expr)) {
		struct term result = execute(&expr, &stack);

		if (expr.failed || result.base == BASE_UNSUPPORTED || stack.depth == STACK_DEPTH)
			return unsupported;
		stack.terms[stack.depth++] = result;
	}
	return pop(&stack);
}
