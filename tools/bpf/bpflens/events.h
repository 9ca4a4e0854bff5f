/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_EVENTS_H
#define BPFLENS_EVENTS_H

#include <stdio.h>

#include "program.h"

/**
 * struct event - A PERF_RECORD_KSYMBOL or a PERF_RECORD_BPF_EVENT
 * @type: Which.
 * @is_unload: The code has gone.
 * @time: By CLOCK_MONOTONIC, in nanoseconds. Zero if it was loaded before the snapshot.
 * @symbol: A symbol's.
 * @id: A program's.
 * @tag: A program's.
 */
struct event {
	u32 type;
	bool is_unload;
	u64 time;
	struct symbol symbol;
	u32 id;
	u8 tag[BPF_TAG_SIZE];
};

/* @program is that of a symbol that is being loaded, if it could still be read. */
typedef void event_handler(const struct event *event, const struct program *program, void *data);

struct follower;

int events_snapshot(event_handler *handle, void *data, struct error *error);
struct follower *follower_open(struct error *error);
int follower_poll(struct follower *follower, int milliseconds, event_handler *handle, void *data,
		  struct error *error);
void follower_close(struct follower *follower);

/* records.c */
struct perf_event_attr;

void records_describe(struct perf_event_attr *attr);
void records_start(FILE *file);
void record_write(FILE *file, const struct event *event);
bool record_read(struct event *event, const void *record);

#endif /* BPFLENS_EVENTS_H */
