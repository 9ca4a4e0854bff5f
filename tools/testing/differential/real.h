/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _AV_DIFF_REAL_H
#define _AV_DIFF_REAL_H

#include <linux/mlx5/qp.h>
#include <rdma/ib_verbs.h>

int real_encode(struct mlx5_av *av, struct rdma_ah_attr *attr, u16 rate_support);
void real_decode(const struct mlx5_av *av, enum rdma_ah_attr_type type, struct rdma_ah_attr *attr);

#endif /* _AV_DIFF_REAL_H */
