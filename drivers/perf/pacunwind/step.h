/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_STEP_H
#define _PACUNWIND_STEP_H

#include <linux/pacunwind.h>
#include <linux/uaccess.h>

/* The result of a step that found a caller; any other is a reason to stop. */
#define STEP_OK		PACUNWIND_NR_STOPS

/**
 * struct pacunwind_frame - The registers of one frame
 * @pc: Where it resumes. After a step this may still carry a PAC.
 * @sp: Its SP if @has_sp, or else a lower bound on it.
 * @fp: Its x29, if @has_fp.
 * @has_sp: False after a frame-pointer step. A frame record can be anywhere in
 *	its frame, so it does not tell where the frame ends.
 * @has_fp: False if the callee's rule says that x29 is lost.
 * @interrupted: @pc is where the task was stopped, and not a return address.
 * @regs: x0 to x30 as the kernel saved them, or NULL.
 * @sigregs: The user address of x0 to x30 in a signal frame, or 0.
 *
 * @sp, @fp and @sigregs keep their tags, because the Memory Tagging Extension
 * (MTE) checks the kernel's loads from a task as it does the task's own.
 */
struct pacunwind_frame {
	unsigned long pc;
	unsigned long sp;
	unsigned long fp;
	bool has_sp;
	bool has_fp;
	bool interrupted;
	const u64 *regs;
	unsigned long sigregs;
};

/* Whether @addr is above @other. Two stacks may have different tags. */
static inline bool pacunwind_is_above(unsigned long addr, unsigned long other)
{
	return untagged_addr(addr) > untagged_addr(other);
}

/*
 * Read a word of the current task, with page faults off. get_user() without its
 * access_ok(), which costs more than the rest: the mask keeps the address out of
 * the kernel's half, and the load is an unprivileged one.
 */
static __always_inline bool pacunwind_read(unsigned long addr, unsigned long *value)
{
	__raw_get_user(*value, uaccess_mask_ptr((unsigned long __user *)addr), fault);
	return true;
fault:
	return false;
}

/* Each turns a frame into its caller's, or fails and leaves it as it was. */
enum pacunwind_stop pacunwind_step_by_rule(struct pacunwind_frame *frame,
					   const struct pacunwind_rule *rule);
enum pacunwind_stop pacunwind_step_by_signal_frame(struct pacunwind_frame *frame);
enum pacunwind_stop pacunwind_step_by_frame_pointer(struct pacunwind_frame *frame);

#endif /* _PACUNWIND_STEP_H */
