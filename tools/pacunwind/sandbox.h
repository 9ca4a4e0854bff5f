/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_SANDBOX_H
#define PACUNWIND_SANDBOX_H

#include "util.h"

/* What a job made, from malloc(). */
struct output {
	void *data;
	size_t size;
};

/* Make something of the file @fd. Returns 0, or -1 with no output. */
typedef int job_fn(struct output *output, int fd, const void *arg, struct error *error);

int sandbox_check(struct error *error);
int sandbox_run(job_fn *job, struct output *output, int fd, const void *arg,
		struct error *error);

#endif /* PACUNWIND_SANDBOX_H */
