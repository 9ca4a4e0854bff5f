/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_LOADER_H
#define PACUNWIND_LOADER_H

#include <sys/types.h>

#include "cache.h"

/* Whose mappings are watched. */
enum scope {
	SCOPE_DESCENDANTS,	/* of this process */
	SCOPE_SYSTEM,
};

/* Gives tables to the files that processes map, for as long as it is open. */
struct loader {
	int device;
	enum scope scope;
	u64 max_bytes;		/* for all of the kernel's tables */
	bool was_full;		/* a table was left out for lack of room */
	struct cache cache;

	/* The processes to look at again, since a failure for them was transient. */
	pid_t *deferred;
	size_t nr_deferred;
	u64 retry_time;		/* not before this */
	bool is_retrying;
};

int loader_open(struct loader *loader, enum scope scope, u64 max_bytes, struct error *error);
void loader_close(struct loader *loader);
void loader_add_mapping(struct loader *loader, pid_t pid, const char *path, u64 inode);
void loader_add_process(struct loader *loader, pid_t pid);
void loader_add_all_processes(struct loader *loader);
void loader_add_program(struct loader *loader, const char *command);
int loader_retry(struct loader *loader);

#endif /* PACUNWIND_LOADER_H */
