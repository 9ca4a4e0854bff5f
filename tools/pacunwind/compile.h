/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_COMPILE_H
#define PACUNWIND_COMPILE_H

#include "loss.h"
#include "rows.h"

/* A table as the kernel takes it. */
struct table {
	void *data;
	size_t size;
};

/* A file's table, and what `pacunwind check` says of it. */
struct compiled {
	struct rows rows;
	struct table table;
	struct loss loss;
	size_t nr_functions;
	u64 cfi_size;
	u64 code_size;
	u64 code_start;		/* offsets in the file */
	u64 code_end;
};

int compile(struct compiled *compiled, int fd, struct error *error);
void compiled_free(struct compiled *compiled);

#endif /* PACUNWIND_COMPILE_H */
