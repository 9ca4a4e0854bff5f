/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the drivers expect of the kernel and a stock one lacks. The root Kbuild
 * forces this header into every file of an out-of-tree build.
 */
#ifndef _DRYDOCK_COMPAT_H
#define _DRYDOCK_COMPAT_H

#ifdef CONFIG_ARM64
#include <linux/stacktrace.h>

typedef void user_unwinder_t(stack_trace_consume_fn consume, void *cookie,
			      const struct pt_regs *regs);

int register_user_unwinder(user_unwinder_t *unwinder);
void unregister_user_unwinder(void);
#endif

#endif /* _DRYDOCK_COMPAT_H */
