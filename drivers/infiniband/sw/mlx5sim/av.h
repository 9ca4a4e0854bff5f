/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_AV_H
#define _MLX5SIM_AV_H

#include <linux/mlx5/qp.h>
#include <rdma/ib_verbs.h>

#include "packet.h"

int mlx5sim_av_encode(struct mlx5_av *av, const struct rdma_ah_attr *attr,
		      u16 rate_support);
void mlx5sim_av_decode(const struct mlx5_av *av, enum rdma_ah_attr_type type,
		       struct rdma_ah_attr *attr);
u8 mlx5sim_av_to_path(const struct mlx5_av *av, struct mlx5sim_path *path);

#endif /* _MLX5SIM_AV_H */
