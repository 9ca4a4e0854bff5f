/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_PATHS_H
#define BPFLENS_PATHS_H

#include "finding.h"

/* Who decides which way a program goes from a node. */
enum decider { BY_ITS_INPUT, BY_A_SETTING, BY_WHAT_WAS_FORGOTTEN };

/* A run of instructions, in one state. The first node is the program's start. */
struct node {
	enum decider decider;
	const char *setting;
	u32 next[2];
	u32 nr_next;
};

/* A problem that the program has if it gets to a node. */
struct sighting {
	u32 site;
	enum problem problem;
	u32 relocation;
	u32 node;
};

struct paths {
	struct node *nodes;
	size_t nr_nodes;
	struct sighting *sightings;
	size_t nr_sightings;
};

void paths_judge(struct paths *paths, const struct function *program,
		 const struct resolution *resolutions, struct findings *findings);

#endif /* BPFLENS_PATHS_H */
