// SPDX-License-Identifier: GPL-2.0-only
/*
 * The contents of a file, however it is compressed.
 */

#include <archive.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "file.h"

/* A vmlinux with its DWARF is below half of this. */
#define MAX_SIZE	(2000 << 20)

static struct archive *new_reader(void)
{
	struct archive *archive = check_allocation(archive_read_new());

	archive_read_support_filter_gzip(archive);
	archive_read_support_filter_xz(archive);
	archive_read_support_filter_zstd(archive);
	archive_read_support_format_raw(archive);
	archive_read_support_format_empty(archive);
	return archive;
}

/* @opened is the status of opening @archive, which this frees. */
static int read_all(struct bytes *bytes, struct archive *archive, int opened, struct error *error)
{
	struct archive_entry *entry;
	la_ssize_t got = opened ?: archive_read_next_header(archive, &entry);
	size_t room = 0;

	*bytes = (struct bytes){};
	if (got == ARCHIVE_OK) {
		do {
			bytes->size += got;
			if (bytes->size == room) {
				room = room > MAX_SIZE / 2 ? MAX_SIZE + 1 : MAX(2 * room, 1 << 16);
				bytes->data = check_allocation(realloc(bytes->data, room));
			}
			got = archive_read_data(archive, bytes->data + bytes->size,
						room - bytes->size);
		} while (got > 0 && bytes->size + got <= MAX_SIZE);
	}

	if (got < 0)
		set_error(error, "%s", archive_error_string(archive) ?: "truncated");
	else if (got)
		set_error(error, bytes->data ? "larger than 2000 MiB" : "empty");
	archive_read_free(archive);
	if (got)
		free(bytes->data);
	return got ? -1 : 0;
}

int file_read(struct bytes *bytes, const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC), ret;
	struct archive *archive;

	if (fd < 0)
		return fail(error, "%s", strerror(errno));

	archive = new_reader();
	ret = read_all(bytes, archive, archive_read_open_fd(archive, fd, 1 << 16), error);
	close(fd);
	return ret;
}

static u32 le32_at(const struct bytes *bytes, size_t offset)
{
	u32 value;

	memcpy(&value, bytes->data + offset, sizeof(value));
	return le32toh(value);
}

/* Replace an x86 bzImage or an EFI zboot image by the kernel in it. Leave anything else. */
int file_unwrap_kernel(struct bytes *bytes, struct error *error)
{
	struct archive *archive;
	struct bytes kernel;
	u64 start, size;

	if (bytes->size < 1024)
		return 0;

	if (!memcmp(bytes->data + 4, "zimg", 4)) {
		start = le32_at(bytes, 8);
		size = le32_at(bytes, 12);
	} else if (!memcmp(bytes->data + 0x202, "HdrS", 4)) {
		/* The payload ends with its uncompressed size, which is gzip's own trailer. */
		start = (bytes->data[0x1f1] + 1ULL) * 512 + le32_at(bytes, 0x248);
		size = le32_at(bytes, 0x24c);
		if (start < bytes->size && bytes->data[start] != 0x1f)
			size -= sizeof(u32);
	} else {
		return 0;
	}
	if (size > bytes->size || start > bytes->size - size)
		return fail(error, "the kernel image is truncated");

	archive = new_reader();
	if (read_all(&kernel, archive,
		     archive_read_open_memory(archive, bytes->data + start, size), error))
		return -1;
	free(bytes->data);
	*bytes = kernel;
	return 0;
}
