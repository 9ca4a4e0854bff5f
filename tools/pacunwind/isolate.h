/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_ISOLATE_H
#define PACUNWIND_ISOLATE_H

#include "compile.h"

int compile_isolated(struct table *table, struct loss *loss, int fd, struct error *error);
char *interpreter_isolated(int fd);

#endif /* PACUNWIND_ISOLATE_H */
