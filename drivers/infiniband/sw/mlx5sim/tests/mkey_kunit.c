// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for memory keys, where only the kernel's own verbs reach them.
 */

#include <kunit/test.h>
#include <linux/cleanup.h>
#include <linux/prandom.h>

#include "../mlx5sim.h"

#define INDEX	5

struct fixture {
	struct mlx5sim_dev dev;
	struct ib_pd pd;
	struct ib_qp qp;
	struct mlx5sim_mkey mkey;
};

static const char *update(struct fixture *f, enum mlx5sim_umr_action action, u8 variant)
{
	const struct mlx5sim_umr umr = {
		.action = action,
		.key = INDEX << 8 | variant,
		.variant = variant,
		.length = action == MLX5SIM_UMR_REGISTER ? PAGE_SIZE : 0,
	};

	guard(mutex)(&f->dev.engine.lock);
	return mlx5sim_mkey_update(&f->qp, &umr);
}

static void a_key_is_registered_again_only_once_invalidated(struct kunit *test)
{
	struct fixture *f = test->priv;

	KUNIT_ASSERT_NULL(test, update(f, MLX5SIM_UMR_REGISTER, 1));
	KUNIT_EXPECT_NOT_NULL(test, update(f, MLX5SIM_UMR_REGISTER, 2));
	KUNIT_EXPECT_EQ(test, f->mkey.variant, 1);

	KUNIT_ASSERT_NULL(test, update(f, MLX5SIM_UMR_INVALIDATE, 1));
	KUNIT_EXPECT_NULL(test, update(f, MLX5SIM_UMR_REGISTER, 2));
	KUNIT_EXPECT_EQ(test, f->mkey.variant, 2);
}

/* Cut @length bytes into at most four pieces, in a row from @start. */
static void cut_up(struct kvec *pieces, u8 *start, size_t length, struct rnd_state *rng)
{
	for (int i = 0; length; i++) {
		size_t part = 1 + prandom_u32_state(rng) % (2 * length);

		pieces[i] = (struct kvec){ start, i == 3 ? length : min(part, length) };
		start += pieces[i].iov_len;
		length -= pieces[i].iov_len;
	}
}

static void a_span_is_filled_however_both_ends_are_cut(struct kunit *test)
{
	struct mlx5sim_span *span = &((struct fixture *)test->priv)->dev.sink;
	u8 from[192], to[256];
	struct rnd_state rng;

	prandom_seed_state(&rng, 1);
	for (int round = 0; round < 2000; round++) {
		size_t length = 1 + round % 181, offset = round % 3 * 20, skew = round % 11;
		struct kvec pieces[4];

		prandom_bytes_state(&rng, from, sizeof(from));
		memset(to, 0, sizeof(to));
		cut_up(pieces, from + skew, length, &rng);
		cut_up(span->pieces, to, offset + length, &rng);

		mlx5sim_span_fill(span, offset, pieces, length);
		KUNIT_ASSERT_MEMEQ(test, to + offset, from + skew, length);
		memset(to + offset, 0, length);
		KUNIT_ASSERT_NULL(test, memchr_inv(to, 0, sizeof(to)));
	}
}

static int set_up(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;

	test->priv = f;
	f->qp.device = &f->dev.ibdev;
	f->qp.pd = &f->pd;
	f->mkey.index = INDEX;
	f->mkey.type = MLX5SIM_MKEY_FAST_REGION;
	f->mkey.pd = &f->pd;
	mutex_init(&f->dev.engine.lock);
	xa_init(&f->dev.mkeys);
	return xa_insert(&f->dev.mkeys, INDEX, &f->mkey, GFP_KERNEL);
}

static void tear_down(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (f)
		xa_destroy(&f->dev.mkeys);
}

static struct kunit_case mlx5sim_mkey_cases[] = {
	KUNIT_CASE(a_key_is_registered_again_only_once_invalidated),
	KUNIT_CASE(a_span_is_filled_however_both_ends_are_cut),
	{}
};

static struct kunit_suite mlx5sim_mkey_suite = {
	.name = "mlx5sim_mkey",
	.init = set_up,
	.exit = tear_down,
	.test_cases = mlx5sim_mkey_cases,
};

kunit_test_suite(mlx5sim_mkey_suite);
