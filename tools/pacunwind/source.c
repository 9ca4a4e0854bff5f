// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening the files that tables are compiled from.
 */

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "source.h"

/* The vDSO is a whole ELF file, which ends with its section headers. */
static int open_vdso(struct source *source)
{
	const Elf64_Ehdr *ehdr = (void *)getauxval(AT_SYSINFO_EHDR);
	int fd;

	if (!ehdr) {
		errno = ENOENT;
		return -1;
	}

	fd = memfd_create("vdso", MFD_CLOEXEC);
	if (fd >= 0 && write(fd, ehdr, ehdr->e_shoff + ehdr->e_shnum * ehdr->e_shentsize) < 0) {
		close(fd);
		return -1;
	}
	source->vdso = (void *)ehdr;
	return fd;
}

/* A profiled process chooses the paths, and to open a device or a FIFO is not harmless. */
int source_open(struct source *source, const char *path, struct error *error)
{
	char again[32];
	int handle, ret = 0;

	*source = (struct source){};
	handle = strcmp(path, VDSO_NAME) ? open(path, O_PATH | O_CLOEXEC) : open_vdso(source);
	if (handle < 0)
		return fail_errno(error, "");

	snprintf(again, sizeof(again), "/proc/self/fd/%d", handle);
	if (fstat(handle, &source->stat)) {
		ret = fail_errno(error, "");
	} else if (!S_ISREG(source->stat.st_mode)) {
		ret = fail(error, "not a regular file");
	} else {
		source->fd = open(again, O_RDONLY | O_CLOEXEC);
		if (source->fd < 0 && errno == ENOENT)
			ret = fail(error, "/proc is not mounted");
		else if (source->fd < 0)
			ret = fail_errno(error, "");
	}
	close(handle);
	return ret;
}

/* Whether the file was written to since it was opened, by the kernel's own test. */
bool source_has_changed(const struct source *source)
{
	struct stat now;

	return fstat(source->fd, &now) || now.st_size != source->stat.st_size ||
	       memcmp(&now.st_mtim, &source->stat.st_mtim, sizeof(now.st_mtim));
}

void source_close(struct source *source)
{
	close(source->fd);
}
