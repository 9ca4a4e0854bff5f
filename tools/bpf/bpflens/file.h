/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_FILE_H
#define BPFLENS_FILE_H

#include "util.h"

int file_read(struct bytes *bytes, const char *path, struct error *error);
int file_unwrap_kernel(struct bytes *bytes, struct error *error);

#endif /* BPFLENS_FILE_H */
