/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_TARGET_H
#define BPFLENS_TARGET_H

#include "types.h"

struct named_type {
	const char *name;
	size_t length;
	struct type type;
};

/**
 * struct target - A kernel to resolve against
 * @name: What the user calls it.
 * @btfs: The kernel's BTF, and then its modules'.
 * @nr_btfs: How many.
 * @index: Its types, by their names without flavors, and then in libbpf's order.
 * @nr_named: How many.
 * @relaxes_context: Its verifier lets some types of program move the context pointer.
 */
struct target {
	char *name;
	struct btf **btfs;
	size_t nr_btfs;
	struct named_type *index;
	size_t nr_named;
	bool relaxes_context;
};

void target_open(struct target *target, const char *argument);
void target_close(struct target *target);
const struct named_type *target_find(const struct target *target, const char *name,
				     size_t *count);

#endif /* BPFLENS_TARGET_H */
