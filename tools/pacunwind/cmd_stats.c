// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind stats, and the line that ends a recording.
 */

#include <err.h>
#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "device.h"

/* A file's first guess is listed as one more reason, after those to stop. */
#define GUESS		PACUNWIND_NR_STOPS
#define MAX_LISTED	20

static const struct {
	const char *name;
	const char *meaning;
} reasons[] = {
	[PACUNWIND_STOP_OUTERMOST] = { "outermost", "reached a frame that has no caller" },
	[PACUNWIND_STOP_CHAIN_END] = { "chain_end", "met a null frame pointer or return address" },
	[PACUNWIND_STOP_DEPTH] = { "depth", "were cut at kernel.perf_event_max_stack" },
	[PACUNWIND_STOP_UNREADABLE] = { "unreadable", "met a stack page that was not in memory" },
	[PACUNWIND_STOP_BAD_ADDRESS] = { "bad_address", "met an impossible return address" },
	[PACUNWIND_STOP_NO_PROGRESS] = { "no_progress", "would have gone down the stack" },
	[PACUNWIND_STOP_LOST_REGISTER] = { "lost_register", "needed a register that was lost" },
	[PACUNWIND_STOP_NO_IMAGE] = { "no_image", "were taken during execve() or exit" },
	[GUESS] = { "guess", "had to guess" },
};

/* One reason in one file. */
struct trouble {
	char *path;
	int reason;
	struct pacunwind_trouble seen;
};

struct troubles {
	struct trouble *list;	/* commonest first */
	size_t count;
	bool is_denied;
};

static int compare_troubles(const void *left, const void *right)
{
	const struct trouble *a = left, *b = right;

	return (a->seen.count < b->seen.count) - (a->seen.count > b->seen.count);
}

/* The result lasts as long as the process. */
static struct troubles get_troubles(int device)
{
	struct pacunwind_table_info info = {};
	struct troubles all = {};

	while (device_next_table(device, &info)) {
		for (int i = 0; i <= GUESS; i++) {
			struct pacunwind_trouble seen = i == GUESS ? info.guess : info.stops[i];

			if (!seen.count)
				continue;
			all.list = xgrow(all.list, all.count, sizeof(*all.list));
			all.list[all.count++] = (struct trouble){ printable(info.path), i, seen };
		}
	}

	all.is_denied = errno == EPERM;
	if (all.count)
		qsort(all.list, all.count, sizeof(*all.list), compare_troubles);
	return all;
}

unsigned long long count_walks(const struct pacunwind_stats *stats)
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

/* The commonest reason why stacks since @before were not whole. */
static char *main_cause(int device, const struct pacunwind_stats *before,
			const struct pacunwind_stats *after)
{
	u64 most = after->no_table - before->no_table;
	const char *meaning = "had to guess in code with no table";
	struct troubles troubles = get_troubles(device);

	for (int i = PACUNWIND_STOP_OUTERMOST + 1; i < PACUNWIND_NR_STOPS; i++) {
		if (after->stops[i] - before->stops[i] > most) {
			most = after->stops[i] - before->stops[i];
			meaning = reasons[i].meaning;
		}
	}

	/* A shared table counts from before this recording, so its count may be too high. */
	if (troubles.count && troubles.list->seen.count >= most &&
	    troubles.list->seen.count <= count_walks(after) - count_walks(before) -
					 (after->exact - before->exact))
		return xasprintf("%llu %s, as at %s 0x%llx", troubles.list->seen.count,
				 reasons[troubles.list->reason].meaning, troubles.list->path,
				 troubles.list->seen.offset);
	return most ? xasprintf("%llu %s", (unsigned long long)most, meaning) :
		      xasprintf("`pacunwind stats` tells of the rest");
}

void print_summary(int device, const struct pacunwind_stats *before)
{
	unsigned long long walks, exact;
	struct pacunwind_stats after;
	struct error error;

	if (device_stats(device, &after, &error))
		return;

	walks = count_walks(&after) - count_walks(before);
	exact = after.exact - before->exact;
	if (walks)
		warnx("%llu of %llu stacks (%.1f%%) are whole, with no guess%s%s", exact, walks,
		      percent(exact, walks), exact < walks ? "; " : "",
		      exact < walks ? main_cause(device, before, &after) : "");
}

static void print_text(const struct pacunwind_stats *stats, const struct troubles *troubles)
{
	printf("tables  %llu, in %llu of %llu KiB\n", stats->tables, howmany(stats->bytes, 1024),
	       stats->max_bytes / 1024);
	printf("stacks  %llu, of which %llu (%.1f%%) are whole, with no guess\n",
	       count_walks(stats), stats->exact, percent(stats->exact, count_walks(stats)));
	printf("frames  %llu by CFI, %llu inferred, %llu by signal frame, %llu by frame pointer\n",
	       stats->table_steps - stats->inferred_steps - stats->signal_steps,
	       stats->inferred_steps, stats->signal_steps, stats->fp_steps);
	printf("PACs    %llu stripped\n", stats->stripped);

	puts("stops");
	for (int i = 0; i < PACUNWIND_NR_STOPS; i++)
		printf("  %-14s %10llu  %s\n", reasons[i].name, stats->stops[i],
		       reasons[i].meaning);

	puts("by file, with an offset for `pacunwind explain`");
	printf("  %-14s %10llu  (code with no table)\n", reasons[GUESS].name, stats->no_table);
	for (size_t i = 0; i < MIN(troubles->count, MAX_LISTED); i++) {
		const struct trouble *trouble = &troubles->list[i];

		printf("  %-14s %10llu  %s 0x%llx\n", reasons[trouble->reason].name,
		       trouble->seen.count, trouble->path, trouble->seen.offset);
	}
	if (troubles->count > MAX_LISTED)
		printf("  --json has %zu more\n", troubles->count - MAX_LISTED);
	if (troubles->is_denied)
		puts("  the names of files need CAP_PERFMON");
}

static void print_json(const struct pacunwind_stats *stats, const struct troubles *troubles)
{
	json_t *stops = json_object(), *files = troubles->is_denied ? json_null() : json_array();

	for (int i = 0; i < PACUNWIND_NR_STOPS; i++)
		json_object_set_new(stops, reasons[i].name, json_integer(stats->stops[i]));

	for (const struct trouble *t = troubles->list; t < troubles->list + troubles->count; t++)
		json_array_append_new(files, json_pack("{ss ss sI sI}", "path", t->path,
						       "reason", reasons[t->reason].name,
						       "count", t->seen.count,
						       "offset", t->seen.offset));

	json_dumpf(json_pack("{sI sI sI sI sI sI sI sI sI sI sI so so}",
			     "tables", stats->tables, "bytes", stats->bytes,
			     "max_bytes", stats->max_bytes, "walks", count_walks(stats),
			     "exact", stats->exact, "table_steps", stats->table_steps,
			     "inferred_steps", stats->inferred_steps,
			     "signal_steps", stats->signal_steps, "fp_steps", stats->fp_steps,
			     "no_table", stats->no_table, "stripped", stats->stripped,
			     "stops", stops, "files", files),
		   stdout, JSON_INDENT(2));
	putchar('\n');
}

int cmd_stats(char **argv)
{
	bool json = *argv && !strcmp(*argv, "--json");
	struct pacunwind_stats stats;
	struct troubles troubles;
	struct error error;
	int device;

	if (argv[json])
		return usage_error("unexpected argument %s", argv[json]);

	device = device_open(DEVICE_READ, &error);
	if (device < 0 || device_stats(device, &stats, &error))
		errx(EXIT_FAILURE, "%s", error.text);

	troubles = get_troubles(device);
	if (json)
		print_json(&stats, &troubles);
	else
		print_text(&stats, &troubles);
	return EXIT_SUCCESS;
}
