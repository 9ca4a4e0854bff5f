/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_CACHE_H
#define PACUNWIND_CACHE_H

#include <sys/queue.h>
#include <sys/stat.h>

#include "compile.h"

/* One state of one file. Its ctime moves with any write, and with a copy-up. */
struct file_id {
	u64 dev;
	u64 inode;
	u64 size;
	u64 ctime_sec;
	u64 ctime_nsec;
};

/* What came of compiling a file. */
struct cached {
	struct file_id id;	/* first, as it is the key */
	struct table table;	/* empty if it could not be compiled */
	u64 retry_time;		/* if not zero, the failure was transient: when to try again */
	bool was_reported;

	TAILQ_ENTRY(cached) node;
};

/* The files that were last used, up to a number of bytes. */
struct cache {
	TAILQ_HEAD(, cached) by_age;
	void *tree;
	size_t size;
	size_t max_size;
};

void cache_init(struct cache *cache, size_t max_size);
struct cached *cache_find(struct cache *cache, const struct stat *st);
struct cached *cache_add(struct cache *cache, const struct stat *st, struct table table);
void cache_remove(struct cache *cache, struct cached *cached);

#endif /* PACUNWIND_CACHE_H */
