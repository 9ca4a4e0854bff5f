// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding a field, and the arithmetic for reading it.
 */

#include <inttypes.h>
#include <string.h>

#include "field.h"

/* Anonymous members can be of the same type many times over. */
#define MAX_SEARCHED	1000000

static u64 size_of(struct type type)
{
	return MAX(btf__resolve_size(type.btf, type.id), 0);
}

/* A pointer to the root is taken for an array of them. */
struct field field_of_root(struct type root, u32 index)
{
	return (struct field){
		.type = bare(root),
		.bit_offset = 8 * size_of(root) * index,
		.is_element = true,
		.nr_steps = 1,
	};
}

bool field_enter_element(struct field *field, u32 index)
{
	const struct btf_type *t = info_of(field->type);
	struct type element;

	if (!btf_is_array(t) ||
	    (index >= btf_array(t)->nelems && (btf_array(t)->nelems || !field->is_last_member)))
		return false;

	element = bare(related(field->type, btf_array(t)->type));
	*field = (struct field){
		.type = element,
		.bit_offset = field->bit_offset + 8 * size_of(element) * index,
		.is_element = true,
		.nr_steps = field->nr_steps + 1,
	};
	return true;
}

bool field_enter_member_at(struct field *field, u32 index, const char **name)
{
	const struct btf_type *t = info_of(field->type);

	if (!btf_is_composite(t) || index >= btf_vlen(t))
		return false;

	*name = btf__name_by_offset(field->type.btf, btf_members(t)[index].name_off);
	*field = (struct field){
		.type = bare(related(field->type, btf_members(t)[index].type)),
		.bit_offset = field->bit_offset + btf_member_bit_offset(t, index),
		.bitfield_size = btf_member_bitfield_size(t, index),
		.is_last_member = index + 1 == btf_vlen(t),
		.nr_steps = field->nr_steps + 1,
	};
	return true;
}

static int search(struct field *field, const char *wanted, int *budget)
{
	struct field member = *field;
	const char *name;

	for (u32 i = 0; field_enter_member_at(&member, i, &name); i++, member = *field) {
		int found;

		if (member.nr_steps > MAX_STEPS_TO_FIELD || !--*budget)
			return TOO_DEEP;

		found = *name ? !strcmp(name, wanted) : search(&member, wanted, budget);
		if (found) {
			*field = member;
			return found;
		}
	}
	return false;
}

/* It may be within anonymous members. Returns false, true or TOO_DEEP. */
int field_enter_member(struct field *field, const char *name)
{
	return search(field, name, &(int){ MAX_SEARCHED });
}

static bool is_signed(struct type type)
{
	const struct btf_type *t = info_of(type);

	return btf_is_int(t) ? btf_int_encoding(t) & BTF_INT_SIGNED :
			       btf_is_any_enum(t) && btf_kflag(t);
}

/*
 * A bitfield is read through the smallest aligned unit that holds all of it and is no
 * smaller than its type. The shifts take that unit, as a number, to the field's value.
 *
 * Returns false if no unit of up to eight bytes does.
 */
bool field_layout(const struct field *field, bool is_big_endian, struct layout *layout)
{
	u64 size = size_of(field->type), start = field->bit_offset, within = 0;

	*layout = (struct layout){
		.exists = true,
		.is_signed = is_signed(field->type),
		.is_bitfield = field->bitfield_size,
		.bit_offset = start,
		.bits = field->bitfield_size ?: 8 * size,
	};

	if (layout->is_bitfield) {
		while (size && size < 8 && start % (8 * size) + layout->bits > 8 * size)
			size *= 2;
		within = size ? start % (8 * size) : 0;
		if (within + layout->bits > 8 * size)
			return false;
	}

	layout->offset = (start - within) / 8;
	layout->size = size;
	layout->left_shift = is_big_endian ? 64 - 8 * size + within : 64 - within - layout->bits;
	layout->right_shift = 64 - layout->bits;
	return true;
}

u64 layout_value(const struct layout *layout, enum bpf_core_relo_kind kind)
{
	switch (kind) {
	case BPF_CORE_FIELD_BYTE_OFFSET:	return layout->offset;
	case BPF_CORE_FIELD_BYTE_SIZE:		return layout->size;
	case BPF_CORE_FIELD_SIGNED:		return layout->is_signed;
	case BPF_CORE_FIELD_LSHIFT_U64:		return layout->left_shift;
	case BPF_CORE_FIELD_RSHIFT_U64:		return layout->right_shift;
	default:				return layout->exists;
	}
}

char *layout_describe(const struct layout *layout)
{
	const char *sign = layout->is_signed ? ", signed" : "";

	if (!layout->exists)
		return xasprintf("absent");
	if (layout->is_bitfield)
		return xasprintf("%" PRIu64 " bits from bit %" PRIu64 " of offset %u%s",
				 layout->bits, layout->bit_offset - 8 * (u64)layout->offset,
				 layout->offset, sign);
	return xasprintf("%u bytes at offset %u%s", layout->size, layout->offset, sign);
}

json_t *layout_json(const struct layout *layout)
{
	if (!layout->exists)
		return json_pack("{sb}", "exists", false);

	return json_pack("{sb sI sI sb si si}", "exists", true,
			 "offset", (json_int_t)layout->offset, "size", (json_int_t)layout->size,
			 "signed", layout->is_signed, "left_shift", layout->left_shift,
			 "right_shift", layout->right_shift);
}
