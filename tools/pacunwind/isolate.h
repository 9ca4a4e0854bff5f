/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_ISOLATE_H
#define PACUNWIND_ISOLATE_H

#include "compile.h"

int compile_isolated(struct table *table, int fd, struct error *error);

#endif /* PACUNWIND_ISOLATE_H */
