/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_INFER_H
#define PACUNWIND_INFER_H

#include "insn.h"
#include "rows.h"

bool is_padding(const u32 *code, size_t count);
void infer_rows(const u32 *code, size_t count, u64 offset,
		const struct rows *known, struct rows *rows);

#endif /* PACUNWIND_INFER_H */
