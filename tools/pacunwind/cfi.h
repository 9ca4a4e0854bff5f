/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_CFI_H
#define PACUNWIND_CFI_H

#include "frames.h"
#include "rows.h"

void cfi_run(const struct frames *frames, const struct fde *fde, u64 start, u64 end,
	     struct rows *rows);

#endif /* PACUNWIND_CFI_H */
