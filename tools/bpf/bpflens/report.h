/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_REPORT_H
#define BPFLENS_REPORT_H

#include "util.h"

void report_print(json_t *report);

#endif /* BPFLENS_REPORT_H */
