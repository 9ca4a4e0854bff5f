// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keeping a file's inode alive, while getting in the way of as little as possible.
 */

#include <linux/dcache.h>
#include <linux/mm_types.h>
#include <linux/path.h>
#include <linux/rbtree.h>

#include "pin.h"

/* @file is from a VMA, or is NULL for the vDSO. */
void pacunwind_pin_get(struct pacunwind_pin *pin, struct file *file)
{
	*pin = (struct pacunwind_pin){};
	if (!file)
		return;

	/* On overlayfs the path is the overlay's, whose mount holds the inode's. */
	pin->path = *file_user_path(file);
	path_get(&pin->path);
	pin->inode = file_inode(file);
	ihold(pin->inode);
	pin->mtime = inode_get_mtime(pin->inode);
	pin->size = i_size_read(pin->inode);
}

void pacunwind_pin_put(struct pacunwind_pin *pin)
{
	if (!pin->inode)
		return;

	iput(pin->inode);
	path_put(&pin->path);
}

/**
 * pacunwind_pin_follow() - Move a pin to a mount through which its file is mapped
 * @pin: The pin. The caller keeps others from using its path meanwhile.
 *
 * Containers share the files of an image through a mount each. A pin that stayed
 * on the first one would keep it busy for as long as any of the others ran.
 *
 * Return: Whether anything maps the file.
 */
bool pacunwind_pin_follow(struct pacunwind_pin *pin)
{
	const struct path *found = NULL;
	struct path old = pin->path;
	struct address_space *mapping;

	if (!pin->inode)
		return true;

	mapping = pin->inode->i_mapping;
	i_mmap_lock_read(mapping);
	for (struct rb_node *node = rb_first_cached(&mapping->i_mmap); node; node = rb_next(node)) {
		found = file_user_path(rb_entry(node, struct vm_area_struct, shared.rb)->vm_file);
		if (found->mnt == old.mnt)
			break;
	}
	if (found && found->mnt != old.mnt) {
		pin->path = *found;
		path_get(&pin->path);
	}
	i_mmap_unlock_read(mapping);

	if (pin->path.mnt != old.mnt)
		path_put(&old);
	return found;
}

/* Write the file's name, or an empty string if that does not fit. */
void pacunwind_pin_name(const struct pacunwind_pin *pin, char *buf, size_t size)
{
	const char *name = pin->inode ? d_path(&pin->path, buf, size) : "[vdso]";
	size_t length = IS_ERR(name) ? 0 : strlen(name);

	if (length)
		memmove(buf, name, length);
	memset(buf + length, 0, size - length);
}
