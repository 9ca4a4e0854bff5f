/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Frames that have tripped other unwinders, whatever today's compilers emit.
 */

	.macro	function, name
	.globl	\name
	.type	\name, %function
\name:
	.endm

	.macro	push_and_call
	stp	x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	mov	x2, x0
	mov	x0, x1
	blr	x2
	.endm

	.macro	pop
	ldp	x29, x30, [sp], #16
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	.endm

	.text

/* The CFI after the first epilogue forgets that the address is signed again. */
	function two_epilogues
	.cfi_startproc
	paciasp
	.cfi_negate_ra_state
	push_and_call
	tbz	x0, #0, 1f
	pop
	autiasp
	.cfi_negate_ra_state
	ret
1:	.cfi_def_cfa_offset 16
	.cfi_offset x29, -16
	.cfi_offset x30, -8
	nop
	pop
	autiasp
	ret
	.cfi_endproc

/* Both changes of the sign state come one instruction before the deed. */
	function early_sign_state
	.cfi_startproc
	.cfi_negate_ra_state
	paciasp
	push_and_call
	pop
	.cfi_negate_ra_state
	autiasp
	ret
	.cfi_endproc

	function return_in_x15
	.cfi_startproc
	bti	c
	mov	x15, x30
	.cfi_register x30, x15
	bl	1f
	ret	x15
	.cfi_endproc
1:	.cfi_startproc
	add	w0, w0, #1
	ret
	.cfi_endproc

/* What follows is data here. Each nop marks a place where its frame is set up. */
	.section .rodata
	.balign	4
	.globl	jit_start, jit_like_go, jit_end

/* Its locals are above its frame record, so SP is not the record's end. */
jit_start:
	paciasp
	stp	x29, x30, [sp, #-96]!
	mov	x29, sp
	nop
	mov	x2, x0
	mov	x0, x1
	blr	x2
	nop
	ldp	x29, x30, [sp], #96
	autiasp
	ret

/* Go keeps LR at SP and x29 below it, so its records are aligned to 8 only. */
	.macro	go_prologue
	str	x30, [sp, #-32]!
	stur	x29, [sp, #-8]
	sub	x29, sp, #8
	nop
	.endm

	.macro	go_epilogue
	ldp	x29, x30, [sp, #-8]
	add	sp, sp, #32
	ret
	.endm

jit_like_go:
	go_prologue
	bl	1f
	go_epilogue
1:	go_prologue
	go_epilogue
jit_end:

	.section .note.GNU-stack, "", %progbits
