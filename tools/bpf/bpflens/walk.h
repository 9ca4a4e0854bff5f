/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_WALK_H
#define BPFLENS_WALK_H

#include "finding.h"

/* What the user says that a setting will be. */
struct choice {
	const char *name;
	u64 value;
};

/* One object on one target. @budget is how many instructions to follow in each program. */
struct job {
	const struct object *object;
	const struct resolution *resolutions;
	bool relaxes_context;
	const struct choice *choices;
	size_t nr_choices;
	u64 budget;
};

void walk_object(const struct job *job, struct findings *findings);

#endif /* BPFLENS_WALK_H */
