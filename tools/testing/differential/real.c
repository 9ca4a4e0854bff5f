// SPDX-License-Identifier: GPL-2.0-only
/*
 * mlx5_ib's own code, on a device that has nothing but capabilities.
 */

#include "ah.c"
#include "borrowed.h"
#include "real.h"

/* No address here is on a bond. */
u8 mlx5_lag_get_slave_port(struct mlx5_core_dev *dev, struct net_device *slave)
{
	return 0;
}

static struct mlx5_hca_cap general, roce;

static struct mlx5_core_dev mdev = {
	.caps.hca = { [MLX5_CAP_GENERAL] = &general, [MLX5_CAP_ROCE] = &roce },
};

static struct mlx5_ib_dev dev = { .mdev = &mdev };

int real_encode(struct mlx5_av *av, struct rdma_ah_attr *attr, u16 rate_support)
{
	struct rdma_ah_init_attr init_attr = { .ah_attr = attr };
	struct mlx5_ib_ah ah = { .ibah.device = &dev.ib_dev };
	int err;

	MLX5_SET(cmd_hca_cap, general.cur, stat_rate_support, rate_support);
	MLX5_SET(roce_cap, roce.cur, r_roce_min_src_udp_port, IB_ROCE_UDP_ENCAP_VALID_PORT_MIN);
	err = mlx5_ib_create_ah(&ah.ibah, &init_attr, NULL);
	*av = ah.av;
	return err;
}

void real_decode(const struct mlx5_av *av, enum rdma_ah_attr_type type, struct rdma_ah_attr *attr)
{
	struct mlx5_ib_ah ah = { .ibah.type = type, .av = *av };

	mlx5_ib_query_ah(&ah.ibah, attr);
}
