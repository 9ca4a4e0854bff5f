// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's stack for a thread that ptrace has stopped. To stop, the thread
 * has to switch context, and an event that samples each switch walks its stack.
 */

#include <err.h>
#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "stepper.h"

#define RING_SIZE	(64 << 10)

void sampler_open(struct sampler *sampler, pid_t tid)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_CALLCHAIN,
		.exclude_callchain_kernel = 1,
	};

	sampler->fd = syscall(SYS_perf_event_open, &attr, tid, -1, -1, 0);
	sampler->ring = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED,
			     sampler->fd, 0);
	if (sampler->ring == MAP_FAILED)
		err(1, "perf event");
}

static uint64_t word_at(const struct sampler *sampler, uint64_t position)
{
	return *(uint64_t *)((char *)sampler->ring + sampler->ring->data_offset +
			     position % RING_SIZE);
}

/* The walk had no part in this, so say how far perf got. */
static void fail_for_no_sample(const struct sampler *sampler)
{
	uint64_t switches;

	if (read(sampler->fd, &switches, sizeof(switches)) < 0)
		err(1, "perf event");
	errx(1, "perf took no sample of a step; its event has counted %llu context switches",
	     (unsigned long long)switches);
}

/* The latest sample. There must have been one since the last call. */
void sampler_read(struct sampler *sampler, struct stack *stack)
{
	uint64_t head = __atomic_load_n(&sampler->ring->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = sampler->ring->data_tail;

	if (tail == head)
		fail_for_no_sample(sampler);

	stack->depth = 0;
	for (; tail < head; tail += word_at(sampler, tail) >> 48) {
		if ((uint32_t)word_at(sampler, tail) != PERF_RECORD_SAMPLE)
			continue;

		/* A header, a count, PERF_CONTEXT_USER, and the addresses. */
		stack->depth = word_at(sampler, tail + 8) - 1;
		for (int i = 0; i < stack->depth; i++)
			stack->pcs[i] = word_at(sampler, tail + 24 + 8 * i);
	}
	__atomic_store_n(&sampler->ring->data_tail, tail, __ATOMIC_RELEASE);

	/* A first caller that is in LR comes one byte early. */
	if (stack->depth > 1 && stack->pcs[1] % 4 == 3)
		stack->pcs[1]++;
}
