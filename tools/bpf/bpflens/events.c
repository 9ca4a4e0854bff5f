// SPDX-License-Identifier: GPL-2.0-only
/*
 * The loads and unloads of BPF code: made up for what is there already, and then the
 * kernel's own. To miss none, open a follower before taking the snapshot. A program
 * that is loaded between the two is then reported twice.
 */

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "events.h"

#define RING_PAGES	64
/* How many events of other CPUs may come between a symbol and its program. */
#define MAX_BETWEEN	64

struct follower {
	int map_fd;
	struct perf_buffer *buffer;
	struct event *batch;
	size_t count;
	bool has_lost;
};

static int explain(struct error *error)
{
	if (errno == EACCES)
		return fail(error, "the kernel hides its addresses: see kernel.kptr_restrict");
	if (errno == EPERM)
		return fail(error, "listing BPF programs needs CAP_SYS_ADMIN");
	return fail(error, "cannot list BPF programs: %s", strerror(errno));
}

/* In the kernel's order: each symbol, and then the program. */
static void synthesize(const struct program *program, event_handler *handle, void *data)
{
	struct event event = { .type = PERF_RECORD_KSYMBOL };

	for (u32 i = 0; program_symbol(program, i, &event.symbol); i++)
		handle(&event, program, data);

	event = (struct event){ .type = PERF_RECORD_BPF_EVENT, .id = program->info.id };
	memcpy(event.tag, program->info.tag, sizeof(event.tag));
	handle(&event, program, data);
}

int events_snapshot(event_handler *handle, void *data, struct error *error)
{
	for (u32 id = 0; !bpf_prog_get_next_id(id, &id);) {
		struct program *program = program_read(id);

		if (!program && errno != ENOENT)
			return explain(error);
		if (program)
			synthesize(program, handle, data);
		program_free(program);
	}
	return errno == ENOENT ? 0 : explain(error);
}

static enum bpf_perf_event_ret collect(void *data, int cpu, struct perf_event_header *record)
{
	struct follower *follower = data;
	struct event event;

	(void)cpu;
	follower->has_lost |= record->type == PERF_RECORD_LOST;
	if (record_read(&event, record))
		*APPEND(follower->batch, follower->count) = event;
	return LIBBPF_PERF_EVENT_CONT;
}

/* libbpf's reader of per-CPU rings wants a map to put their events in. */
struct follower *follower_open(struct error *error)
{
	struct follower *follower = check_allocation(calloc(1, sizeof(*follower)));
	struct perf_event_attr attr;

	records_describe(&attr);
	follower->map_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "bpflens", sizeof(int),
					  sizeof(int), libbpf_num_possible_cpus(), NULL);
	if (follower->map_fd >= 0)
		follower->buffer = perf_buffer__new_raw(follower->map_fd, RING_PAGES, &attr,
							collect, follower, NULL);
	if (follower->buffer)
		return follower;

	set_error(error, "cannot follow BPF programs, which needs root: %s", strerror(errno));
	follower_close(follower);
	return NULL;
}

static int compare_times(const void *left, const void *right)
{
	const struct event *a = left, *b = right;

	return (a->time > b->time) - (a->time < b->time) ?: (int)a->type - (int)b->type;
}

static bool has_symbol(const struct program *program, const struct symbol *wanted)
{
	struct symbol symbol;

	for (u32 i = 0; program && program_symbol(program, i, &symbol); i++) {
		if (symbol.address == wanted->address && !strcmp(symbol.name, wanted->name))
			return true;
	}
	return false;
}

/* A symbol's record does not say whose it is, but its program's comes soon after. */
static struct program *owner_of(const struct event *event, const struct event *end)
{
	for (const struct event *later = event; later < end; later++) {
		struct program *program;

		if (later->type != PERF_RECORD_BPF_EVENT || later->is_unload)
			continue;
		program = program_read(later->id);
		if (has_symbol(program, &event->symbol))
			return program;
		program_free(program);
		if (later - event > MAX_BETWEEN)
			break;
	}
	return NULL;
}

/* Wait for some events, and give them in order of time. A signal ends the wait. */
int follower_poll(struct follower *follower, int milliseconds, event_handler *handle, void *data,
		  struct error *error)
{
	int ret = perf_buffer__poll(follower->buffer, milliseconds);
	size_t before;

	if (ret < 0 && ret != -EINTR)
		return fail(error, "cannot wait for events: %s", strerror(-ret));

	/* Until a whole round finds nothing, one CPU's may be older than another's. */
	do {
		before = follower->count;
		perf_buffer__consume(follower->buffer);
	} while (follower->count > before);

	if (follower->count)
		qsort(follower->batch, follower->count, sizeof(*follower->batch), compare_times);
	for (size_t i = 0; i < follower->count; i++) {
		const struct event *event = &follower->batch[i];
		struct program *program = NULL;

		if (event->type == PERF_RECORD_KSYMBOL && !event->is_unload)
			program = owner_of(event, follower->batch + follower->count);
		handle(event, program, data);
		program_free(program);
	}
	follower->count = 0;
	return follower->has_lost ? fail(error, "events came too fast, and some were lost") : 0;
}

void follower_close(struct follower *follower)
{
	perf_buffer__free(follower->buffer);
	if (follower->map_fd >= 0)
		close(follower->map_fd);
	free(follower->batch);
	free(follower);
}
