// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for the copies to and from host memory. What matters is how the bytes get
 * there, so this builds copy.c again, with accessors and barriers that keep a log.
 */

#include <kunit/test.h>
#include <linux/unaligned.h>

#include "../copy.h"

#define MAX_LENGTH	200
#define BUFFER_SIZE	512

/* For each byte of a buffer: the width of the access to it, and the barriers before that. */
static struct access_log {
	u8 *buffer;
	unsigned int nr_barriers;
	u8 widths[BUFFER_SIZE];
	unsigned int barriers[BUFFER_SIZE];
} loads, stores;

static void log_access(struct access_log *log, const void *addr, size_t width)
{
	size_t at = (const u8 *)addr - log->buffer;

	for (size_t i = at; i < at + width && i < BUFFER_SIZE; i++) {
		log->widths[i] = IS_ALIGNED(at, width) && !log->widths[i] ? width : 1;
		log->barriers[i] = log->nr_barriers;
	}
}

#undef READ_ONCE
#undef WRITE_ONCE
#undef smp_rmb
#undef smp_wmb
#define READ_ONCE(x)	({ const typeof(x) *p = &(x); log_access(&loads, p, sizeof(*p)); *p; })
#define WRITE_ONCE(x, v) ({ typeof(x) *p = &(x); log_access(&stores, p, sizeof(*p)); *p = (v); })
#define smp_rmb()	(loads.nr_barriers++) /* counted */
#define smp_wmb()	(stores.nr_barriers++) /* counted */

#define mlx5sim_copy_to_host	mlx5sim_logged_copy_to_host
#define mlx5sim_gather		mlx5sim_logged_gather
static void mlx5sim_copy_to_host(void *to, const void *from, size_t length);
static void mlx5sim_gather(void *to, const struct kvec *pieces, size_t length);
#include "../copy.c"

static void start_logs(void)
{
	loads = (struct access_log){ .buffer = loads.buffer };
	stores = (struct access_log){ .buffer = stores.buffer };
	memset(stores.buffer, 0, BUFFER_SIZE);
}

static bool has_whole_words(const struct access_log *log, size_t start, size_t end)
{
	for (size_t width = 1; width <= sizeof(u64); width *= 2) {
		for (size_t at = ALIGN(start, width); at + width <= end; at += width) {
			if (log->widths[at] < width)
				return false;
		}
	}
	return true;
}

/* A barrier comes before the first and the last access, and those of each cache line. */
static bool is_ordered(const struct access_log *log, size_t start, size_t end)
{
	size_t last = end - log->widths[end - 1];

	for (size_t at = start + 1; at < end; at++) {
		bool needs_barrier = at % 64 == 0 || at % 64 == 56 || at == last;

		if (log->barriers[at] < log->barriers[at - 1] + needs_barrier)
			return false;
	}
	return log->barriers[start];
}

static bool is_exact_copy(size_t to, size_t from, size_t length)
{
	return !memcmp(stores.buffer + to, loads.buffer + from, length) &&
	       !memchr_inv(stores.buffer, 0, to) &&
	       !memchr_inv(stores.buffer + to + length, 0, BUFFER_SIZE - to - length);
}

/* The host's end starts at each place around the edge of a line, the other at a few. */
static void try_all(struct kunit *test,
		    void (*try)(struct kunit *test, size_t host, size_t other, size_t length))
{
	for (size_t host = 48; host <= 64; host++) {
		for (size_t other = 0; other < 8; other += 1 + other) {
			for (size_t length = 1; length <= MAX_LENGTH; length += 1 + length / 80) {
				start_logs();
				try(test, host, other, length);
			}
		}
	}
}

#define ASSERT_CASE(condition) \
	KUNIT_ASSERT_TRUE_MSG(test, condition, "%zu bytes from %zu to %zu", length, from, to)

static void try_stores(struct kunit *test, size_t to, size_t from, size_t length)
{
	mlx5sim_copy_to_host(stores.buffer + to, loads.buffer + from, length);
	ASSERT_CASE(is_exact_copy(to, from, length));
	ASSERT_CASE(has_whole_words(&stores, to, to + length));
	ASSERT_CASE(is_ordered(&stores, to, to + length));
	ASSERT_CASE(to % 8 != from % 8 || has_whole_words(&loads, from, from + length));
}

static void try_loads(struct kunit *test, size_t from, size_t to, size_t length)
{
	mlx5sim_gather(stores.buffer + to, &(struct kvec){ loads.buffer + from, length }, length);
	ASSERT_CASE(is_exact_copy(to, from, length));
	ASSERT_CASE(has_whole_words(&loads, from, from + length));
	ASSERT_CASE(is_ordered(&loads, from, from + length));
}

static void stores_are_whole_words_and_in_order(struct kunit *test)
{
	try_all(test, try_stores);
}

static void loads_are_whole_words_and_in_order(struct kunit *test)
{
	try_all(test, try_loads);
}

/* An allocation of a power of two is aligned to its size. */
static int allocate_buffers(struct kunit *test)
{
	loads.buffer = kunit_kmalloc(test, BUFFER_SIZE, GFP_KERNEL);
	stores.buffer = kunit_kmalloc(test, BUFFER_SIZE, GFP_KERNEL);
	if (!loads.buffer || !stores.buffer)
		return -ENOMEM;

	for (size_t i = 0; i < BUFFER_SIZE; i++)
		loads.buffer[i] = 1 + i % 251;
	return 0;
}

static struct kunit_case mlx5sim_copy_cases[] = {
	KUNIT_CASE(stores_are_whole_words_and_in_order),
	KUNIT_CASE(loads_are_whole_words_and_in_order),
	{}
};

static struct kunit_suite mlx5sim_copy_suite = {
	.name = "mlx5sim_copy",
	.init = allocate_buffers,
	.test_cases = mlx5sim_copy_cases,
};

kunit_test_suite(mlx5sim_copy_suite);
