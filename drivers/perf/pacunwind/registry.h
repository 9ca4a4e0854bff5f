/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_REGISTRY_H
#define _PACUNWIND_REGISTRY_H

#include <linux/list.h>

struct file;
struct inode;
struct pacunwind_entry;
struct pacunwind_stats;
struct pacunwind_table_info;

/**
 * struct pacunwind_owner - A holder of tables, at most one for each file
 * @holds: Its tables. Protected by the registry's lock.
 */
struct pacunwind_owner {
	struct list_head holds;
};

/* In these functions a NULL file or inode stands for the vDSO. */
int pacunwind_registry_add(struct pacunwind_owner *owner, struct file *file,
			   void *data, size_t size);
int pacunwind_registry_hold(struct pacunwind_owner *owner, struct file *file);
int pacunwind_registry_remove(struct pacunwind_owner *owner, struct file *file);
int pacunwind_registry_sweep(struct pacunwind_owner *owner);
void pacunwind_registry_clear(struct pacunwind_owner *owner);
struct pacunwind_entry *pacunwind_registry_find(const struct inode *inode);
void pacunwind_registry_usage(struct pacunwind_stats *stats);
int pacunwind_registry_describe_next(struct pacunwind_table_info *info);

#endif /* _PACUNWIND_REGISTRY_H */
