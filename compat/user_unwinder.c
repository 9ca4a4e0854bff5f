// SPDX-License-Identifier: GPL-2.0-only
/*
 * A hook in arch_stack_walk_user(), for kernels that have none.
 *
 * It redirects the function through ftrace, as a live patch does. A kprobe
 * would not do: it is skipped when the stack is wanted by another kprobe.
 */

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ftrace.h>
#include <linux/ptrace.h>
#include <linux/rcupdate.h>

/* Set before the hook is registered, and constant while it is. */
static user_unwinder_t *user_unwinder;

static void notrace redirect(unsigned long ip, unsigned long parent_ip,
			     struct ftrace_ops *ops, struct ftrace_regs *fregs)
{
	const struct pt_regs *regs = (void *)ftrace_regs_get_argument(fregs, 2);

	/* 32-bit tasks keep the stock walk, which also needs no RCU. */
	if (!compat_user_mode(regs) && rcu_is_watching())
		ftrace_regs_set_instruction_pointer(fregs,
						    (unsigned long)user_unwinder);
}

static struct ftrace_ops hook = {
	.func	= redirect,
	/* PERMANENT keeps the ftrace_enabled sysctl from undoing the hook. */
	.flags	= FTRACE_OPS_FL_IPMODIFY | FTRACE_OPS_FL_PERMANENT,
};

/**
 * register_user_unwinder() - Take over the walk of AArch64 user stacks
 * @unwinder: Called in place of arch_stack_walk_user(). It must not sleep.
 *
 * Return: 0 or a negative errno.
 */
int register_user_unwinder(user_unwinder_t *unwinder)
{
	/* ftrace's parser may write to the name. */
	unsigned char name[] = "arch_stack_walk_user";
	int err;

	user_unwinder = unwinder;

	err = ftrace_set_filter(&hook, name, sizeof(name) - 1, 0);
	if (err) {
		pr_err("ftrace cannot find arch_stack_walk_user(): %pe\n",
		       ERR_PTR(err));
		goto free_filter;
	}

	err = register_ftrace_function(&hook);
	if (err) {
		pr_err("cannot hook arch_stack_walk_user(): %pe. kernel.ftrace_enabled must be 1, and the function not live-patched\n",
		       ERR_PTR(err));
		goto free_filter;
	}
	return 0;

free_filter:
	ftrace_free_filter(&hook);
	return err;
}

/**
 * unregister_user_unwinder() - Give the walk back, and wait for walks to end
 */
void unregister_user_unwinder(void)
{
	unregister_ftrace_function(&hook);

	/*
	 * A redirected call runs outside ftrace's own protection. It does not
	 * sleep, so it is over once its task has scheduled of its own accord,
	 * even if it was preempted before it reached rcu_read_lock().
	 */
	synchronize_rcu_tasks();
	ftrace_free_filter(&hook);
}
