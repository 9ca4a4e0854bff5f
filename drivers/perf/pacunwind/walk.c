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
#include <linux/signal.h>
#include <linux/uaccess.h>

#include <asm/insn.h>
#include <asm/pointer_auth.h>
#include <asm/ucontext.h>

#include "mapping.h"
#include "table.h"
#include "walk.h"

/* arm64's struct rt_sigframe is a siginfo and then a ucontext. */
#define SIGFRAME_CONTEXT \
	(sizeof(siginfo_t) + offsetof(struct ucontext, uc_mcontext))

/* How often a signal frame may lead down to another stack. It ends cycles. */
#define MAX_STACK_SWITCHES	4

/* The result of a step that found a caller; any other is a reason to stop. */
#define STEP_OK		PACUNWIND_NR_STOPS

/**
 * struct frame - The registers of one frame
 * @pc: Where it resumes.
 * @sp: Its SP if @has_sp, or else a lower bound on it.
 * @fp: Its x29, if @has_fp.
 * @has_sp: False after a frame-pointer step. A frame record can be anywhere in
 *	its frame, so it does not tell where the frame ends.
 * @has_fp: False if the callee's rule says that x29 is lost.
 * @interrupted: @pc is where the task was stopped, and not a return address.
 * @regs: x0 to x30 as the kernel saved them, or NULL.
 * @sigregs: The user address of x0 to x30 in a signal frame, or 0.
 */
struct frame {
	unsigned long pc;
	unsigned long sp;
	unsigned long fp;
	bool has_sp;
	bool has_fp;
	bool interrupted;
	const u64 *regs;
	unsigned long sigregs;
};

struct walk {
	struct frame frame;
	struct pacunwind_mapping mapping;
	struct pacunwind_outcome outcome;
	unsigned int stack_switches;
};

static enum pacunwind_stop read_stack(unsigned long addr, unsigned long *value)
{
	unsigned long __user *slot = (unsigned long __user *)untagged_addr(addr);

	if (!IS_ALIGNED(addr, sizeof(*slot)) || get_user(*value, slot))
		return PACUNWIND_STOP_UNREADABLE;
	return STEP_OK;
}

static enum pacunwind_stop read_register(const struct frame *frame, u8 reg,
					 unsigned long *value)
{
	if (reg == PACUNWIND_BASE_SP && frame->has_sp)
		*value = frame->sp;
	else if (reg == PACUNWIND_BASE_FP && frame->has_fp)
		*value = frame->fp;
	else if (reg == PACUNWIND_BASE_FP || reg > PACUNWIND_BASE_LR)
		return PACUNWIND_STOP_LOST_REGISTER;
	else if (reg == PACUNWIND_BASE_LR && !frame->interrupted)
		return PACUNWIND_STOP_LOST_REGISTER;
	else if (frame->regs)
		*value = frame->regs[reg];
	else if (frame->sigregs)
		return read_stack(frame->sigregs + reg * sizeof(u64), value);
	else
		return PACUNWIND_STOP_LOST_REGISTER;
	return STEP_OK;
}

static enum pacunwind_stop evaluate(const struct frame *frame, unsigned long cfa,
				    const struct pacunwind_value *how,
				    unsigned long *value)
{
	unsigned long sum = cfa;

	if (how->base != PACUNWIND_BASE_CFA) {
		enum pacunwind_stop stop = read_register(frame, how->base, &sum);

		if (stop != STEP_OK)
			return stop;
	}

	sum += how->offset;
	if (unlikely(how->vg))
		sum += how->vg * (long)(thread_get_sve_vl(&current->thread) / 8);

	if (how->load)
		return read_stack(sum, value);
	*value = sum;
	return STEP_OK;
}

/* Whether the rule saves x29 and the return address as a frame record. */
static bool has_frame_record(const struct pacunwind_rule *rule)
{
	const struct pacunwind_value *fp = &rule->fp, *ra = &rule->ra;

	return fp->load && fp->base == PACUNWIND_BASE_CFA && !fp->vg &&
	       ra->load && ra->base == PACUNWIND_BASE_CFA && !ra->vg &&
	       ra->offset == fp->offset + 8L;
}

static enum pacunwind_stop step_by_rule(struct frame *frame,
					const struct pacunwind_rule *rule)
{
	unsigned long cfa, ra, fp = 0;
	enum pacunwind_stop stop;
	bool frameless;

	stop = evaluate(frame, 0, &rule->cfa, &cfa);
	if (stop == PACUNWIND_STOP_LOST_REGISTER && frame->has_fp &&
	    has_frame_record(rule)) {
		/* The way back into the tables after a frame-pointer step. */
		cfa = frame->fp - rule->fp.offset;
	} else if (stop != STEP_OK) {
		return stop;
	}
	cfa = untagged_addr(cfa);

	stop = evaluate(frame, cfa, &rule->ra, &ra);
	if (stop != STEP_OK)
		return stop;

	/* Only a frame whose registers are all known can do without stack. */
	frameless = cfa == frame->sp;
	if (cfa < frame->sp || (frameless && !frame->regs && !frame->sigregs))
		return PACUNWIND_STOP_NO_PROGRESS;

	frame->has_fp = evaluate(frame, cfa, &rule->fp, &fp) == STEP_OK;
	frame->fp = fp;

	/*
	 * A leaf that used no stack saved no register, so those that its caller
	 * counts on are intact. libc keeps return addresses in them.
	 */
	if (!frameless || !frame->interrupted) {
		frame->regs = NULL;
		frame->sigregs = 0;
	}
	frame->pc = ra;
	frame->sp = cfa;
	frame->has_sp = true;
	frame->interrupted = false;
	return STEP_OK;
}

static enum pacunwind_stop step_by_signal_frame(struct walk *walk)
{
	unsigned long context = walk->frame.sp + SIGFRAME_CONTEXT;
	struct frame next = {
		.has_sp = true,
		.has_fp = true,
		.interrupted = true,
		.sigregs = context + offsetof(struct sigcontext, regs),
	};

	if (!walk->frame.has_sp)
		return PACUNWIND_STOP_LOST_REGISTER;

	if (read_stack(context + offsetof(struct sigcontext, regs[29]), &next.fp) != STEP_OK ||
	    read_stack(context + offsetof(struct sigcontext, sp), &next.sp) != STEP_OK ||
	    read_stack(context + offsetof(struct sigcontext, pc), &next.pc) != STEP_OK)
		return PACUNWIND_STOP_UNREADABLE;
	next.sp = untagged_addr(next.sp);

	/* A sigaltstack can be anywhere. */
	if (next.sp <= walk->frame.sp &&
	    ++walk->stack_switches > MAX_STACK_SWITCHES)
		return PACUNWIND_STOP_NO_PROGRESS;

	walk->frame = next;
	return STEP_OK;
}

static enum pacunwind_stop step_by_frame_pointer(struct frame *frame)
{
	unsigned long record = untagged_addr(frame->fp);
	struct frame next = { .sp = record + 16, .has_fp = true };

	if (!frame->has_fp)
		return PACUNWIND_STOP_LOST_REGISTER;
	if (!record)
		return PACUNWIND_STOP_CHAIN_END;

	/* Go's frame record straddles SP, so it is the end that must be above. */
	if (next.sp <= frame->sp)
		return PACUNWIND_STOP_NO_PROGRESS;

	if (read_stack(record, &next.fp) != STEP_OK ||
	    read_stack(record + 8, &next.pc) != STEP_OK)
		return PACUNWIND_STOP_UNREADABLE;

	*frame = next;
	return STEP_OK;
}

/*
 * The address whose rule holds for a frame. A return address can be past the
 * end of its function, if the call does not return.
 */
static unsigned long rule_address(const struct frame *frame)
{
	return frame->pc - !frame->interrupted;
}

static bool find_mapping(struct walk *walk)
{
	unsigned long addr = rule_address(&walk->frame);

	return addr - walk->mapping.start < walk->mapping.size ||
	       pacunwind_mapping_find(&walk->mapping, addr);
}

static enum pacunwind_stop step(struct walk *walk, bool *guessed)
{
	const struct pacunwind_mapping *mapping = &walk->mapping;
	enum pacunwind_stop stop = PACUNWIND_STOP_LOST_REGISTER;
	const struct pacunwind_rule *rule = NULL;
	struct frame *frame = &walk->frame;

	if (mapping->table)
		rule = pacunwind_table_find(mapping->table,
					    rule_address(frame) - mapping->bias);

	switch (rule ? rule->kind : PACUNWIND_KIND_NONE) {
	case PACUNWIND_KIND_CFI:
	case PACUNWIND_KIND_INFERRED:
		stop = step_by_rule(frame, rule);
		break;
	case PACUNWIND_KIND_SIGRETURN:
		stop = step_by_signal_frame(walk);
		break;
	case PACUNWIND_KIND_OUTERMOST:
		return PACUNWIND_STOP_OUTERMOST;
	}

	/* With no rule that can be applied, do what the stock walk does. */
	*guessed = stop == PACUNWIND_STOP_LOST_REGISTER;
	return *guessed ? step_by_frame_pointer(frame) : stop;
}

/* Turn what a step left in the frame's PC into an address that is mapped. */
static enum pacunwind_stop resolve_pc(struct walk *walk)
{
	struct frame *frame = &walk->frame;
	unsigned long pc = ptrauth_strip_user_insn_pac(frame->pc);
	bool was_signed = pc != frame->pc;

	if (!pc)
		return PACUNWIND_STOP_CHAIN_END;

	/* perf would take the highest addresses for PERF_CONTEXT markers. */
	frame->pc = pc;
	if (pc >= TASK_SIZE_MAX || !IS_ALIGNED(pc, AARCH64_INSN_SIZE) ||
	    !find_mapping(walk))
		return PACUNWIND_STOP_BAD_ADDRESS;

	walk->outcome.stripped += was_signed;
	return STEP_OK;
}

static enum pacunwind_stop walk_callers(struct walk *walk,
					stack_trace_consume_fn consume,
					void *cookie, unsigned long lr)
{
	/* If the PC itself is wild, the frame pointer is still worth a try. */
	find_mapping(walk);

	for (;; lr = 0) {
		enum pacunwind_stop stop;
		unsigned long pc;
		bool guessed;

		stop = step(walk, &guessed);
		if (stop == STEP_OK)
			stop = resolve_pc(walk);
		if (stop != STEP_OK)
			return stop;

		/*
		 * "perf record -g" also samples LR, and perf then inserts LR - 1
		 * as the first caller, unless the chain has just that there.
		 */
		pc = walk->frame.pc;
		if (!consume(cookie, pc == lr ? pc - 1 : pc))
			return PACUNWIND_STOP_DEPTH;

		if (guessed)
			walk->outcome.fp_steps++;
		else
			walk->outcome.table_steps++;
	}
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
	};

	if (!consume(cookie, regs->pc)) {
		walk.outcome.stop = PACUNWIND_STOP_DEPTH;
	} else if (!current->mm || current->in_execve) {
		/* During execve(), @regs can be older than the mm. */
		walk.outcome.stop = PACUNWIND_STOP_NO_IMAGE;
	} else {
		unsigned long lr = ptrauth_strip_user_insn_pac(regs->regs[30]);

		rcu_read_lock();
		pagefault_disable();
		walk.outcome.stop = walk_callers(&walk, consume, cookie, lr);
		pagefault_enable();
		rcu_read_unlock();
	}
	return walk.outcome;
}
EXPORT_SYMBOL_IF_KUNIT(pacunwind_walk);
