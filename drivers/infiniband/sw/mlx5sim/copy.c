// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copying to and from host memory, which programs use at the same time.
 *
 * Programs poll words that a card writes, and change words that it reads. They count on
 * what PCIe gives: an aligned word of up to eight bytes is never torn, and the data
 * appears in order of address. memcpy() promises neither.
 *
 * So each access here is the widest that its address is aligned for. A barrier comes
 * before each cache line, before its last word and before the last word of all, which is
 * where programs put their flags. It pairs with the program's own barrier.
 */

#include <linux/align.h>
#include <linux/unaligned.h>
#include <asm/barrier.h>

#include "copy.h"

#define LINE_SIZE	64

/* Which ends of a copy are host memory. If both are, they are coaligned. */
enum host_ends {
	FROM_HOST = 1,
	TO_HOST = 2,
};

#define DEFINE_MOVE(type)								\
static __always_inline void move_##type(void *to, const void *from, enum host_ends ends)\
{											\
	type word = ends & FROM_HOST ? READ_ONCE(*(const type *)from) :			\
				       get_unaligned((const type *)from);		\
											\
	if (ends & TO_HOST)								\
		WRITE_ONCE(*(type *)to, word);						\
	else										\
		put_unaligned(word, (type *)to);					\
}

DEFINE_MOVE(u8)
DEFINE_MOVE(u16)
DEFINE_MOVE(u32)
DEFINE_MOVE(u64)

static __always_inline void order(enum host_ends ends)
{
	if (ends & FROM_HOST)
		smp_rmb(); /* see the top of the file */
	if (ends & TO_HOST)
		smp_wmb(); /* see the top of the file */
}

/* Written out, since the compiler does not unroll the loop and this is the hot path. */
static __always_inline void move_line(u64 *to, const u64 *from, enum host_ends ends)
{
	move_u64(to, from, ends);
	move_u64(to + 1, from + 1, ends);
	move_u64(to + 2, from + 2, ends);
	move_u64(to + 3, from + 3, ends);
	move_u64(to + 4, from + 4, ends);
	move_u64(to + 5, from + 5, ends);
	move_u64(to + 6, from + 6, ends);
	order(ends);
	move_u64(to + 7, from + 7, ends);
}

/* Returns the size of the word. */
static __always_inline size_t move_word(void *to, const void *from, size_t room,
					enum host_ends ends)
{
	unsigned long host = (unsigned long)(ends & TO_HOST ? to : from);

	if (room >= sizeof(u64) && IS_ALIGNED(host, sizeof(u64))) {
		move_u64(to, from, ends);
		return sizeof(u64);
	}
	if (room >= sizeof(u32) && IS_ALIGNED(host, sizeof(u32))) {
		move_u32(to, from, ends);
		return sizeof(u32);
	}
	if (room >= sizeof(u16) && IS_ALIGNED(host, sizeof(u16))) {
		move_u16(to, from, ends);
		return sizeof(u16);
	}
	move_u8(to, from, ends);
	return sizeof(u8);
}

static __always_inline void copy(void *to, const void *from, size_t length, enum host_ends ends)
{
	while (length) {
		unsigned long host = (unsigned long)(ends & TO_HOST ? to : from);
		size_t moved = LINE_SIZE;

		order(ends);
		if (length > LINE_SIZE && IS_ALIGNED(host, LINE_SIZE))
			move_line(to, from, ends);
		else
			moved = move_word(to, from, length, ends);
		to += moved;
		from += moved;
		length -= moved;
	}
}

/* @from is the driver's own memory, or else host memory that is coaligned with @to. */
void mlx5sim_copy_to_host(void *to, const void *from, size_t length)
{
	if (mlx5sim_are_coaligned(to, from))
		copy(to, from, length, FROM_HOST | TO_HOST);
	else
		copy(to, from, length, TO_HOST);
}

/* Copy pieces of host memory that come to @length bytes. */
void mlx5sim_gather(void *to, const struct kvec *pieces, size_t length)
{
	for (void *end = to + length; to < end; to += pieces++->iov_len)
		copy(to, pieces->iov_base, pieces->iov_len, FROM_HOST);
}
