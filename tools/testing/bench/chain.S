/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * 256 functions, each with its own length and size of frame, in the form that GCC
 * gives them. Each calls the next one in the array at x0. They keep frame records,
 * so that the stock walk finds the same frames.
 */

	.macro	link
	.text
	.balign	16
1:	.cfi_startproc
	paciasp
	.cfi_negate_ra_state
	stp	x29, x30, [sp, #-(16 + \@ % 30 * 16)]!
	.cfi_def_cfa_offset 16 + \@ % 30 * 16
	.cfi_offset x29, -(16 + \@ % 30 * 16)
	.cfi_offset x30, -(8 + \@ % 30 * 16)
	mov	x29, sp
	.fill	\@ * 37 % 61, 4, 0xd503201f
	ldr	x1, [x0], #8
	blr	x1
	.fill	\@ * 11 % 23, 4, 0xd503201f
	ldp	x29, x30, [sp], #(16 + \@ % 30 * 16)
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	autiasp
	.cfi_negate_ra_state
	ret
	.cfi_endproc

	.data
	.quad	1b
	.endm

	.data
	.balign	8
	.globl	links
links:
	.rept	256
	link
	.endr

	.section .note.GNU-stack, "", %progbits
