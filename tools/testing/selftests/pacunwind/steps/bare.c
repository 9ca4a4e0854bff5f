// SPDX-License-Identifier: GPL-2.0-only
/*
 * A library that signs its return addresses, and has no unwind sections.
 */

#include "scenes.h"

static noinline int inner(callback_t *callback, int n)
{
	char buffer[5000];

	USE(buffer);
	return callback(n) + buffer[0];
}

int bare_call(callback_t *callback, int n)
{
	return inner(callback, n) + callback(n);
}
