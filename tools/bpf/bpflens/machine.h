/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_MACHINE_H
#define BPFLENS_MACHINE_H

#include "paths.h"
#include "value.h"
#include "walk.h"

#define MAX_FRAMES	8
#define STACK_SLOTS	64

/* As the verifier does, this knows what is at the start of a slot, and which bytes are zero. */
struct frame {
	struct value regs[MAX_BPF_REG];
	struct value slots[STACK_SLOTS];
	u8 slot_sizes[STACK_SLOTS];
	u8 slot_zeros[STACK_SLOTS];
	u32 return_site;
};

/**
 * struct state - Where a path has got to. It is allocated with only the frames in use.
 * @site: The next instruction.
 * @nr_frames: How deep in calls it is.
 * @sized_field: The size relocation that it last branched on, or NONE.
 * @frames: The outermost first.
 */
struct state {
	u32 site;
	u32 nr_frames;
	u32 sized_field;
	struct frame frames[MAX_FRAMES];
};

/* A load of a plain bitfield, for a value of kind BITS. */
struct bitfield_load {
	u32 site;
	u32 relocation;
	u64 offset;
	u32 size;
};

/* The walk of one program. */
struct machine {
	const struct job *job;
	const struct object *object;
	const char *section;
	struct state state;
	struct paths paths;
	u32 node;
	struct bitfield_load *loads;
	size_t nr_loads;
};

static inline struct frame *top_frame(struct state *state)
{
	return &state->frames[state->nr_frames - 1];
}

void machine_note(struct machine *m, u32 site, enum problem problem, u32 relocation);
struct value machine_operand(struct machine *m, const struct site *site);
void machine_use(struct machine *m, struct value *value);
const char *machine_setting_name(const struct machine *m, const struct value *value);
void machine_execute(struct machine *m, const struct site *site);
void machine_call_helper(struct machine *m, const struct site *site);

#endif /* BPFLENS_MACHINE_H */
