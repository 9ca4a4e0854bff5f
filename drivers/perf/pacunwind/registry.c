// SPDX-License-Identifier: GPL-2.0-only
/*
 * The loaded tables, by inode.
 *
 * Keyed this way, a table serves every process that maps its file, and fork()
 * and exec() need no tracking. Owners do not share entries: when two load the
 * same file the newer table hides the older, and either can leave at any time.
 */

#include <kunit/visibility.h>
#include <linux/cleanup.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "registry.h"
#include "table.h"

/* This bounds the hash chains that a walk follows, and the pinned files. */
#define MAX_TABLES	65536

/**
 * struct entry - One owner's table for one file
 * @hash_node: In @entries. Written under @registry_lock, read under RCU.
 * @inode: The key.
 * @mtime: The file's modification time when the table was loaded.
 * @file_size: Its size then.
 * @table: The view of @data.
 * @owner_node: In @owner's list. Protected by @registry_lock.
 * @owner: Who loaded the table.
 * @file: Pins @inode, so that no other file can come to have its address.
 * @data: The table.
 * @charge: Bytes counted against the cap.
 *
 * Only the two nodes change once the entry is in @entries.
 */
struct entry {
	struct hlist_node hash_node;
	const struct inode *inode;
	struct timespec64 mtime;
	loff_t file_size;
	struct pacunwind_table table;
	struct list_head owner_node;
	struct pacunwind_owner *owner;
	struct file *file;
	void *data;
	size_t charge;
};

static unsigned int max_mib = 256;
module_param(max_mib, uint, 0644);
MODULE_PARM_DESC(max_mib, "Cap on the memory of all tables, in MiB (default 256)");

static DEFINE_MUTEX(registry_lock);
static DEFINE_READ_MOSTLY_HASHTABLE(entries, 13);
static unsigned int nr_entries;
static size_t charged;

static size_t max_bytes(void)
{
	return (size_t)READ_ONCE(max_mib) * SZ_1M;
}

static struct entry *find_owned(const struct pacunwind_owner *owner,
				const struct file *file)
{
	const struct inode *inode = file ? file_inode(file) : NULL;
	struct entry *entry;

	lockdep_assert_held(&registry_lock);

	hash_for_each_possible(entries, entry, hash_node, (unsigned long)inode) {
		if (entry->inode == inode && entry->owner == owner)
			return entry;
	}
	return NULL;
}

static void retire(struct entry *entry, struct list_head *retired)
{
	lockdep_assert_held(&registry_lock);

	hash_del_rcu(&entry->hash_node);
	list_move(&entry->owner_node, retired);
	charged -= entry->charge;
	nr_entries--;
}

static void free_entry(struct entry *entry)
{
	if (entry->file)
		fput(entry->file);
	kvfree(entry->data);
	kfree(entry);
}

/*
 * A walk is one RCU read-side section, and keeps no pointer past its end. So
 * after one grace period nothing can reach a retired entry or its inode.
 * Waiting here, and not in a callback, lets the caller unmount at once.
 */
static void free_retired(struct list_head *retired)
{
	struct entry *entry, *next;

	if (list_empty(retired))
		return;

	synchronize_rcu();
	list_for_each_entry_safe(entry, next, retired, owner_node)
		free_entry(entry);
}

static int publish(struct entry *entry, struct list_head *retired)
{
	struct entry *old;

	guard(mutex)(&registry_lock);

	old = find_owned(entry->owner, entry->file);
	if (!old && nr_entries == MAX_TABLES)
		return -ENOSPC;
	if (charged - (old ? old->charge : 0) + entry->charge > max_bytes())
		return -ENOSPC;

	/* Add before removing, so that no walk finds the file with no table. */
	hash_add_rcu(entries, &entry->hash_node, (unsigned long)entry->inode);
	list_add(&entry->owner_node, &entry->owner->entries);
	charged += entry->charge;
	nr_entries++;
	if (old)
		retire(old, retired);
	return 0;
}

/**
 * pacunwind_registry_add() - Validate a table and put it into use
 * @owner: Who will hold it. It replaces any table that @owner has for @file.
 * @file: The file that it describes.
 * @data: The table, from kvmalloc(). It is consumed, even on failure.
 * @size: Its size.
 *
 * Return: 0, -ENOMEM, -ENOSPC at a cap, or an error of pacunwind_table_init().
 */
int pacunwind_registry_add(struct pacunwind_owner *owner, struct file *file,
			   void *data, size_t size)
{
	struct entry *entry;
	LIST_HEAD(retired);
	int err;

	entry = kzalloc(sizeof(*entry), GFP_KERNEL);
	if (!entry) {
		kvfree(data);
		return -ENOMEM;
	}

	entry->owner = owner;
	entry->data = data;
	entry->charge = sizeof(*entry) + size;
	if (file) {
		entry->file = get_file(file);
		entry->inode = file_inode(file);
		entry->mtime = inode_get_mtime(entry->inode);
		entry->file_size = i_size_read(entry->inode);
	}

	err = pacunwind_table_init(&entry->table, data, size);
	if (!err)
		err = publish(entry, &retired);
	if (err)
		free_entry(entry);

	free_retired(&retired);
	return err;
}
EXPORT_SYMBOL_IF_KUNIT(pacunwind_registry_add);

int pacunwind_registry_remove(struct pacunwind_owner *owner, struct file *file)
{
	LIST_HEAD(retired);

	scoped_guard(mutex, &registry_lock) {
		struct entry *entry = find_owned(owner, file);

		if (!entry)
			return -ENOENT;
		retire(entry, &retired);
	}
	free_retired(&retired);
	return 0;
}

void pacunwind_registry_clear(struct pacunwind_owner *owner)
{
	struct entry *entry, *next;
	LIST_HEAD(retired);

	scoped_guard(mutex, &registry_lock) {
		list_for_each_entry_safe(entry, next, &owner->entries, owner_node)
			retire(entry, &retired);
	}
	free_retired(&retired);
}
EXPORT_SYMBOL_IF_KUNIT(pacunwind_registry_clear);

/*
 * A file that was rewritten in place keeps its inode, but not its code. ctime
 * would be the stricter test, but it also moves when an upgrade unlinks a
 * library that running programs still use.
 */
static bool is_stale(const struct entry *entry)
{
	struct timespec64 mtime;

	if (!entry->inode)
		return false;

	mtime = inode_get_mtime(entry->inode);
	return !timespec64_equal(&mtime, &entry->mtime) ||
	       i_size_read(entry->inode) != entry->file_size;
}

/**
 * pacunwind_registry_find() - Find the table of a file
 * @inode: The file. It is only compared, so it may be a dangling pointer.
 *
 * Context: An RCU read-side section, in any context.
 * Return: The table, valid until the section ends, or NULL.
 */
const struct pacunwind_table *pacunwind_registry_find(const struct inode *inode)
{
	struct entry *entry;

	hash_for_each_possible_rcu(entries, entry, hash_node, (unsigned long)inode) {
		if (entry->inode == inode)
			return is_stale(entry) ? NULL : &entry->table;
	}
	return NULL;
}

void pacunwind_registry_usage(struct pacunwind_stats *stats)
{
	guard(mutex)(&registry_lock);

	stats->tables = nr_entries;
	stats->bytes = charged;
	stats->max_bytes = max_bytes();
}
