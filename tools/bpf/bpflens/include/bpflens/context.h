/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps clang from moving a context pointer, which the verifier would refuse.
 * Include this before <linux/bpf.h> or vmlinux.h: the attribute has to come first.
 *
 * These structs then get no CO-RE relocations, which they do not need, being ABI.
 * clang 19 crashes on bpf_core_field_exists() over one: ask about a ___flavor of it.
 */
#ifndef BPFLENS_CONTEXT_H
#define BPFLENS_CONTEXT_H

#if defined(_UAPI__LINUX_BPF_H__) || defined(__LINUX_BPF_H__) || defined(__VMLINUX_H__)
#error "<bpflens/context.h> has no effect after <linux/bpf.h> or vmlinux.h: include it first"
#endif

#if __has_attribute(preserve_static_offset)
#define __bpflens_context __attribute__((preserve_static_offset))

struct __bpflens_context __sk_buff;
struct __bpflens_context bpf_cgroup_dev_ctx;
struct __bpflens_context bpf_sk_lookup;
struct __bpflens_context bpf_sock;
struct __bpflens_context bpf_sock_addr;
struct __bpflens_context bpf_sock_ops;
struct __bpflens_context bpf_sockopt;
struct __bpflens_context bpf_sysctl;
struct __bpflens_context sk_msg_md;
struct __bpflens_context sk_reuseport_md;
struct __bpflens_context xdp_md;
#else
#warning "<bpflens/context.h> has no effect: preserve_static_offset needs clang 18 and -target bpf"
#endif

#endif /* BPFLENS_CONTEXT_H */
