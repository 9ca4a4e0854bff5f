/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_REPAIR_H
#define PACUNWIND_REPAIR_H

#include "image.h"
#include "rows.h"

int repair(struct rows *rows, struct image *image, struct error *error);

#endif /* PACUNWIND_REPAIR_H */
