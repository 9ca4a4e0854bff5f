// SPDX-License-Identifier: GPL-2.0-only
/*
 * The two right ways to read a bitfield: with a probe, from any pointer, and with a
 * direct load, from a pointer whose type the verifier knows.
 *
 * Both take the field's place, size and sign from the kernel that they are loaded on.
 * To show it, this file declares each field as a plain char.
 */

#include "sample.h"

struct bpflens_bitfields___any {
	char flag, small, medium, wide, negative, whole;
	enum { UNKNOWN_COLOUR } colour;
	struct {
		char pad, across_bytes, across_words;
	} packed;
} __relocated;

#include "bitfields.h"

#define ANY	((struct bpflens_bitfields___any *)bpflens_get_bitfields())

#define SHOW_BOTH_WAYS(name, field, value)				\
	SHOW(name##_probed, BPF_CORE_READ_BITFIELD_PROBED(ANY, field))	\
	SHOW(name##_direct, BPF_CORE_READ_BITFIELD(ANY, field))

BPFLENS_FOR_EACH_BITFIELD(SHOW_BOTH_WAYS)
