// SPDX-License-Identifier: GPL-2.0-only
/*
 * Address handles. These verbs can be called in atomic context, though never
 * with a udata.
 */

#include <kunit/visibility.h>
#include <rdma/mlx5-abi.h>

#include "av.h"
#include "mlx5sim.h"
#include "trace.h"

/* For a handle, and for a connected QP. @av is written only on success. */
int mlx5sim_encode_address(struct mlx5sim_dev *dev, struct mlx5_av *av,
			   const struct rdma_ah_attr *attr)
{
	int err = mlx5sim_av_encode(av, attr, READ_ONCE(dev->rate_support));

	if (err)
		trace_mlx5sim_ah_refused(&dev->ibdev, rdma_ah_get_static_rate(attr),
					 rdma_ah_get_ah_flags(attr) & IB_AH_GRH ?
					 "that is not a static rate" : "RoCE needs a GRH");
	return err;
}

/* libmlx5 builds its own vector, and needs only the MAC from the kernel. */
static int reply_with_mac(struct ib_udata *udata, const struct mlx5_av *av)
{
	struct mlx5_ib_create_ah_resp resp = {
		.response_length = offsetofend(typeof(resp), dmac),
	};

	if (udata->outlen < resp.response_length)
		return -EINVAL;

	memcpy(resp.dmac, av->rmac, sizeof(resp.dmac));
	return ib_copy_to_udata(udata, &resp, resp.response_length);
}

int mlx5sim_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init_attr,
		      struct ib_udata *udata)
{
	const struct rdma_ah_attr *attr = init_attr->ah_attr;
	struct mlx5_av av;
	int err;

	if (!mlx5sim_request_is_known(udata, 0))
		return -EOPNOTSUPP;

	err = mlx5sim_encode_address(to_sim_dev(ibah->device), &av, attr);
	if (err)
		return err;

	if (udata && attr->type == RDMA_AH_ATTR_TYPE_ROCE) {
		err = reply_with_mac(udata, &av);
		if (err)
			return err;
	}

	to_sim_ah(ibah)->av = av;
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_create_ah);

int mlx5sim_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	mlx5sim_av_decode(&to_sim_ah(ibah)->av, ibah->type, attr);
	rdma_ah_set_port_num(attr, MLX5SIM_PORT);
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_query_ah);

/* The core frees the handle, which owns nothing else. */
int mlx5sim_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	return 0;
}
