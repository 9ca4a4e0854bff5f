/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_ORACLE_H
#define BPFLENS_ORACLE_H

#include "relo_core.h"

/* libbpf declares this in a header that only libbpf can include. */
int bpf_core_add_cands(struct bpf_core_cand *local, size_t essential_length,
		       const struct btf *target, const char *target_name, int first_id,
		       struct bpf_core_cand_list *candidates);

#endif /* BPFLENS_ORACLE_H */
