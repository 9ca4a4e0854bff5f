// SPDX-License-Identifier: GPL-2.0-only
/*
 * An account of the CFI that could not be used. A bad entry costs its own function
 * and no other, so it is no error, but the user should hear of it.
 */

#include <inttypes.h>

#include "loss.h"

/* Count the entry at @offset of @section. */
void loss_add(struct loss *loss, const char *section, u64 offset, struct flaw flaw)
{
	loss->nr_entries++;
	if (flaw.fault <= loss->worst)
		return;

	loss->worst = flaw.fault;
	set_error(&loss->example, "corrupt CFI%s in the entry at %s+0x%" PRIx64 ": %s",
		  flaw.fault == CFI_UNKNOWN ? ", or a newer form of it," : "", section, offset,
		  flaw.cause);
}

/* Warn of the loss, if there was any. @loss may have come from the sandbox. */
void loss_report(const struct loss *loss, const char *file)
{
	if (loss->nr_entries)
		warn_printable("%s: %.*s; leaving out %zu of its entries", file,
			       (int)sizeof(loss->example.text), loss->example.text,
			       loss->nr_entries);
}
