// SPDX-License-Identifier: GPL-2.0-only
/*
 * Protection domains.
 */

#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#define UVERBS_MODULE_NAME mlx5sim
#include <rdma/uverbs_named_ioctl.h>

#include "context.h"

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

/* For ibv_import_pd(). */
static int UVERBS_HANDLER(MLX5_IB_METHOD_PD_QUERY)(struct uverbs_attr_bundle *attrs)
{
	u32 pdn = to_sim_pd(uverbs_attr_get_obj(attrs, MLX5_IB_ATTR_QUERY_PD_HANDLE))->pdn;

	return uverbs_copy_to(attrs, MLX5_IB_ATTR_QUERY_PD_RESP_PDN, &pdn, sizeof(pdn));
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_PD_QUERY,
			    UVERBS_ATTR_IDR(MLX5_IB_ATTR_QUERY_PD_HANDLE, UVERBS_OBJECT_PD,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    MLX5SIM_ATTR_OUT(MLX5_IB_ATTR_QUERY_PD_RESP_PDN, u32));

ADD_UVERBS_METHODS(query_pd, UVERBS_OBJECT_PD, &UVERBS_METHOD(MLX5_IB_METHOD_PD_QUERY));

const struct uapi_definition mlx5sim_pd_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_PD, &query_pd),
	{}
};
