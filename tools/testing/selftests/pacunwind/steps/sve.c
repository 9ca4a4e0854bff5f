// SPDX-License-Identifier: GPL-2.0-only
/*
 * Frames whose size depends on the vector length.
 */

#include <arm_sve.h>

#include "scenes.h"

/* It takes a vector, so it has to save vector registers for its caller. */
static noinline svint32_t saves_vectors(svint32_t vector, int n)
{
	return svadd_x(svptrue_b32(), vector, middle(n));
}

static noinline int has_a_local(int n)
{
	svint32_t local = svindex_s32(n, 1);

	USE(&local);
	return svaddv(svptrue_b32(), saves_vectors(local, n)) + middle(n);
}

void scene_sve(void)
{
	USE(has_a_local(1));
}
