// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whether a problem is reached whatever the settings are, or only under some.
 *
 * The verifier follows both sides of a branch on the program's input, and one side of a
 * branch on a setting. So a problem is certain if it can still be reached after each
 * branch on a setting has gone the less helpful way.
 */

#include <stdlib.h>
#include <string.h>

#include "paths.h"

struct graph {
	const struct paths *paths;
	/* The edges into each node are a list. Edge 2N + I is next[I] of node N. */
	u32 *first_edge;
	u32 *next_edge;
	u32 *queue;
	bool *is_out;
	bool *reaches;
};

static void *zeros(size_t count, size_t size)
{
	return check_allocation(calloc(count, size));
}

static void make_graph(struct graph *g, const struct paths *paths)
{
	size_t count = paths->nr_nodes;

	*g = (struct graph){ paths, zeros(count, sizeof(u32)), zeros(2 * count, sizeof(u32)),
			     zeros(count, sizeof(u32)), zeros(count, 1), zeros(count, 1) };
	memset(g->first_edge, 0xff, count * sizeof(u32));
	for (u32 n = 0; n < count; n++) {
		for (u32 i = 0; i < paths->nodes[n].nr_next; i++) {
			u32 *first = &g->first_edge[paths->nodes[n].next[i]];

			g->next_edge[2 * n + i] = *first;
			*first = 2 * n + i;
		}
	}
}

/* Mark the nodes that lead to a sighting by way of nodes that are not out. */
static void find_reaching(struct graph *g, const struct sighting *sightings, size_t count)
{
	size_t length = 0;

	memset(g->reaches, false, g->paths->nr_nodes);
	for (size_t i = 0; i < count; i++) {
		if (!g->reaches[sightings[i].node])
			g->queue[length++] = sightings[i].node;
		g->reaches[sightings[i].node] = true;
	}

	for (size_t i = 0; i < length; i++) {
		u32 edge = g->first_edge[g->queue[i]];

		for (; edge != NONE; edge = g->next_edge[edge]) {
			if (g->reaches[edge / 2] || g->is_out[edge / 2])
				continue;
			g->reaches[edge / 2] = true;
			g->queue[length++] = edge / 2;
		}
	}
}

/* Returns a node of @decider at which the sightings can be avoided for good, or NULL. */
static const struct node *find_way_round(struct graph *g, const struct sighting *sightings,
					 size_t count, enum decider decider)
{
	const struct node *nodes = g->paths->nodes, *blamed = NULL;
	bool has_changed = true;

	memset(g->is_out, false, g->paths->nr_nodes);
	find_reaching(g, sightings, count);

	while (has_changed && g->reaches[0]) {
		has_changed = false;
		for (u32 n = 0; n < g->paths->nr_nodes; n++) {
			const struct node *node = &nodes[n];

			if (node->decider != decider || node->nr_next < 2 || g->is_out[n] ||
			    g->reaches[node->next[0]] == g->reaches[node->next[1]])
				continue;
			g->is_out[n] = true;
			has_changed = true;
			blamed = blamed ?: node;
		}
		find_reaching(g, sightings, count);
	}
	return g->reaches[0] ? NULL : blamed;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;

	return (a->site > b->site) - (a->site < b->site) ?: (int)a->problem - (int)b->problem ?:
	       (a->relocation > b->relocation) - (a->relocation < b->relocation);
}

void paths_judge(struct paths *paths, const struct function *program,
		 const struct resolution *resolutions, struct findings *findings)
{
	struct sighting *first = paths->sightings, *end;
	struct graph g;

	if (!paths->nr_sightings)
		return;

	make_graph(&g, paths);
	qsort(first, paths->nr_sightings, sizeof(*first), compare_sightings);
	for (end = first + paths->nr_sightings; first < end;) {
		struct finding *finding = APPEND(findings->all, findings->count);
		const struct node *gate;
		size_t count = 1;

		while (first + count < end && !compare_sightings(first, first + count))
			count++;

		*finding = (struct finding){
			.problem = first->problem,
			.verdict = verdict_of(first->problem),
			.program = program,
			.site = first->site,
			.resolution = first->relocation == NONE ? NULL :
				      &resolutions[first->relocation],
		};
		gate = find_way_round(&g, first, count, BY_A_SETTING);
		if (gate) {
			finding->verdict = CONDITIONAL;
			finding->setting = gate->setting;
		} else if (find_way_round(&g, first, count, BY_WHAT_WAS_FORGOTTEN)) {
			finding->verdict = UNKNOWN;
		}
		first += count;
	}

	free(g.first_edge);
	free(g.next_edge);
	free(g.queue);
	free(g.is_out);
	free(g.reaches);
}
