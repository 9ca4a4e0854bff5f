// SPDX-License-Identifier: GPL-2.0-only
/*
 * The loaded tables, by inode.
 *
 * Keyed this way, a table serves every process that maps its file, and fork()
 * and exec() need no tracking. A table lives as long as any owner holds it. If a
 * file has several, the newest hides the others.
 */

#include <kunit/visibility.h>
#include <linux/cleanup.h>
#include <linux/hashtable.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/xarray.h>

#include "entry.h"
#include "pin.h"
#include "registry.h"

/* This bounds the hash chains that a walk follows, and the pinned files. */
#define MAX_TABLES	65536

/**
 * struct loaded - One table for one file
 * @hash_node: In @by_inode. Written under @registry_lock, read under RCU.
 * @pin: The file. Its path is protected by @registry_lock.
 * @entry: What walks get.
 * @holds: Its holds. Protected by @registry_lock.
 * @retired_node: In a list of tables to free, once it has no hold.
 * @data: The table. Constant, as the rest are.
 * @charge: Bytes counted against the cap.
 * @id: Its index in @by_id.
 */
struct loaded {
	struct hlist_node hash_node;
	struct pacunwind_pin pin;
	struct pacunwind_entry entry;
	struct list_head holds;
	struct list_head retired_node;
	void *data;
	size_t charge;
	u32 id;
};

/**
 * struct hold - One owner's claim on one table. Protected by @registry_lock.
 * @owner_node: In @owner's list.
 * @loaded_node: In @loaded's list.
 * @owner: The owner.
 * @loaded: The table.
 * @wanted: The owner has asked for it since the last sweep.
 */
struct hold {
	struct list_head owner_node;
	struct list_head loaded_node;
	struct pacunwind_owner *owner;
	struct loaded *loaded;
	bool wanted;
};

static unsigned int max_mib = 256;
module_param(max_mib, uint, 0644);
MODULE_PARM_DESC(max_mib, "Cap on the memory of all tables, in MiB (default 256)");

static DEFINE_MUTEX(registry_lock);
static DEFINE_READ_MOSTLY_HASHTABLE(by_inode, 13);
static DEFINE_XARRAY_ALLOC1(by_id);
static unsigned int nr_loaded;
static size_t charged;

static size_t max_bytes(void)
{
	return (size_t)READ_ONCE(max_mib) * SZ_1M;
}

static const struct inode *key_of(const struct file *file)
{
	return file ? file_inode(file) : NULL;
}

/* The table that walks use for @inode, unless the file has changed. */
static struct loaded *find_current(const struct inode *inode)
{
	struct loaded *loaded;

	hash_for_each_possible_rcu(by_inode, loaded, hash_node, (unsigned long)inode,
				   lockdep_is_held(&registry_lock)) {
		if (loaded->pin.inode == inode)
			return pacunwind_pin_is_stale(&loaded->pin) ? NULL : loaded;
	}
	return NULL;
}

static struct hold *find_hold(const struct pacunwind_owner *owner,
			      const struct inode *inode)
{
	struct loaded *loaded;
	struct hold *hold;

	lockdep_assert_held(&registry_lock);

	hash_for_each_possible(by_inode, loaded, hash_node, (unsigned long)inode) {
		if (loaded->pin.inode != inode)
			continue;
		list_for_each_entry(hold, &loaded->holds, loaded_node) {
			if (hold->owner == owner)
				return hold;
		}
	}
	return NULL;
}

static void release(struct hold *hold, struct list_head *retired)
{
	struct loaded *loaded = hold->loaded;

	lockdep_assert_held(&registry_lock);

	list_del(&hold->owner_node);
	list_del(&hold->loaded_node);
	kfree(hold);
	if (!list_empty(&loaded->holds))
		return;

	hash_del_rcu(&loaded->hash_node);
	xa_erase(&by_id, loaded->id);
	list_add(&loaded->retired_node, retired);
	charged -= loaded->charge;
	nr_loaded--;
}

/* Give @owner a hold on @loaded. Releasing any other is left to the caller. */
static int acquire(struct pacunwind_owner *owner, struct loaded *loaded)
{
	struct hold *hold = kmalloc_obj(*hold, GFP_KERNEL);

	lockdep_assert_held(&registry_lock);

	if (!hold)
		return -ENOMEM;

	*hold = (struct hold){ .owner = owner, .loaded = loaded, .wanted = true };
	list_add(&hold->owner_node, &owner->holds);
	list_add(&hold->loaded_node, &loaded->holds);
	return 0;
}

static void free_loaded(struct loaded *loaded)
{
	pacunwind_pin_put(&loaded->pin);
	kvfree(loaded->data);
	kfree(loaded);
}

/*
 * A walk is one RCU read-side section, and keeps no pointer past its end. So
 * after one grace period nothing can reach a retired table or its inode.
 * Waiting here, and not in a callback, lets the caller unmount at once.
 */
static void free_retired(struct list_head *retired)
{
	struct loaded *loaded, *next;

	if (list_empty(retired))
		return;

	synchronize_rcu();
	list_for_each_entry_safe(loaded, next, retired, retired_node)
		free_loaded(loaded);
}

static int publish(struct pacunwind_owner *owner, struct loaded *loaded,
		   struct list_head *retired)
{
	size_t refund = 0;
	struct hold *old;
	int err;

	guard(mutex)(&registry_lock);

	old = find_hold(owner, loaded->pin.inode);
	if (old && list_is_singular(&old->loaded->holds))
		refund = old->loaded->charge;
	if ((!refund && nr_loaded == MAX_TABLES) ||
	    charged - refund + loaded->charge > max_bytes())
		return -ENOSPC;

	err = xa_alloc(&by_id, &loaded->id, loaded, xa_limit_32b, GFP_KERNEL);
	if (err)
		return err;
	err = acquire(owner, loaded);
	if (err) {
		xa_erase(&by_id, loaded->id);
		return err;
	}

	/* Add before removing, so that no walk finds the file with no table. */
	hash_add_rcu(by_inode, &loaded->hash_node, (unsigned long)loaded->pin.inode);
	charged += loaded->charge;
	nr_loaded++;
	if (old)
		release(old, retired);
	return 0;
}

/**
 * pacunwind_registry_add() - Validate a table and put it into use
 * @owner: Who will hold it, in place of any other table for @file.
 * @file: The file that it describes.
 * @data: The table, from kvmalloc(). It is consumed, even on failure.
 * @size: Its size.
 *
 * Return: 0, -ENOMEM, -ENOSPC at a cap, or an error of pacunwind_table_init().
 */
int pacunwind_registry_add(struct pacunwind_owner *owner, struct file *file,
			   void *data, size_t size)
{
	struct loaded *loaded;
	LIST_HEAD(retired);
	int err;

	loaded = kzalloc_obj(*loaded, GFP_KERNEL);
	if (!loaded) {
		kvfree(data);
		return -ENOMEM;
	}

	INIT_LIST_HEAD(&loaded->holds);
	pacunwind_pin_get(&loaded->pin, file);
	loaded->data = data;
	loaded->charge = sizeof(*loaded) + size;

	err = pacunwind_table_init(&loaded->entry.table, data, size);
	if (!err)
		err = publish(owner, loaded, &retired);
	if (err)
		free_loaded(loaded);

	free_retired(&retired);
	return err;
}
EXPORT_SYMBOL_IF_KUNIT(pacunwind_registry_add);

/**
 * pacunwind_registry_hold() - Hold the table that a file already has
 * @owner: Who will hold it, in place of any other table for @file.
 * @file: The file.
 *
 * Return: 0, -ENOMEM, or -ENOENT if walks have no table for @file.
 */
int pacunwind_registry_hold(struct pacunwind_owner *owner, struct file *file)
{
	LIST_HEAD(retired);

	scoped_guard(mutex, &registry_lock) {
		struct loaded *loaded = find_current(key_of(file));
		struct hold *old = find_hold(owner, key_of(file));
		int err = loaded ? acquire(owner, loaded) : -ENOENT;

		if (err)
			return err;
		if (old)
			release(old, &retired);
	}
	free_retired(&retired);
	return 0;
}

int pacunwind_registry_remove(struct pacunwind_owner *owner, struct file *file)
{
	LIST_HEAD(retired);

	scoped_guard(mutex, &registry_lock) {
		struct hold *hold = find_hold(owner, key_of(file));

		if (!hold)
			return -ENOENT;
		release(hold, &retired);
	}
	free_retired(&retired);
	return 0;
}

/**
 * pacunwind_registry_sweep() - Drop an owner's tables for files that nothing maps
 * @owner: The owner.
 *
 * A table that was asked for since the last sweep is spared, so that a program
 * which runs briefly and often keeps its own.
 *
 * Return: The number dropped.
 */
int pacunwind_registry_sweep(struct pacunwind_owner *owner)
{
	struct hold *hold, *next;
	LIST_HEAD(retired);
	int dropped = 0;

	scoped_guard(mutex, &registry_lock) {
		list_for_each_entry_safe(hold, next, &owner->holds, owner_node) {
			if (pacunwind_pin_follow(&hold->loaded->pin) || hold->wanted) {
				hold->wanted = false;
			} else {
				release(hold, &retired);
				dropped++;
			}
			cond_resched();
		}
	}
	free_retired(&retired);
	return dropped;
}

void pacunwind_registry_clear(struct pacunwind_owner *owner)
{
	struct hold *hold, *next;
	LIST_HEAD(retired);

	scoped_guard(mutex, &registry_lock) {
		list_for_each_entry_safe(hold, next, &owner->holds, owner_node)
			release(hold, &retired);
	}
	free_retired(&retired);
}
EXPORT_SYMBOL_IF_KUNIT(pacunwind_registry_clear);

/**
 * pacunwind_registry_find() - Find the table of a file
 * @inode: The file. It is only compared, so it may be a dangling pointer.
 *
 * Context: An RCU read-side section, in any context.
 * Return: The table, valid until the section ends, or NULL.
 */
struct pacunwind_entry *pacunwind_registry_find(const struct inode *inode)
{
	struct loaded *loaded = find_current(inode);

	return loaded ? &loaded->entry : NULL;
}
EXPORT_SYMBOL_IF_KUNIT(pacunwind_registry_find);

void pacunwind_registry_usage(struct pacunwind_stats *stats)
{
	guard(mutex)(&registry_lock);

	stats->tables = nr_loaded;
	stats->bytes = charged;
	stats->max_bytes = max_bytes();
}

static struct pacunwind_trouble read_tally(const struct pacunwind_tally *tally)
{
	return (struct pacunwind_trouble){
		.count = atomic_long_read(&tally->count),
		.offset = READ_ONCE(tally->offset),
	};
}

/* Describe the table after the one in @info's ID. Returns 0 or -ENOENT. */
int pacunwind_registry_describe_next(struct pacunwind_table_info *info)
{
	unsigned long id = info->id;
	struct loaded *loaded;

	guard(mutex)(&registry_lock);

	loaded = xa_find_after(&by_id, &id, U32_MAX, XA_PRESENT);
	if (!loaded)
		return -ENOENT;

	info->id = id;
	info->bytes = loaded->charge;
	info->guess = read_tally(&loaded->entry.guess);
	for (int i = 0; i < PACUNWIND_NR_STOPS; i++)
		info->stops[i] = read_tally(&loaded->entry.stops[i]);
	pacunwind_pin_name(&loaded->pin, info->path, sizeof(info->path));
	return 0;
}
