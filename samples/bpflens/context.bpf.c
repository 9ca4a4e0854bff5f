// SPDX-License-Identifier: GPL-2.0-only
/*
 * A program for each struct of <bpflens/context.h>. The verifier accepts them all with
 * that header, and none without: clang turns a choice between two fields into a choice
 * between two addresses, and one load.
 */

#ifndef WITHOUT_THE_HEADER
#include <bpflens/context.h>
#endif

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

__u32 wants_first, seen;

#define CHOOSE(section, type, first, second)			\
	SEC(section) int choose_##type(struct type *ctx)	\
	{							\
		seen = wants_first ? ctx->first : ctx->second;	\
		return 1;					\
	}

CHOOSE("tc", __sk_buff, mark, priority)
CHOOSE("cgroup/dev", bpf_cgroup_dev_ctx, major, minor)
CHOOSE("sk_lookup", bpf_sk_lookup, remote_ip4, local_ip4)
CHOOSE("cgroup/sock_create", bpf_sock, family, protocol)
CHOOSE("cgroup/connect4", bpf_sock_addr, user_ip4, user_port)
CHOOSE("sockops", bpf_sock_ops, remote_ip4, local_ip4)
CHOOSE("cgroup/setsockopt", bpf_sockopt, level, optname)
CHOOSE("cgroup/sysctl", bpf_sysctl, write, file_pos)
CHOOSE("sk_msg", sk_msg_md, remote_ip4, local_ip4)
CHOOSE("sk_reuseport", sk_reuseport_md, len, hash)
CHOOSE("xdp", xdp_md, ingress_ifindex, rx_queue_index)

char LICENSE[] SEC("license") = "GPL";
