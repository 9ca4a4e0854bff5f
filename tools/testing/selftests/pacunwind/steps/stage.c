// SPDX-License-Identifier: GPL-2.0-only
/*
 * PROGRAM SCENE...: the main() of every program that the stepper steps.
 *
 * Unlike the scenes, this file is always built by GCC, with .eh_frame for
 * backtrace() and with frame records for the JIT code to link to.
 */

#include <err.h>
#include <execinfo.h>
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "scenes.h"
#include "steps.h"

#define EXIT_SKIP	4

static struct briefing briefing;
static char signal_stack[256 << 10];

static noinline int large_frame(int (*stub)(callback_t *, int))
{
	char buffer[3000];

	USE(buffer);
	return stub(middle, 2) + buffer[0];
}

static void scene_jit(void)
{
	USE(large_frame((void *)briefing.jit_start));
	USE(large_frame((void *)briefing.jit_start + (jit_like_go - jit_start)));
}

static void scene_sve_twice(void)
{
	prctl(PR_SVE_SET_VL, 16);
	scene_sve();
	prctl(PR_SVE_SET_VL, 128);
	scene_sve();
}

static const struct {
	const char *name;
	void (*play)(void);
} scenes[] = {
	{ "deep", scene_deep },
	{ "exceptions", scene_exceptions },
	{ "frames", scene_frames },
	{ "huge", scene_huge },
	{ "jit", scene_jit },
	{ "jumps", scene_jumps },
	{ "libc", scene_libc },
	{ "no_unwind_sections", scene_no_unwind_sections },
	{ "sign_state", scene_sign_state },
	{ "sve", scene_sve_twice },
	{ "threads", scene_threads },
	{ "vdso", scene_vdso },
	{}
};

static void set_up(void)
{
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_NODEFER };
	size_t size = jit_end - jit_start;
	char *jit = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(jit, jit_start, size);
	__builtin___clear_cache(jit, jit + size);
	sigaltstack(&(stack_t){ .ss_sp = signal_stack, .ss_size = sizeof(signal_stack) }, NULL);
	sigaction(SIGUSR1, &action, NULL);

	briefing.handler = (uintptr_t)on_signal;
	briefing.jit_start = (uintptr_t)jit;
	briefing.jit_size = size;
}

static __always_inline void mark(void)
{
	register struct briefing *x0 asm("x0") = &briefing;

	asm volatile(".inst %1" : : "r"(x0), "i"(MARK) : "memory");
}

int main(int argc, char **argv)
{
	void (*plays[argc])(void);
	void *outer[MAX_OUTER + 1];

	for (int i = 1, s; i < argc; i++) {
		for (s = 0; scenes[s].name && strcmp(scenes[s].name, argv[i]);)
			s++;
		plays[i] = scenes[s].play;
		if (!plays[i])
			errx(2, "no scene is named %s", argv[i]);
		if (plays[i] == scene_sve_twice && !(getauxval(AT_HWCAP) & HWCAP_SVE))
			errx(EXIT_SKIP, "needs a CPU with SVE");
	}

	set_up();
	briefing.nr_outer = backtrace(outer, MAX_OUTER + 1) - 1;
	memcpy(briefing.outer, outer + 1, sizeof(briefing.outer));

	mark();
	for (int i = 1; i < argc; i++)
		plays[i]();
	mark();
	return 0;
}
