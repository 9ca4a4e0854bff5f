/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_BTF_CHECK_H
#define BPFLENS_BTF_CHECK_H

#include <bpf/btf.h>

struct btf *btf_checked(struct btf *btf);

#endif /* BPFLENS_BTF_CHECK_H */
