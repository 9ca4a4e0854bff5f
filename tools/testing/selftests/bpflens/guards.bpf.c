// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads of a field that no kernel has, behind guards that the verifier may or may not see
 * through.
 */

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

struct task_struct {
	int pid;
	int nowhere;
} __attribute__((preserve_access_index));

#define TASK		((struct task_struct *)bpf_get_current_task())
#define IS_THERE	bpf_core_field_exists(struct task_struct, nowhere)

#define GUARDED(name, guard)						\
	SEC("raw_tp") int name(void *ctx)				\
	{								\
		return (guard) ? BPF_CORE_READ(TASK, nowhere) : 0;	\
	}

#define BY_THE_STACK(type, value) ({			\
	type kept = (value);				\
							\
	asm volatile("" : : "r"(&kept) : "memory");	\
	kept;						\
})

int global;

static __noinline int ask_statically(void)
{
	return IS_THERE;
}

__noinline int ask_globally(void)
{
	return IS_THERE;
}

GUARDED(plainly, IS_THERE)
GUARDED(backwards, !IS_THERE)
GUARDED(by_another_field, bpf_core_field_exists(struct task_struct, pid))
GUARDED(by_size, sizeof(long) > bpf_core_type_size(struct task_struct))
GUARDED(by_a_match, bpf_core_type_matches(struct task_struct))
GUARDED(by_a_static_function, ask_statically())
GUARDED(by_a_global_function, ask_globally())
GUARDED(by_a_whole_slot, !BY_THE_STACK(long, !IS_THERE))
GUARDED(by_zero_in_half_a_slot, BY_THE_STACK(int, IS_THERE))
GUARDED(by_one_in_half_a_slot, !BY_THE_STACK(int, !IS_THERE))
GUARDED(by_a_variable, global)
GUARDED(with_a_variable, global & IS_THERE)
GUARDED(or_a_variable, global || IS_THERE)

char LICENSE[] SEC("license") = "GPL";
