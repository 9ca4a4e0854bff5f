/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For tests that open two ends, "a" and "b", as they see fit.
 */
#ifndef MLX5SIM_PAIR_H
#define MLX5SIM_PAIR_H

#include "linked.h"

static struct end ends[2], *const a = &ends[0], *const b = &ends[1];

#define OPEN(...)	open_ends(a, b, (struct wishes){ __VA_ARGS__ })
#define OVER_THE_WIRE	.links = { "near", "far" }

#define TEST_PAIR(name)	TEST_F_TIMEOUT(pair, name, 300)

FIXTURE(pair) {
};

FIXTURE_SETUP(pair)
{
	set_knob("near", "drop_ppm", 0);
	set_knob("near", "time_scale", 1);
	set_knob("near", "rate_support", 0xffff);
}

FIXTURE_TEARDOWN(pair)
{
}

#endif /* MLX5SIM_PAIR_H */
