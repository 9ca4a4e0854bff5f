/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_SOURCE_H
#define PACUNWIND_SOURCE_H

#include <sys/stat.h>

#include "util.h"

/* The name that /proc and perf give the vDSO. It is accepted as a file name. */
#define VDSO_NAME	"[vdso]"

/* An open file that a table can be compiled from. */
struct source {
	int fd;
	struct stat stat;	/* when it was opened */
	void *vdso;		/* where it is mapped, if it is the vDSO */
};

int source_open(struct source *source, const char *path, struct error *error);
bool source_has_changed(const struct source *source);
void source_close(struct source *source);

#endif /* PACUNWIND_SOURCE_H */
