// SPDX-License-Identifier: GPL-2.0-only
/*
 * What to tell the user of each problem.
 */

#include <stdlib.h>
#include <string.h>

#include "finding.h"

/* The verifier refuses the direct form where a bitfield's unit begins in a smaller member. */
#define USE_THE_MACRO	"read it with BPF_CORE_READ_BITFIELD_PROBED(), which suits any integer"

static const struct {
	const char *id;
	enum verdict verdict;
	const char *what;
	const char *fix;
} problems[] = {
	[POISON_REACHED] = { "unresolved", FAIL, NULL,
		"guard it with bpf_core_field_exists(), bpf_core_field_size() or their like" },
	[OBJECT_REFUSED] = { "refused", FAIL, NULL,
		"no guard helps: name the type or the field in a way that fits only one" },
	[CONTEXT_MOVED] = { "moved-context", FAIL,
		"the context is accessed through a pointer that has been moved",
		"include <bpflens/context.h>, or read each field before choosing between them" },
	[CONTEXT_INDEXED] = { "indexed-context", FAIL,
		"the context is accessed at a variable offset",
		"switch on the index, and give each case a constant one" },
	[TOO_COMPLEX] = { "too-complex", UNKNOWN,
		"the program has too many paths, so it was not checked to the end",
		"raise --budget, or fix what it branches on with --set" },
	[FIELD_SHRANK] = { "shrank", MISREAD,
		"the field has shrunk, and the read takes in what follows it", USE_THE_MACRO },
	[FIELD_GREW] = { "grew", MISREAD,
		"the field has grown, and the read gets its high bytes", USE_THE_MACRO },
	[BECAME_BITFIELD] = { "became-bitfield", MISREAD,
		"the field has become a bitfield, and the read takes in its neighbours",
		USE_THE_MACRO },
	[SIGN_FLIPPED] = { "sign", MISREAD,
		"its signedness has changed, so a value with the top bit set comes out wrong",
		USE_THE_MACRO },
	[BITFIELD_CHANGED] = { "bitfield-changed", MISREAD,
		"the bitfield has changed, and the access keeps its compiled shift and mask",
		USE_THE_MACRO },
	[BITFIELD_MISCOMPILED] = { "bitfield-miscompiled", MISREAD,
		"clang's shift and mask are not for the offset that libbpf gives the bitfield",
		USE_THE_MACRO },
};

const char *verdict_name(enum verdict verdict)
{
	static const char * const names[] = { "ok", "CONDITIONAL", "UNKNOWN", "MISREAD", "FAIL" };

	return names[verdict];
}

/* If it is sure to be reached. */
enum verdict verdict_of(enum problem problem)
{
	return problems[problem].verdict;
}

static json_t *describe_layout(const struct layout *layout)
{
	json_t *json = layout_json(layout);
	char *text = layout_describe(layout);

	json_object_set_new(json, "text", json_text(text));
	free(text);
	return json;
}

static json_t *source_json(const struct object *object, const struct bpf_line_info *line)
{
	const char *text = btf__name_by_offset(object->btf, line->line_off);

	return json_pack("{so si so}",
			 "file", json_text(btf__name_by_offset(object->btf, line->file_name_off)),
			 "line", BPF_LINE_INFO_LINE_NUM(line->line_col),
			 "text", json_text(text + strspn(text, " \t")));
}

json_t *finding_json(const struct finding *finding, const struct object *object)
{
	const struct site *site = &object->sites[finding->site];
	const struct function *function = &object->functions[site->function];
	const struct resolution *r = finding->resolution;
	json_t *json;

	json = json_pack("{s:s, s:s, s:o, s:o, s:i, s:o, s:o, s:s, s:s}",
			 "verdict", verdict_name(finding->verdict),
			 "problem", problems[finding->problem].id,
			 "program", json_text(finding->program ? finding->program->name : NULL),
			 "function", json_text(function->name),
			 "instruction", finding->site - function->start,
			 "subject", json_text(r ? r->subject : NULL),
			 "depends_on", json_text(finding->setting),
			 "what", problems[finding->problem].what ?: r->why,
			 "fix", problems[finding->problem].fix);
	if (site->line)
		json_object_set_new(json, "source", source_json(object, site->line));
	if (r && r->local.exists) {
		json_object_set_new(json, "compiled", describe_layout(&r->local));
		if (r->outcome != REFUSED || r->target.exists)
			json_object_set_new(json, "target", describe_layout(&r->target));
	}
	return json;
}
