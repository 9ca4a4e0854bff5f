// SPDX-License-Identifier: GPL-2.0-only
/*
 * bpflens syms
 */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <linux/perf_event.h>
#include <search.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "events.h"

#define POLL_MS		200
#define NSEC_PER_SEC	1000000000

/* @live has the events of what is loaded, so that nothing is reported twice. */
struct lister {
	void *live;
	FILE *records;
	bool follows;
	bool wants_json;
	bool resolves;
	bool has_resolved;
	u64 address;
};

static sig_atomic_t should_stop;

static void stop(int signal)
{
	__atomic_store_n(&should_stop, signal, __ATOMIC_RELAXED);
}

/* An address is used again, but never while what had it is still loaded. */
static int compare_subjects(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return (a->symbol.address > b->symbol.address) - (a->symbol.address < b->symbol.address) ?:
	       (a->id > b->id) - (a->id < b->id);
}

static bool is_news(struct lister *lister, const struct event *event)
{
	struct event **found = tfind(event, &lister->live, compare_subjects), *copy;

	if (event->is_unload && found) {
		copy = *found;
		tdelete(event, &lister->live, compare_subjects);
		free(copy);
	} else if (!event->is_unload && !found) {
		copy = memcpy(check_allocation(malloc(sizeof(*copy))), event, sizeof(*copy));
		check_allocation(tsearch(copy, &lister->live, compare_subjects));
	}
	return event->is_unload || !found;
}

static void print_as_json(const struct lister *lister, const struct event *event,
			  const struct program *program, const struct source_line *line)
{
	const struct symbol *symbol = &event->symbol;
	char *address = xasprintf("%#" PRIx64, symbol->address);
	json_t *json = json_pack("{ss sI ss sI so}", "event", event->is_unload ? "unload" : "load",
				 "time", (json_int_t)event->time, "address", address,
				 "length", (json_int_t)symbol->length,
				 "name", json_text(symbol->name));

	if (program)
		json_object_set_new(json, "program", json_integer(program->info.id));
	if (lister->resolves)
		json_object_set_new(json, "offset",
				    json_integer(lister->address - symbol->address));
	if (line->file)
		json_object_set_new(json, "source",
				    json_pack("{so si so}", "file", json_text(line->file), "line",
					      line->number, "text", json_text(line->text)));
	print_json(json, 0);
	free(address);
}

static void print_as_text(const struct lister *lister, const struct event *event,
			  const struct source_line *line)
{
	const struct symbol *symbol = &event->symbol;

	if (lister->follows)
		printf("%6" PRIu64 ".%09" PRIu64 " %-6s ", event->time / NSEC_PER_SEC,
		       event->time % NSEC_PER_SEC, event->is_unload ? "unload" : "load");

	if (!lister->resolves)
		print_text("%016" PRIx64 " %6u %s", symbol->address, symbol->length, symbol->name);
	else if (!line->file)
		print_text("%s+0x%" PRIx64, symbol->name, lister->address - symbol->address);
	else
		print_text("%s+0x%" PRIx64 " %s:%u: %s", symbol->name,
			   lister->address - symbol->address, line->file, line->number, line->text);
}

static void handle(const struct event *event, const struct program *program, void *data)
{
	const struct symbol *symbol = &event->symbol;
	struct lister *lister = data;
	struct source_line line = {};

	if (!is_news(lister, event))
		return;
	if (lister->records)
		record_write(lister->records, event);
	if (event->type != PERF_RECORD_KSYMBOL || lister->records == stdout ||
	    (lister->resolves && lister->address - symbol->address >= symbol->length))
		return;

	lister->has_resolved = true;
	if (lister->resolves && program)
		program_line(program, symbol->address, lister->address, &line);
	if (lister->wants_json)
		print_as_json(lister, event, program, &line);
	else
		print_as_text(lister, event, &line);
}

static u64 parse_address(const char *text)
{
	char *end;
	u64 address;

	errno = 0;
	address = strtoull(text, &end, 16);
	if (errno || end == text || *end)
		errx(EXIT_BAD_INPUT, "--resolve %s: it should be an address in hex", text);
	return address;
}

static void list(struct lister *lister)
{
	struct follower *follower = NULL;
	struct error error;
	int ret = 0;

	if (lister->follows) {
		signal(SIGINT, stop);
		signal(SIGTERM, stop);
		follower = follower_open(&error);
		ret = !follower;
	}

	/* After a signal, one more round takes what came before it. */
	ret = ret ?: events_snapshot(handle, lister, &error);
	for (bool is_last = false; !ret && follower && !is_last;) {
		if (fflush(NULL))
			err(EXIT_BAD_INPUT, "cannot write");
		is_last = __atomic_load_n(&should_stop, __ATOMIC_RELAXED);
		ret = follower_poll(follower, is_last ? 0 : POLL_MS, handle, lister, &error);
	}
	if (ret)
		errx(EXIT_BAD_INPUT, "%s", error.text);

	if (follower)
		follower_close(follower);
	tdestroy(lister->live, free);
}

int cmd_syms(int argc, char **argv)
{
	static const struct option options[] = {
		{ "follow", no_argument, NULL, 'f' },
		{ "records", required_argument, NULL, 'o' },
		{ "resolve", required_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	struct lister lister = {};
	const char *path = NULL;

	for (int option; (option = next_option(argc, argv, options)) != -1;) {
		lister.follows |= option == 'f';
		lister.wants_json |= option == 'j';
		lister.resolves |= option == 'r';
		if (option == 'r')
			lister.address = parse_address(optarg);
		else if (option == 'o')
			path = optarg;
	}
	if (optind != argc)
		usage_error();

	if (path) {
		lister.records = strcmp(path, "-") ? fopen(path, "we") : stdout;
		if (!lister.records)
			err(EXIT_BAD_INPUT, "%s", path);
		records_start(lister.records);
	}

	list(&lister);
	if (path && lister.records != stdout && fclose(lister.records))
		err(EXIT_BAD_INPUT, "%s", path);
	if (lister.resolves && !lister.has_resolved) {
		warnx("no BPF program has the address %" PRIx64, lister.address);
		return EXIT_FINDINGS;
	}
	return 0;
}
