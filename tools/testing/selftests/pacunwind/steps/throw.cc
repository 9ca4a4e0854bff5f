// SPDX-License-Identifier: GPL-2.0-only
/*
 * An exception in flight, past a destructor.
 */

extern "C" {
#include "scenes.h"
}

namespace {

struct guard {
	~guard() { USE(middle(1)); }
};

noinline void thrower()
{
	guard on_the_way;

	throw 1;
}

}

void scene_exceptions(void)
{
	try {
		thrower();
	} catch (int n) {
		USE(middle(n));
	}
}
