/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_LOADER_H
#define PACUNWIND_LOADER_H

#include <sys/types.h>

#include "cache.h"

/* Whose files they are. */
enum scope {
	SCOPE_DESCENDANTS,	/* of this process, so they have our privileges anyway */
	SCOPE_SYSTEM,
};

/* Gives tables to the files that processes map, for as long as it is open. */
struct loader {
	int device;
	enum scope scope;
	u64 max_bytes;		/* for all of the kernel's tables */
	bool was_full;		/* a table was left out for lack of room */
	struct cache cache;
};

int loader_open(struct loader *loader, enum scope scope, u64 max_bytes, struct error *error);
void loader_close(struct loader *loader);
void loader_add_mapping(struct loader *loader, pid_t pid, const char *path, u64 inode);
void loader_add_process(struct loader *loader, pid_t pid);
void loader_add_all_processes(struct loader *loader);
void loader_add_program(struct loader *loader, const char *command);

#endif /* PACUNWIND_LOADER_H */
