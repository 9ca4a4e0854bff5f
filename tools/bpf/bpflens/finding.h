/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_FINDING_H
#define BPFLENS_FINDING_H

#include "resolve.h"

/* The worst comes last. */
enum verdict { CLEAN, CONDITIONAL, UNKNOWN, MISREAD, FAIL, NR_VERDICTS };

enum problem {
	NO_PROBLEM,
	POISON_REACHED,
	OBJECT_REFUSED,
	CONTEXT_MOVED,
	CONTEXT_INDEXED,
	TOO_COMPLEX,
	FIELD_SHRANK,
	FIELD_GREW,
	BECAME_BITFIELD,
	SIGN_FLIPPED,
	BITFIELD_CHANGED,
	BITFIELD_MISCOMPILED,
};

/**
 * struct finding - One thing that is wrong with an object, on one target
 * @problem: What.
 * @verdict: How bad, and how sure.
 * @program: In which, or NULL if it is the whole object's.
 * @site: At which instruction.
 * @resolution: The relocation that it is about, or NULL.
 * @setting: What it depends on, if it is conditional.
 */
struct finding {
	enum problem problem;
	enum verdict verdict;
	const struct function *program;
	u32 site;
	const struct resolution *resolution;
	const char *setting;
};

struct findings {
	struct finding *all;
	size_t count;
};

const char *verdict_name(enum verdict verdict);
enum verdict verdict_of(enum problem problem);
json_t *finding_json(const struct finding *finding, const struct object *object);

/* misread.c */
enum problem misread_of_bytes(const struct resolution *r, u32 size, bool is_big_endian);
enum problem misread_of_bits(const struct resolution *r, u64 offset, u32 size, u64 used,
			     bool is_big_endian);

#endif /* BPFLENS_FINDING_H */
