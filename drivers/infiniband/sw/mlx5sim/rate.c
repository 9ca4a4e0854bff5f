// SPDX-License-Identifier: GPL-2.0-only
/*
 * Static rates: between enum ib_rate and the four-bit codes of the hardware.
 */

#include <kunit/visibility.h>
#include <linux/export.h>

#include "rate.h"

/* Neither the codes nor enum ib_rate are in order of speed. */
static const enum ib_rate code_rates[16] = {
	[MLX5SIM_RATE_UNLIMITED] = IB_RATE_PORT_CURRENT,
	[1]  = IB_RATE_56_GBPS,
	[2]  = IB_RATE_25_GBPS,
	[3]  = IB_RATE_100_GBPS,
	[4]  = IB_RATE_200_GBPS,
	[5]  = IB_RATE_50_GBPS,
	[6]  = IB_RATE_400_GBPS,
	[7]  = IB_RATE_2_5_GBPS,
	[8]  = IB_RATE_10_GBPS,
	[9]  = IB_RATE_30_GBPS,
	[10] = IB_RATE_5_GBPS,
	[11] = IB_RATE_20_GBPS,
	[12] = IB_RATE_40_GBPS,
	[13] = IB_RATE_60_GBPS,
	[14] = IB_RATE_80_GBPS,
	[15] = IB_RATE_120_GBPS,
};

/**
 * mlx5sim_rate_to_code() - Validate a static rate and choose its hardware code
 * @rate: What the caller asked for: any byte.
 * @support: The device's support mask.
 *
 * A static rate is a limit. So a rate that the device lacks becomes the fastest
 * one below it, and only failing that the slowest that there is.
 *
 * Context: Any.
 * Return: A code from 0 to 15, or -EINVAL if @rate is no rate. Check it before
 * shifting it into a field: -EINVAL << 4 ends in 0xa0, a valid 5 Gb/s.
 */
int mlx5sim_rate_to_code(u8 rate, u16 support)
{
	int slowest = MLX5SIM_RATE_UNLIMITED, slowest_mbps = INT_MAX;
	int below = MLX5SIM_RATE_UNLIMITED, below_mbps = 0;
	int limit = ib_rate_to_mbps(rate);

	if (rate == IB_RATE_PORT_CURRENT)
		return MLX5SIM_RATE_UNLIMITED;
	if (limit < 0)
		return -EINVAL;
	if (limit >= ib_rate_to_mbps(IB_RATE_800_GBPS))
		return MLX5SIM_RATE_UNLIMITED;

	for (int code = 1; code < ARRAY_SIZE(code_rates); code++) {
		int mbps = ib_rate_to_mbps(code_rates[code]);

		if (!(support & BIT(code)))
			continue;
		if (mbps <= limit && mbps > below_mbps) {
			below = code;
			below_mbps = mbps;
		}
		if (mbps < slowest_mbps) {
			slowest = code;
			slowest_mbps = mbps;
		}
	}
	return below_mbps ? below : slowest;
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_rate_to_code);

/**
 * mlx5sim_code_to_rate() - The rate that a hardware code paces to
 * @code: The four bits of a rate field.
 *
 * Return: The rate; %IB_RATE_PORT_CURRENT if there is no limit.
 */
enum ib_rate mlx5sim_code_to_rate(u8 code)
{
	return code_rates[code % ARRAY_SIZE(code_rates)];
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_code_to_rate);
