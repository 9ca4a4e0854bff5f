// SPDX-License-Identifier: GPL-2.0-only
/*
 * mlx5sim's address vectors against mlx5_ib's. The module loads if they differ only as
 * Documentation/infiniband/mlx5sim.rst says, and in each of those ways.
 */

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/etherdevice.h>
#include <linux/module.h>
#include <linux/prandom.h>

#include "av.h"
#include "rate.h"
#include "real.h"

#define ROUNDS	2000

enum { FALLBACK, FLOW_LABEL, QUERY_RATE, QUERY_SL, QUERY_PATH_BITS, QUERY_MAC, RATE_24 };

static const char * const names[] = {
	"a rate that the device lacks", "a long flow label", "query of the rate",
	"query of a RoCE service level", "query of path bits", "query of the MAC", "rate 24",
};

static unsigned int seen[ARRAY_SIZE(names)], nr_accepted;
static struct rnd_state seed;

/* If they differ where they may, count that, and make them equal. */
static void excuse(int difference, bool may, void *real, const void *sim, size_t size)
{
	if (may && memcmp(real, sim, size)) {
		seen[difference]++;
		memcpy(real, sim, size);
	}
}

/* By what mlx5_ib itself answers: it has the rate if it gives its code with no other to give. */
static bool has_rate(struct rdma_ah_attr *attr, u16 mask)
{
	struct mlx5_av av;
	u8 code;

	real_encode(&av, attr, U16_MAX);
	code = av.stat_rate_sl >> 4;
	return !code || ((mask & BIT(code)) && mlx5sim_code_to_rate(code) == attr->static_rate);
}

static bool same_vectors(struct mlx5_av *real, const struct mlx5_av *sim,
			 struct rdma_ah_attr *attr, u16 mask)
{
	bool same_sl = !((real->stat_rate_sl ^ sim->stat_rate_sl) & 0xf);
	__be32 spilt = sim->grh_gid_fl | cpu_to_be32(attr->grh.flow_label);

	excuse(FALLBACK, same_sl && !has_rate(attr, mask), &real->stat_rate_sl, &sim->stat_rate_sl,
	       sizeof(u8));
	excuse(FLOW_LABEL, real->grh_gid_fl == spilt, &real->grh_gid_fl, &sim->grh_gid_fl,
	       sizeof(spilt));
	return !memcmp(real, sim, sizeof(*sim));
}

static bool same_queries(const struct mlx5_av *av, enum rdma_ah_attr_type type)
{
	bool is_roce = type == RDMA_AH_ATTR_TYPE_ROCE;
	struct rdma_ah_attr real, sim;

	real_decode(av, type, &real);
	mlx5sim_av_decode(av, type, &sim);
	excuse(QUERY_RATE, real.static_rate == av->stat_rate_sl >> 4, &real.static_rate,
	       &sim.static_rate, sizeof(u8));
	excuse(QUERY_SL, is_roce && real.sl == 2 * sim.sl, &real.sl, &sim.sl, sizeof(u8));
	excuse(QUERY_PATH_BITS, !is_roce && !real.ib.src_path_bits, &real.ib.src_path_bits,
	       &sim.ib.src_path_bits, sizeof(u8));
	excuse(QUERY_MAC, is_roce && is_zero_ether_addr(real.roce.dmac), real.roce.dmac,
	       sim.roce.dmac, ETH_ALEN);
	return !memcmp(&real, &sim, sizeof(sim));
}

static bool agree(struct rdma_ah_attr *attr, u16 mask)
{
	struct mlx5_av real, sim;
	int real_err = real_encode(&real, attr, mask);
	int sim_err = mlx5sim_av_encode(&sim, attr, mask);

	excuse(RATE_24, attr->static_rate == 24 && sim_err == -EINVAL, &real_err, &sim_err,
	       sizeof(int));
	if (real_err || sim_err)
		return real_err == sim_err;

	nr_accepted++;
	return same_vectors(&real, &sim, attr, mask) && same_queries(&sim, attr->type);
}

static bool one_in(u32 n)
{
	return !(prandom_u32_state(&seed) % n);
}

static void draw(struct rdma_ah_attr *attr, struct ib_gid_attr *gid)
{
	prandom_bytes_state(&seed, attr, sizeof(*attr));
	attr->type = one_in(2) ? RDMA_AH_ATTR_TYPE_IB : RDMA_AH_ATTR_TYPE_ROCE;
	attr->ah_flags = one_in(4) ? 0 : IB_AH_GRH;
	attr->grh.sgid_attr = gid;
	if (!one_in(4))
		attr->grh.flow_label &= one_in(4) ? 0 : IB_GRH_FLOWLABEL_MASK;
	gid->gid_type = one_in(2) ? IB_GID_TYPE_ROCE : IB_GID_TYPE_ROCE_UDP_ENCAP;
}

static int __init av_diff_init(void)
{
	struct ib_gid_attr gid = {};
	struct rdma_ah_attr attr;
	int err = 0;

	prandom_seed_state(&seed, 1);
	for (int round = 0; round < ROUNDS; round++) {
		u16 mask = one_in(4) ? MLX5SIM_RATE_SUPPORT_ALL : prandom_u32_state(&seed);

		for (int rate = 0; rate <= U8_MAX; rate++) {
			draw(&attr, &gid);
			attr.static_rate = rate;
			if (!agree(&attr, mask)) {
				pr_err("round %d: rate %d, mask %#x and type %d differ\n", round,
				       rate, mask, attr.type);
				return -EINVAL;
			}
		}
		cond_resched();
	}

	pr_info("%d addresses, %u of them valid\n", ROUNDS * (U8_MAX + 1), nr_accepted);
	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		pr_info("%s: %u\n", names[i], seen[i]);

		/* Only a kernel that has rate 25 lets 24 through. */
		if (!seen[i] && (i != RATE_24 || ib_rate_to_mbps(25) > 0))
			err = -ENOENT;
	}
	return err;
}
module_init(av_diff_init);

MODULE_DESCRIPTION("Compares mlx5sim's address vectors with mlx5_ib's");
MODULE_LICENSE("GPL");
