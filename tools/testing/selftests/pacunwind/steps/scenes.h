/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SCENES_H
#define SCENES_H

#define noinline	__attribute__((__noinline__))

/* Keep a value, or the memory at a pointer, from being optimised away. */
#define USE(x)		({ asm volatile("" : : "r"(x) : "memory"); })

typedef int callback_t(int);

/* scenes.c */
int leaf(int n);
int middle(int n);
void on_signal(int number);
void scene_frames(void);
void scene_huge(void);
void scene_libc(void);
void scene_vdso(void);
void scene_jumps(void);
void scene_threads(void);
void scene_deep(void);
void scene_no_unwind_sections(void);
void scene_sign_state(void);

/* bare.c, sve.c and throw.cc */
int bare_call(callback_t *callback, int n);
void scene_sve(void);
void scene_exceptions(void);

/* by_hand.S */
int two_epilogues(callback_t *callback, int n);
int early_sign_state(callback_t *callback, int n);
int return_in_x15(int n);

/* Code to be copied to memory that has no file. */
extern char jit_start[], jit_like_go[], jit_end[];

#endif /* SCENES_H */
