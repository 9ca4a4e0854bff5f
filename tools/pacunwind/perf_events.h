/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_PERF_EVENTS_H
#define PACUNWIND_PERF_EVENTS_H

#include "util.h"

char *perf_events_add_call_graph(const char *list, unsigned long depth, unsigned long max_depth,
				 unsigned long *deepest);

#endif /* PACUNWIND_PERF_EVENTS_H */
