// SPDX-License-Identifier: GPL-2.0-only
/*
 * Seeing through uprobes.
 *
 * A uretprobe replaces a return address with that of a trampoline. perf puts the
 * real one back, but only after the walk, which needs it to go on.
 *
 * Only the task itself changes its uprobes state, but a walk can interrupt that,
 * and uprobes frees things before it unlinks them. So every read here may fault.
 */

#include <linux/uaccess.h>
#include <linux/uprobes.h>

#include "mapping.h"
#include "uprobe.h"

/*
 * The address that the trampoline stands for in the frame whose SP is @sp or,
 * unless @is_exact, more. Zero if there is none.
 */
static unsigned long pending_return(struct uprobe_task *utask, unsigned long sp, bool is_exact)
{
	unsigned long best = 0, best_stack = ULONG_MAX;
	struct return_instance *next, ri;

	if (get_kernel_nofault(next, &utask->return_instances))
		return 0;

	sp = untagged_addr(sp);

	/* longjmp() leaves dead entries, and a sigaltstack puts them out of order. */
	for (int i = 0; next && i < MAX_URETPROBE_DEPTH; i++, next = ri.next) {
		if (copy_from_kernel_nofault(&ri, next, sizeof(ri)))
			break;
		ri.stack = untagged_addr(ri.stack);
		if (ri.stack == sp)
			return ri.orig_ret_vaddr;
		if (!is_exact && ri.stack > sp && ri.stack < best_stack) {
			best = ri.orig_ret_vaddr;
			best_stack = ri.stack;
		}
	}
	return best;
}

/**
 * pacunwind_uprobe_real_pc() - The address that a frame would have with no probes
 * @pc: The frame's PC.
 * @sp: Its SP, or a lower bound on that.
 *
 * Context: As pacunwind_mapping_find(), and pacunwind_is_probed() is true.
 * Return: That address, which for most frames is @pc.
 */
unsigned long pacunwind_uprobe_real_pc(unsigned long pc, unsigned long sp)
{
	struct uprobe_task *utask = current->utask;
	struct pacunwind_mapping mapping;
	unsigned long slot, probed;

	if (!pacunwind_mapping_find(&mapping, pc) || !mapping.is_xol)
		return pc;

	/* The first slot is the trampoline. The others hold copied instructions. */
	if (pc == mapping.start)
		return pending_return(utask, sp, false) ?: pc;

	if (get_kernel_nofault(slot, &utask->xol_vaddr) ||
	    get_kernel_nofault(probed, &utask->vaddr) || pc - slot > AARCH64_INSN_SIZE)
		return pc;
	return probed + (pc - slot);
}

/**
 * pacunwind_uprobe_hides() - Whether a return address is out of a walk's reach
 * @ra: What an interrupted frame has as its return address.
 * @sp: The SP of that frame's caller.
 *
 * uprobes puts the trampoline into LR before it lists the real return address. In
 * between, the nearest entry in the list is that of another frame, further up.
 *
 * Context: As pacunwind_uprobe_real_pc().
 * Return: Whether @ra is the trampoline, and the list has no entry for it.
 */
bool pacunwind_uprobe_hides(unsigned long ra, unsigned long sp)
{
	struct pacunwind_mapping mapping;

	return pacunwind_mapping_find(&mapping, ra) && mapping.is_xol && ra == mapping.start &&
	       !pending_return(current->utask, sp, true);
}
