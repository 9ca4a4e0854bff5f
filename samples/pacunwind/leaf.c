// SPDX-License-Identifier: GPL-2.0-only
#include "pacmix.h"

/* It makes no call, so its return address stays in LR. */
void pacmix_leaf(struct trail *trail)
{
	enter(trail, __func__, (uintptr_t)__builtin_return_address(0));
	work(trail, 30);
	leave(trail);
}
