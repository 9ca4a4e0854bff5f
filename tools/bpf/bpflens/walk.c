// SPDX-License-Identifier: GPL-2.0-only
/*
 * Following a program's paths, as far as the verifier would.
 *
 * A branch on what is known, such as whether a field exists, goes one way. So that loops
 * end and the paths stay few, each instruction is entered in only a few distinct states.
 * After that its states are merged, which forgets what they do not agree on.
 */

#include <stdlib.h>
#include <string.h>

#include "machine.h"

#define MAX_DISTINCT	8

/* The states that an instruction has been entered in, by one chain of calls. */
struct visits {
	struct visits *other_calls;
	u32 nodes[MAX_DISTINCT + 1];
	u32 count;
};

struct walker {
	struct machine m;
	struct visits **visits;		/* by site */
	struct state **states;		/* by node, which is also the order to run them in */
	size_t nr_states;
	u64 spent;
};

static size_t size_of(const struct state *state)
{
	return offsetof(struct state, frames) + state->nr_frames * sizeof(struct frame);
}

static bool same_calls(const struct state *a, const struct state *b)
{
	for (u32 i = 0; a->nr_frames == b->nr_frames && i < a->nr_frames; i++) {
		if (a->frames[i].return_site != b->frames[i].return_site)
			return false;
	}
	return a->nr_frames == b->nr_frames;
}

/* Returns whether @into differs from @old. If it is to @merge, that is afterwards. */
static bool compare(struct state *into, const struct state *old, bool merge)
{
	bool differs = into->sized_field != old->sized_field && !merge;

	for (u32 f = 0; f < old->nr_frames && (merge || !differs); f++) {
		const struct frame *was = &old->frames[f];
		struct frame *is = &into->frames[f];

		for (int i = 0; i < MAX_BPF_REG + STACK_SLOTS; i++) {
			int slot = i - MAX_BPF_REG;
			const struct value *before = slot < 0 ? &was->regs[i] : &was->slots[slot];
			struct value *now = slot < 0 ? &is->regs[i] : &is->slots[slot];

			if (merge)
				*now = merged(*before, *now);
			differs |= !same_value(now, before);
		}
		for (int slot = 0; slot < STACK_SLOTS; slot++) {
			if (merge)
				is->slot_zeros[slot] &= was->slot_zeros[slot];
			differs |= is->slot_zeros[slot] != was->slot_zeros[slot];
		}
	}
	return differs;
}

static struct visits *visits_like(struct walker *w, const struct state *state)
{
	struct visits **link = &w->visits[state->site];

	while (*link && !same_calls(state, w->states[(*link)->nodes[0]]))
		link = &(*link)->other_calls;
	if (!*link)
		*link = check_allocation(calloc(1, sizeof(**link)));
	return *link;
}

/* The node for @state, which this may change. A new one is run later. */
static u32 node_for(struct walker *w, struct state *state)
{
	struct visits *visits = visits_like(w, state);
	u32 place = MIN(visits->count, MAX_DISTINCT);

	/* Keeping a state costs about as much as this many instructions do. */
	w->spent += 8 * state->nr_frames;

	for (u32 i = 0; i < place; i++) {
		if (!compare(state, w->states[visits->nodes[i]], false))
			return visits->nodes[i];
	}
	if (visits->count > MAX_DISTINCT && !compare(state, w->states[visits->nodes[place]], true))
		return visits->nodes[place];

	*APPEND(w->states, w->nr_states) = memcpy(check_allocation(malloc(size_of(state))), state,
						  size_of(state));
	APPEND(w->m.paths.nodes, w->m.paths.nr_nodes);
	visits->nodes[place] = w->nr_states - 1;
	visits->count = place + 1;
	return visits->nodes[place];
}

/* The current node can go on at @site. */
static void go_on_at(struct walker *w, u32 site)
{
	struct state next;
	struct node *node;
	u32 index;

	memcpy(&next, &w->m.state, size_of(&w->m.state));
	next.site = site;
	index = node_for(w, &next);
	node = &w->m.paths.nodes[w->m.node];
	node->next[node->nr_next++] = index;
}

/* A branch is a node of its own, so that what was seen on the way is not blamed on it. */
static void hand_over_to(struct walker *w, enum decider who, const char *setting)
{
	struct paths *paths = &w->m.paths;

	APPEND(w->states, w->nr_states);
	*APPEND(paths->nodes, paths->nr_nodes) = (struct node){ .decider = who,
								 .setting = setting };
	paths->nodes[w->m.node].next[paths->nodes[w->m.node].nr_next++] = paths->nr_nodes - 1;
	w->m.node = paths->nr_nodes - 1;
}

static void note_size_test(struct machine *m, const struct value *value)
{
	if (value->kind == NUMBER && value->id != NONE &&
	    m->job->resolutions[value->id].kind == BPF_CORE_FIELD_BYTE_SIZE)
		m->state.sized_field = value->id;
}

static void jump(struct walker *w, const struct site *site)
{
	struct machine *m = &w->m;
	struct value dst = top_frame(&m->state)->regs[site->insn.dst_reg];
	struct value src = machine_operand(m, site);
	u32 on = m->state.site + 1, away = m->state.site + jump_distance(&site->insn);
	const struct value *vaguer = dst.kind > src.kind ? &dst : &src;
	u8 op = BPF_OP(site->insn.code);

	if (op == BPF_JA) {
		go_on_at(w, away);
		return;
	}

	if (op != BPF_JCOND) {
		machine_use(m, &dst);
		machine_use(m, &src);
		note_size_test(m, &dst);
		note_size_test(m, &src);
		if (dst.kind == NUMBER && src.kind == NUMBER) {
			go_on_at(w, is_taken(&site->insn, dst.number, src.number) ? away : on);
			return;
		}
		if (dst.kind && src.kind && vaguer->kind == SETTING)
			hand_over_to(w, BY_A_SETTING, machine_setting_name(m, vaguer));
		else if (dst.kind && src.kind && vaguer->kind == FORGOTTEN)
			hand_over_to(w, BY_WHAT_WAS_FORGOTTEN, NULL);
	}
	go_on_at(w, on);
	go_on_at(w, away);
}

static struct frame *push_frame(struct state *state, u32 return_site)
{
	struct frame *frame = &state->frames[state->nr_frames];

	*frame = (struct frame){ .return_site = return_site };
	frame->regs[BPF_REG_10] = (struct value){ .kind = STACK, .id = state->nr_frames++ };
	return frame;
}

static void call_function(struct walker *w, const struct site *site)
{
	const struct object *object = w->m.object;
	bool is_global = object->functions[object->sites[site->index].function].is_global;
	struct state *state = &w->m.state;
	struct frame *caller = top_frame(state), *callee;

	/* The verifier refuses a chain of calls that is any deeper. */
	if (state->nr_frames == MAX_FRAMES)
		return;

	callee = push_frame(state, state->site + 1);
	for (int i = BPF_REG_1; i <= BPF_REG_5; i++) {
		if (!is_global || caller->regs[i].kind == CONTEXT)
			callee->regs[i] = caller->regs[i];
	}
	if (is_global) {
		state->nr_frames--;
		machine_call_helper(&w->m, site);
		state->nr_frames++;
	}
	memset(caller->regs, 0, BPF_REG_6 * sizeof(*caller->regs));
	go_on_at(w, site->index);
}

/* A callback is walked once, for what is wrong in it, and returns nowhere. */
static void call_helper(struct walker *w, const struct site *site)
{
	struct state *state = &w->m.state;
	u32 callback = NONE;

	for (int i = BPF_REG_1; i <= BPF_REG_5; i++) {
		if (top_frame(state)->regs[i].kind == CODE)
			callback = top_frame(state)->regs[i].id;
	}

	machine_call_helper(&w->m, site);
	go_on_at(w, state->site + 1);
	if (callback != NONE) {
		*state = (struct state){ .sized_field = NONE };
		push_frame(state, NONE);
		go_on_at(w, callback);
	}
}

static void leave(struct walker *w, const struct site *site)
{
	struct state *state = &w->m.state;
	struct frame *frame = top_frame(state);

	machine_use(&w->m, &frame->regs[BPF_REG_0]);
	if (frame->return_site == NONE)
		return;

	state->nr_frames--;
	if (!w->m.object->functions[site->function].is_global)
		top_frame(state)->regs[BPF_REG_0] = frame->regs[BPF_REG_0];
	go_on_at(w, frame->return_site);
}

/* Returns whether the node goes on with the next instruction. */
static bool step(struct walker *w, const struct site *site)
{
	struct machine *m = &w->m;
	u8 code = site->insn.code;

	/* The verifier stops there, and so does this. */
	if (site->relocation != NONE && m->job->resolutions[site->relocation].outcome) {
		if (m->job->resolutions[site->relocation].outcome == POISONED)
			machine_note(m, m->state.site, POISON_REACHED, site->relocation);
		return false;
	}

	if (is_jump(&site->insn)) {
		jump(w, site);
	} else if (BPF_CLASS(code) != BPF_JMP && BPF_CLASS(code) != BPF_JMP32) {
		machine_execute(m, site);
		m->state.site += 1 + is_wide(&site->insn);
		return true;
	} else if (BPF_OP(code) == BPF_EXIT) {
		leave(w, site);
	} else if (site->reference == REFERS_TO_CODE) {
		call_function(w, site);
	} else {
		call_helper(w, site);
	}
	return false;
}

static void run_node(struct walker *w, u32 node)
{
	const struct object *object = w->m.object;
	struct state *state = &w->m.state;
	u32 first = w->states[node]->site;

	memcpy(state, w->states[node], size_of(w->states[node]));
	w->m.node = node;

	/* A call that does not return can be the last instruction of its function. */
	while (state->site < object->nr_sites && object->sites[state->site].function != NONE) {
		w->spent++;
		if (state->site != first && object->sites[state->site].is_target) {
			go_on_at(w, state->site);
			return;
		}
		if (!step(w, &object->sites[state->site]))
			return;
	}
}

static void free_walker(struct walker *w)
{
	for (size_t i = 0; i < w->nr_states; i++) {
		struct visits **link = w->states[i] ? &w->visits[w->states[i]->site] : NULL;

		while (link && *link) {
			struct visits *visits = *link;

			*link = visits->other_calls;
			free(visits);
		}
		free(w->states[i]);
	}
	free(w->states);
	free(w->m.loads);
	free(w->m.paths.nodes);
	free(w->m.paths.sightings);
}

static void walk_program(const struct job *job, const struct function *program,
			 struct visits **visits, struct findings *findings)
{
	struct walker w = {
		.m = { .job = job, .object = job->object, .section = program->section },
		.visits = visits,
	};
	size_t node = 0;

	w.m.state.site = program->start;
	w.m.state.sized_field = NONE;
	push_frame(&w.m.state, NONE)->regs[BPF_REG_1].kind = CONTEXT;
	node_for(&w, &w.m.state);

	for (; node < w.nr_states && w.spent < job->budget; node++) {
		if (w.states[node])
			run_node(&w, node);
	}

	paths_judge(&w.m.paths, program, job->resolutions, findings);
	if (node < w.nr_states)
		*APPEND(findings->all, findings->count) =
			(struct finding){ .problem = TOO_COMPLEX, .verdict = UNKNOWN,
					  .program = program, .site = program->start };
	free_walker(&w);
}

void walk_object(const struct job *job, struct findings *findings)
{
	const struct object *object = job->object;
	struct visits **visits = check_allocation(calloc(object->nr_sites + 1, sizeof(*visits)));

	for (size_t i = 0; i < object->nr_relocations; i++) {
		u32 site = object->relocations[i].insn_off;

		if (job->resolutions[i].outcome == REFUSED && object->sites[site].function != NONE)
			*APPEND(findings->all, findings->count) =
				(struct finding){ .problem = OBJECT_REFUSED, .verdict = FAIL,
						  .site = site,
						  .resolution = &job->resolutions[i] };
	}

	for (size_t i = 0; i < object->nr_functions; i++) {
		if (object->functions[i].is_program)
			walk_program(job, &object->functions[i], visits, findings);
	}
	free(visits);
}
