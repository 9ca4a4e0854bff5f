// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for the decoding of send WQEs.
 */

#include <kunit/test.h>
#include <linux/prandom.h>
#include <linux/slab.h>

#include "../wqe.h"

static void expect_within(struct kunit *test, const struct mlx5sim_wqe *wqe, void *raw,
			  unsigned int nr_segments)
{
	u64 length = 0;

	KUNIT_EXPECT_LT(test, wqe->nr_sges, nr_segments);
	for (const struct mlx5sim_sge *sge = wqe->sges; sge < wqe->sges + wqe->nr_sges; sge++) {
		length += sge->length;
		KUNIT_EXPECT_TRUE(test, !sge->data || (sge->data > raw && sge->data + sge->length <=
						       raw + nr_segments * MLX5_SEND_WQE_DS));
		KUNIT_EXPECT_FALSE(test, sge->data && mlx5sim_wqe_fetches(wqe));
	}
	KUNIT_EXPECT_EQ(test, length, wqe->length);
}

/* Each WQE has a buffer of just its size, so that KASAN sees any read past it. */
static void whatever_is_accepted_stays_within_its_wqe(struct kunit *test)
{
	static const enum ib_qp_type types[] = { IB_QPT_RC, IB_QPT_UC, IB_QPT_UD };
	unsigned int accepted = 0, refused = 0;
	struct rnd_state rng;

	prandom_seed_state(&rng, 1);
	for (int round = 0; round < 6000; round++) {
		unsigned int nr_segments = 1 + round % (round % 7 ? 13 : 64);
		size_t size = nr_segments * MLX5_SEND_WQE_DS;
		struct mlx5sim_wqe *wqe = mlx5sim_wqe_alloc(nr_segments, 0, GFP_KERNEL);
		__be32 *raw = kmalloc(size, GFP_KERNEL);

		KUNIT_ASSERT_TRUE(test, wqe && raw);
		prandom_bytes_state(&rng, raw, size);
		for (unsigned int i = 0; i < nr_segments; i++)
			raw[4 * i] &= cpu_to_be32(MLX5_INLINE_SEG | 0x3f);

		mlx5sim_wqe_decode(wqe, raw, size, types[round % ARRAY_SIZE(types)]);
		if (wqe->status) {
			KUNIT_EXPECT_NOT_NULL(test, wqe->why);
			refused++;
		} else {
			expect_within(test, wqe, raw, nr_segments);
			accepted += wqe->nr_sges > 1;
		}
		kfree(raw);
		kfree(wqe);
	}
	KUNIT_EXPECT_GT(test, accepted, 100);
	KUNIT_EXPECT_GT(test, refused, 100);
}

static struct kunit_case mlx5sim_wqe_cases[] = {
	KUNIT_CASE(whatever_is_accepted_stays_within_its_wqe),
	{}
};

static struct kunit_suite mlx5sim_wqe_suite = {
	.name = "mlx5sim_wqe",
	.test_cases = mlx5sim_wqe_cases,
};

kunit_test_suite(mlx5sim_wqe_suite);
