// SPDX-License-Identifier: GPL-2.0-only
/*
 * Protection domains.
 */

#include <rdma/mlx5-abi.h>

#include "mlx5sim.h"

static struct mlx5sim_pd *to_sim_pd(struct ib_pd *ibpd)
{
	return container_of(ibpd, struct mlx5sim_pd, ibpd);
}

int mlx5sim_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct mlx5sim_dev *dev = to_sim_dev(ibpd->device);
	struct mlx5_ib_alloc_pd_resp resp = {};
	int pdn;

	if (!mlx5sim_request_is_known(udata, 0))
		return -EOPNOTSUPP;
	if (udata && udata->outlen < sizeof(resp))
		return -EINVAL;

	pdn = ida_alloc_range(&dev->pd_ida, 1, MLX5SIM_MAX_PD, GFP_KERNEL);
	if (pdn < 0)
		return -ENOMEM;

	resp.pdn = pdn;
	if (udata && ib_copy_to_udata(udata, &resp, sizeof(resp))) {
		ida_free(&dev->pd_ida, pdn);
		return -EFAULT;
	}

	to_sim_pd(ibpd)->pdn = pdn;
	return 0;
}

int mlx5sim_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	ida_free(&to_sim_dev(ibpd->device)->pd_ida, to_sim_pd(ibpd)->pdn);
	return 0;
}
