// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacmix [SECONDS [RECORD]]: a program that stock perf cannot unwind.
 *
 * Its calls wander between three libraries that have no frame pointers. One
 * signs return addresses with key A, one does not sign, and one signs with key B
 * and is opened with dlopen(). While that goes on, the thread is named "mixing".
 *
 * RECORD gets a line for each chain of calls that was made: the innermost
 * function, whether its return address was signed, and the return addresses.
 */

#include <dlfcn.h>
#include <err.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>

#include "pacmix.h"

#define NR_ROUTES	24
#define ROUTE_BITS	40	/* about 13 calls deep */
#define MAX_OUTER	8

static const char *const libraries[NR_LIBRARIES] = { "keya", "plain", "keyb" };
static const char *const shapes[NR_SHAPES] = { "small", "large", "two_exits" };

static struct trail trail;
static sig_atomic_t time_is_up;

static void find_hops(void)
{
	char name[64];

	for (int i = 0; i < NR_LIBRARIES * NR_SHAPES; i++) {
		const char *library = libraries[i / NR_SHAPES];
		void *handle;

		snprintf(name, sizeof(name), "libpacmix_%s.so", library);
		handle = dlopen(name, RTLD_NOW);
		snprintf(name, sizeof(name), "%s_%s", library, shapes[i % NR_SHAPES]);
		trail.hops[i] = handle ? dlsym(handle, name) : NULL;
		if (!trail.hops[i])
			errx(1, "%s", dlerror());
	}
}

static void on_timer(int number)
{
	__atomic_store_n(&time_is_up, number, __ATOMIC_RELAXED);
}

static void stop_after(double seconds)
{
	struct itimerval timer = {
		.it_value.tv_sec = seconds,
		.it_value.tv_usec = (seconds - (long)seconds) * 1e6 + 0.5,
	};

	signal(SIGVTALRM, on_timer);
	if (setitimer(ITIMER_VIRTUAL, &timer, NULL))
		err(1, "setitimer");
}

/* As file+offset. These files are linked so that offsets equal addresses. */
static void print_address(FILE *out, void *address)
{
	Dl_info info;

	if (!dladdr(address, &info))
		errx(1, "no file is mapped at %p", address);
	fprintf(out, " %s+%tx", basename(info.dli_fname), (char *)address - (char *)info.dli_fbase);
}

static void write_record(const char *path, void **outer, int nr_outer)
{
	FILE *out = fopen(path, "w");

	if (!out)
		err(1, "%s", path);

	for (const struct call *call = trail.calls; call < trail.calls + trail.nr_calls; call++) {
		fprintf(out, "%s %s", call->function, call->was_signed ? "signed" : "unsigned");
		for (const struct call *c = call; c->caller; c = c->caller)
			print_address(out, c->return_address);
		for (int i = 0; i < nr_outer; i++)
			print_address(out, outer[i]);
		fputc('\n', out);
	}
	if (fclose(out))
		err(1, "%s", path);
}

int main(int argc, char **argv)
{
	double seconds = argc > 1 ? atof(argv[1]) : 2;
	uint64_t routes[NR_ROUTES];
	void *outer[MAX_OUTER];
	int nr_outer;

	if (argc > 3 || !(seconds >= 0.001 && seconds < 1e6))
		errx(2, "usage: pacmix [SECONDS [RECORD]]");

	/* We cannot see the calls that led to main(). libgcc's unwinder can. */
	nr_outer = backtrace(outer, MAX_OUTER);

	trail.current = &trail.calls[trail.nr_calls++];
	trail.current->function = __func__;
	for (int i = 0; i < NR_ROUTES; i++) {
		work(&trail, 1);
		routes[i] = trail.result >> (64 - ROUTE_BITS + i);
	}

	stop_after(seconds);
	find_hops();

	prctl(PR_SET_NAME, "mixing");
	for (unsigned int i = 0; !__atomic_load_n(&time_is_up, __ATOMIC_RELAXED); i++)
		go_on(&trail, routes[i % NR_ROUTES]);
	prctl(PR_SET_NAME, "pacmix");

	if (argc > 2)
		write_record(argv[2], outer + 1, nr_outer - 1);
	return 0;
}
