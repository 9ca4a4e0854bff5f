// SPDX-License-Identifier: GPL-2.0-only
/*
 * Ways to use a context. No case says what should come of it: the verifier does.
 */

#ifndef WITHOUT_THE_HEADER
#include <bpflens/context.h>
#endif

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

struct registers {
	__u64 words[8];
};

__u32 input, other;
__u64 seen;

#define CASE(section, type, name, ...)			\
	SEC(section) int name(struct type *ctx)		\
	{						\
		__VA_ARGS__;				\
		return 1;				\
	}

#define TC(name, ...)	CASE("tc", __sk_buff, name, __VA_ARGS__)
#define HIDDEN(pointer)	({ __u32 *hidden = (pointer); barrier_var(hidden); hidden; })
#define SPILT(pointer)	({ __u32 *kept = (pointer); asm("" :: "r"(&kept) : "memory"); kept; })

#define SUM(how) do {			\
	_Pragma(how)			\
	for (int i = 0; i < 5; i++)	\
		seen += ctx->cb[i];	\
} while (0)

static __noinline __u32 first_of(const __u32 *array)
{
	return *HIDDEN((__u32 *)array);
}

static __noinline __u32 mark_of(struct __sk_buff *skb)
{
	return skb->mark;
}

static __noinline __u32 either_of(struct __sk_buff *skb)
{
	return input ? skb->mark : skb->hash;
}

static __noinline __u32 *address_of_mark(struct __sk_buff *skb)
{
	return &skb->mark;
}

__noinline int global_mark_of(struct __sk_buff *skb)
{
	return skb->mark;
}

__noinline int global_either_of(struct __sk_buff *skb)
{
	return input ? skb->mark : skb->hash;
}

TC(reads, seen = ctx->mark)
TC(writes, ctx->mark = input)
TC(reads_both, seen = ctx->mark + ctx->hash)
TC(reads_a_byte, seen = ((__u8 *)&ctx->mark)[1])
TC(chooses, seen = input ? ctx->mark : ctx->hash)
TC(chooses_the_first, seen = input ? ctx->len : ctx->hash)
TC(chooses_of_three, seen = input ? ctx->mark : other ? ctx->hash : ctx->priority)
TC(chooses_an_address, seen = *(input ? &ctx->mark : &ctx->hash))
TC(chooses_an_element, seen = input ? ctx->cb[1] : ctx->cb[3])
TC(chooses_where_to_write, input ? (ctx->mark = 1) : (ctx->priority = 1))
TC(chooses_by_the_context, seen = ctx->len > 64 ? ctx->mark : ctx->hash)
TC(indexes, seen = ctx->cb[input & 3])
TC(indexes_to_write, ctx->cb[input & 3] = 1)
TC(unrolls, SUM("unroll"))
TC(loops, SUM("nounroll"))
TC(copies_an_array, __builtin_memcpy(&seen, ctx->cb, sizeof(seen)))
TC(hides_an_address, seen = *HIDDEN(&ctx->mark))
TC(hides_the_start, seen = HIDDEN((__u32 *)ctx)[2])
TC(moves_and_moves_back, seen = HIDDEN(HIDDEN((__u32 *)ctx + 2) - 2)[2])
TC(moves_and_reaches_back, seen = HIDDEN((__u32 *)ctx + 2)[-1])
TC(moves_and_does_not_read, seen = !HIDDEN((__u32 *)ctx + 2))
TC(spills, seen = SPILT((__u32 *)ctx)[2])
TC(spills_moved, seen = *SPILT((__u32 *)ctx + 2))
TC(passes_an_array, seen = first_of(ctx->cb))
TC(passes_the_context, seen = mark_of(ctx))
TC(calls_a_choice, seen = either_of(ctx))
TC(gets_an_address_back, seen = *address_of_mark(ctx))
TC(calls_a_global, seen = global_mark_of(ctx))
TC(calls_a_global_choice, seen = global_either_of(ctx))
TC(reads_after_a_helper, bpf_get_hash_recalc(ctx); seen = ctx->hash)
TC(gives_a_helper_a_moved_one, bpf_get_hash_recalc((void *)HIDDEN((__u32 *)ctx + 2)))
TC(leaves_a_moved_one_for_a_helper, other = !HIDDEN((__u32 *)ctx + 2); seen = bpf_ktime_get_ns())

CASE("xdp", xdp_md, xdp_reads, seen = ctx->ingress_ifindex)
CASE("sockops", bpf_sock_ops, sockops_chooses, seen = input ? ctx->remote_ip6[1] : ctx->args[2])
CASE("sockops", bpf_sock_ops, sockops_indexes, seen = ctx->args[input & 3])
CASE("cgroup/connect6", bpf_sock_addr, connect_copies, __builtin_memcpy(&seen, ctx->user_ip6, 8))
CASE("cgroup/connect6", bpf_sock_addr, connect_passes, seen = first_of(ctx->user_ip6))
CASE("kprobe", registers, kprobe_reads, seen = ctx->words[1])
CASE("kprobe", registers, kprobe_chooses, seen = input ? ctx->words[1] : ctx->words[2])
CASE("kprobe", registers, kprobe_indexes, seen = ctx->words[input & 3])
CASE("kprobe", registers, kprobe_probes, bpf_probe_read_kernel(&seen, 8, &ctx->words[input & 3]))
CASE("tracepoint", registers, tracepoint_reads, seen = ctx->words[1])
CASE("tracepoint", registers, tracepoint_chooses, seen = input ? ctx->words[1] : ctx->words[2])
CASE("raw_tp", registers, raw_tp_chooses, seen = input ? ctx->words[1] : ctx->words[2])
CASE("perf_event", registers, perf_event_chooses, seen = input ? ctx->words[1] : ctx->words[2])
CASE("syscall", registers, syscall_chooses, seen = *HIDDEN((__u32 *)ctx + 1))

char LICENSE[] SEC("license") = "GPL";
