// SPDX-License-Identifier: GPL-2.0-only
/*
 * Learning of new mappings, from the side-band records of a dummy perf event.
 *
 * This neither stops the processes nor changes them. The price is that code can
 * run between its mmap() and the arrival of its table.
 */

#include <errno.h>
#include <limits.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "watch.h"

/* Room on each CPU for about two thousand mappings while a table is compiled. */
#define RING_SIZE	(256 << 10)

struct mmap2_record {
	struct perf_event_header header;
	u32 pid, tid;
	u64 address, length, offset;
	u32 major, minor;
	u64 inode, generation;
	u32 prot, flags;
	char path[PATH_MAX];
};

static int fail_perf(const char *what, struct error *error)
{
	if (errno == EACCES || errno == EPERM)
		return fail(error, "cannot %s a perf event: run as root, or see %s", what,
			    "kernel.perf_event_paranoid and kernel.perf_event_mlock_kb");
	return fail(error, "cannot %s a perf event: %s", what, strerror(errno));
}

static int add_ring(struct watch *watch, int cpu, struct error *error)
{
	enum scope scope = watch->loader->scope;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.mmap = 1,
		.mmap2 = 1,
		.inherit = scope == SCOPE_DESCENDANTS,
		.exclude_kernel = 1,
		.watermark = 1,
		.wakeup_watermark = 1,
	};
	struct epoll_event event = { .events = EPOLLIN };
	void *ring;
	int fd;

	fd = syscall(SYS_perf_event_open, &attr, scope == SCOPE_SYSTEM ? -1 : 0, cpu, -1,
		     PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return errno == ENODEV ? 0 : fail_perf("open", error);	/* 0: it is offline */

	ring = mmap(NULL, getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED)
		return fail_perf("map", error);
	if (epoll_ctl(watch->fd, EPOLL_CTL_ADD, fd, &event))
		return fail_perf("poll", error);

	watch->rings[watch->nr_rings++] = ring;
	return 0;
}

/* A watch lasts as long as the process. */
int watch_open(struct watch *watch, struct loader *loader, struct error *error)
{
	int nr_cpus = get_nprocs_conf();

	*watch = (struct watch){
		.loader = loader,
		.fd = epoll_create1(EPOLL_CLOEXEC),
		.rings = xcalloc(nr_cpus, sizeof(*watch->rings)),
	};
	if (watch->fd < 0)
		return fail_perf("poll", error);

	for (int cpu = 0; cpu < nr_cpus; cpu++) {
		if (add_ring(watch, cpu, error))
			return -1;
	}
	return 0;
}

static void copy_from_ring(void *to, const struct perf_event_mmap_page *ring, size_t size)
{
	const char *data = (const char *)ring + ring->data_offset;
	size_t start = ring->data_tail % RING_SIZE;
	size_t first = MIN(size, RING_SIZE - start);

	memcpy(mempcpy(to, data + start, first), data, size - first);
}

/* Returns whether the ring was ever so full that it may have lost a record. */
static bool drain_ring(struct watch *watch, struct perf_event_mmap_page *ring)
{
	u64 end = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);
	struct mmap2_record record;
	bool was_full = false;

	while (ring->data_tail != end) {
		u64 head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE);

		/* PERF_RECORD_LOST would not do: it comes only with the next record. */
		was_full |= head - ring->data_tail > RING_SIZE - sizeof(record);

		copy_from_ring(&record, ring, sizeof(record.header));
		copy_from_ring(&record, ring, MIN(record.header.size, sizeof(record)));
		__atomic_store_n(&ring->data_tail, ring->data_tail + record.header.size,
				 __ATOMIC_RELEASE);

		if (record.header.type == PERF_RECORD_MMAP2 && (pid_t)record.pid != watch->ignored)
			loader_add_mapping(watch->loader, record.pid, record.path, record.inode);
	}
	return was_full;
}

void watch_drain(struct watch *watch)
{
	bool was_full = false;

	for (size_t i = 0; i < watch->nr_rings; i++)
		was_full |= drain_ring(watch, watch->rings[i]);

	if (was_full)
		loader_add_all_processes(watch->loader);
}
