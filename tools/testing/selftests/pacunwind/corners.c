// SPDX-License-Identifier: GPL-2.0-only
/*
 * corners tagged | exec | offsets: make the same calls in an unusual state.
 *
 * tagged:  take a page fault on a stack whose tag MTE checks, and then another in a
 *          signal handler, on a lower stack that has a higher tag.
 * exec:    call execve().
 * offsets: print where inner() and middle() are in this file, for uprobes.
 */

#include <alloca.h>
#include <dlfcn.h>
#include <err.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#include "kselftest.h"

#define STACK_SIZE	(128 << 10)
#define TAG_SHIFT	56
#define TAG_GRANULE	16

static void (*action)(void);

static void touch(void)
{
	char *page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		err(1, "mmap");
	*page = 1;
}

static void replace(void)
{
	execv("/bin/true", (char *[]){ "true", NULL });
	err(1, "/bin/true");
}

static void inner(void)
{
	action();
}

/* The rule for this frame goes by x29, and those of the others by SP. */
static void middle(size_t size)
{
	memset(alloca(size), 0, size);
	inner();
}

static void outer(void)
{
	middle(64);
}

static void on_signal(int number)
{
	outer();
}

static void fiber(void)
{
	outer();
	raise(SIGUSR1);
}

static stack_t tagged_stack(char *memory, uintptr_t tag)
{
	char *start = (char *)((uintptr_t)memory | tag << TAG_SHIFT);

	for (char *next = start; next < start + STACK_SIZE; next += TAG_GRANULE)
		asm volatile(".arch armv8.5-a+memtag\nstg %0, [%0]" : : "r"(next) : "memory");
	return (stack_t){ .ss_sp = start, .ss_size = STACK_SIZE };
}

static void run_on_tagged_stacks(void)
{
	struct sigaction handler = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
	ucontext_t context, caller;
	stack_t signal_stack;
	char *memory;

	if (!(getauxval(AT_HWCAP2) & HWCAP2_MTE))
		errx(KSFT_SKIP, "needs a CPU and a kernel with MTE");
	if (prctl(PR_SET_TAGGED_ADDR_CTRL, PR_TAGGED_ADDR_ENABLE | PR_MTE_TCF_SYNC, 0, 0, 0))
		err(1, "PR_SET_TAGGED_ADDR_CTRL");

	memory = mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE | PROT_MTE,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		err(1, "mmap");

	signal_stack = tagged_stack(memory, 9);
	if (sigaltstack(&signal_stack, NULL) || sigaction(SIGUSR1, &handler, NULL))
		err(1, "cannot handle SIGUSR1");

	getcontext(&context);
	context.uc_stack = tagged_stack(memory + STACK_SIZE, 5);
	context.uc_link = &caller;
	makecontext(&context, fiber, 0);
	if (swapcontext(&caller, &context))
		err(1, "swapcontext");
}

static void print_offset(const char *name, void *function)
{
	Dl_info info;

	if (!dladdr(function, &info))
		errx(1, "no file is mapped at %s()", name);
	printf("%s %#tx\n", name, (char *)function - (char *)info.dli_fbase);
}

int main(int argc, char **argv)
{
	const char *scene = argc == 2 ? argv[1] : "";

	if (!strcmp(scene, "tagged")) {
		action = touch;
		run_on_tagged_stacks();
	} else if (!strcmp(scene, "exec")) {
		action = replace;
		outer();
	} else if (!strcmp(scene, "offsets")) {
		print_offset("inner", inner);
		print_offset("middle", middle);
	} else {
		errx(2, "usage: corners tagged | exec | offsets");
	}
	return 0;
}
