/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * CFI that compilers emit rarely, or not yet. It is read and never run.
 * compiler_test.py has the rule that each label should get.
 */

	.macro	at, label
\label:	nop
	.endm

	.text

	.cfi_startproc
	.cfi_b_key_frame
	at	entry
	.cfi_negate_ra_state
	.cfi_def_cfa_offset 32
	.cfi_offset x29, -32
	.cfi_offset x30, -24
	at	body
	.cfi_remember_state
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	.cfi_negate_ra_state
	at	first_exit
	.cfi_restore_state
	at	second_body
	.cfi_endproc

	.cfi_startproc
	.cfi_escape 0x2c			/* negate_ra_state_with_pc */
	at	with_pc
	.cfi_escape 0x2b, 0, 0			/* set_ra_state */
	at	set_unsigned
	.cfi_escape 0x2b, 2, 0x7e
	at	set_with_pc
	.cfi_escape 0x16, 34, 1, 0x31		/* val_expression: lit1 */
	at	state_by_expression
	.cfi_endproc

	.cfi_startproc
	/* CFA = sp + 16 + 24 * VG, as clang spells it */
	.cfi_escape 0x0f, 12, 0x8f, 0, 0x11, 16, 0x22, 0x11, 24, 0x92, 46, 0, 0x1e, 0x22
	/* x30 is at CFA - 8 - 8 * VG */
	.cfi_escape 0x10, 30, 10, 0x11, 0x78, 0x22, 0x11, 0x78, 0x92, 46, 0, 0x1e, 0x22
	at	sve
	.cfi_escape 0x0f, 3, 0x8f, 8, 0x06	/* CFA = [sp + 8] */
	.cfi_undefined x29
	at	indirect
	.cfi_escape 0x0f, 4, 0x8f, 0, 0x3f, 0x1a	/* CFA = sp & 15 */
	at	masked
	.cfi_endproc

	.cfi_startproc
	.cfi_return_column x15
	at	in_x15
	.cfi_register x15, x13
	.cfi_def_cfa x19, 1 << 20
	at	in_x13
	.cfi_undefined x15
	at	outermost
	.cfi_endproc

	/* CFI with the faults that real toolchains have. This is late, then silent. */
	.cfi_startproc
	stp	x29, x30, [sp, #-32]!
late_prologue:
	mov	x29, sp
	.cfi_def_cfa x29, 32
	.cfi_offset x29, -32
	.cfi_offset x30, -24
late_reload:
	ldp	x29, x30, [sp], #32
late_authenticate:
	autiasp
late_tail_call:
	b	entry
	.cfi_endproc

	/* This gives a slot from SP, and then moves SP. */
	.cfi_startproc
	.cfi_def_cfa_offset 16
	.cfi_escape 0x10, 30, 2, 0x8f, 8	/* x30 is at sp + 8 */
	nop
	.cfi_def_cfa_offset 64
	at	moved_on
	.cfi_endproc

	/* This leaves out the two words that the PLT pushed, as glibc's resolver does. */
	.cfi_startproc
resolver_entry:
	bti	c
	.cfi_offset x30, 8
	stp	x8, x9, [sp, #-208]!
	.cfi_def_cfa_offset 208
	at	resolver_body
	.cfi_endproc

	/* From here on there is no CFI. */
	at	before_trampoline
trampoline:
	mov	x8, #139
	svc	#0

bare_entry:
	stp	x29, x30, [sp, #-48]!
bare_saved:
	mov	x29, sp
	sub	sp, sp, x0
bare_call:
	bl	bare_entry
	mov	sp, x29
	ldp	x29, x30, [sp], #48
bare_return:
	ret

never_returns:
	bl	bare_entry
	ret

computed_jump:
	br	x3
