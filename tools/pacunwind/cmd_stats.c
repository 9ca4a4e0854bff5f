// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind stats, and the line that ends a recording.
 */

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "device.h"

static const struct {
	const char *name;
	const char *meaning;
} stops[PACUNWIND_NR_STOPS] = {
	[PACUNWIND_STOP_OUTERMOST] = { "outermost", "reached a frame that has no caller" },
	[PACUNWIND_STOP_CHAIN_END] = { "chain_end", "met a null frame pointer or return address" },
	[PACUNWIND_STOP_DEPTH] = { "depth", "were too deep: see kernel.perf_event_max_stack" },
	[PACUNWIND_STOP_UNREADABLE] = { "unreadable", "met a stack page that was not in memory" },
	[PACUNWIND_STOP_BAD_ADDRESS] = { "bad_address", "met an impossible return address" },
	[PACUNWIND_STOP_NO_PROGRESS] = { "no_progress", "would have gone down the stack" },
	[PACUNWIND_STOP_LOST_REGISTER] = { "lost_register", "needed a register that was lost" },
	[PACUNWIND_STOP_NO_IMAGE] = { "no_image", "were taken during execve() or exit" },
};

static u64 count_walks(const struct pacunwind_stats *stats)
{
	u64 walks = 0;

	for (int i = 0; i < PACUNWIND_NR_STOPS; i++)
		walks += stats->stops[i];
	return walks;
}

/* Rounded down, so that 100.0 means all. */
static double percent(u64 part, u64 whole)
{
	return whole ? (part * 1000 / whole) / 10.0 : 0;
}

void print_summary(const struct pacunwind_stats *before, const struct pacunwind_stats *after)
{
	u64 walks = count_walks(after) - count_walks(before);
	u64 exact = after->exact - before->exact;

	if (walks)
		warnx("%" PRIu64 " of %" PRIu64 " stacks (%.1f%%) are whole, with no guess%s",
		      exact, walks, percent(exact, walks),
		      exact < walks ? "; `pacunwind stats` tells of the rest" : "");
}

static void print_text(const struct pacunwind_stats *stats)
{
	u64 walks = count_walks(stats);

	printf("tables  %" PRIu64 ", in %" PRIu64 " of %" PRIu64 " KiB\n", (u64)stats->tables,
	       (u64)howmany(stats->bytes, 1024), (u64)stats->max_bytes / 1024);
	printf("stacks  %" PRIu64 ", of which %" PRIu64 " (%.1f%%) are whole, with no guess\n",
	       walks, (u64)stats->exact, percent(stats->exact, walks));
	printf("frames  %" PRIu64 " by table, %" PRIu64 " by frame pointer; %" PRIu64
	       " had a PAC\n", (u64)stats->table_steps, (u64)stats->fp_steps, (u64)stats->stripped);

	puts("stops");
	for (int i = 0; i < PACUNWIND_NR_STOPS; i++)
		printf("  %-14s %10" PRIu64 "  %s\n", stops[i].name, (u64)stats->stops[i],
		       stops[i].meaning);
}

static void print_json(const struct pacunwind_stats *stats)
{
	const struct {
		const char *name;
		u64 value;
	} members[] = {
		{ "tables", stats->tables },
		{ "bytes", stats->bytes },
		{ "max_bytes", stats->max_bytes },
		{ "walks", count_walks(stats) },
		{ "exact", stats->exact },
		{ "table_steps", stats->table_steps },
		{ "fp_steps", stats->fp_steps },
		{ "stripped", stats->stripped },
	};

	puts("{");
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		printf("  \"%s\": %" PRIu64 ",\n", members[i].name, members[i].value);

	puts("  \"stops\": {");
	for (int i = 0; i < PACUNWIND_NR_STOPS; i++)
		printf("    \"%s\": %" PRIu64 "%s\n", stops[i].name, (u64)stats->stops[i],
		       i + 1 < PACUNWIND_NR_STOPS ? "," : "");
	puts("  }\n}");
}

int cmd_stats(char **argv)
{
	bool json = *argv && !strcmp(*argv, "--json");
	struct pacunwind_stats stats;
	struct error error;
	int device;

	if (argv[json])
		return usage_error("unexpected argument %s", argv[json]);

	device = device_open(DEVICE_READ, &error);
	if (device < 0 || device_stats(device, &stats, &error))
		errx(EXIT_FAILURE, "%s", error.text);

	if (json)
		print_json(&stats);
	else
		print_text(&stats);
	return EXIT_SUCCESS;
}
