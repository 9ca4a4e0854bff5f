/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A 32-bit program that spins under one APCS frame, whose return address is 0x1234.
 */

	.arm
	.globl	_start
_start:
	mov	r0, #0
	movw	lr, #0x1234
	mov	ip, sp
	push	{r0, ip, lr, pc}
	add	fp, sp, #12
	mov	r0, #0x20000000
1:	subs	r0, r0, #1
	bne	1b
	mov	r7, #1			@ exit
	svc	#0
