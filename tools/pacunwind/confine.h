/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_CONFINE_H
#define PACUNWIND_CONFINE_H

#include "util.h"

/* Ten times what the largest real libraries take, even under emulation. */
#define MAX_CPU_SECONDS	120
#define MAX_MEMORY_GIB	4

int drop_capabilities(struct error *error);
int confine_self(struct error *error);

#endif /* PACUNWIND_CONFINE_H */
