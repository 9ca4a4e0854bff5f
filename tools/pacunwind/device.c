// SPDX-License-Identifier: GPL-2.0-only
/*
 * Talking to the module.
 */

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "child.h"
#include "device.h"

#define DEVICE_PATH	"/dev/pacunwind"

static int fail_ioctl(struct error *error)
{
	switch (errno) {
	case EPERM:
		return fail(error, "changing the kernel's tables needs CAP_PERFMON: run as root");
	case ENOSPC:
		return fail(error, "the kernel's tables are at their cap: unload some, or raise %s",
			    CAP_PARAMETER);
	case ENOENT:
		return fail(error, "`pacunwind load` has no table loaded for it");
	case ENOTTY:
	case EPROTONOSUPPORT:
		return fail(error, "the module is of another version: rebuild and reload it");
	default:
		return fail_errno(error, "the kernel refused: ");
	}
}

/* Returns a descriptor, or -1. */
int device_open(enum device_use use, struct error *error)
{
	static const char *const modprobe[] = { "/sbin/modprobe", "pacunwind", NULL };
	int device = open(DEVICE_PATH, O_RDONLY | O_CLOEXEC);

	if (device < 0 && errno == ENOENT && use == DEVICE_LOAD) {
		child_run_showing_errors(modprobe);
		device = open(DEVICE_PATH, O_RDONLY | O_CLOEXEC);
	}
	if (device < 0 && errno == ENOENT)
		return fail(error, "the pacunwind module is not loaded: as root on arm64, run %s",
			    "`modprobe pacunwind` or `insmod pacunwind.ko`");
	if (device < 0)
		return fail(error, "%s: %s", DEVICE_PATH, strerror(errno));

	/* A new descriptor has no tables, so this only tests for the privilege. */
	if (use != DEVICE_READ && device_unload(device, NULL, 0, error)) {
		close(device);
		return -1;
	}
	return device;
}

/* Make an ioctl that names a file by a mapping, whose address goes in @mapping. */
static int ioctl_on_file(int device, unsigned long request, void *arg, __u64 *mapping,
			 const struct source *source, struct error *error)
{
	void *address = source->vdso ?: mmap(NULL, 1, PROT_READ, MAP_PRIVATE, source->fd, 0);
	int ret;

	if (address == MAP_FAILED)
		return fail_errno(error, "cannot map it: ");

	*mapping = (uintptr_t)address;
	ret = ioctl(device, request, arg) ? fail_ioctl(error) : 0;
	if (!source->vdso)
		munmap(address, 1);
	return ret;
}

int device_load(int device, const struct source *source, const struct table *table,
		u32 flags, struct error *error)
{
	struct pacunwind_load arg = {
		.table = (uintptr_t)table->data,
		.size = table->size,
		.flags = flags,
	};
	int ret = ioctl_on_file(device, PACUNWIND_IOC_LOAD, &arg, &arg.mapping, source, error);

	/* The kernel notices a write from now on, but not one that came before. */
	if (!ret && source_has_changed(source)) {
		device_unload(device, source, flags, error);
		return fail(error, "it changed while it was being read");
	}
	return ret;
}

/* Drop the table of @source, or every table if that is NULL. */
int device_unload(int device, const struct source *source, u32 flags,
		  struct error *error)
{
	struct pacunwind_unload arg = { .flags = flags };

	if (source)
		return ioctl_on_file(device, PACUNWIND_IOC_UNLOAD, &arg, &arg.mapping,
				     source, error);

	arg.flags |= PACUNWIND_ALL;
	return ioctl(device, PACUNWIND_IOC_UNLOAD, &arg) ? fail_ioctl(error) : 0;
}

int device_stats(int device, struct pacunwind_stats *stats, struct error *error)
{
	return ioctl(device, PACUNWIND_IOC_STATS, stats) ? fail_ioctl(error) : 0;
}

/* Keep the table that the kernel has for @source. Returns whether it has one. */
bool device_hold(int device, const struct source *source)
{
	struct pacunwind_hold arg = {};
	struct error error;

	return !ioctl_on_file(device, PACUNWIND_IOC_HOLD, &arg, &arg.mapping, source, &error);
}

/* Drop our tables for the files that nothing maps, and return how many. */
int device_sweep(int device)
{
	return ioctl(device, PACUNWIND_IOC_SWEEP);
}

/* Start with @info zeroed. After the last table, errno is ENOENT. */
bool device_next_table(int device, struct pacunwind_table_info *info)
{
	return !ioctl(device, PACUNWIND_IOC_NEXT_TABLE, info);
}
