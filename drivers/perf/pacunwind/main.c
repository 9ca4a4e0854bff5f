// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind: a user stack unwinder for arm64 that follows tables compiled from
 * CFI. See Documentation/arch/arm64/pacunwind.rst for the design.
 */

#include <linux/module.h>

#include <asm/stacktrace.h>

#include "device.h"
#include "stats.h"
#include "walk.h"

static void pacunwind_unwind(stack_trace_consume_fn consume, void *cookie,
			     const struct pt_regs *regs)
{
	struct pacunwind_outcome outcome = pacunwind_walk(consume, cookie, regs);

	pacunwind_stats_count(&outcome);
}

static int __init pacunwind_init(void)
{
	int err;

	err = register_user_unwinder(pacunwind_unwind);
	if (err)
		return err;

	err = pacunwind_device_init();
	if (err)
		unregister_user_unwinder();
	return err;
}
module_init(pacunwind_init);

static void __exit pacunwind_exit(void)
{
	pacunwind_device_exit();
	unregister_user_unwinder();
}
module_exit(pacunwind_exit);

MODULE_DESCRIPTION("Table-driven user stack unwinder for arm64");
MODULE_LICENSE("GPL");
