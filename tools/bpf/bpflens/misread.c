// SPDX-License-Identifier: GPL-2.0-only
/*
 * Accesses that load, and get the wrong value. libbpf relocates a field's offset, and
 * leaves its size, its sign and its place in that word as they were compiled.
 */

#include "finding.h"

static bool sign_flips(const struct resolution *r)
{
	return r->has_sign && r->local.is_signed != r->target.is_signed;
}

/* For an access of @size bytes to what the object has as a whole field. */
enum problem misread_of_bytes(const struct resolution *r, u32 size, bool is_big_endian)
{
	const struct layout *local = &r->local, *target = &r->target;

	/* More than the field, or a part of it, is the program's own choice. */
	if (size != local->size && size != r->access_size)
		return NO_PROBLEM;

	if (target->is_bitfield) {
		if (target->bits != 8ULL * size || target->bit_offset != 8ULL * target->offset)
			return BECAME_BITFIELD;
	} else if (target->size < size) {
		return FIELD_SHRANK;
	} else if (target->size > size && is_big_endian && r->has_sign) {
		return FIELD_GREW;
	}
	return sign_flips(r) ? SIGN_FLIPPED : NO_PROBLEM;
}

static bool is_run_of(u64 mask, u64 bits)
{
	return mask && (u64)__builtin_popcountll(mask) == bits &&
	       powerof2((mask >> __builtin_ctzll(mask)) + 1);
}

static u64 place_in_unit(const struct layout *layout)
{
	return layout->bit_offset - 8ULL * layout->offset;
}

/**
 * misread_of_bits() - Judge a plain access to what the object has as a bitfield
 * @r: Its relocation.
 * @offset: How far past the relocated offset the program loads.
 * @size: How many bytes it loads.
 * @used: The bits of those that it goes on to use.
 * @is_big_endian: The object's byte order.
 *
 * Return: The problem, if any.
 */
enum problem misread_of_bits(const struct resolution *r, u64 offset, u32 size, u64 used,
			     bool is_big_endian)
{
	const struct layout *local = &r->local, *target = &r->target;
	bool has_changed = local->bits != target->bits ||
			   place_in_unit(local) != place_in_unit(target);
	u64 loaded = UINT64_MAX >> (64 - 8 * size), place;

	/* To write a bitfield, the program keeps all the other bits. */
	if (!is_run_of(used, local->bits))
		used = loaded & ~used;

	/* If it is not clear which bits it takes, suppose that they were right as compiled. */
	if (!is_run_of(used, local->bits))
		place = place_in_unit(local);
	else if (is_big_endian)
		place = 8 * (offset + size) - local->bits - __builtin_ctzll(used);
	else
		place = 8 * offset + __builtin_ctzll(used);

	if (place != place_in_unit(target) || local->bits != target->bits)
		return has_changed ? BITFIELD_CHANGED : BITFIELD_MISCOMPILED;
	return sign_flips(r) ? SIGN_FLIPPED : NO_PROBLEM;
}
