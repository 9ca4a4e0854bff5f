// SPDX-License-Identifier: GPL-2.0-only
/*
 * The interpreter of call frame instructions.
 *
 * libdw has one, but it does not report RA_SIGN_STATE, and it answers for one
 * address at a time by running the function's program again from its start. This
 * one makes a single pass, and follows only the columns that a walk needs.
 */

#include <dwarf.h>
#include <stdlib.h>

#include "cfi.h"
#include "expr.h"

/* From "DWARF for the Arm 64-bit Architecture". */
#define DWARF_REG_RA_SIGN_STATE		34
#define CFA_SET_RA_STATE		0x2b
#define CFA_NEGATE_RA_STATE_WITH_PC	0x2c
#define CFA_NEGATE_RA_STATE		0x2d

/* Three instructions keep an operand in the low bits of their opcode. */
#define CFA_OPERAND			0x3f

/* Compilers nest DW_CFA_remember_state once or twice. */
#define MAX_REMEMBERED			1024

enum column { COLUMN_RA, COLUMN_FP, COLUMN_RA_STATE, COLUMN_OTHER, NR_COLUMNS };

struct cfi_state {
	struct term columns[NR_COLUMNS];
	/* DW_CFA_def_cfa_register goes back to the offset from before an expression. */
	u64 cfa_register;
	u64 cfa_offset;
	struct term cfa_expression;
	bool cfa_is_expression;
};

struct machine {
	const struct frame_section *section;
	const struct cie *cie;
	struct reader program;
	u64 address;
	struct cfi_state state;
	struct cfi_state *remembered;
	size_t nr_remembered;
};

static enum column column_of(const struct machine *m, u64 reg)
{
	if (reg == m->cie->ra_column)
		return COLUMN_RA;
	if (reg == PACUNWIND_BASE_FP)
		return COLUMN_FP;
	return reg == DWARF_REG_RA_SIGN_STATE ? COLUMN_RA_STATE : COLUMN_OTHER;
}

static struct term at_cfa(const struct machine *m, u64 factored, bool load)
{
	return (struct term){
		.base = PACUNWIND_BASE_CFA,
		.offset = factored * m->cie->data_align,
		.load = load,
	};
}

static struct term read_expression(struct machine *m, bool push_cfa)
{
	return expr_reduce(read_block(&m->program, read_uleb(&m->program)), push_cfa);
}

static void restore_column(struct machine *m, u64 reg)
{
	enum column column = column_of(m, reg);

	if (m->cie->initial)
		m->state.columns[column] = m->cie->initial->columns[column];
}

/* The instructions that give a rule to the register in their first operand. */
static void define_column(struct machine *m, u8 op)
{
	struct reader *program = &m->program;
	u64 reg = read_uleb(program);
	struct term *term = &m->state.columns[column_of(m, reg)];

	switch (op) {
	case DW_CFA_undefined:
		*term = (struct term){ .base = PACUNWIND_BASE_LOST };
		break;
	case DW_CFA_same_value:
		*term = term_of_register(reg, 0);
		break;
	case DW_CFA_register:
		*term = term_of_register(read_uleb(program), 0);
		break;
	case DW_CFA_offset_extended:
	case DW_CFA_val_offset:
		*term = at_cfa(m, read_uleb(program), op == DW_CFA_offset_extended);
		break;
	case DW_CFA_offset_extended_sf:
	case DW_CFA_val_offset_sf:
		*term = at_cfa(m, read_sleb(program), op == DW_CFA_offset_extended_sf);
		break;
	case DW_CFA_GNU_negative_offset_extended:
		*term = at_cfa(m, -read_uleb(program), true);
		break;
	case DW_CFA_expression:
		*term = term_load(read_expression(m, true));
		break;
	case DW_CFA_val_expression:
		*term = read_expression(m, true);
		break;
	case DW_CFA_restore_extended:
		restore_column(m, reg);
		break;
	}
}

static void define_cfa(struct machine *m, u8 op)
{
	struct cfi_state *state = &m->state;

	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register) {
		state->cfa_register = read_uleb(&m->program);
		state->cfa_is_expression = false;
	}

	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_offset) {
		state->cfa_offset = read_uleb(&m->program);
	} else if (op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_offset_sf) {
		state->cfa_offset = (u64)read_sleb(&m->program) * m->cie->data_align;
	} else if (op == DW_CFA_def_cfa_expression) {
		state->cfa_expression = read_expression(m, false);
		state->cfa_is_expression = true;
	}
}

static struct flaw execute(struct machine *m)
{
	struct term *ra_state = &m->state.columns[COLUMN_RA_STATE];
	struct reader *program = &m->program;
	u8 op = read_u8(program);

	switch (op) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + CFA_OPERAND:
		m->address += (op & CFA_OPERAND) * m->cie->code_align;
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		m->address += read_unsigned(program, 1 << (op - DW_CFA_advance_loc1)) *
			      m->cie->code_align;
		break;
	case DW_CFA_set_loc:
		m->address = read_address(program, m->section, m->cie->address_encoding);
		break;

	case DW_CFA_offset ... DW_CFA_offset + CFA_OPERAND:
		m->state.columns[column_of(m, op & CFA_OPERAND)] =
			at_cfa(m, read_uleb(program), true);
		break;
	case DW_CFA_restore ... DW_CFA_restore + CFA_OPERAND:
		restore_column(m, op & CFA_OPERAND);
		break;
	case DW_CFA_undefined:
	case DW_CFA_same_value:
	case DW_CFA_register:
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_GNU_negative_offset_extended:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
	case DW_CFA_expression:
	case DW_CFA_val_expression:
	case DW_CFA_restore_extended:
		define_column(m, op);
		break;

	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
	case DW_CFA_def_cfa_expression:
		define_cfa(m, op);
		break;

	/* Compilers count on these two to save the CFA as well as the columns. */
	case DW_CFA_remember_state:
		if (m->nr_remembered == MAX_REMEMBERED)
			return flaw_corrupt("too many remembered states");
		m->remembered = xgrow(m->remembered, m->nr_remembered, sizeof(m->state));
		m->remembered[m->nr_remembered++] = m->state;
		break;
	case DW_CFA_restore_state:
		if (!m->nr_remembered)
			return flaw_corrupt("it restores a state that was never remembered");
		m->state = m->remembered[--m->nr_remembered];
		break;

	case CFA_NEGATE_RA_STATE:
		ra_state->offset = ra_state->offset ? 0 : RA_SIGNED;
		break;
	case CFA_NEGATE_RA_STATE_WITH_PC:
		ra_state->offset = ra_state->offset ? 0 : RA_SIGNED_WITH_PC;
		break;
	case CFA_SET_RA_STATE:
		ra_state->offset = read_uleb(program);
		read_sleb(program);	/* where it was signed: for authenticating */
		break;

	case DW_CFA_GNU_args_size:
		read_uleb(program);
		break;
	case DW_CFA_nop:
		break;
	default:
		/* Its operands cannot be told from the next instruction. */
		return flaw_unknown("unknown call frame instruction");
	}
	return program->failed ? flaw_corrupt("an instruction is cut short") : flaw_none();
}

static bool narrow(struct pacunwind_value *value, struct term term, u8 max_base)
{
	*value = (struct pacunwind_value){
		.offset = term.offset,
		.vg = term.vg,
		.base = term.base,
		.load = term.load,
	};
	return term.base <= max_base && (u64)value->offset == term.offset &&
	       (u64)value->vg == term.vg;
}

static struct term cfa_of(const struct cfi_state *state)
{
	return state->cfa_is_expression ? state->cfa_expression :
					  term_of_register(state->cfa_register, state->cfa_offset);
}

/*
 * In an SVE frame GCC gives a slot by its distance from SP, and lets that stand when
 * SP moves on. A slot does not move, so tie it to the CFA in the row that gives it.
 */
static void anchor_slots(struct cfi_state *state)
{
	struct term cfa = cfa_of(state);

	for (enum column column = COLUMN_RA; column <= COLUMN_FP; column++) {
		struct term *slot = &state->columns[column];

		if (slot->load && slot->base == PACUNWIND_BASE_SP && cfa.base == slot->base &&
		    !cfa.load) {
			slot->base = PACUNWIND_BASE_CFA;
			slot->offset -= cfa.offset;
			slot->vg -= cfa.vg;
		}
	}
}

static struct pacunwind_rule rule_of(const struct cfi_state *state)
{
	struct pacunwind_rule rule = { .kind = PACUNWIND_KIND_CFI };

	if (state->columns[COLUMN_RA].base == PACUNWIND_BASE_LOST)
		return (struct pacunwind_rule){ .kind = PACUNWIND_KIND_OUTERMOST };

	if (!narrow(&rule.cfa, cfa_of(state), PACUNWIND_BASE_SP) ||
	    !narrow(&rule.ra, state->columns[COLUMN_RA], PACUNWIND_BASE_CFA))
		return (struct pacunwind_rule){ .kind = PACUNWIND_KIND_UNSUPPORTED };

	if (!narrow(&rule.fp, state->columns[COLUMN_FP], PACUNWIND_BASE_LOST))
		rule.fp = (struct pacunwind_value){ .base = PACUNWIND_BASE_LOST };
	return rule;
}

static void run_cie(const struct frames *frames, struct cie *cie)
{
	struct machine m = {
		.section = frames->section,
		.cie = cie,
		.program = cie->program,
		.state = {
			.columns[COLUMN_RA] = term_of_register(cie->ra_column, 0),
			.columns[COLUMN_FP] = term_of_register(PACUNWIND_BASE_FP, 0),
			.cfa_register = -1,
		},
	};

	while (!cie->flaw.fault && reader_has_more(&m.program))
		cie->flaw = execute(&m);
	free(m.remembered);

	cie->initial = xcalloc(1, sizeof(*cie->initial));
	*cie->initial = m.state;
}

static struct flaw run_fde(const struct frames *frames, const struct fde *fde, u64 start,
			   u64 end, struct rows *rows)
{
	struct machine m = {
		.section = frames->section,
		.cie = fde->cie,
		.program = fde->program,
		.address = fde->address,
		.state = *fde->cie->initial,
	};
	struct flaw flaw = fde->cie->flaw;

	while (!flaw.fault && start < end) {
		u64 address = m.address, next = end;

		/* The state is that of a row once the program moves past the row. */
		while (!flaw.fault && m.address == address && reader_has_more(&m.program))
			flaw = execute(&m);
		anchor_slots(&m.state);

		if (m.address < address)
			flaw = flaw_corrupt("its rows go backwards");
		else if (m.address > address)
			next = fde->start + MIN(m.address - fde->address, end - fde->start);

		if (!flaw.fault && next > start) {
			rows_add(rows, start, rule_of(&m.state),
				 MIN(m.state.columns[COLUMN_RA_STATE].offset, RA_SIGNED_WITH_PC));
			start = next;
		}
	}

	free(m.remembered);
	return flaw;
}

/*
 * Add the rows of @fde that are within [@start, @end) of the file. If any of its CFI
 * cannot be used, the whole range gets one row that says so. Nothing is inferred
 * there either: the instructions need not show what that CFI was there to say.
 */
void cfi_run(const struct frames *frames, const struct fde *fde, u64 start, u64 end,
	     struct rows *rows)
{
	const struct pacunwind_rule unsupported = { .kind = PACUNWIND_KIND_UNSUPPORTED };
	size_t first_row = rows->nr_rows;
	struct flaw flaw;

	if (!fde->cie->initial)
		run_cie(frames, fde->cie);

	flaw = run_fde(frames, fde, start, end, rows);
	if (!flaw.fault)
		return;

	rows->nr_rows = first_row;
	rows_add(rows, start, unsupported, RA_UNSIGNED);
	loss_add(frames->loss, frames->section->name,
		 fde->cie->flaw.fault ? fde->cie->section_offset : fde->section_offset, flaw);
}
