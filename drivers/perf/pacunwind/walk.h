/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_WALK_H
#define _PACUNWIND_WALK_H

#include <linux/pacunwind.h>
#include <linux/stacktrace.h>

/**
 * struct pacunwind_outcome - How a walk went
 * @stop: Why it ended.
 * @table_steps: Frames that a rule gave.
 * @inferred_steps: Those of them whose rule was inferred.
 * @signal_steps: Those of them that a signal interrupted.
 * @fp_steps: Frames that were guessed by the frame pointer.
 * @stripped: Return addresses that carried a PAC.
 * @no_table: The first guess was in code that has no table.
 */
struct pacunwind_outcome {
	enum pacunwind_stop stop;
	unsigned int table_steps;
	unsigned int inferred_steps;
	unsigned int signal_steps;
	unsigned int fp_steps;
	unsigned int stripped;
	bool no_table;
};

struct pacunwind_outcome pacunwind_walk(stack_trace_consume_fn consume,
					void *cookie,
					const struct pt_regs *regs);

#endif /* _PACUNWIND_WALK_H */
