/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_PERF_ARGS_H
#define PACUNWIND_PERF_ARGS_H

#include "perf_options.h"

/* A `perf record` command line, and what it says will be profiled. */
struct perf_args {
	const char **argv;
	size_t argc;
	char **command;		/* the workload, or NULL */
	const char *pids;	/* of running tasks, with commas between, or NULL */
	bool is_system_wide;
	bool is_quiet;
};

bool is_perf_option(const char *word);
int perf_args_rewrite(struct perf_args *args, char **argv, const struct perf_options *options,
		      unsigned long max_depth, struct error *error);

#endif /* PACUNWIND_PERF_ARGS_H */
