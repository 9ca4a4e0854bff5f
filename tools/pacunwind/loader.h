/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_LOADER_H
#define PACUNWIND_LOADER_H

#include <sys/types.h>

#include "util.h"

/* Gives tables to the files that processes map, for as long as it is open. */
struct loader {
	int device;
	void *seen;	/* a tsearch() tree of the files that were tried */
};

int loader_open(struct loader *loader, struct error *error);
void loader_close(struct loader *loader);
void loader_add_mapping(struct loader *loader, pid_t pid, const char *path, u64 inode);
void loader_add_process(struct loader *loader, pid_t pid);
void loader_add_all_processes(struct loader *loader);
void loader_add_program(struct loader *loader, const char *command);

#endif /* PACUNWIND_LOADER_H */
