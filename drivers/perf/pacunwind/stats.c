// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts of walks and of how they went.
 */

#include <linux/build_bug.h>
#include <linux/cpumask.h>
#include <linux/percpu.h>

#include "stats.h"
#include "walk.h"

/* Walks nest, but arm64's this_cpu operations are safe against NMIs. */
static DEFINE_PER_CPU(struct pacunwind_stats, counts);
static_assert(ARRAY_SIZE(counts.stops) >= PACUNWIND_NR_STOPS);

void pacunwind_stats_count(const struct pacunwind_outcome *outcome)
{
	this_cpu_inc(counts.stops[outcome->stop]);
	this_cpu_add(counts.table_steps, outcome->table_steps);
	this_cpu_add(counts.stripped, outcome->stripped);

	if (outcome->inferred_steps)
		this_cpu_add(counts.inferred_steps, outcome->inferred_steps);
	if (outcome->signal_steps)
		this_cpu_add(counts.signal_steps, outcome->signal_steps);
	if (outcome->no_table)
		this_cpu_inc(counts.no_table);

	if (outcome->fp_steps)
		this_cpu_add(counts.fp_steps, outcome->fp_steps);
	else if (outcome->stop == PACUNWIND_STOP_OUTERMOST)
		this_cpu_inc(counts.exact);
}

void pacunwind_stats_sum(struct pacunwind_stats *stats)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct pacunwind_stats *part = per_cpu_ptr(&counts, cpu);

		stats->exact += READ_ONCE(part->exact);
		stats->table_steps += READ_ONCE(part->table_steps);
		stats->inferred_steps += READ_ONCE(part->inferred_steps);
		stats->signal_steps += READ_ONCE(part->signal_steps);
		stats->no_table += READ_ONCE(part->no_table);
		stats->fp_steps += READ_ONCE(part->fp_steps);
		stats->stripped += READ_ONCE(part->stripped);
		for (int i = 0; i < PACUNWIND_NR_STOPS; i++)
			stats->stops[i] += READ_ONCE(part->stops[i]);
	}
}
