// SPDX-License-Identifier: GPL-2.0-only
/*
 * Rows and their distinct rules, and the packing of both for the kernel.
 */

#include <stdlib.h>
#include <string.h>

#include "rows.h"

/* Never more than half full. */
#define HASH_BITS	17
_Static_assert(1 << HASH_BITS == 2 * PACUNWIND_MAX_RULES, "the hash can fill up");

static u32 hash_rule(const struct pacunwind_rule *rule)
{
	u32 words[sizeof(*rule) / sizeof(u32)];
	u64 hash = 0;

	memcpy(words, rule, sizeof(words));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		hash = (hash + words[i]) * 0x9e3779b97f4a7c15ULL;
	return hash >> (64 - HASH_BITS);
}

static u32 intern(struct rows *rows, const struct pacunwind_rule *rule)
{
	u32 slot = hash_rule(rule);

	if (!rows->rule_hash)
		rows->rule_hash = xcalloc(1 << HASH_BITS, sizeof(*rows->rule_hash));

	/* A slot holds the index of a rule, plus one. */
	for (; rows->rule_hash[slot]; slot = (slot + 1) % (1 << HASH_BITS)) {
		if (!memcmp(&rows->rules[rows->rule_hash[slot] - 1], rule, sizeof(*rule)))
			return rows->rule_hash[slot] - 1;
	}

	if (rows->nr_rules == PACUNWIND_MAX_RULES) {
		rows->too_many_rules = true;
		return 0;
	}
	rows->rules = xgrow(rows->rules, rows->nr_rules, sizeof(*rule));
	rows->rules[rows->nr_rules++] = *rule;
	rows->rule_hash[slot] = rows->nr_rules;
	return rows->nr_rules - 1;
}

/* Say that @rule holds from @offset, which is above that of any earlier call. */
void rows_add(struct rows *rows, u64 offset, struct pacunwind_rule rule,
	      enum ra_state ra_state)
{
	const struct row *last = rows->nr_rows ? &rows->rows[rows->nr_rows - 1] : NULL;
	u32 index = intern(rows, &rule);

	if (last && last->rule == index && last->ra_state == ra_state)
		return;

	rows->rows = xgrow(rows->rows, rows->nr_rows, sizeof(*rows->rows));
	rows->rows[rows->nr_rows++] = (struct row){ offset, index, ra_state };
}

/* The number of rows that start at or before @offset. */
size_t rows_find(const struct rows *rows, u64 offset)
{
	size_t low = 0, high = rows->nr_rows;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (rows->rows[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct pacunwind_rule rows_rule_at(const struct rows *rows, u64 offset)
{
	size_t count = rows_find(rows, offset);

	if (!count)
		return (struct pacunwind_rule){ .kind = PACUNWIND_KIND_NONE };
	return rows->rules[rows->rows[count - 1].rule];
}

static bool changes_rule(const struct rows *rows, size_t i)
{
	return !i || rows->rows[i].rule != rows->rows[i - 1].rule;
}

/* The table for at least one row, to be freed by the caller, or NULL. */
void *rows_pack(const struct rows *rows, size_t *size, struct error *error)
{
	u64 start = rows->rows[0].offset;
	u64 nr_buckets = (rows->rows[rows->nr_rows - 1].offset - start) / PACUNWIND_BUCKET_SIZE + 1;
	size_t rules_size = rows->nr_rules * sizeof(*rows->rules);
	struct pacunwind_header *header;
	struct pacunwind_row *packed;
	u32 *index, bucket = 0, next = 0;
	u64 total, nr_rows = 0;

	if (rows->too_many_rules) {
		set_error(error, "it needs more than %d distinct rules", PACUNWIND_MAX_RULES);
		return NULL;
	}

	for (size_t i = 0; i < rows->nr_rows; i++)
		nr_rows += changes_rule(rows, i);

	total = sizeof(*header) + rules_size + (nr_buckets + 1) * sizeof(*index) +
		nr_rows * sizeof(*packed);
	if (total > PACUNWIND_MAX_TABLE_SIZE) {
		set_error(error, "its table would be larger than %d MiB",
			  PACUNWIND_MAX_TABLE_SIZE >> 20);
		return NULL;
	}

	*size = total;
	header = xcalloc(1, total);
	*header = (struct pacunwind_header){
		.version = PACUNWIND_VERSION,
		.nr_rules = rows->nr_rules,
		.nr_buckets = nr_buckets,
		.nr_rows = nr_rows,
		.start = start,
	};
	index = mempcpy(header + 1, rows->rules, rules_size);
	packed = (void *)&index[nr_buckets + 1];

	for (size_t i = 0; i < rows->nr_rows; i++) {
		u64 offset = rows->rows[i].offset - start;

		while (bucket <= offset / PACUNWIND_BUCKET_SIZE)
			index[bucket++] = next;
		if (changes_rule(rows, i))
			packed[next++] = (struct pacunwind_row){ offset % PACUNWIND_BUCKET_SIZE,
								 rows->rows[i].rule };
	}
	index[bucket] = next;
	return header;
}

void rows_free(struct rows *rows)
{
	free(rows->rows);
	free(rows->rules);
	free(rows->rule_hash);
}
