/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_RESOLVE_H
#define BPFLENS_RESOLVE_H

#include "field.h"
#include "object.h"
#include "target.h"

enum outcome {
	RESOLVED,
	POISONED,	/* the instruction must not be reached */
	REFUSED,	/* libbpf gives up on the whole object */
};

/**
 * struct resolution - What libbpf makes of one relocation, for one target
 * @kind: The relocation's.
 * @subject: What it is about, as C would have it.
 * @outcome: Whether it has a value.
 * @why: Why not.
 * @value: The value.
 * @access_size: The size that a load or a store is given, or zero if it keeps its own.
 * @local: A field's layout in the object.
 * @target: And in the target.
 * @has_sign: Both are integers whose signedness BTF can be trusted for.
 */
struct resolution {
	enum bpf_core_relo_kind kind;
	char *subject;
	enum outcome outcome;
	const char *why;
	u64 value;
	u32 access_size;
	struct layout local;
	struct layout target;
	bool has_sign;
};

const char *relocation_kind_name(enum bpf_core_relo_kind kind);
struct resolution *resolve_all(const struct object *object, const struct target *target);
void resolutions_free(struct resolution *resolutions, const struct object *object);

#endif /* BPFLENS_RESOLVE_H */
