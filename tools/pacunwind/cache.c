// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiled tables, kept in memory.
 *
 * The kernel drops a table soon after its program ends, since a table pins a
 * mount. This makes it quick to load again, and pins nothing.
 */

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "cache.h"

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct file_id));
}

static struct file_id id_of(const struct stat *st)
{
	return (struct file_id){ st->st_dev, st->st_ino, st->st_size,
				 st->st_ctim.tv_sec, st->st_ctim.tv_nsec };
}

void cache_init(struct cache *cache, size_t max_size)
{
	*cache = (struct cache){ .max_size = max_size };
	TAILQ_INIT(&cache->by_age);
}

/* The result, if any, is valid until the next cache_add(). */
struct cached *cache_find(struct cache *cache, const struct stat *st)
{
	struct file_id id = id_of(st);
	struct cached **found = tfind(&id, &cache->tree, compare_ids);

	if (!found)
		return NULL;

	TAILQ_REMOVE(&cache->by_age, *found, node);
	TAILQ_INSERT_TAIL(&cache->by_age, *found, node);
	return *found;
}

void cache_remove(struct cache *cache, struct cached *cached)
{
	TAILQ_REMOVE(&cache->by_age, cached, node);
	tdelete(cached, &cache->tree, compare_ids);
	cache->size -= sizeof(*cached) + cached->table.size;
	free(cached->table.data);
	free(cached);
}

/* Take over @table, for a file that cache_find() did not find. */
struct cached *cache_add(struct cache *cache, const struct stat *st, struct table table)
{
	struct cached *cached = xcalloc(1, sizeof(*cached));

	cache->size += sizeof(*cached) + table.size;
	while (cache->size > cache->max_size && !TAILQ_EMPTY(&cache->by_age))
		cache_remove(cache, TAILQ_FIRST(&cache->by_age));

	cached->id = id_of(st);
	cached->table = table;
	check_allocation(tsearch(cached, &cache->tree, compare_ids));
	TAILQ_INSERT_TAIL(&cache->by_age, cached, node);
	return cached;
}
