// SPDX-License-Identifier: GPL-2.0-only
/*
 * The three ways from a frame to its caller. See walk.c for their context.
 */

#include <linux/sched.h>
#include <linux/signal.h>

#include <asm/ucontext.h>

#include "step.h"

/* arm64's struct rt_sigframe is a siginfo and then a ucontext. */
#define SIGFRAME_CONTEXT \
	(sizeof(siginfo_t) + offsetof(struct ucontext, uc_mcontext))

static enum pacunwind_stop read_stack(unsigned long addr, unsigned long *value)
{
	if (untagged_addr(addr) >= TASK_SIZE_MAX || !pacunwind_read(addr, value))
		return PACUNWIND_STOP_UNREADABLE;
	return STEP_OK;
}

static enum pacunwind_stop read_register(const struct pacunwind_frame *frame,
					 u8 reg, unsigned long *value)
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

static enum pacunwind_stop evaluate(const struct pacunwind_frame *frame,
				    unsigned long cfa,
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

enum pacunwind_stop pacunwind_step_by_rule(struct pacunwind_frame *frame,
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

	stop = evaluate(frame, cfa, &rule->ra, &ra);
	if (stop != STEP_OK)
		return stop;

	/* Only a frame whose registers are all known can do without stack. */
	frameless = untagged_addr(cfa) == untagged_addr(frame->sp);
	if (pacunwind_is_above(frame->sp, cfa) || (frameless && !frame->regs && !frame->sigregs))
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

enum pacunwind_stop pacunwind_step_by_signal_frame(struct pacunwind_frame *frame)
{
	unsigned long context = frame->sp + SIGFRAME_CONTEXT;
	struct pacunwind_frame next = {
		.has_sp = true,
		.has_fp = true,
		.interrupted = true,
		.sigregs = context + offsetof(struct sigcontext, regs),
	};

	if (!frame->has_sp)
		return PACUNWIND_STOP_LOST_REGISTER;

	if (read_stack(context + offsetof(struct sigcontext, regs[29]), &next.fp) != STEP_OK ||
	    read_stack(context + offsetof(struct sigcontext, sp), &next.sp) != STEP_OK ||
	    read_stack(context + offsetof(struct sigcontext, pc), &next.pc) != STEP_OK)
		return PACUNWIND_STOP_UNREADABLE;

	*frame = next;
	return STEP_OK;
}

enum pacunwind_stop pacunwind_step_by_frame_pointer(struct pacunwind_frame *frame)
{
	unsigned long record = frame->fp;
	struct pacunwind_frame next = { .sp = record + 16, .has_fp = true };

	if (!frame->has_fp)
		return PACUNWIND_STOP_LOST_REGISTER;
	if (!untagged_addr(record))
		return PACUNWIND_STOP_CHAIN_END;

	/* Go's frame record straddles SP, so it is the end that must be above. */
	if (!pacunwind_is_above(next.sp, frame->sp))
		return PACUNWIND_STOP_NO_PROGRESS;

	if (!IS_ALIGNED(record, 8) || read_stack(record, &next.fp) != STEP_OK ||
	    read_stack(record + 8, &next.pc) != STEP_OK)
		return PACUNWIND_STOP_UNREADABLE;

	*frame = next;
	return STEP_OK;
}
