// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for static rates.
 */

#include <kunit/test.h>
#include <linux/mlx5/device.h>
#include <linux/module.h>

#include "../rate.h"

#define NO_CODE		(-1)

/* Every rate below 800 Gb/s, slowest first, with its code as mlx5_ib has it. */
static const struct {
	enum ib_rate rate;
	int code;
} ladder[] = {
	{ IB_RATE_2_5_GBPS, IB_RATE_2_5_GBPS + MLX5_STAT_RATE_OFFSET },
	{ IB_RATE_5_GBPS, IB_RATE_5_GBPS + MLX5_STAT_RATE_OFFSET },
	{ IB_RATE_10_GBPS, IB_RATE_10_GBPS + MLX5_STAT_RATE_OFFSET },
	{ IB_RATE_14_GBPS, NO_CODE },
	{ IB_RATE_20_GBPS, IB_RATE_20_GBPS + MLX5_STAT_RATE_OFFSET },
	{ IB_RATE_25_GBPS, 2 },
	{ IB_RATE_28_GBPS, NO_CODE },
	{ IB_RATE_30_GBPS, IB_RATE_30_GBPS + MLX5_STAT_RATE_OFFSET },
	{ IB_RATE_40_GBPS, IB_RATE_40_GBPS + MLX5_STAT_RATE_OFFSET },
	{ IB_RATE_50_GBPS, 5 },
	{ IB_RATE_56_GBPS, 1 },
	{ IB_RATE_60_GBPS, IB_RATE_60_GBPS + MLX5_STAT_RATE_OFFSET },
	{ IB_RATE_80_GBPS, IB_RATE_80_GBPS + MLX5_STAT_RATE_OFFSET },
	{ IB_RATE_100_GBPS, 3 },
	{ IB_RATE_112_GBPS, NO_CODE },
	{ IB_RATE_120_GBPS, IB_RATE_120_GBPS + MLX5_STAT_RATE_OFFSET },
	{ IB_RATE_168_GBPS, NO_CODE },
	{ IB_RATE_200_GBPS, 4 },
	{ IB_RATE_300_GBPS, NO_CODE },
	{ IB_RATE_400_GBPS, 6 },
	{ IB_RATE_600_GBPS, NO_CODE },
};

static void accepts_only_rates_of_all_256_values(struct kunit *test)
{
	static const u16 masks[] = { 0, BIT(7), MLX5SIM_RATE_SUPPORT_ALL, U16_MAX };

	for (int rate = 0; rate <= U8_MAX; rate++) {
		/* Later kernels know 25, which is 1600 Gb/s. */
		bool valid = rate == 0 || (rate >= 2 && rate <= 23) ||
			     (rate == 25 && ib_rate_to_mbps(rate) > 0);

		for (int i = 0; i < ARRAY_SIZE(masks); i++) {
			int code = mlx5sim_rate_to_code(rate, masks[i]);
			bool right = valid ? code >= 0 && code < 16 : code == -EINVAL;

			KUNIT_EXPECT_TRUE_MSG(test, right, "rate %d, mask %#x: got %d", rate,
					      masks[i], code);
		}
	}
}

static void port_rate_and_800g_are_unlimited(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, mlx5sim_rate_to_code(IB_RATE_PORT_CURRENT, U16_MAX), 0);
	KUNIT_EXPECT_EQ(test, mlx5sim_rate_to_code(IB_RATE_800_GBPS, U16_MAX), 0);
	KUNIT_EXPECT_EQ(test, mlx5sim_code_to_rate(0), IB_RATE_PORT_CURRENT);
}

static void every_code_makes_a_round_trip(struct kunit *test)
{
	u16 seen = 0;

	for (int i = 0; i < ARRAY_SIZE(ladder); i++) {
		if (ladder[i].code == NO_CODE)
			continue;
		KUNIT_EXPECT_EQ(test, mlx5sim_rate_to_code(ladder[i].rate, U16_MAX),
				ladder[i].code);
		KUNIT_EXPECT_EQ(test, mlx5sim_code_to_rate(ladder[i].code), ladder[i].rate);
		seen |= BIT(ladder[i].code);
	}
	KUNIT_EXPECT_EQ(test, seen, MLX5SIM_RATE_SUPPORT_ALL);
}

/* mlx5_ib steps down the enum, and gives 120 and 200 Gb/s for these. */
static void a_rate_with_no_code_is_not_exceeded(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, mlx5sim_code_to_rate(mlx5sim_rate_to_code(IB_RATE_14_GBPS, U16_MAX)),
			IB_RATE_10_GBPS);
	KUNIT_EXPECT_EQ(test, mlx5sim_code_to_rate(mlx5sim_rate_to_code(IB_RATE_28_GBPS, U16_MAX)),
			IB_RATE_25_GBPS);
}

static bool is_supported(int rung, u16 mask)
{
	return ladder[rung].code != NO_CODE && mask & BIT(ladder[rung].code);
}

static void falls_back_rightly_under_every_mask(struct kunit *test)
{
	/* Bit 0 stands for no rate, so half of the masks are enough. */
	for (u32 half = 0; half <= U16_MAX / 2; half++) {
		u16 mask = half << 1 | half % 2;
		int expected = MLX5SIM_RATE_UNLIMITED;

		for (int rung = ARRAY_SIZE(ladder); rung--;) {
			if (is_supported(rung, mask))
				expected = ladder[rung].code;
		}

		for (int rung = 0; rung < ARRAY_SIZE(ladder); rung++) {
			int code = mlx5sim_rate_to_code(ladder[rung].rate, mask);

			if (is_supported(rung, mask))
				expected = ladder[rung].code;
			if (code != expected)
				KUNIT_FAIL_AND_ABORT(test, "rate %d, mask %#x: got %d, not %d",
						     ladder[rung].rate, mask, code, expected);
		}
		cond_resched();
	}
}

static struct kunit_case mlx5sim_rate_cases[] = {
	KUNIT_CASE(accepts_only_rates_of_all_256_values),
	KUNIT_CASE(port_rate_and_800g_are_unlimited),
	KUNIT_CASE(every_code_makes_a_round_trip),
	KUNIT_CASE(a_rate_with_no_code_is_not_exceeded),
	KUNIT_CASE_SLOW(falls_back_rightly_under_every_mask),
	{}
};

static struct kunit_suite mlx5sim_rate_suite = {
	.name = "mlx5sim_rate",
	.test_cases = mlx5sim_rate_cases,
};

kunit_test_suite(mlx5sim_rate_suite);

MODULE_DESCRIPTION("KUnit tests for mlx5sim");
MODULE_IMPORT_NS("EXPORTED_FOR_KUNIT_TESTING");
MODULE_LICENSE("GPL");
