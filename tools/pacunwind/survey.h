/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_SURVEY_H
#define PACUNWIND_SURVEY_H

#include "loss.h"
#include "rows.h"

/* The offsets in a file whose rules are wanted. */
struct questions {
	u64 *offsets;
	size_t count;
};

struct answer {
	struct pacunwind_rule rule;
	u32 ra_state;
};

/* What `check` and `explain` say of a file. It holds no pointer, and so fits in a pipe. */
struct survey {
	struct loss loss;
	struct pacunwind_header header;
	size_t table_size;
	size_t nr_functions;
	u64 cfi_size;
	u64 code_start;		/* offsets in the file */
	u64 code_end;
	u64 code_size;
	u64 with_cfi;		/* bytes of the code */
	u64 inferred;
	u64 with_pac;
	struct answer answers[];
};

struct survey *survey_file(const char *path, const struct questions *questions,
			   bool use_sandbox, struct error *error);

#endif /* PACUNWIND_SURVEY_H */
