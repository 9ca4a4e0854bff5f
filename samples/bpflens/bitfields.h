/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Bitfields that are awkward to read, and their values in the sample module.
 */
#ifndef BPFLENS_BITFIELDS_H
#define BPFLENS_BITFIELDS_H

#include <linux/types.h>

#ifndef __packed
#define __packed __attribute__((__packed__))
#endif

enum bpflens_colour { BPFLENS_RED = 1, BPFLENS_BLUE = 6 };

struct bpflens_bitfields {
	__u8 flag:1;
	__s8 small:4;
	enum bpflens_colour colour:3;
	__s32 medium:20;
	__u64 wide:60;
	__s64 negative:33;
	__s16 whole;

	/* These two run over the end of a unit of their own type. */
	struct {
		__u8 pad:5;
		__u8 across_bytes:6;
		__s16 across_words:15;
	} __packed packed;
} __attribute__((__aligned__(8)));

#define BPFLENS_FOR_EACH_BITFIELD(X)			\
	X(flag, flag, 1)				\
	X(small, small, -7)				\
	X(colour, colour, BPFLENS_BLUE)			\
	X(medium, medium, -424242)			\
	X(wide, wide, 0xfedcba987654321)		\
	X(negative, negative, -4000000000)		\
	X(whole, whole, -12345)				\
	X(pad, packed.pad, 21)				\
	X(across_bytes, packed.across_bytes, 45)	\
	X(across_words, packed.across_words, -9876)

#endif /* BPFLENS_BITFIELDS_H */
