/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_PROGRAM_H
#define BPFLENS_PROGRAM_H

#include <bpf/btf.h>
#include <linux/bpf.h>

#include "util.h"

/* A loaded program. The arrays of @info point into @arrays, so it is one allocation. */
struct program {
	struct btf *btf;
	struct bpf_prog_info info;
	u64 arrays[];
};

/* KSYM_NAME_LEN */
#define SYMBOL_NAME_SIZE	512

/* A function of a program, as the kernel names it. */
struct symbol {
	u64 address;
	u32 length;
	char name[SYMBOL_NAME_SIZE];
};

struct source_line {
	const char *file;
	const char *text;
	u32 number;
};

struct program *program_read(u32 id);
void program_free(struct program *program);
bool program_symbol(const struct program *program, u32 index, struct symbol *symbol);
bool program_line(const struct program *program, u64 start, u64 address, struct source_line *line);

#endif /* BPFLENS_PROGRAM_H */
