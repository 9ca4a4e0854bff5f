// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walk up a user stack.
 *
 * It runs in NMI context and under any lock, so it takes no lock, allocates
 * nothing, handles no fault and prints nothing. The stack and the rules' values
 * are userspace's: at worst they end the walk or give wrong frames.
 */

#include <kunit/visibility.h>
#include <linux/export.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>

#include <asm/insn-def.h>
#include <asm/pointer_auth.h>

#include "entry.h"
#include "mapping.h"
#include "step.h"
#include "uprobe.h"
#include "walk.h"

/* How often a signal frame may lead down to another stack. It ends cycles. */
#define MAX_STACK_SWITCHES	4

/* Stacks go to and fro between a few files, and finding a VMA costs several frames. */
#define NR_MAPPINGS		4

/* The most frames that are walked ahead of the consumer. */
#define BATCH			32

/**
 * struct walk - A walk in progress
 * @frame: The frame that was last given to the consumer.
 * @mapping: Where @frame's code is: one of @mappings.
 * @mappings: The latest mappings. Those that are unused have no size.
 * @nr_lookups: How many have been found, which says which to replace next.
 * @stack_switches: How often the walk has gone down.
 * @consume: The consumer.
 * @cookie: Its first argument.
 * @outcome: The result so far.
 */
struct walk {
	struct pacunwind_frame frame;
	const struct pacunwind_mapping *mapping;
	struct pacunwind_mapping mappings[NR_MAPPINGS];
	unsigned int nr_lookups;
	unsigned int stack_switches;
	stack_trace_consume_fn consume;
	void *cookie;
	struct pacunwind_outcome outcome;
};

/*
 * The address whose rule holds for a frame. A return address can be past the
 * end of its function, if the call does not return.
 */
static unsigned long rule_address(const struct pacunwind_frame *frame)
{
	return frame->pc - !frame->interrupted;
}

static bool contains(const struct pacunwind_mapping *mapping, unsigned long addr)
{
	return addr - mapping->start < mapping->size;
}

static __cold const struct pacunwind_mapping *look_up(struct walk *walk, unsigned long addr)
{
	struct pacunwind_mapping *oldest = &walk->mappings[walk->nr_lookups++ % NR_MAPPINGS];

	return pacunwind_mapping_find(oldest, addr) ? oldest : NULL;
}

static __always_inline const struct pacunwind_mapping *find_mapping(struct walk *walk,
								    unsigned long addr)
{
#pragma GCC unroll 4
	for (int i = 0; i < NR_MAPPINGS; i++) {
		if (contains(&walk->mappings[i], addr))
			return &walk->mappings[i];
	}
	return look_up(walk, addr);
}

/* Check the PC that a step left in the frame, and find its mapping. */
static enum pacunwind_stop resolve_pc(struct walk *walk)
{
	struct pacunwind_frame *frame = &walk->frame;
	unsigned long pc = ptrauth_strip_user_insn_pac(frame->pc);
	bool was_signed = pc != frame->pc;

	if (!pc)
		return PACUNWIND_STOP_CHAIN_END;
	if (unlikely(pacunwind_is_probed()))
		pc = pacunwind_uprobe_real_pc(pc, frame->sp);

	/* perf would take the highest addresses for PERF_CONTEXT markers. */
	if (pc >= TASK_SIZE_MAX || !IS_ALIGNED(pc, AARCH64_INSN_SIZE))
		return PACUNWIND_STOP_BAD_ADDRESS;

	frame->pc = pc;
	walk->mapping = find_mapping(walk, rule_address(frame));
	if (!walk->mapping)
		return PACUNWIND_STOP_BAD_ADDRESS;

	walk->outcome.stripped += was_signed;
	return STEP_OK;
}

static enum pacunwind_stop follow_rule(struct walk *walk, const struct pacunwind_rule *rule)
{
	unsigned long sp = walk->frame.sp;
	enum pacunwind_stop stop;

	switch (rule->kind) {
	case PACUNWIND_KIND_CFI:
	case PACUNWIND_KIND_INFERRED:
		return pacunwind_step_by_rule(&walk->frame, rule);
	case PACUNWIND_KIND_SIGRETURN:
		/* A sigaltstack can be anywhere. */
		stop = pacunwind_step_by_signal_frame(&walk->frame);
		if (stop == STEP_OK && walk->frame.sp <= sp &&
		    ++walk->stack_switches > MAX_STACK_SWITCHES)
			return PACUNWIND_STOP_NO_PROGRESS;
		return stop;
	case PACUNWIND_KIND_OUTERMOST:
		return PACUNWIND_STOP_OUTERMOST;
	default:
		return PACUNWIND_STOP_LOST_REGISTER;
	}
}

/*
 * Take one step of any kind, and give the caller to the consumer.
 *
 * "perf record -g" also samples LR, and perf then inserts LR - 1 as the first
 * caller, unless the chain has just that there. So a caller at @lr is given so.
 */
static enum pacunwind_stop step(struct walk *walk, unsigned long lr)
{
	struct pacunwind_entry *entry = walk->mapping ? walk->mapping->entry : NULL;
	u64 offset = entry ? rule_address(&walk->frame) - walk->mapping->bias : 0;
	const struct pacunwind_rule *rule = entry ? pacunwind_table_find(&entry->table, offset) :
						    NULL;
	struct pacunwind_outcome *outcome = &walk->outcome;
	enum pacunwind_stop stop = rule ? follow_rule(walk, rule) : PACUNWIND_STOP_LOST_REGISTER;

	/* With no rule that can be applied, do what the stock walk does. */
	if (stop == PACUNWIND_STOP_LOST_REGISTER) {
		/* Only the first guess is blamed: the later ones follow from it. */
		if (!outcome->fp_steps) {
			if (entry)
				pacunwind_tally_add(&entry->guess, offset);
			outcome->no_table = !entry;
		}
		rule = NULL;
		stop = pacunwind_step_by_frame_pointer(&walk->frame);
	}

	if (stop == STEP_OK)
		stop = resolve_pc(walk);
	if (stop != STEP_OK) {
		if (entry && stop != PACUNWIND_STOP_OUTERMOST)
			pacunwind_tally_add(&entry->stops[stop], offset);
		return stop;
	}

	if (!walk->consume(walk->cookie, walk->frame.pc == lr ? lr - 1 : walk->frame.pc))
		return PACUNWIND_STOP_DEPTH;

	if (rule) {
		outcome->table_steps++;
		outcome->inferred_steps += rule->kind == PACUNWIND_KIND_INFERRED;
		outcome->signal_steps += rule->kind == PACUNWIND_KIND_SIGRETURN;
	} else {
		outcome->fp_steps++;
	}
	return STEP_OK;
}

/* Whether a value is @base plus a constant, or is loaded from there. One comparison. */
static __always_inline bool is_plain(const struct pacunwind_value *value, u8 base, bool load)
{
	const struct pacunwind_value model = { .base = base, .load = load };

	return !__builtin_memcmp(&value->vg, &model.vg, sizeof(model) - sizeof(model.offset));
}

/* The CFA of a plain rule, or zero. */
static __always_inline unsigned long plain_cfa(const struct pacunwind_rule *rule,
					       unsigned long sp, unsigned long fp)
{
	if (rule->kind != PACUNWIND_KIND_CFI || !is_plain(&rule->ra, PACUNWIND_BASE_CFA, true))
		return 0;
	if (likely(is_plain(&rule->cfa, PACUNWIND_BASE_SP, false)))
		return sp + rule->cfa.offset;
	if (is_plain(&rule->cfa, PACUNWIND_BASE_FP, false) && fp < TASK_SIZE_MAX)
		return fp + rule->cfa.offset;
	return 0;
}

static __always_inline bool plain_fp(const struct pacunwind_rule *rule, unsigned long cfa,
				     unsigned long *fp)
{
	if (likely(is_plain(&rule->fp, PACUNWIND_BASE_CFA, true)))
		return pacunwind_read(cfa + rule->fp.offset, fp);
	return is_plain(&rule->fp, PACUNWIND_BASE_FP, false) && !rule->fp.offset;
}

/*
 * Nearly every frame is of a function that has made a call, finds its CFA from SP
 * or x29, and has saved its return address. This takes up to BATCH such steps, with
 * the results that step() would have, and leaves to step() any other frame and any
 * failure. It calls no consumer, so that all of its state fits in registers.
 *
 * Returns how many callers it has put in @callers.
 */
static noinline unsigned int gather(struct walk *walk, unsigned long *callers)
{
	unsigned long pc = walk->frame.pc, sp = walk->frame.sp, fp = walk->frame.fp;
	const struct pacunwind_mapping *mapping = walk->mapping;
	unsigned long *next = callers, stripped = 0;

	while (mapping->entry && next < callers + BATCH) {
		const struct pacunwind_table table = mapping->entry->table;
		const struct pacunwind_mapping here = *mapping;
		bool is_here;

		do {
			unsigned long cfa, saved_ra, ra, saved_fp = fp;
			const struct pacunwind_rule *rule;

			rule = pacunwind_table_find(&table, pc - 1 - here.bias);
			cfa = rule ? plain_cfa(rule, sp, fp) : 0;
			if (cfa <= sp || !pacunwind_read(cfa + rule->ra.offset, &saved_ra) ||
			    !plain_fp(rule, cfa, &saved_fp))
				goto out;

			ra = ptrauth_strip_user_insn_pac(saved_ra);
			if (!IS_ALIGNED(ra, AARCH64_INSN_SIZE))
				goto out;

			/* This may recycle @mapping, so it has to be the last check. */
			is_here = contains(&here, ra - 1);
			if (unlikely(!is_here)) {
				const struct pacunwind_mapping *there = find_mapping(walk, ra - 1);

				if (!there)
					goto out;
				mapping = there;
			}

			pc = ra;
			sp = cfa;
			fp = saved_fp;
			stripped += ra != saved_ra;
			*next++ = ra;
		} while (is_here && next < callers + BATCH);
	}
out:
	walk->frame.pc = pc;
	walk->frame.sp = sp;
	walk->frame.fp = fp;
	walk->outcome.stripped += stripped;
	walk->mapping = mapping;
	return next - callers;
}

/* Returns false if the consumer is full. */
static bool step_plainly(struct walk *walk)
{
	unsigned long callers[BATCH];
	unsigned int count;

	do {
		count = gather(walk, callers);
		for (unsigned int i = 0; i < count; i++) {
			if (!walk->consume(walk->cookie, callers[i])) {
				walk->outcome.table_steps += i;
				return false;
			}
		}
		walk->outcome.table_steps += count;
	} while (count == BATCH);
	return true;
}

static bool can_step_plainly(const struct pacunwind_frame *frame)
{
	return frame->has_sp && frame->has_fp && !frame->regs && !frame->sigregs &&
	       !pacunwind_is_probed();
}

static enum pacunwind_stop walk_frames(struct walk *walk, unsigned long lr)
{
	struct pacunwind_frame *frame = &walk->frame;
	enum pacunwind_stop stop;

	if (unlikely(pacunwind_is_probed()))
		frame->pc = pacunwind_uprobe_real_pc(frame->pc, frame->sp);
	if (!walk->consume(walk->cookie, frame->pc))
		return PACUNWIND_STOP_DEPTH;

	/* If the PC itself is wild, the frame pointer is still worth a try. */
	walk->mapping = find_mapping(walk, frame->pc);

	for (stop = step(walk, lr); stop == STEP_OK; stop = step(walk, 0)) {
		if (can_step_plainly(frame) && !step_plainly(walk))
			return PACUNWIND_STOP_DEPTH;
	}
	return stop;
}

/**
 * pacunwind_walk() - Walk the user stack of the current task
 * @consume: Called with the PC and then each return address, until it says no.
 * @cookie: Its first argument.
 * @regs: The user registers, which are AArch64's.
 *
 * Context: Any, NMI included.
 * Return: How the walk went.
 */
struct pacunwind_outcome pacunwind_walk(stack_trace_consume_fn consume,
					void *cookie, const struct pt_regs *regs)
{
	struct walk walk = {
		.frame = {
			.pc = regs->pc,
			.sp = untagged_addr(regs->sp),
			.fp = regs->regs[29],
			.has_sp = true,
			.has_fp = true,
			.interrupted = true,
			.regs = regs->regs,
		},
		.consume = consume,
		.cookie = cookie,
	};

	/* During execve(), @regs can be older than the mm. */
	if (!current->mm || current->in_execve) {
		consume(cookie, regs->pc);
		return (struct pacunwind_outcome){ .stop = PACUNWIND_STOP_NO_IMAGE };
	}

	rcu_read_lock();
	pagefault_disable();
	walk.outcome.stop = walk_frames(&walk, ptrauth_strip_user_insn_pac(regs->regs[30]));
	pagefault_enable();
	rcu_read_unlock();
	return walk.outcome;
}
EXPORT_SYMBOL_IF_KUNIT(pacunwind_walk);
