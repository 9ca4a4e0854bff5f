// SPDX-License-Identifier: GPL-2.0-only
/*
 * Programs to be named.
 */

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

static __noinline int twice(int n)
{
	return 2 * n + bpf_get_prandom_u32();
}

static __noinline int a_name_longer_than_that_of_any_program(int n)
{
	return twice(n) ^ twice(n + 1);
}

SEC("xdp") int with_sub_programs_and_a_long_name(struct xdp_md *ctx)
{
	return a_name_longer_than_that_of_any_program(ctx->ingress_ifindex) & XDP_PASS;
}

SEC("xdp") int alone(struct xdp_md *ctx)
{
	return XDP_PASS;
}

SEC("xdp") int another(struct xdp_md *ctx)
{
	return XDP_DROP;
}

char LICENSE[] SEC("license") = "GPL";
