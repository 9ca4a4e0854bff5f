/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * As much of the kernel as it takes to build the module's validator and walk as
 * part of a fuzzer. The headers that they name are made by the script.
 */
#ifndef PACUNWIND_SHIM_H
#define PACUNWIND_SHIM_H

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "../util.h"

#define __user
#define __cold
#define noinline
#define likely(x)			(x)
#define unlikely(x)			(x)
#define WRITE_ONCE(x, value)		((x) = (value))
#define IS_ALIGNED(x, size)		(!((x) % (size)))
#define min				MIN
#define max				MAX
#define check_add_overflow		__builtin_add_overflow
#define rcu_read_lock()
#define rcu_read_unlock()
#define pagefault_disable()
#define pagefault_enable()

typedef long atomic_long_t;
#define atomic_long_inc(counter)	(++*(counter))

#define AARCH64_INSN_SIZE		4
#define TASK_SIZE_MAX			(1UL << 48)
#define uaccess_mask_ptr(ptr)		((unsigned long)(ptr) & ~(1UL << 55))
#define thread_get_sve_vl(thread)	(*(thread))

static inline unsigned long untagged_addr(unsigned long addr)
{
	return addr & (s64)(addr << 8) >> 8;
}

static inline unsigned long ptrauth_strip_user_insn_pac(unsigned long pc)
{
	return pc >> 55 & 1 ? pc | -TASK_SIZE_MAX : pc % TASK_SIZE_MAX;
}

static inline const void *memchr_inv(const u8 *bytes, int value, size_t size)
{
	while (size && *bytes == value)
		bytes++, size--;
	return size ? bytes : NULL;
}

bool read_user(unsigned long addr, unsigned long *value);

struct pt_regs {
	u64 regs[31], sp, pc;
};

/* arm64's, and not this machine's. */
#define sigcontext	arm64_sigcontext
#define ucontext	arm64_ucontext

struct sigcontext {
	u64 fault_address, regs[31], sp, pc;
};

struct ucontext {
	char before[176];
	struct sigcontext uc_mcontext;
};

struct task {
	bool mm, in_execve;
	unsigned int thread;
};

static const struct task task = { .mm = true, .thread = 32 }, *const current = &task;

typedef bool (*stack_trace_consume_fn)(void *cookie, unsigned long addr);

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

#endif /* PACUNWIND_SHIM_H */
