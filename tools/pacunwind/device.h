/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_DEVICE_H
#define PACUNWIND_DEVICE_H

#include "compile.h"
#include "source.h"

#define CAP_PARAMETER	"/sys/module/pacunwind/parameters/max_mib"

/* What a command does with the device. */
enum device_use {
	DEVICE_READ,
	DEVICE_UNLOAD,	/* needs privilege */
	DEVICE_LOAD,	/* and loads the module if need be */
};

int device_open(enum device_use use, struct error *error);
int device_load(int device, const struct source *source, const struct table *table,
		u32 flags, struct error *error);
bool device_hold(int device, const struct source *source);
int device_sweep(int device);
bool device_next_table(int device, struct pacunwind_table_info *info);
int device_unload(int device, const struct source *source, u32 flags,
		  struct error *error);
int device_stats(int device, struct pacunwind_stats *stats, struct error *error);

#endif /* PACUNWIND_DEVICE_H */
