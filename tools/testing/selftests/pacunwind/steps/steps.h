/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the stepper and the programs that it steps agree on.
 */
#ifndef STEPS_H
#define STEPS_H

#include <stdint.h>

/* A program runs this instruction before and after the part that is to be stepped. */
#define MARK		0xd42acf00	/* brk #0x5678 */

#define MAX_OUTER	8

/* At the first mark, x0 points to this. */
struct briefing {
	uint64_t handler;		/* of SIGUSR1, which the stepper sends at will */
	uint64_t jit_start, jit_size;	/* code whose frame is only set up at its nops */
	uint64_t nr_outer;
	uint64_t outer[MAX_OUTER];	/* return addresses above the mark, innermost first */
};

#endif /* STEPS_H */
