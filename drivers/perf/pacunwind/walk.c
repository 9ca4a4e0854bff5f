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
#include <linux/minmax.h>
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
#define NR_SLOTS		6

/* The most frames that are walked ahead of the consumer. */
#define BATCH			32

/**
 * struct slot - A mapping that a walk has found, laid out for gather()
 * @first_ra: The lowest return address whose call has a rule in @table.
 * @nr_ras: How many addresses from there on do. Zero if there is no table.
 * @origin: The return address whose rule is that of @table's first byte.
 * @caller: The slot that this one last returned into, which is tried first.
 * @table: A copy of the view in @mapping's entry.
 * @mapping: The mapping. It has no size while the slot is unused.
 */
struct slot {
	unsigned long first_ra;
	unsigned long nr_ras;
	unsigned long origin;
	struct slot *caller;
	struct pacunwind_table table;
	struct pacunwind_mapping mapping;
};

/**
 * struct walk - A walk in progress
 * @frame: The frame that was last given to the consumer.
 * @slot: Where @frame's code is: one of @slots, or NULL.
 * @slots: The latest mappings.
 * @nr_lookups: How many have been found, which says which to replace next.
 * @stack_switches: How often the walk has gone down.
 * @consume: The consumer.
 * @cookie: Its first argument.
 * @outcome: The result so far.
 */
struct walk {
	struct pacunwind_frame frame;
	struct slot *slot;
	struct slot slots[NR_SLOTS];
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

static void aim_at_table(struct slot *slot)
{
	const struct pacunwind_mapping *mapping = &slot->mapping;
	u64 mapped = mapping->start - mapping->bias, from, to;

	slot->nr_ras = 0;
	slot->caller = slot;
	if (!mapping->entry)
		return;

	/* The file offsets that are both mapped and in the table. */
	slot->table = mapping->entry->table;
	from = max(mapped, slot->table.start);
	to = min(mapped + mapping->size, slot->table.start + slot->table.span);
	if (from < to) {
		slot->first_ra = mapping->bias + from + 1;
		slot->nr_ras = to - from;
		slot->origin = mapping->bias + slot->table.start + 1;
	}
}

/* On success, this may have recycled any other slot. */
static struct slot *find_slot(struct walk *walk, unsigned long addr)
{
	unsigned int in_use = min(walk->nr_lookups, NR_SLOTS);
	struct slot *slot;

	for (slot = walk->slots; slot < walk->slots + in_use; slot++) {
		if (addr - slot->mapping.start < slot->mapping.size)
			return slot;
	}

	slot = &walk->slots[walk->nr_lookups % NR_SLOTS];
	if (!pacunwind_mapping_find(&slot->mapping, addr))
		return NULL;
	walk->nr_lookups++;
	aim_at_table(slot);
	return slot;
}

/* Check the PC that a step left in the frame, and find its mapping. */
static enum pacunwind_stop resolve_pc(struct walk *walk)
{
	struct pacunwind_frame *frame = &walk->frame;
	unsigned long pc = ptrauth_strip_user_insn_pac(frame->pc);
	bool was_signed = pc != frame->pc;

	/* A return ignores the tag of its target. */
	pc = untagged_addr(pc);
	if (!pc)
		return PACUNWIND_STOP_CHAIN_END;
	if (unlikely(pacunwind_is_probed()))
		pc = pacunwind_uprobe_real_pc(pc, frame->sp);

	/* perf would take the highest addresses for PERF_CONTEXT markers. */
	if (pc >= TASK_SIZE_MAX || !IS_ALIGNED(pc, AARCH64_INSN_SIZE))
		return PACUNWIND_STOP_BAD_ADDRESS;

	frame->pc = pc;
	walk->slot = find_slot(walk, rule_address(frame));
	if (!walk->slot)
		return PACUNWIND_STOP_BAD_ADDRESS;

	walk->outcome.stripped += was_signed;
	return STEP_OK;
}

/* As pacunwind_step_by_rule(), for a frame on which a uretprobe may be half set. */
static noinline enum pacunwind_stop step_under_probe(struct pacunwind_frame *frame,
						     const struct pacunwind_rule *rule)
{
	struct pacunwind_frame caller = *frame;
	enum pacunwind_stop stop = pacunwind_step_by_rule(&caller, rule);

	if (stop != STEP_OK)
		return stop;
	if (pacunwind_uprobe_hides(caller.pc, caller.sp))
		return PACUNWIND_STOP_LOST_REGISTER;

	*frame = caller;
	return STEP_OK;
}

static enum pacunwind_stop follow_rule(struct walk *walk, const struct pacunwind_rule *rule)
{
	unsigned long sp = walk->frame.sp;
	enum pacunwind_stop stop;

	switch (rule->kind) {
	case PACUNWIND_KIND_CFI:
	case PACUNWIND_KIND_INFERRED:
		if (unlikely(pacunwind_is_probed()) && walk->frame.interrupted)
			return step_under_probe(&walk->frame, rule);
		return pacunwind_step_by_rule(&walk->frame, rule);
	case PACUNWIND_KIND_SIGRETURN:
		/* A sigaltstack can be anywhere. */
		stop = pacunwind_step_by_signal_frame(&walk->frame);
		if (stop == STEP_OK && !pacunwind_is_above(walk->frame.sp, sp) &&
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
	struct pacunwind_entry *entry = walk->slot ? walk->slot->mapping.entry : NULL;
	u64 offset = entry ? rule_address(&walk->frame) - walk->slot->mapping.bias : 0;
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

static __always_inline bool returns_into(const struct slot *slot, unsigned long ra)
{
	return ra - slot->first_ra < slot->nr_ras;
}

/* As find_slot() for the call before @ra, but quicker if that has a table. */
static __always_inline struct slot *find_caller(struct walk *walk, unsigned long ra)
{
#pragma GCC unroll 6
	for (int i = 0; i < NR_SLOTS; i++) {
		if (returns_into(&walk->slots[i], ra))
			return &walk->slots[i];
	}
	return find_slot(walk, ra - 1);
}

/*
 * Take up to BATCH steps by plain rules, with the results that step() would have,
 * and leave to step() any other frame and any failure. This calls no consumer,
 * so that all of its state fits in registers.
 *
 * Returns how many callers it has put in @callers.
 */
static noinline unsigned int gather(struct walk *walk, unsigned long *callers)
{
	unsigned long pc = walk->frame.pc, sp = walk->frame.sp, fp = walk->frame.fp;
	unsigned long *next = callers, *end = callers + BATCH, stripped = 0;
	struct slot *slot = walk->slot;

	do {
		const struct pacunwind_rule *rule = pacunwind_table_rule(&slot->table,
									 pc - slot->origin);
		unsigned long cfa = sp, saved_ra, ra, saved_fp = fp;
		u8 shape = pacunwind_rule_shape(rule);

		if (shape != PACUNWIND_SHAPE_PLAIN) {
			if (!shape)
				break;
			if (shape & PACUNWIND_SHAPE_CFA_FROM_FP) {
				/* With equal tags, the CFA can be compared with SP as it is. */
				if ((fp ^ sp) >= TASK_SIZE_MAX)
					break;
				cfa = fp;
			}
		}
		cfa += rule->cfa.offset;

		if (!(shape & PACUNWIND_SHAPE_KEEPS_FP) &&
		    !pacunwind_read(cfa + rule->fp.offset, &saved_fp))
			break;
		if (cfa <= sp || !pacunwind_read(cfa + rule->ra.offset, &saved_ra))
			break;

		ra = ptrauth_strip_user_insn_pac(saved_ra);
		if (!IS_ALIGNED(ra, AARCH64_INSN_SIZE))
			break;
		if (!returns_into(slot, ra)) {
			struct slot *other = slot->caller;

			if (unlikely(!returns_into(other, ra))) {
				other = find_caller(walk, ra);
				if (!other)
					break;
				slot->caller = other;
				if (!returns_into(other, ra))
					end = next;
			}
			slot = other;
		}

		pc = ra;
		sp = cfa;
		fp = saved_fp;
		stripped += ra != saved_ra;
		*next++ = ra;
	} while (next < end);

	walk->frame.pc = pc;
	walk->frame.sp = sp;
	walk->frame.fp = fp;
	walk->outcome.stripped += stripped;
	walk->slot = slot;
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
	} while (count == BATCH && returns_into(walk->slot, walk->frame.pc));
	return true;
}

static bool can_step_plainly(const struct walk *walk)
{
	const struct pacunwind_frame *frame = &walk->frame;

	return frame->has_sp && frame->has_fp && !frame->regs && !frame->sigregs &&
	       returns_into(walk->slot, frame->pc) && !pacunwind_is_probed();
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
	walk->slot = find_slot(walk, frame->pc);

	for (stop = step(walk, lr); stop == STEP_OK; stop = step(walk, 0)) {
		if (can_step_plainly(walk) && !step_plainly(walk))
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
			.sp = regs->sp,
			.fp = regs->regs[29],
			.has_sp = true,
			.has_fp = true,
			.interrupted = true,
			.regs = regs->regs,
		},
		.consume = consume,
		.cookie = cookie,
	};

	if (!current->mm || (unlikely(current->in_execve) && pacunwind_exec_has_replaced_mm())) {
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
