/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_LOSS_H
#define PACUNWIND_LOSS_H

#include "util.h"

/* Why a piece of CFI cannot be used. The worse comes later. */
enum cfi_fault {
	CFI_SOUND,
	CFI_UNKNOWN,	/* it may be right, and newer than this program */
	CFI_CORRUPT,
};

/* The CFI that a file's table had to do without. Start with it zeroed. */
struct loss {
	enum cfi_fault worst;
	size_t nr_entries;
	struct error example;	/* the first fault of the worst kind */
};

/* What is wrong with one CIE or FDE. */
struct flaw {
	enum cfi_fault fault;
	const char *cause;
};

static inline struct flaw flaw_none(void)
{
	return (struct flaw){ CFI_SOUND, NULL };
}

static inline struct flaw flaw_unknown(const char *cause)
{
	return (struct flaw){ CFI_UNKNOWN, cause };
}

static inline struct flaw flaw_corrupt(const char *cause)
{
	return (struct flaw){ CFI_CORRUPT, cause };
}

void loss_add(struct loss *loss, const char *section, u64 offset, struct flaw flaw);
void loss_report(const struct loss *loss, const char *file);

#endif /* PACUNWIND_LOSS_H */
