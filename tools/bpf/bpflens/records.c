// SPDX-License-Identifier: GPL-2.0-only
/*
 * Events as perf's records, which <linux/perf_event.h> describes, and as a stream of
 * them in perf's pipe format, which tools/perf/Documentation/perf.data-file-format.txt does.
 */

#include <linux/perf_event.h>
#include <string.h>
#include <time.h>

#include "events.h"

#define PERF_MAGIC		0x32454c4946524550ULL
#define PERF_RECORD_HEADER_ATTR	64

/* Each record ends with its time. */
struct ksymbol_record {
	struct perf_event_header header;
	u64 address;
	u32 length;
	u16 type;
	u16 flags;
	char name[SYMBOL_NAME_SIZE];
};

struct program_record {
	struct perf_event_header header;
	u16 type;
	u16 flags;
	u32 id;
	u8 tag[BPF_TAG_SIZE];
};

/* An event that has no samples, and just those two kinds of record. */
void records_describe(struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER5,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.ksymbol = true,
		.bpf_event = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = 1,
	};
}

void records_start(FILE *file)
{
	const u64 pipe_header[2] = { PERF_MAGIC, sizeof(pipe_header) };
	struct perf_event_header header = { .type = PERF_RECORD_HEADER_ATTR };
	struct perf_event_attr attr;

	records_describe(&attr);
	header.size = sizeof(header) + attr.size;
	fwrite(pipe_header, sizeof(pipe_header), 1, file);
	fwrite(&header, sizeof(header), 1, file);
	fwrite(&attr, attr.size, 1, file);
}

static void write_with_time(FILE *file, struct perf_event_header *header, size_t size,
			    const struct event *event)
{
	header->type = event->type;
	header->size = size + sizeof(event->time);
	fwrite(header, size, 1, file);
	fwrite(&event->time, sizeof(event->time), 1, file);
}

void record_write(FILE *file, const struct event *event)
{
	struct ksymbol_record ksymbol = {
		.address = event->symbol.address,
		.length = event->symbol.length,
		.type = PERF_RECORD_KSYMBOL_TYPE_BPF,
		.flags = event->is_unload ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0,
	};
	struct program_record program = {
		.type = event->is_unload ? PERF_BPF_EVENT_PROG_UNLOAD : PERF_BPF_EVENT_PROG_LOAD,
		.id = event->id,
	};
	size_t length = strlen(event->symbol.name);

	memcpy(ksymbol.name, event->symbol.name, length);
	memcpy(program.tag, event->tag, sizeof(program.tag));
	if (event->type == PERF_RECORD_KSYMBOL)
		write_with_time(file, &ksymbol.header, offsetof(struct ksymbol_record, name) +
				roundup(length + 1, sizeof(u64)), event);
	else
		write_with_time(file, &program.header, sizeof(program), event);
}

/* @record is the kernel's. Returns false if it is not about BPF code. */
bool record_read(struct event *event, const void *record)
{
	const struct perf_event_header *header = record;
	const struct ksymbol_record *ksymbol = record;
	const struct program_record *program = record;

	*event = (struct event){ .type = header->type };
	memcpy(&event->time, record + header->size - sizeof(event->time), sizeof(event->time));

	if (header->type == PERF_RECORD_BPF_EVENT) {
		event->is_unload = program->type == PERF_BPF_EVENT_PROG_UNLOAD;
		event->id = program->id;
		memcpy(event->tag, program->tag, sizeof(event->tag));
		return true;
	}
	if (header->type != PERF_RECORD_KSYMBOL || ksymbol->type != PERF_RECORD_KSYMBOL_TYPE_BPF)
		return false;

	event->is_unload = ksymbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	event->symbol.address = ksymbol->address;
	event->symbol.length = ksymbol->length;
	snprintf(event->symbol.name, sizeof(event->symbol.name), "%s", ksymbol->name);
	return true;
}
