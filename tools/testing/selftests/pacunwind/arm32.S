/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A 32-bit program that takes one page fault under an APCS frame, whose return
 * address is 0x1234.
 */

	.arm
	.globl	_start
_start:
	mov	r0, #0
	movw	lr, #0x1234
	mov	ip, sp
	push	{r0, ip, lr, pc}
	add	fp, sp, #12
	ldr	r1, =untouched
	str	r0, [r1]
	mov	r7, #1			@ exit
	svc	#0

	.bss
	.balign	65536
untouched:
	.space	4
