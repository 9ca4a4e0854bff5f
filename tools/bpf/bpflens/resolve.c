// SPDX-License-Identifier: GPL-2.0-only
/*
 * CO-RE relocations, resolved as libbpf would on the target. It can do that only while
 * it loads an object, and only for the byte order of the machine that it runs on.
 */

#include <stdlib.h>
#include <string.h>

#include "resolve.h"

/* A named member, or if there is no @name an index. */
struct step {
	const char *name;
	u32 index;
	struct type type;
};

/* What a relocation asks about, in terms that hold in any BTF. */
struct question {
	enum bpf_core_relo_kind kind;
	struct type root;
	struct step steps[MAX_STEPS_TO_FIELD];
	int nr_steps;
	const char *enumerator;
	bool is_big_endian;
};

struct answer {
	u64 value;
	struct field field;
	struct layout layout;
};

/* The target's types that a local one can still be. */
struct candidates {
	struct type *types;
	size_t count;
	bool are_known;
};

const char *relocation_kind_name(enum bpf_core_relo_kind kind)
{
	static const char * const names[] = {
		"byte_off", "byte_sz", "field_exists", "signed", "lshift_u64", "rshift_u64",
		"local_type_id", "target_type_id", "type_exists", "type_size", "enumval_exists",
		"enumval_value", "type_matches",
	};

	return kind < ARRAY_SIZE(names) ? names[kind] : NULL;
}

static bool is_of_field(enum bpf_core_relo_kind kind)
{
	return kind <= BPF_CORE_FIELD_RSHIFT_U64;
}

static bool is_of_enumerator(enum bpf_core_relo_kind kind)
{
	return kind == BPF_CORE_ENUMVAL_EXISTS || kind == BPF_CORE_ENUMVAL_VALUE;
}

static bool next_index(const char **text, u32 *index)
{
	char *end;
	unsigned long long value = strtoull(*text, &end, 10);

	if (end == *text || value > INT32_MAX || (*end && *end != ':'))
		return false;
	*text = end + (*end == ':');
	*index = value;
	return true;
}

/* @access is indexes with colons between. Returns whether they fit the local type. */
static bool ask(struct question *q, const char *access, struct field *field)
{
	struct type root = bare(q->root);
	u32 index;

	if (!relocation_kind_name(q->kind) || !next_index(&access, &index))
		return false;

	if (is_of_enumerator(q->kind)) {
		if (*access || !btf_is_any_enum(info_of(root)) || index >= btf_vlen(info_of(root)))
			return false;
		q->enumerator = enumerator_name(root, index);
	}
	if (!is_of_field(q->kind))
		return q->enumerator || (!index && !*access);

	*field = field_of_root(root, index);
	q->steps[q->nr_steps++] = (struct step){ .index = index };
	while (*access) {
		const char *name = NULL;

		if (field->nr_steps == MAX_STEPS_TO_FIELD || !next_index(&access, &index) ||
		    !(field_enter_element(field, index) ||
		      field_enter_member_at(field, index, &name)))
			return false;
		if (!name || *name)
			q->steps[q->nr_steps++] = (struct step){ name, index, field->type };
	}
	return true;
}

static char *describe(const struct question *q)
{
	char *text = xasprintf("%s", *type_name(q->root) ? type_name(q->root) : "(anonymous)");

	for (int i = 0; i < q->nr_steps || (q->enumerator && !i); i++) {
		const char *name = q->enumerator ?: q->steps[i].name;
		char *longer;

		if (!name && !i && !q->steps[i].index)
			continue;
		longer = name ? xasprintf("%s.%s", text, name) :
				xasprintf("%s[%u]", text, q->steps[i].index);
		free(text);
		text = longer;
	}
	return text;
}

static int find_field(const struct question *q, struct type root, struct field *field)
{
	*field = field_of_root(root, q->steps[0].index);

	for (const struct step *step = q->steps + 1; step < q->steps + q->nr_steps; step++) {
		int found = step->name ? field_enter_member(field, step->name) :
					 field_enter_element(field, step->index);

		if (found <= 0)
			return found;
		if (field->nr_steps > MAX_STEPS_TO_FIELD)
			return TOO_DEEP;
		if (step->name && !fields_are_compatible(step->type, field->type))
			return false;
	}
	return true;
}

/* A value of 32 bits is extended by its sign, whatever its enum's. */
static bool find_enumerator(const char *name, struct type type, u64 *value)
{
	const struct btf_type *t = info_of(type);

	for (int i = 0; btf_is_any_enum(t) && i < btf_vlen(t); i++) {
		if (same_essence(name, enumerator_name(type, i))) {
			*value = btf_is_enum(t) ? (u64)btf_enum(t)[i].val :
						  btf_enum64_value(&btf_enum64(t)[i]);
			return true;
		}
	}
	return false;
}

/* Returns false, true, or TOO_DEEP with @why set. */
static int try_candidate(const struct question *q, struct type root, struct answer *answer,
			 const char **why)
{
	int found;

	*answer = (struct answer){ .value = 1 };
	*why = "the types nest too deep";

	if (is_of_enumerator(q->kind)) {
		u64 value = 0;

		found = find_enumerator(q->enumerator, bare(root), &value);
		answer->value = q->kind == BPF_CORE_ENUMVAL_VALUE ? value : 1;
	} else if (is_of_field(q->kind)) {
		found = find_field(q, root, &answer->field);
		if (found > 0 &&
		    !field_layout(&answer->field, q->is_big_endian, &answer->layout) &&
		    q->kind != BPF_CORE_FIELD_EXISTS) {
			*why = "no aligned eight bytes hold all of the bitfield";
			return TOO_DEEP;
		}
		answer->value = layout_value(&answer->layout, q->kind);
	} else {
		found = q->kind == BPF_CORE_TYPE_MATCHES ? types_match(q->root, root) :
							   types_are_compatible(q->root, root);
		if (q->kind == BPF_CORE_TYPE_SIZE)
			answer->value = btf__resolve_size(root.btf, root.id);
		else if (q->kind == BPF_CORE_TYPE_ID_TARGET || q->kind == BPF_CORE_TYPE_ID_LOCAL)
			answer->value = root.id;
	}
	return found;
}

/* Modules count only if the kernel has no type of that name and kind. */
static void find_candidates(struct candidates *candidates, struct type local,
			    const struct target *target)
{
	size_t count;
	const struct named_type *named = target_find(target, type_name(local), &count);

	for (size_t i = 0; i < count; i++) {
		if (named[i].type.btf != target->btfs[0] && candidates->count &&
		    candidates->types[0].btf == target->btfs[0])
			break;
		if (same_kind(local, named[i].type))
			*APPEND(candidates->types, candidates->count) = named[i].type;
	}
	candidates->are_known = true;
}

static bool settle(struct resolution *r, enum outcome result, const char *why)
{
	r->outcome = result;
	r->why = why;
	return false;
}

/* Those that fit must agree. If any does, the rest are out for later relocations too. */
static bool consult(struct resolution *r, const struct question *q, struct candidates *candidates,
		    struct answer *first)
{
	size_t kept = 0;

	for (size_t i = 0; i < candidates->count; i++) {
		struct answer answer;
		const char *why;
		int found = try_candidate(q, candidates->types[i], &answer, &why);

		if (found == TOO_DEEP)
			return settle(r, REFUSED, why);
		if (!found)
			continue;
		if (!kept)
			*first = answer;
		if (answer.value != first->value ||
		    answer.field.bit_offset != first->field.bit_offset)
			return settle(r, REFUSED, "the target's types of that name disagree");
		candidates->types[kept++] = candidates->types[i];
	}

	candidates->count = kept ?: candidates->count;
	if (!kept && ((is_of_field(q->kind) && q->kind != BPF_CORE_FIELD_EXISTS) ||
		      q->kind == BPF_CORE_ENUMVAL_VALUE))
		return settle(r, POISONED, "the target lacks it, or has it as another kind");
	return kept;
}

/* The signedness of char differs between architectures, and pahole may leave it out. */
static bool is_number(struct type type)
{
	return kind_of(type) == BTF_KIND_INT && strcmp(type_name(type), "char") &&
	       !(btf_int_encoding(info_of(type)) & BTF_INT_BOOL);
}

static bool can_be_resized(struct type type)
{
	return kind_of(type) == BTF_KIND_PTR ||
	       (kind_of(type) == BTF_KIND_INT && btf_int_encoding(info_of(type)) != BTF_INT_SIGNED);
}

/* A load or a store with the offset in it is given the target's size, where that is safe. */
static bool patch_access(struct resolution *r, const struct bpf_insn *insn, struct type local,
			 struct type target)
{
	u32 from = r->local.is_bitfield ? 0 : r->local.size;
	u32 to = r->target.is_bitfield ? 0 : r->target.size;

	if (r->value > INT16_MAX)
		return settle(r, REFUSED, "the offset is too large for a load or a store");
	if (from == to || r->kind != BPF_CORE_FIELD_BYTE_OFFSET)
		return true;
	if (!from || !to || !can_be_resized(local) || kind_of(local) != kind_of(target) ||
	    !can_be_resized(target))
		return settle(r, POISONED, "a direct access cannot be adapted to its new size");
	if (access_size(insn) != from || to > sizeof(u64) || !powerof2(to))
		return settle(r, REFUSED, "a direct access cannot be adapted to its new size");

	r->access_size = to;
	return true;
}

static void resolve(struct resolution *r, struct question *q, const struct field *local,
		    struct candidates *candidates, const struct bpf_insn *insn)
{
	u8 class = BPF_CLASS(insn->code);
	struct answer answer = {};

	if (is_of_field(q->kind) && !field_layout(local, q->is_big_endian, &r->local) &&
	    q->kind != BPF_CORE_FIELD_EXISTS) {
		settle(r, REFUSED, "no aligned eight bytes hold all of the bitfield");
		return;
	}
	if (!consult(r, q, candidates, &answer))
		return;

	r->value = answer.value;
	if (!is_of_field(q->kind))
		return;

	r->target = answer.layout;
	r->has_sign = is_number(local->type) && is_number(answer.field.type);
	if (local->is_element && q->kind > BPF_CORE_FIELD_EXISTS)
		settle(r, REFUSED, "an element of an array has no signedness and no shifts");
	else if (class == BPF_LDX || class == BPF_ST || class == BPF_STX)
		patch_access(r, insn, local->type, answer.field.type);
}

/* One for each relocation of @object. With no @target, it is its own. */
struct resolution *resolve_all(const struct object *object, const struct target *target)
{
	u32 nr_types = btf__type_cnt(object->btf);
	struct candidates *by_type = check_allocation(calloc(nr_types, sizeof(*by_type)));
	struct resolution *all = check_allocation(calloc(object->nr_relocations + 1, sizeof(*all)));

	for (size_t i = 0; i < object->nr_relocations; i++) {
		const struct bpf_core_relo *relocation = &object->relocations[i];
		const struct site *site = &object->sites[relocation->insn_off];
		struct question q = {
			.kind = relocation->kind,
			.root = { object->btf, relocation->type_id },
			.is_big_endian = object->is_big_endian,
		};
		struct candidates *candidates = &by_type[q.root.id], itself = { &q.root, 1, true };
		struct resolution *r = &all[i];
		struct field field = {};
		bool makes_sense = ask(&q, btf__name_by_offset(object->btf,
							       relocation->access_str_off), &field);

		r->kind = q.kind;
		r->subject = describe(&q);
		if (!makes_sense) {
			settle(r, REFUSED, "the relocation does not fit the object's own type");
		} else if (q.kind == BPF_CORE_TYPE_ID_LOCAL) {
			r->value = q.root.id;
		} else if (!*type_name(q.root)) {
			settle(r, REFUSED, "a type with no name cannot be found in the target");
		} else if (site->function != NONE) {
			if (target && !candidates->are_known)
				find_candidates(candidates, q.root, target);
			resolve(r, &q, &field, target ? candidates : &itself, &site->insn);
		}
	}

	for (u32 i = 0; i < nr_types; i++)
		free(by_type[i].types);
	free(by_type);
	return all;
}

void resolutions_free(struct resolution *resolutions, const struct object *object)
{
	for (size_t i = 0; i < object->nr_relocations; i++)
		free(resolutions[i].subject);
	free(resolutions);
}
