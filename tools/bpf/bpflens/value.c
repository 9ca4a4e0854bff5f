// SPDX-License-Identifier: GPL-2.0-only
/*
 * What is known of a register, and what BPF's arithmetic does to that.
 * The instructions are those of RFC 9669.
 */

#include "object.h"
#include "value.h"

struct value number(u64 n)
{
	return (struct value){ .kind = NUMBER, .id = NONE, .number = n };
}

static u64 extend(u64 n, u32 bits, bool is_signed)
{
	return is_signed ? (u64)((s64)(n << (64 - bits)) >> (64 - bits)) :
			   n << (64 - bits) >> (64 - bits);
}

/* Its low @size bytes. */
struct value narrowed(struct value value, u32 size, bool is_signed)
{
	if (value.kind == NUMBER)
		value.number = extend(value.number, 8 * size, is_signed);
	else if (size < sizeof(u64) && value.kind > FORGOTTEN && value.kind != BITS)
		return (struct value){};
	return value;
}

static bool is_moved_context(const struct value *value)
{
	return value->kind == CONTEXT && (value->number || value->id);
}

/* For two paths at once. What would be a fault on either must still be one. */
struct value merged(struct value a, struct value b)
{
	if (same_value(&a, &b) || is_moved_context(&a))
		return a;
	if (is_moved_context(&b))
		return b;
	if (a.kind == UNKNOWN_VALUE || b.kind == UNKNOWN_VALUE)
		return (struct value){};
	return (struct value){ .kind = FORGOTTEN };
}

static u64 divide(const struct bpf_insn *insn, u64 a, u64 b, u32 bits)
{
	bool wants_rest = BPF_OP(insn->code) == BPF_MOD;
	s64 signed_a = extend(a, bits, true), signed_b = extend(b, bits, true);

	if (!b)
		return wants_rest ? a : 0;
	if (!insn->off)
		return wants_rest ? a % b : a / b;
	if (signed_b == -1)
		return wants_rest ? 0 : -a;
	return wants_rest ? signed_a % signed_b : signed_a / signed_b;
}

static u64 arithmetic(const struct bpf_insn *insn, u64 a, u64 b, u32 bits)
{
	switch (BPF_OP(insn->code)) {
	case BPF_ADD:	return a + b;
	case BPF_SUB:	return a - b;
	case BPF_MUL:	return a * b;
	case BPF_OR:	return a | b;
	case BPF_AND:	return a & b;
	case BPF_XOR:	return a ^ b;
	case BPF_NEG:	return -a;
	case BPF_LSH:	return a << b % bits;
	case BPF_RSH:	return a >> b % bits;
	case BPF_ARSH:	return (s64)extend(a, bits, true) >> b % bits;
	default:	return divide(insn, a, b, bits);
	}
}

static bool is_pointer(const struct value *value)
{
	return value->kind >= CONTEXT && value->kind <= FIELD_ADDRESS;
}

static struct value add(struct value pointer, struct value offset, bool subtracts)
{
	if (offset.kind == NUMBER) {
		pointer.number += subtracts ? -offset.number : offset.number;
		return pointer;
	}
	if (pointer.kind != CONTEXT || is_pointer(&offset))
		return (struct value){};

	/* A setting is a constant to the verifier, and is taken not to be zero. */
	if (offset.kind == UNKNOWN_VALUE)
		pointer.id = true;
	else
		pointer.number |= 1;
	return pointer;
}

/* Any ALU instruction. @src is its immediate if it has one. */
struct value compute(const struct bpf_insn *insn, struct value dst, struct value src)
{
	u32 size = BPF_CLASS(insn->code) == BPF_ALU64 ? sizeof(u64) : sizeof(u32);
	u8 op = BPF_OP(insn->code);

	if (op == BPF_MOV) {
		if (insn->off == 8 || insn->off == 16 || insn->off == 32)
			src = narrowed(src, insn->off / 8, true);
		return narrowed(src, size, false);
	}

	/* The verifier forgets a value that is swapped. */
	if (op == BPF_END)
		return (struct value){};

	if (size == sizeof(u64) && (op == BPF_ADD || op == BPF_SUB) && is_pointer(&dst))
		return add(dst, src, op == BPF_SUB);
	if (size == sizeof(u64) && op == BPF_ADD && is_pointer(&src))
		return add(src, dst, false);

	if (dst.kind == NUMBER && src.kind == NUMBER)
		return narrowed(number(arithmetic(insn, extend(dst.number, 8 * size, false),
						  extend(src.number, 8 * size, false), 8 * size)),
				size, false);
	if (op == BPF_AND && ((dst.kind == NUMBER && !dst.number) ||
			      (src.kind == NUMBER && !src.number)))
		return number(0);
	if (!dst.kind || !src.kind || dst.kind > FORGOTTEN || src.kind > FORGOTTEN)
		return (struct value){};
	return dst.kind > src.kind ? dst : src;
}

static u64 shifted_left(u64 n, int count)
{
	if (count <= -64 || count >= 64)
		return 0;
	return count < 0 ? n >> -count : n << count;
}

/* Returns false if the instruction is not a shift or a mask, which leaves @bits as it was. */
bool follow_bits(const struct bpf_insn *insn, struct value *bits, u64 operand)
{
	u32 width = BPF_CLASS(insn->code) == BPF_ALU64 ? 64 : 32;
	u64 kept = extend(UINT64_MAX, width, false);
	int shift = bits->shift;

	switch (BPF_OP(insn->code)) {
	case BPF_AND:
		kept &= operand;
		break;
	case BPF_LSH:
		kept >>= operand % width;
		shift -= operand % width;
		break;
	case BPF_RSH:
	case BPF_ARSH:
		kept &= UINT64_MAX << operand % width;
		shift += operand % width;
		break;
	default:
		return false;
	}

	bits->number &= shifted_left(kept, bits->shift);
	bits->shift = bits->number ? shift : 0;
	return true;
}

bool is_taken(const struct bpf_insn *insn, u64 dst, u64 src)
{
	u32 bits = BPF_CLASS(insn->code) == BPF_JMP ? 64 : 32;
	s64 signed_a = extend(dst, bits, true), signed_b = extend(src, bits, true);
	u64 a = extend(dst, bits, false), b = extend(src, bits, false);

	switch (BPF_OP(insn->code)) {
	case BPF_JEQ:	return a == b;
	case BPF_JNE:	return a != b;
	case BPF_JSET:	return a & b;
	case BPF_JGT:	return a > b;
	case BPF_JGE:	return a >= b;
	case BPF_JLT:	return a < b;
	case BPF_JLE:	return a <= b;
	case BPF_JSGT:	return signed_a > signed_b;
	case BPF_JSGE:	return signed_a >= signed_b;
	case BPF_JSLT:	return signed_a < signed_b;
	default:	return signed_a <= signed_b;
	}
}
