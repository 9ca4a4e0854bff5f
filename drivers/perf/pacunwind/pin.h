/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_PIN_H
#define _PACUNWIND_PIN_H

#include <linux/fs.h>

/**
 * struct pacunwind_pin - A hold on one state of one file
 * @inode: The inode that VMAs lead to, or NULL for the vDSO. While it is held, no
 *	other file can come to have its address.
 * @mtime: Its modification time when it was pinned.
 * @size: Its size then.
 * @path: A name for it, which also keeps its file system mounted. This alone can
 *	change, and only in pacunwind_pin_follow().
 */
struct pacunwind_pin {
	struct inode *inode;
	struct timespec64 mtime;
	loff_t size;
	struct path path;
};

void pacunwind_pin_get(struct pacunwind_pin *pin, struct file *file);
void pacunwind_pin_put(struct pacunwind_pin *pin);
bool pacunwind_pin_follow(struct pacunwind_pin *pin);
void pacunwind_pin_name(const struct pacunwind_pin *pin, char *buf, size_t size);

/*
 * A file that was rewritten in place keeps its inode, but not its code. ctime
 * would be the stricter test, but it also moves when an upgrade unlinks a
 * library that running programs still use.
 */
static inline bool pacunwind_pin_is_stale(const struct pacunwind_pin *pin)
{
	struct timespec64 mtime;

	if (!pin->inode)
		return false;

	mtime = inode_get_mtime(pin->inode);
	return !timespec64_equal(&mtime, &pin->mtime) || i_size_read(pin->inode) != pin->size;
}

#endif /* _PACUNWIND_PIN_H */
