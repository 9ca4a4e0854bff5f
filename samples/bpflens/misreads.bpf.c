// SPDX-License-Identifier: GPL-2.0-only
/*
 * Five programs that load, and read the wrong value from the sample module. Each has a
 * twin that reads the right one.
 */

#include "sample.h"

struct bpflens_changed {
	__u32 length;
	__u8 state;
	__u32 error;
	__u32 class:2;
	__u32 mode:3;
} __relocated;

struct bpflens_same {
	int number;
	char letter;
	unsigned int first:1;
	unsigned int middle:7;
	unsigned int last:1;
} __relocated;

SHOW(length, BPF_CORE_READ(bpflens_get_changed(), length))
SHOW(length_fixed, BPF_CORE_READ_BITFIELD_PROBED(bpflens_get_changed(), length))

SHOW(state, BPF_CORE_READ(bpflens_get_changed(), state))
SHOW(state_fixed, BPF_CORE_READ_BITFIELD_PROBED(bpflens_get_changed(), state))

SHOW(error, BPF_CORE_READ(bpflens_get_changed(), error))
SHOW(error_fixed, BPF_CORE_READ_BITFIELD_PROBED(bpflens_get_changed(), error))

SHOW(mode, bpflens_get_changed()->mode)
SHOW(mode_fixed, BPF_CORE_READ_BITFIELD_PROBED(bpflens_get_changed(), mode))

SHOW(middle, bpflens_get_same()->middle)
SHOW(middle_fixed, BPF_CORE_READ_BITFIELD_PROBED(bpflens_get_same(), middle))
