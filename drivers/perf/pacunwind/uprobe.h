/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_UPROBE_H
#define _PACUNWIND_UPROBE_H

#include <linux/sched.h>

#ifdef CONFIG_UPROBES
/* Whether the current task has ever hit a uprobe. */
static inline bool pacunwind_is_probed(void)
{
	return current->utask;
}

unsigned long pacunwind_uprobe_real_pc(unsigned long pc, unsigned long sp);
bool pacunwind_uprobe_hides(unsigned long ra, unsigned long sp);
#else
static inline bool pacunwind_is_probed(void)
{
	return false;
}

static inline unsigned long pacunwind_uprobe_real_pc(unsigned long pc, unsigned long sp)
{
	return pc;
}

static inline bool pacunwind_uprobe_hides(unsigned long ra, unsigned long sp)
{
	return false;
}
#endif

#endif /* _PACUNWIND_UPROBE_H */
