// SPDX-License-Identifier: GPL-2.0-only
/*
 * Three functions with three shapes of frame. This file is built into each of
 * the libraries, under that library's name and with its own kind of PAC.
 */

#include "pacmix.h"

#define PASTE(a, b)	a##_##b
#define NAME(a, b)	PASTE(a, b)
#define HOP(shape)	NAME(LIBRARY, shape)

hop_t HOP(small), HOP(large), HOP(two_exits);

void HOP(small)(struct trail *trail, uint64_t route)
{
	ENTER(trail);
	pacmix_leaf(trail);
	go_on(trail, route);
	leave(trail);
}

/* Too large for one instruction to allocate. */
void HOP(large)(struct trail *trail, uint64_t route)
{
	char buffer[5000];

	ENTER(trail);
	asm volatile("" : : "r"(buffer) : "memory");
	work(trail, 40);
	go_on(trail, route);
	pacmix_leaf(trail);
	leave(trail);
}

/* The second epilogue needs the sign state to be remembered and restored. */
void HOP(two_exits)(struct trail *trail, uint64_t route)
{
	ENTER(trail);
	if (trail->result >> 63) {
		go_on(trail, route);
		leave(trail);
		return;
	}

	pacmix_leaf(trail);
	go_on(trail, route);
	work(trail, 20);
	leave(trail);
}
