// SPDX-License-Identifier: GPL-2.0-only
/*
 * stepper PROGRAM [ARG...]: compare the kernel's stack with the truth, at every
 * instruction between a program's two marks.
 *
 * The truth is a shadow stack, kept from the calls, returns and signals that are
 * seen to happen. It owes nothing to CFI or to what is in the program's memory.
 * Signals are sent at seeded random steps, so they land in prologues, in leaves
 * and in their own handler.
 */

#include <asm/ptrace.h>
#include <elf.h>
#include <err.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "stepper.h"

#define INSN_NOP	0xd503201f
#define INSN_SVC	0xd4000001

#define MAX_THREADS	8
#define MAX_STEPS	500000
#define MAX_NESTING	3
#define SIGNAL_ODDS	127
#define PERF_MAX_STACK	127

struct call {
	uint64_t resume;
	uint64_t sp;
};

struct thread {
	pid_t tid;
	struct sampler sampler;
	struct user_pt_regs regs;	/* before the step that is under way */
	uint32_t insn;			/* which that step runs */
	bool was_signalled;
	int nesting;
	struct call calls[MAX_DEPTH];
	int depth;
};

static struct thread threads[MAX_THREADS];
static struct briefing briefing;
static pid_t pid;
static struct {
	int steps, wrong, cfi_wrong, signals, nested, with_pac, deepest;
} counts;

static struct user_pt_regs get_regs(pid_t tid)
{
	struct user_pt_regs regs;

	if (ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &(struct iovec){ &regs, sizeof(regs) }))
		err(1, "PTRACE_GETREGSET");
	return regs;
}

static void push(struct thread *t, uint64_t resume, uint64_t sp)
{
	if (t->depth == MAX_DEPTH - 1)
		errx(1, "the shadow stack is full");
	t->calls[t->depth++] = (struct call){ resume, sp };
}

/* Bring the shadow stack up to date with the step that led to @now. */
static void follow(struct thread *t, const struct user_pt_regs *now)
{
	bool is_call = (t->insn & 0xfc000000) == 0x94000000 ||	/* bl */
		       (t->insn & 0xfeff0000) == 0xd63f0000;	/* blr */
	bool is_jump = (t->insn & 0xfe000000) == 0xd6000000;	/* ret, br */

	if (t->was_signalled && now->pc == briefing.handler && now->sp != t->regs.sp) {
		push(t, t->regs.pc, t->regs.sp);
		push(t, now->regs[30], now->sp);
		counts.signals++;
		counts.nested += t->nesting++ > 0;
	} else if (t->insn == INSN_SVC && t->regs.regs[8] == SYS_rt_sigreturn) {
		t->depth--;
		t->nesting--;
	} else if (is_call) {
		push(t, t->regs.pc + 4, t->regs.sp);
	} else if (is_jump && t->depth && t->calls[t->depth - 1].resume == now->pc) {
		t->depth--;
	} else if (is_jump && t->depth && t->calls[t->depth - 1].sp < now->sp) {
		/* longjmp(), or an exception, leaves every frame below SP. */
		while (t->depth && t->calls[t->depth - 1].sp <= now->sp)
			t->depth--;
	}
}

static void print_stack(const char *name, const struct stack *stack, int index)
{
	printf("  %s:", name);
	for (int i = 0; i <= index + 1 && i < stack->depth; i++)
		print_address(pid, stack->pcs[i]);
	putchar('\n');
}

/* Returns whether the kernel's stack is the true one. */
static bool compare(struct thread *t)
{
	struct stack truth = { .pcs[0] = t->regs.pc, .depth = 1 }, ours;
	int index = 0;

	sampler_read(&t->sampler, &ours);
	if (t->regs.pc - briefing.jit_start < briefing.jit_size && t->insn != INSN_NOP)
		return false;

	for (int i = t->depth; i-- && truth.depth < PERF_MAX_STACK;)
		truth.pcs[truth.depth++] = t->calls[i].resume;

	counts.steps++;
	counts.with_pac += t->regs.regs[30] >> 48 != 0;
	if (t->depth > counts.deepest)
		counts.deepest = t->depth;

	while (index < truth.depth && index < ours.depth && truth.pcs[index] == ours.pcs[index])
		index++;
	if (index == truth.depth && index == ours.depth)
		return true;

	if (cfi_is_wrong(pid, t->tid, &ours, &truth, index)) {
		counts.cfi_wrong++;
		printf("CFI is wrong at");
		print_address(pid, ours.pcs[index - 1]);
		putchar('\n');
	} else if (counts.wrong++ < 3) {
		printf("Wrong at frame %d\n", index);
		print_stack("kernel", &ours, index);
		print_stack("truth ", &truth, index);
	}
	return false;
}

static void step(struct thread *t, int signal)
{
	t->was_signalled = signal;
	if (ptrace(PTRACE_SINGLESTEP, t->tid, 0, signal))
		err(1, "PTRACE_SINGLESTEP");
}

static void look_at(struct thread *t, struct user_pt_regs regs)
{
	t->regs = regs;
	t->insn = ptrace(PTRACE_PEEKTEXT, t->tid, regs.pc, 0);
}

static struct thread *find_thread(pid_t tid)
{
	struct thread *t = threads;

	while (t->tid && t->tid != tid) {
		if (++t == threads + MAX_THREADS)
			errx(1, "too many threads");
	}
	return t;
}

static void adopt(struct thread *t, pid_t tid, struct user_pt_regs regs)
{
	t->tid = tid;
	sampler_open(&t->sampler, tid);
	look_at(t, regs);
	step(t, 0);
}

/* Start the program, and let it run to its first mark. */
static void start(char **argv)
{
	struct user_pt_regs regs;
	int status;

	pid = fork();
	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		execv(argv[0], argv);
		err(1, "%s", argv[0]);
	}

	waitpid(pid, NULL, 0);
	ptrace(PTRACE_SETOPTIONS, pid, 0, PTRACE_O_TRACECLONE | PTRACE_O_EXITKILL);
	ptrace(PTRACE_CONT, pid, 0, 0);
	waitpid(pid, &status, 0);
	if (WIFEXITED(status))
		exit(WEXITSTATUS(status) ?: 1);

	regs = get_regs(pid);
	for (size_t i = 0; i < sizeof(briefing) / 8; i++)
		((uint64_t *)&briefing)[i] = ptrace(PTRACE_PEEKDATA, pid, regs.regs[0] + 8 * i, 0);
	for (int i = briefing.nr_outer; i--;)
		push(threads, briefing.outer[i], -1);

	regs.pc += 4;
	ptrace(PTRACE_SETREGSET, pid, NT_PRSTATUS, &(struct iovec){ &regs, sizeof(regs) });
	adopt(threads, pid, regs);
}

/* Deal with one stop of one thread. Returns false at the second mark. */
static bool handle_stop(void)
{
	struct user_pt_regs regs;
	struct thread *t;
	bool is_right;
	int status;
	pid_t tid = waitpid(-1, &status, __WALL);

	if (!WIFSTOPPED(status)) {
		if (tid == pid || tid < 0)
			errx(1, "the program ended early, with status %#x", status);
		return true;
	}

	t = find_thread(tid);
	regs = get_regs(tid);
	if (!t->tid) {
		adopt(t, tid, regs);
	} else if (status >> 16) {
		step(t, 0);			/* it is in the middle of clone() */
	} else if (WSTOPSIG(status) != SIGTRAP) {
		step(t, WSTOPSIG(status));	/* a signal that had been blocked */
	} else {
		follow(t, &regs);
		look_at(t, regs);
		if (t->insn == MARK)
			return false;

		/* Above a frame that is wrong already, a handler's steps would tell nothing. */
		is_right = compare(t);
		step(t, is_right && t->nesting < MAX_NESTING &&
		     random() % SIGNAL_ODDS == 0 ? SIGUSR1 : 0);
	}
	return true;
}

int main(int argc, char **argv)
{
	cpu_set_t one;

	if (argc < 2)
		errx(2, "usage: stepper PROGRAM [ARG...]");

	/* To wake another CPU for each step would take longer than the step. */
	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);

	start(argv + 1);
	for (int stops = 0; handle_stop(); stops++) {
		if (stops == MAX_STEPS)
			errx(1, "still going after %d steps", MAX_STEPS);
	}

	printf("steps=%d wrong=%d cfi_wrong=%d signals=%d nested=%d with_pac=%d deepest=%d\n",
	       counts.steps, counts.wrong, counts.cfi_wrong, counts.signals, counts.nested,
	       counts.with_pac, counts.deepest);
	return 0;
}
