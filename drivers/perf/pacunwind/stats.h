/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_STATS_H
#define _PACUNWIND_STATS_H

struct pacunwind_outcome;
struct pacunwind_stats;

void pacunwind_stats_count(const struct pacunwind_outcome *outcome);
void pacunwind_stats_sum(struct pacunwind_stats *stats);

#endif /* _PACUNWIND_STATS_H */
