/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_FIELD_H
#define BPFLENS_FIELD_H

#include <linux/bpf.h>

#include "types.h"

/* How many members and indexes there can be on the way to a field, as for libbpf. */
#define MAX_STEPS_TO_FIELD	64

/**
 * struct field - A member or an element, somewhere within a root type
 * @type: Its type.
 * @bit_offset: From the root, in BTF's order of bits.
 * @bitfield_size: Zero unless it is a bitfield.
 * @is_element: It is not a member.
 * @is_last_member: So it may be a flexible array.
 * @nr_steps: How many members and indexes lead to it, anonymous ones included.
 */
struct field {
	struct type type;
	u64 bit_offset;
	u32 bitfield_size;
	bool is_element;
	bool is_last_member;
	int nr_steps;
};

/* The six values of __builtin_preserve_field_info(), and what they come from. */
struct layout {
	bool exists;
	bool is_signed;
	bool is_bitfield;
	u64 bit_offset;
	u64 bits;
	u32 offset;
	u32 size;
	u32 left_shift;
	u32 right_shift;
};

struct field field_of_root(struct type root, u32 index);
bool field_enter_element(struct field *field, u32 index);
bool field_enter_member_at(struct field *field, u32 index, const char **name);
int field_enter_member(struct field *field, const char *name);
bool field_layout(const struct field *field, bool is_big_endian, struct layout *layout);
u64 layout_value(const struct layout *layout, enum bpf_core_relo_kind kind);
char *layout_describe(const struct layout *layout);
json_t *layout_json(const struct layout *layout);

#endif /* BPFLENS_FIELD_H */
