/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_CHILD_H
#define PACUNWIND_CHILD_H

#include <sys/types.h>

#include "util.h"

/* A command that stands in for this process: it gets our signals, and we its status. */
struct child {
	pid_t pid;
	int signals;	/* readable when child_poll() has something to do */
	int status;
};

char *find_in_path(const char *command);
void child_run_showing_errors(const char *const *argv);
void child_run_quietly(const char *const *argv);
char *child_capture(const char *const *argv, int *status, struct error *error);
int child_start(struct child *child, const char *const *argv, struct error *error);
bool child_poll(struct child *child);
int child_exit_alike(const struct child *child);

#endif /* PACUNWIND_CHILD_H */
