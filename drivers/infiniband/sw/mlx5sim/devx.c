// SPDX-License-Identifier: GPL-2.0-only
/*
 * The two firmware commands behind mlx5dv_modify_qp_udp_sport(). libmlx5 sends them
 * by the ioctls of DEVX, of which the device has nothing else.
 */

#include <linux/cleanup.h>
#include <linux/mlx5/driver.h>
#include <linux/unaligned.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#define UVERBS_MODULE_NAME mlx5sim
#include <rdma/uverbs_named_ioctl.h>

#include "qp.h"

/* <linux/mlx5/mlx5_ifc.h> has these two fields as reserved. Their places, in bits: */
#define CAP_RTS2RTS_QP_UDP_SPORT	0x151
#define RTS2RTS_OPT_PARAM_MASK_95_32	0x840

#define OPT_PARAM_UDP_SPORT		BIT(2)

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_OTHER)(struct uverbs_attr_bundle *attrs)
{
	void *in = uverbs_attr_get_alloced_ptr(attrs, MLX5_IB_ATTR_DEVX_OTHER_CMD_IN);
	size_t size = MLX5_ST_SZ_BYTES(query_hca_cap_out);
	u8 *out, *caps;

	if (MLX5_GET(query_hca_cap_in, in, opcode) != MLX5_CMD_OP_QUERY_HCA_CAP ||
	    MLX5_GET(query_hca_cap_in, in, op_mod) != (MLX5_CAP_GENERAL << 1 |
							HCA_CAP_OPMOD_GET_CUR))
		return -EOPNOTSUPP;

	out = uverbs_zalloc(attrs, size);
	if (IS_ERR(out))
		return PTR_ERR(out);

	caps = MLX5_ADDR_OF(query_hca_cap_out, out, capability);
	caps[CAP_RTS2RTS_QP_UDP_SPORT / 8] = 0x80 >> CAP_RTS2RTS_QP_UDP_SPORT % 8;
	return uverbs_copy_to(attrs, MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, out, size);
}

static int set_udp_sport(struct mlx5sim_qp *qp, u16 port)
{
	guard(mutex)(&qp->dev->engine.lock);
	if (!mlx5sim_qp_is_connected(qp) || qp->attr.qp_state != IB_QPS_RTS ||
	    port < IB_ROCE_UDP_ENCAP_VALID_PORT_MIN)
		return -EINVAL;

	qp->av.udp_sport = cpu_to_be16(port);
	mlx5sim_qp_find_path(qp);
	return 0;
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_DEVX_OBJ_MODIFY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_qp *ibqp = uverbs_attr_get_obj(attrs, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE);
	void *in = uverbs_attr_get_alloced_ptr(attrs, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN);
	u32 out[MLX5_ST_SZ_DW(rts2rts_qp_out)] = {};

	if (uverbs_attr_get_len(attrs, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN) <
	    MLX5_ST_SZ_BYTES(rts2rts_qp_in) ||
	    MLX5_GET(rts2rts_qp_in, in, opcode) != MLX5_CMD_OP_RTS2RTS_QP ||
	    MLX5_GET(rts2rts_qp_in, in, opt_param_mask) ||
	    get_unaligned_be64(in + RTS2RTS_OPT_PARAM_MASK_95_32 / 8) != OPT_PARAM_UDP_SPORT)
		return -EOPNOTSUPP;
	if (MLX5_GET(rts2rts_qp_in, in, qpn) != ibqp->qp_num)
		return -EINVAL;

	return set_udp_sport(to_sim_qp(ibqp),
			     MLX5_GET(rts2rts_qp_in, in, qpc.primary_address_path.udp_sport)) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT, out, sizeof(out));
}

#define HEADER_SIZE	UVERBS_ATTR_MIN_SIZE(MLX5_ST_SZ_BYTES(general_obj_in_cmd_hdr))

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_OTHER,
			    UVERBS_ATTR_PTR_IN(MLX5_IB_ATTR_DEVX_OTHER_CMD_IN, HEADER_SIZE,
					       UA_MANDATORY, UA_ALLOC_AND_COPY),
			    UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_DEVX_OTHER_CMD_OUT, HEADER_SIZE,
						UA_MANDATORY));

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DEVX_OBJ_MODIFY,
			    UVERBS_ATTR_IDR(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_HANDLE, UVERBS_OBJECT_QP,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    UVERBS_ATTR_PTR_IN(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_IN, HEADER_SIZE,
					       UA_MANDATORY, UA_ALLOC_AND_COPY),
			    UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_DEVX_OBJ_MODIFY_CMD_OUT, HEADER_SIZE,
						UA_MANDATORY));

DECLARE_UVERBS_GLOBAL_METHODS(MLX5_IB_OBJECT_DEVX, &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OTHER));
DECLARE_UVERBS_GLOBAL_METHODS(MLX5_IB_OBJECT_DEVX_OBJ,
			      &UVERBS_METHOD(MLX5_IB_METHOD_DEVX_OBJ_MODIFY));

const struct uapi_definition mlx5sim_devx_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_DEVX),
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_DEVX_OBJ),
	{}
};
