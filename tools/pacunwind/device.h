/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_DEVICE_H
#define PACUNWIND_DEVICE_H

#include <linux/pacunwind.h>

#include "source.h"

/* What a command does with the device. */
enum device_use {
	DEVICE_READ,
	DEVICE_UNLOAD,	/* needs privilege */
	DEVICE_LOAD,	/* and loads the module if need be */
};

int device_open(enum device_use use, struct error *error);
int device_load(int device, const struct source *source, u32 flags,
		struct error *error);
int device_unload(int device, const struct source *source, u32 flags,
		  struct error *error);
int device_stats(int device, struct pacunwind_stats *stats, struct error *error);

#endif /* PACUNWIND_DEVICE_H */
