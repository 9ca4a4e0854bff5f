/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the BPF programs that read the sample module have in common.
 */
#ifndef BPFLENS_SAMPLE_H
#define BPFLENS_SAMPLE_H

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_core_read.h>

#define __relocated __attribute__((preserve_access_index))

__ksym struct bpflens_bitfields *bpflens_get_bitfields(void);
__ksym struct bpflens_changed *bpflens_get_changed(void);
__ksym struct bpflens_same *bpflens_get_same(void);

/* A program that bpftry runs, and whose value it prints. */
#define SHOW(name, value)			\
	SEC("syscall") int name(__s64 *result)	\
	{					\
		*result = (value);		\
		return 0;			\
	}

char LICENSE[] SEC("license") = "GPL";

#endif /* BPFLENS_SAMPLE_H */
