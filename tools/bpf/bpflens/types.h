/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_TYPES_H
#define BPFLENS_TYPES_H

#include <bpf/btf.h>

#include "util.h"

/* btf_checked() has made sure that every ID and name that a type refers to is there. */
struct type {
	const struct btf *btf;
	u32 id;
};

/* What a comparison gives, beside false and true, for types that nest too deep. */
#define TOO_DEEP	(-1)

static inline const struct btf_type *info_of(struct type type)
{
	return btf__type_by_id(type.btf, type.id);
}

static inline int kind_of(struct type type)
{
	return btf_kind(info_of(type));
}

static inline const char *type_name(struct type type)
{
	return btf__name_by_offset(type.btf, info_of(type)->name_off);
}

/* Another type of the same BTF. */
static inline struct type related(struct type type, u32 id)
{
	return (struct type){ type.btf, id };
}

struct type bare(struct type type);
size_t essential_length(const char *name);
bool same_essence(const char *a, const char *b);
bool same_kind(struct type a, struct type b);
const char *enumerator_name(struct type type, u32 index);

bool fields_are_compatible(struct type local, struct type target);
int types_are_compatible(struct type local, struct type target);
int types_match(struct type local, struct type target);

#endif /* BPFLENS_TYPES_H */
