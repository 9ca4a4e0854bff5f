// SPDX-License-Identifier: GPL-2.0-only
/*
 * Code for the stepper to step, built by each compiler with many sets of options.
 */

#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>

#include "scenes.h"

noinline int leaf(int n)
{
	USE(n);
	return n * 3 + 1;
}

noinline int middle(int n)
{
	int sum = leaf(n);

	USE(sum);
	return sum + leaf(sum);
}

void on_signal(int number)
{
	USE(middle(number));
}

static noinline int leaf_with_frame(int n)
{
	char buffer[48];

	USE(buffer);
	return n + buffer[0];
}

/* With stack-clash protection, these two probe in a loop, off another register. */
static noinline int huge_frame(int n)
{
	char buffer[400000];

	USE(buffer);
	return middle(n) + buffer[n];
}

static noinline int variable_frame(int n)
{
	char *buffer = alloca(n * 50000 + 1);

	USE(buffer);
	return middle(n) + buffer[0];
}

static noinline int aligned_frame(int n)
{
	_Alignas(256) char buffer[16];

	USE(buffer);
	return middle(n) + buffer[0];
}

/* Its prologue can be put off until after the test. */
static noinline int shrink_wrapped(int n)
{
	if (n % 2)
		return n;
	return middle(n) + middle(n + 2);
}

static noinline int tail_call(int n)
{
	return leaf_with_frame(middle(n));
}

static noinline int variadic(int count, ...)
{
	va_list args;
	int sum = 0;

	va_start(args, count);
	while (count--)
		sum += leaf(va_arg(args, int));
	va_end(args);
	return sum;
}

static noinline int many_arguments(int n)
{
	return variadic(10, n, 1, 2, 3, 4, 5, 6, 7, 8, 9) + 1;
}

static noinline __attribute__((__cold__)) int unlikely_path(int n)
{
	return middle(n) + 1;
}

static noinline int split_in_two(int n)
{
	double kept = n / 3.0;

	if (n == 1)
		n = unlikely_path(n) + middle(n);
	return middle(n) + kept;
}

static callback_t *shapes[] = {
	leaf, leaf_with_frame, variable_frame, aligned_frame, shrink_wrapped,
	tail_call, many_arguments, split_in_two, return_in_x15, NULL
};

void scene_frames(void)
{
	USE(shapes);
	for (int n = 0; n < 3; n++) {
		for (callback_t **shape = shapes; *shape; shape++)
			USE((*shape)(n));
	}
}

void scene_huge(void)
{
	USE(huge_frame(1));
}

static int compare(const void *a, const void *b)
{
	return middle(*(const int *)a) - middle(*(const int *)b);
}

/* Through the PLT and the lazy resolver, and back again by a callback. */
void scene_libc(void)
{
	int numbers[] = { 3, 1, 2 };
	char text[32] = "";
	void *(*find)(const void *, int) = rawmemchr;

	qsort(numbers, 3, sizeof(*numbers), compare);

	/* This keeps its return address in x15 while it calls strlen(). */
	USE(text);
	asm("" : "+r"(find));
	USE(find(text, 0));
}

/* The fine clocks would retry for ever, since a tick passes between two steps. */
void scene_vdso(void)
{
	struct timespec now;
	char bytes[8];

	USE(clock_getres(CLOCK_MONOTONIC, &now));
	USE(clock_gettime(CLOCK_MONOTONIC_COARSE, &now));
	USE(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now));
	for (int i = 0; i < 2; i++)
		USE(getrandom(bytes, sizeof(bytes), 0));
}

static jmp_buf landing;

static noinline int jump_from(int depth)
{
	if (depth > 0)
		USE(jump_from(depth - 1));
	else if (!depth)
		longjmp(landing, 1);
	return 0;
}

void scene_jumps(void)
{
	if (!setjmp(landing))
		jump_from(3);
	USE(middle(0));
}

static void *in_thread(void *arg)
{
	USE(split_in_two(1));
	USE(aligned_frame(1));
	return arg;
}

void scene_threads(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, in_thread, NULL) || pthread_join(thread, NULL))
		abort();
}

static noinline int descend(int depth)
{
	char page[4096];

	USE(page);
	return (depth ? descend(depth - 1) : middle(0)) + page[0];
}

/* Past 100 frames, and on past the 127 that perf takes. */
void scene_deep(void)
{
	USE(descend(140));
}

void scene_no_unwind_sections(void)
{
	USE(bare_call(middle, 1));
	USE(bare_call(shrink_wrapped, 2));
}

void scene_sign_state(void)
{
	for (int n = 0; n < 2; n++) {
		USE(two_epilogues(middle, n));
		USE(early_sign_state(middle, n));
	}
}
