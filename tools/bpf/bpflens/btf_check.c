// SPDX-License-Identifier: GPL-2.0-only
/*
 * Checking that BTF has every type and name that it refers to, so that the rest of bpflens
 * can follow references freely. libbpf does not check that before version 1.3.
 */

#include "btf_check.h"

/* An @id of 0 is void and a @name of 0 is empty, so either can be left out. */
static bool has(const struct btf *btf, __u32 id, __u32 name)
{
	return id < btf__type_cnt(btf) && btf__name_by_offset(btf, name);
}

static bool has_item(const struct btf *btf, const struct btf_type *t, int i)
{
	switch (btf_kind(t)) {
	case BTF_KIND_STRUCT:
	case BTF_KIND_UNION:
		return has(btf, btf_members(t)[i].type, btf_members(t)[i].name_off);
	case BTF_KIND_FUNC_PROTO:
		return has(btf, btf_params(t)[i].type, btf_params(t)[i].name_off);
	case BTF_KIND_ENUM:
		return has(btf, 0, btf_enum(t)[i].name_off);
	case BTF_KIND_ENUM64:
		return has(btf, 0, btf_enum64(t)[i].name_off);
	case BTF_KIND_DATASEC:
		return has(btf, btf_var_secinfos(t)[i].type, 0);
	default:
		return true;
	}
}

static bool is_whole(const struct btf *btf, const struct btf_type *t)
{
	bool has_referent = btf_is_ptr(t) || btf_is_mod(t) || btf_is_typedef(t) || btf_is_var(t) ||
			    btf_is_func(t) || btf_is_func_proto(t) || btf_is_decl_tag(t);

	if (!has(btf, has_referent ? t->type : 0, t->name_off))
		return false;
	if (btf_is_array(t))
		return has(btf, btf_array(t)->type, 0) && has(btf, btf_array(t)->index_type, 0);

	for (int i = 0; i < btf_vlen(t); i++) {
		if (!has_item(btf, t, i))
			return false;
	}
	return true;
}

/* Takes what a parser of libbpf returned. If that is not whole, frees it and returns NULL. */
struct btf *btf_checked(struct btf *btf)
{
	const struct btf *base;

	if (!btf)
		return NULL;

	base = btf__base_btf(btf);
	for (__u32 id = base ? btf__type_cnt(base) : 1; id < btf__type_cnt(btf); id++) {
		if (!is_whole(btf, btf__type_by_id(btf, id))) {
			btf__free(btf);
			return NULL;
		}
	}
	return btf;
}
