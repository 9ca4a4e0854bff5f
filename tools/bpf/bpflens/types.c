// SPDX-License-Identifier: GPL-2.0-only
/*
 * When CO-RE takes a type of the program for one of the kernel. There are three
 * standards, which Documentation/bpf/llvm_reloc.rst and libbpf's relo_core.c give.
 */

#include <string.h>

#include "types.h"

#define MAX_DEPTH	32
/* Types can share parts, so depth alone does not bound a comparison. */
#define MAX_STEPS	1000000

/* Without typedefs and qualifiers. A cycle of those comes out as void. */
struct type bare(struct type type)
{
	for (int depth = 0; btf_is_mod(info_of(type)) || btf_is_typedef(info_of(type)); depth++)
		type.id = depth < 4 * MAX_DEPTH ? info_of(type)->type : 0;
	return type;
}

/* Up to the last run of just three underscores that has something on both sides. */
size_t essential_length(const char *name)
{
	size_t length = strlen(name);

	for (const char *run = strstr(name, "___"); run; run = strstr(run, "___")) {
		size_t count = strspn(run, "_");

		if (count == 3 && run > name && run[count])
			length = run - name;
		run += count;
	}
	return length;
}

bool same_essence(const char *a, const char *b)
{
	size_t length = essential_length(a);

	return length == essential_length(b) && !memcmp(a, b, length);
}

bool same_kind(struct type a, struct type b)
{
	return kind_of(a) == kind_of(b) ||
	       (btf_is_any_enum(info_of(a)) && btf_is_any_enum(info_of(b)));
}

const char *enumerator_name(struct type type, u32 index)
{
	const struct btf_type *t = info_of(type);

	return btf__name_by_offset(type.btf, btf_is_enum(t) ? btf_enum(t)[index].name_off :
							      btf_enum64(t)[index].name_off);
}

static struct type element_of(struct type array)
{
	return related(array, btf_array(info_of(array))->type);
}

/* What a pointer points to, or a function returns. */
static struct type referent_of(struct type type)
{
	return related(type, info_of(type)->type);
}

static bool are_plain_ints(struct type a, struct type b)
{
	return !btf_int_offset(info_of(a)) && !btf_int_offset(info_of(b));
}

/* For the member that a field relocation names. Sizes and pointees do not count. */
bool fields_are_compatible(struct type local, struct type target)
{
	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		local = bare(local);
		target = bare(target);
		if (btf_is_composite(info_of(local)))
			return btf_is_composite(info_of(target));
		if (!same_kind(local, target))
			return false;

		switch (kind_of(local)) {
		case BTF_KIND_ARRAY:
			local = element_of(local);
			target = element_of(target);
			continue;
		case BTF_KIND_INT:
			return are_plain_ints(local, target);
		case BTF_KIND_ENUM:
		case BTF_KIND_ENUM64:
		case BTF_KIND_FWD:
			return !*type_name(local) || !*type_name(target) ||
			       same_essence(type_name(local), type_name(target));
		default:
			return kind_of(local) == BTF_KIND_PTR || kind_of(local) == BTF_KIND_FLOAT;
		}
	}
	return false;
}

struct comparison {
	int (*compare)(struct comparison *c, struct type local, struct type target,
		       bool is_pointee);
	int depth;
	int steps;
};

static int descend(struct comparison *c, struct type local, struct type target, bool is_pointee)
{
	int result = TOO_DEEP;

	if (++c->depth <= 2 * MAX_DEPTH && ++c->steps <= MAX_STEPS)
		result = c->compare(c, bare(local), bare(target), is_pointee);
	c->depth--;
	return result;
}

static int compare_prototypes(struct comparison *c, struct type local, struct type target,
			      bool is_pointee)
{
	const struct btf_type *l = info_of(local), *t = info_of(target);
	int result = btf_vlen(l) == btf_vlen(t);

	for (int i = 0; result > 0 && i < btf_vlen(l); i++)
		result = descend(c, related(local, btf_params(l)[i].type),
				 related(target, btf_params(t)[i].type), is_pointee);
	return result > 0 ? descend(c, referent_of(local), referent_of(target), is_pointee) :
				result;
}

static int compare_shapes(struct comparison *c, struct type local, struct type target,
			  bool is_pointee)
{
	if (!same_kind(local, target))
		return false;

	switch (kind_of(local)) {
	case BTF_KIND_INT:
		return are_plain_ints(local, target);
	case BTF_KIND_PTR:
		return descend(c, referent_of(local), referent_of(target), true);
	case BTF_KIND_ARRAY:
		return descend(c, element_of(local), element_of(target), is_pointee);
	case BTF_KIND_FUNC_PROTO:
		return compare_prototypes(c, local, target, is_pointee);
	default:
		return !local.id || btf_is_composite(info_of(local)) ||
		       btf_is_any_enum(info_of(local)) || btf_is_fwd(info_of(local));
	}
}

/* For a type's existence, size and ID. Only the kinds count, down to the first struct. */
int types_are_compatible(struct type local, struct type target)
{
	return descend(&(struct comparison){ .compare = compare_shapes }, local, target, false);
}

static bool has_enumerators(struct type local, struct type target)
{
	int count = btf_vlen(info_of(target));

	for (int i = 0; i < btf_vlen(info_of(local)); i++) {
		int j = 0;

		while (j < count &&
		       !same_essence(enumerator_name(local, i), enumerator_name(target, j)))
			j++;
		if (j == count)
			return false;
	}
	return btf_vlen(info_of(local)) <= count;
}

static int has_members(struct comparison *c, struct type local, struct type target)
{
	const struct btf_type *l = info_of(local), *t = info_of(target);
	int result = btf_vlen(l) <= btf_vlen(t);

	for (int i = 0; result > 0 && i < btf_vlen(l); i++) {
		const struct btf_member *wanted = &btf_members(l)[i];

		result = false;
		for (int j = 0; !result && j < btf_vlen(t); j++) {
			const struct btf_member *member = &btf_members(t)[j];

			if (same_essence(btf__name_by_offset(local.btf, wanted->name_off),
					 btf__name_by_offset(target.btf, member->name_off)))
				result = descend(c, related(local, wanted->type),
						 related(target, member->type), false);
		}
	}
	return result;
}

/* Struct or union, whether it is defined or only declared. */
static int tag_of(struct type type)
{
	if (kind_of(type) != BTF_KIND_FWD)
		return kind_of(type);
	return btf_kflag(info_of(type)) ? BTF_KIND_UNION : BTF_KIND_STRUCT;
}

static int compare_fully(struct comparison *c, struct type local, struct type target,
			 bool is_pointee)
{
	const struct btf_type *l = info_of(local), *t = info_of(target);

	if (!same_essence(type_name(local), type_name(target)))
		return false;
	if (btf_is_fwd(l) || (is_pointee && btf_is_composite(l)))
		return tag_of(local) == tag_of(target) && (is_pointee || btf_is_fwd(t));
	if (!same_kind(local, target))
		return false;

	switch (kind_of(local)) {
	case BTF_KIND_INT:
		return l->size == t->size &&
		       !((btf_int_encoding(l) ^ btf_int_encoding(t)) & BTF_INT_SIGNED);
	case BTF_KIND_ENUM:
	case BTF_KIND_ENUM64:
		return l->size == t->size && has_enumerators(local, target);
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return has_members(c, local, target);
	case BTF_KIND_ARRAY:
		if (btf_array(l)->nelems != btf_array(t)->nelems)
			return false;
		return compare_shapes(c, local, target, is_pointee);
	default:
		return compare_shapes(c, local, target, is_pointee);
	}
}

/* For bpf_core_type_matches(): names, sizes and members count, up to the first pointer. */
int types_match(struct type local, struct type target)
{
	return descend(&(struct comparison){ .compare = compare_fully }, local, target, false);
}
