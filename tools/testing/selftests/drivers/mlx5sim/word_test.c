// SPDX-License-Identifier: GPL-2.0-only
/*
 * Words that one thread uses while the device does. Each is all zeros or all ones, so
 * anything else is torn.
 */

#include <pthread.h>
#include <sched.h>

#include "linked.h"

#define WORD_AT		128
/* A run proves nothing until the thread and the device have been seen to work at once. */
#define MIN_CHANGES	100

FIXTURE(word) {
	struct end a, b;
	void *word;
	size_t size;
	bool stop;
	long torn, changes;
	pthread_attr_t on_cpu_1;
};

/* The other end's copy of the word is at @skew, and so may have another alignment. */
FIXTURE_VARIANT(word) {
	const char *to;
	size_t size, skew;
	long count;
};

FIXTURE_VARIANT_ADD(word, of_8_bytes) { "near", 8, 0, 100000 };
FIXTURE_VARIANT_ADD(word, of_4_bytes) { "near", 4, 0, 20000 };
FIXTURE_VARIANT_ADD(word, skewed) { "near", 8, 3, 20000 };
FIXTURE_VARIANT_ADD(word, over_the_wire) { "far", 8, 0, 10000 };

/* Left to the scheduler, the links' threads may take turns with the one that watches them. */
FIXTURE_SETUP(word)
{
	cpu_set_t cpus = {};

	NEEDS("pgrep taskset");
	CPU_SET(1, &cpus);
	if (sched_setaffinity(0, sizeof(cpus), &cpus))
		SKIP(return, "needs CPUs 0 and 1");
	pthread_attr_init(&self->on_cpu_1);
	pthread_attr_setaffinity_np(&self->on_cpu_1, sizeof(cpus), &cpus);
	ASSERT_TRUE(sh("for pid in $PPID $(pgrep ^mlx5sim/sim-); do\n"
		       "taskset -p 1 $pid >/dev/null || exit; done"));

	open_ends(&self->a, &self->b, (struct wishes){ { "near", variant->to } });
	self->word = self->b.buffer + WORD_AT;
	self->size = variant->size;
	memset(self->word, 0, self->size);
}

FIXTURE_TEARDOWN(word)
{
}

static void tally(FIXTURE_DATA(word) * self, int64_t value, int64_t *last)
{
	self->torn += value != 0 && value != -1;
	if (value != *last)
		__atomic_fetch_add(&self->changes, 1, __ATOMIC_RELAXED);
	*last = value;
}

static bool has_seen_enough(FIXTURE_DATA(word) * self)
{
	return __atomic_load_n(&self->changes, __ATOMIC_RELAXED) >= MIN_CHANGES;
}

static void *poll_word(void *data)
{
	FIXTURE_DATA(word) * self = data;
	int64_t last = 0;

	while (!__atomic_load_n(&self->stop, __ATOMIC_RELAXED)) {
		int64_t value;

		if (self->size == 8)
			value = __atomic_load_n((int64_t *)self->word, __ATOMIC_RELAXED);
		else
			value = __atomic_load_n((int32_t *)self->word, __ATOMIC_RELAXED);
		tally(self, value, &last);
	}
	return NULL;
}

static void *flip_word(void *data)
{
	FIXTURE_DATA(word) * self = data;

	for (int64_t value = 0; !__atomic_load_n(&self->stop, __ATOMIC_RELAXED); value = ~value) {
		if (self->size == 8)
			__atomic_store_n((int64_t *)self->word, value, __ATOMIC_RELAXED);
		else
			__atomic_store_n((int32_t *)self->word, value, __ATOMIC_RELAXED);
	}
	return NULL;
}

static uint8_t *slot(FIXTURE_DATA(word) * self, size_t skew, int number)
{
	return self->a.buffer + 16 * number + skew;
}

/* One request between the word and each slot. Returns the status of the last. */
static int run_batch(FIXTURE_DATA(word) * self, size_t skew, enum ibv_wr_opcode opcode)
{
	static struct request requests[DEPTH];

	for (int i = 0; i < DEPTH; i++) {
		prepare(&requests[i], &self->a, opcode, WORD_AT, self->size);
		requests[i].sges[0].addr = (uintptr_t)slot(self, skew, i);
		if (i == DEPTH - 1)
			break;
		requests[i].wr.next = &requests[i + 1].wr;
		requests[i].wr.send_flags = 0;
	}
	post(&self->a, requests);
	return completion(self->a.send_cq).status;
}

static void stop_and_judge(struct __test_metadata *_metadata, FIXTURE_DATA(word) * self,
			   pthread_t thread)
{
	__atomic_store_n(&self->stop, true, __ATOMIC_RELAXED);
	pthread_join(thread, NULL);
	TH_LOG("%ld changes were seen", self->changes);
	EXPECT_EQ(0, self->torn);
}

TEST_F_TIMEOUT(word, a_write_is_never_torn, 600)
{
	pthread_t poller;

	for (int i = 0; i < DEPTH; i++)
		memset(slot(self, variant->skew, i), i % 2 ? 0 : 0xff, self->size);

	ASSERT_EQ(0, pthread_create(&poller, &self->on_cpu_1, poll_word, self));
	for (long done = 0; done < variant->count || !has_seen_enough(self); done += DEPTH)
		ASSERT_EQ(IBV_WC_SUCCESS, run_batch(self, variant->skew, IBV_WR_RDMA_WRITE));
	stop_and_judge(_metadata, self, poller);
}

TEST_F_TIMEOUT(word, a_read_is_never_torn, 600)
{
	pthread_t flipper;
	int64_t last = 0;

	ASSERT_EQ(0, pthread_create(&flipper, &self->on_cpu_1, flip_word, self));
	for (long done = 0; done < variant->count / 5 || !has_seen_enough(self); done += DEPTH) {
		ASSERT_EQ(IBV_WC_SUCCESS, run_batch(self, variant->skew, IBV_WR_RDMA_READ));
		for (int i = 0; i < DEPTH; i++) {
			union { int64_t wide; int32_t narrow; } got;

			memcpy(&got, slot(self, variant->skew, i), self->size);
			tally(self, self->size == 8 ? got.wide : got.narrow, &last);
		}
	}
	stop_and_judge(_metadata, self, flipper);
}
