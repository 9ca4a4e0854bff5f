/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_LANDING_H
#define PACUNWIND_LANDING_H

#include "image.h"
#include "rows.h"

int landing_mend(struct rows *rows, size_t first_row, struct image *image, u64 start, u64 end,
		 struct error *error);

#endif /* PACUNWIND_LANDING_H */
