/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef STEPPER_H
#define STEPPER_H

#include <stdbool.h>
#include <sys/types.h>

#include "steps.h"

#define MAX_DEPTH	512

/* A PC, and then its callers. */
struct stack {
	uint64_t pcs[MAX_DEPTH];
	int depth;
};

/* sampler.c */
struct sampler {
	struct perf_event_mmap_page *ring;
	int fd;
};

void sampler_open(struct sampler *sampler, pid_t tid);
void sampler_read(struct sampler *sampler, struct stack *stack);

/* witness.c */
bool cfi_is_wrong(pid_t pid, pid_t tid, const struct stack *ours, const struct stack *truth,
		  int index);
void print_address(pid_t pid, uint64_t address);

#endif /* STEPPER_H */
