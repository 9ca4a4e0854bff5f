/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_WATCH_H
#define PACUNWIND_WATCH_H

#include "loader.h"

/* Tells a loader of executable mappings as they are made. */
struct watch {
	struct loader *loader;
	pid_t ignored;		/* a process whose own mappings do not matter */
	int fd;			/* readable when watch_drain() has something to do */
	struct perf_event_mmap_page **rings;
	size_t nr_rings;
};

int watch_open(struct watch *watch, struct loader *loader, struct error *error);
void watch_drain(struct watch *watch);

#endif /* PACUNWIND_WATCH_H */
