// SPDX-License-Identifier: GPL-2.0-only
/*
 * walk_cost none|fp|dwarf same|new DEPTH LIBRARY...
 *
 * Print what it costs to take one page fault, sampled in that way, under DEPTH
 * distinct functions from the libraries in turn; and how many frames the sample
 * had. With "new", each sample has other functions. Under "vm --icount" a
 * nanosecond is an instruction.
 */

#include <dlfcn.h>
#include <err.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NR_LINKS	256
#define NR_SAMPLES	201
#define RING_SIZE	(64 << 10)

/* What "perf record --call-graph dwarf" asks for. */
#define DWARF_REGISTERS	((1ULL << 33) - 1)
#define DWARF_STACK	8192

typedef void link_t(void **rest);

static struct perf_event_mmap_page *ring;
static long costs[NR_SAMPLES];
static int nr_costs;
static uint64_t frames;
static char *page;

static void open_event(const char *method)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_PAGE_FAULTS,
		.sample_period = 1,
		.exclude_kernel = 1,
	};
	int fd;

	if (!strcmp(method, "fp"))
		attr.sample_type = PERF_SAMPLE_CALLCHAIN;
	if (!strcmp(method, "dwarf")) {
		attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = DWARF_REGISTERS;
		attr.sample_stack_user = DWARF_STACK;
	}

	/* A ring that cannot be written to is overwritten, and never fills. */
	fd = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	ring = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		err(1, "perf event");
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void measure(void)
{
	uint64_t record;
	long start;

	madvise(page, 1, MADV_DONTNEED);
	start = now();
	record = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	__atomic_store_n(page, 1, __ATOMIC_SEQ_CST);
	costs[nr_costs++] = now() - start;

	/* After the header comes the count, which takes in PERF_CONTEXT_USER. */
	frames = *(uint64_t *)((char *)ring + ring->data_offset + (record + 8) % RING_SIZE) - 1;
}

static void choose(void **chain, int depth, void ***libraries, int nr_libraries)
{
	int order[NR_LINKS];

	for (int i = 0; i < NR_LINKS; i++) {
		int other = random() % (i + 1);

		order[i] = i;
		order[i] = order[other];
		order[other] = i;
	}
	/* With several libraries, each call is to one of the others. */
	for (int i = 0, library = 0; i < depth; i++) {
		if (nr_libraries > 1)
			library = (library + 1 + random() % (nr_libraries - 1)) % nr_libraries;
		chain[i] = libraries[library][order[i]];
	}
	chain[depth] = measure;
}

static int compare(const void *a, const void *b)
{
	return *(const long *)a - *(const long *)b;
}

int main(int argc, char **argv)
{
	int depth = argc > 4 ? atoi(argv[3]) : 0, nr_libraries = argc - 4;
	void *chain[NR_LINKS + 1], **libraries[argc];
	char room[DWARF_STACK];

	if (depth < 1 || depth > NR_LINKS)
		errx(2, "usage: walk_cost none|fp|dwarf same|new DEPTH LIBRARY...");

	for (int i = 0; i < nr_libraries; i++) {
		void *handle = dlopen(argv[4 + i], RTLD_NOW);

		libraries[i] = handle ? dlsym(handle, "links") : NULL;
		if (!libraries[i])
			errx(1, "%s", dlerror());
	}

	/* DWARF mode copies as much stack as is there, so give it a full load. */
	explicit_bzero(room, sizeof(room));
	page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	open_event(argv[1]);

	for (int i = 0; i < NR_SAMPLES; i++) {
		if (!i || !strcmp(argv[2], "new"))
			choose(chain, depth, libraries, nr_libraries);
		((link_t *)chain[0])(chain + 1);
	}

	/* The median leaves out the samples that a timer interrupted. */
	qsort(costs, NR_SAMPLES, sizeof(*costs), compare);
	printf("%ld %lu\n", costs[NR_SAMPLES / 2], strcmp(argv[1], "fp") ? 0 : frames);
	return 0;
}
