/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACMIX_H
#define PACMIX_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/cdefs.h>

#define NR_LIBRARIES	3
#define NR_SHAPES	3
#define MAX_CALLS	8192

struct trail;
typedef void hop_t(struct trail *trail, uint64_t route);

/* A node of the call tree: one function, reached by one chain of calls. */
struct call {
	const char *function;
	void *return_address;
	bool was_signed;
	struct call *caller, *first_callee, *sibling;
};

/* The program's own record of its calls. It owes nothing to any unwinder. */
struct trail {
	hop_t *hops[NR_LIBRARIES * NR_SHAPES];
	struct call *current;
	unsigned int nr_calls;
	uint64_t result;
	struct call calls[MAX_CALLS];
};

/* In libpacmix_plain.so. Every hop calls it through a PLT. */
void pacmix_leaf(struct trail *trail);

/* All of this is inlined, so as to add no call that the record would miss. */
static __always_inline uintptr_t strip_pac(uintptr_t address)
{
	/* Linux gives a process no address above 48 bits unless it asks for one. */
	return address & ((1UL << 48) - 1);
}

/*
 * The return address as the prologue left it, with any PAC. The clobber keeps
 * the compiler from putting off the prologue until after this.
 */
static __always_inline uintptr_t saved_lr(void)
{
	uintptr_t lr;

	asm volatile("mov %0, x30" : "=r"(lr) : : "x30", "memory");
	return lr;
}

static __always_inline void enter(struct trail *trail, const char *function, uintptr_t lr)
{
	struct call *caller = trail->current, *call = caller->first_callee;
	void *return_address = (void *)strip_pac(lr);

	while (call && (call->function != function || call->return_address != return_address))
		call = call->sibling;

	if (!call) {
		call = &trail->calls[trail->nr_calls++];
		call->function = function;
		call->return_address = return_address;
		call->was_signed = lr != (uintptr_t)return_address;
		call->caller = caller;
		call->sibling = caller->first_callee;
		caller->first_callee = call;
	}
	trail->current = call;
}

#define ENTER(trail)	enter(trail, __func__, saved_lr())

static __always_inline void leave(struct trail *trail)
{
	trail->current = trail->current->caller;
}

static __always_inline void work(struct trail *trail, int steps)
{
	while (steps--)
		trail->result = trail->result * 6364136223846793005 + 1442695040888963407;
}

/* A route is a number. Its digits, in base "number of hops", name the calls to make. */
static __always_inline void go_on(struct trail *trail, uint64_t route)
{
	const unsigned int base = NR_LIBRARIES * NR_SHAPES;

	if (route)
		trail->hops[route % base](trail, route / base);
}

#endif /* PACMIX_H */
