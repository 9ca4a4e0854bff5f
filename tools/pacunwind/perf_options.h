/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_PERF_OPTIONS_H
#define PACUNWIND_PERF_OPTIONS_H

#include "util.h"

enum perf_value {
	VALUE_NONE,
	VALUE_OPTIONAL,		/* and only in the option's own word */
	VALUE_REQUIRED,		/* there, or else it is the next word, whatever that is */
};

/* An option of `perf record`. */
struct perf_option {
	char letter;		/* or zero */
	char *name;		/* or empty */
	enum perf_value value;
};

struct perf_options {
	struct perf_option *list;
	size_t count;
};

/* What a long option on a command line stands for. */
struct perf_match {
	const struct perf_option *option;
	bool is_negated;
};

int perf_options_read(struct perf_options *options, struct error *error);
const struct perf_option *perf_option_by_letter(const struct perf_options *options, char letter);
int perf_option_by_name(const struct perf_options *options, const char *word,
			struct perf_match *match, struct error *error);

#endif /* PACUNWIND_PERF_OPTIONS_H */
