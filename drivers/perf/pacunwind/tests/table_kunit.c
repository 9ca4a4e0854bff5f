// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for the validation and look-up of unwind tables.
 */

#include <kunit/test.h>
#include <linux/module.h>
#include <linux/prandom.h>

#include "../table.h"

#define START		0x1000
#define BUCKET		PACUNWIND_BUCKET_SIZE

/* Its second bucket is empty, and its third starts in the middle of a row. */
struct small_table {
	struct pacunwind_header header;
	struct pacunwind_rule rules[3];
	u32 index[4];
	struct pacunwind_row rows[4];
} __packed __aligned(4);

static const struct small_table good = {
	.header = {
		.version = PACUNWIND_VERSION,
		.nr_rules = 3,
		.nr_buckets = 3,
		.nr_rows = 4,
		.start = START,
	},
	.rules = {
		{ .kind = PACUNWIND_KIND_NONE },
		{ .kind = PACUNWIND_KIND_OUTERMOST },
		{
			.kind = PACUNWIND_KIND_CFI,
			.cfa = { .base = PACUNWIND_BASE_SP, .offset = 16 },
			.ra = { .base = PACUNWIND_BASE_CFA, .offset = -8, .load = 1 },
			.fp = { .base = PACUNWIND_BASE_LOST },
		},
	},
	.index = { 0, 3, 3, 4 },
	.rows = { { 0, 1 }, { 16, 0 }, { 32, 2 }, { 8, 0 } },
};

/* Exactly as large as asked, so that KASAN sees a read past its end. */
static void *copy_of_good(struct kunit *test, size_t size)
{
	void *copy = kunit_kzalloc(test, size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, copy);
	return memcpy(copy, &good, min(size, sizeof(good)));
}

static int rule_at(const struct pacunwind_table *table, u64 offset)
{
	const struct pacunwind_rule *rule = pacunwind_table_find(table, offset);

	return rule ? rule - table->rules : -1;
}

static void finds_rules_at_every_edge(struct kunit *test)
{
	void *data = copy_of_good(test, sizeof(good));
	struct pacunwind_table table;

	KUNIT_ASSERT_EQ(test, pacunwind_table_init(&table, data, sizeof(good)), 0);

	KUNIT_EXPECT_EQ(test, rule_at(&table, 0), -1);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START - 1), -1);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START), 1);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START + 15), 1);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START + 16), 0);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START + 32), 2);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START + BUCKET), 2);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START + 2 * BUCKET + 7), 2);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START + 2 * BUCKET + 8), 0);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START + 3 * BUCKET - 1), 0);
	KUNIT_EXPECT_EQ(test, rule_at(&table, START + 3 * BUCKET), -1);
	KUNIT_EXPECT_EQ(test, rule_at(&table, U64_MAX), -1);
}

static void refuses_every_other_size(struct kunit *test)
{
	struct pacunwind_table table;

	for (size_t size = 1; size < sizeof(good) + 8; size++) {
		KUNIT_EXPECT_EQ_MSG(test,
				    pacunwind_table_init(&table, copy_of_good(test, size), size),
				    size == sizeof(good) ? 0 : -EINVAL, "size %zu", size);
	}
}

struct defect {
	const char *desc;
	const void *member;
	size_t size;
	u64 value;
	int error;
};

#define DEFECT(what, member, to, err)	{ what, &(member), sizeof(member), to, err }

static const struct defect defects[] = {
	DEFECT("another version", good.header.version, PACUNWIND_VERSION + 1, -EPROTONOSUPPORT),
	DEFECT("more rules than bytes", good.header.nr_rules, 4, -EINVAL),
	DEFECT("a rule count that wraps", good.header.nr_rules, 3 + (1U << 30), -EINVAL),
	DEFECT("a bucket count that wraps", good.header.nr_buckets, U32_MAX, -EINVAL),
	DEFECT("a row count that wraps", good.header.nr_rows, 4 + (1U << 30), -EINVAL),
	DEFECT("a span that wraps", good.header.start, U64_MAX - BUCKET, -EINVAL),
	DEFECT("an unknown kind", good.rules[0].kind, PACUNWIND_KIND_INFERRED + 1, -EINVAL),
	DEFECT("values in a bare rule", good.rules[1].cfa.offset, 8, -EINVAL),
	DEFECT("a reserved bit", good.rules[2].reserved[2], 1, -EINVAL),
	DEFECT("a CFA from the CFA", good.rules[2].cfa.base, PACUNWIND_BASE_CFA, -EINVAL),
	DEFECT("a lost return address", good.rules[2].ra.base, PACUNWIND_BASE_LOST, -EINVAL),
	DEFECT("an unknown base", good.rules[2].fp.base, PACUNWIND_BASE_LOST + 1, -EINVAL),
	DEFECT("an offset from nothing", good.rules[2].fp.offset, 8, -EINVAL),
	DEFECT("a load of 2", good.rules[2].ra.load, 2, -EINVAL),
	DEFECT("an index that skips a row", good.index[0], 1, -EINVAL),
	DEFECT("an index that goes back", good.index[2], 2, -EINVAL),
	DEFECT("an index past the rows", good.index[1], 5, -EINVAL),
	DEFECT("an index that leaves a row over", good.index[3], 3, -EINVAL),
	DEFECT("no row at the start", good.rows[0].offset, 4, -EINVAL),
	DEFECT("rows out of order", good.rows[1].offset, 40, -EINVAL),
	DEFECT("two rows at one offset", good.rows[1].offset, 32, -EINVAL),
	DEFECT("a row outside its bucket", good.rows[3].offset, BUCKET, -EINVAL),
	DEFECT("a row with no rule", good.rows[3].rule, 3, -EINVAL),
};

KUNIT_ARRAY_PARAM_DESC(defect, defects, desc);

static void refuses(struct kunit *test)
{
	const struct defect *defect = test->param_value;
	void *data = copy_of_good(test, sizeof(good));
	struct pacunwind_table table = {};

	memcpy(data + (defect->member - (void *)&good), &defect->value, defect->size);

	KUNIT_EXPECT_EQ(test, pacunwind_table_init(&table, data, sizeof(good)), defect->error);
	KUNIT_EXPECT_NULL(test, memchr_inv(&table, 0, sizeof(table)));
}

static void refuses_an_empty_first_bucket(struct kunit *test)
{
	struct small_table *data = copy_of_good(test, sizeof(good));
	struct pacunwind_table table;

	data->index[1] = 0;
	KUNIT_EXPECT_EQ(test, pacunwind_table_init(&table, data, sizeof(good)), -EINVAL);
}

/* The look-up, done the slow way from the format's description. */
static int rule_by_scan(const struct small_table *data, u64 offset)
{
	int rule = -1;

	for (u32 bucket = 0; bucket < data->header.nr_buckets; bucket++) {
		for (u32 i = data->index[bucket]; i < data->index[bucket + 1]; i++) {
			if (bucket * BUCKET + data->rows[i].offset <= offset)
				rule = data->rows[i].rule;
		}
	}
	return rule;
}

static void whatever_passes_can_be_searched(struct kunit *test)
{
	struct small_table *data = copy_of_good(test, sizeof(good));
	const size_t first = offsetof(struct small_table, index);
	struct pacunwind_table table;
	struct rnd_state rng;
	int passed = 0;

	prandom_seed_state(&rng, 1);
	for (int round = 0; round < 3000; round++) {
		struct small_table before = *data, loaded;
		u32 random = prandom_u32_state(&rng);

		((u8 *)data)[first + random % (sizeof(good) - first)] = random >> (24 + round % 8);
		loaded = *data;
		if (pacunwind_table_init(&table, &loaded, sizeof(good))) {
			*data = before;
			continue;
		}

		passed++;
		for (u64 offset = round % 13; offset < 3 * BUCKET; offset += 13)
			KUNIT_ASSERT_EQ(test, rule_at(&table, START + offset),
					rule_by_scan(data, offset));
	}
	KUNIT_EXPECT_GT(test, passed, 100);
}

static struct kunit_case pacunwind_table_cases[] = {
	KUNIT_CASE(finds_rules_at_every_edge),
	KUNIT_CASE(refuses_every_other_size),
	KUNIT_CASE_PARAM(refuses, defect_gen_params),
	KUNIT_CASE(refuses_an_empty_first_bucket),
	KUNIT_CASE(whatever_passes_can_be_searched),
	{}
};

static struct kunit_suite pacunwind_table_suite = {
	.name = "pacunwind_table",
	.test_cases = pacunwind_table_cases,
};

kunit_test_suite(pacunwind_table_suite);

MODULE_DESCRIPTION("KUnit tests for pacunwind");
MODULE_IMPORT_NS("EXPORTED_FOR_KUNIT_TESTING");
MODULE_LICENSE("GPL");
