// SPDX-License-Identifier: GPL-2.0-only
/*
 * Completions, in the layout of the hardware.
 */

#include <linux/bitfield.h>
#include <linux/mlx5/cq.h>

#include "cq.h"

/* sop_drop_qpn */
#define CQE_WQE_OPCODE	GENMASK(31, 24)

/* flags_rqpn. RoCE has the kind of network header where InfiniBand has the SL. */
#define CQE_HAS_GRH	BIT(28)
#define CQE_IS_ROCE_V2	BIT(27)
#define CQE_L3_TYPE	GENMASK(25, 24)

static const u8 syndromes[] = {
	[IB_WC_LOC_LEN_ERR]	  = MLX5_CQE_SYNDROME_LOCAL_LENGTH_ERR,
	[IB_WC_LOC_QP_OP_ERR]	  = MLX5_CQE_SYNDROME_LOCAL_QP_OP_ERR,
	[IB_WC_LOC_PROT_ERR]	  = MLX5_CQE_SYNDROME_LOCAL_PROT_ERR,
	[IB_WC_WR_FLUSH_ERR]	  = MLX5_CQE_SYNDROME_WR_FLUSH_ERR,
	[IB_WC_MW_BIND_ERR]	  = MLX5_CQE_SYNDROME_MW_BIND_ERR,
	[IB_WC_BAD_RESP_ERR]	  = MLX5_CQE_SYNDROME_BAD_RESP_ERR,
	[IB_WC_LOC_ACCESS_ERR]	  = MLX5_CQE_SYNDROME_LOCAL_ACCESS_ERR,
	[IB_WC_REM_INV_REQ_ERR]	  = MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR,
	[IB_WC_REM_ACCESS_ERR]	  = MLX5_CQE_SYNDROME_REMOTE_ACCESS_ERR,
	[IB_WC_REM_OP_ERR]	  = MLX5_CQE_SYNDROME_REMOTE_OP_ERR,
	[IB_WC_RETRY_EXC_ERR]	  = MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR,
	[IB_WC_RNR_RETRY_EXC_ERR] = MLX5_CQE_SYNDROME_RNR_RETRY_EXC_ERR,
};

static u8 encode_receive(struct mlx5_cqe64 *cqe, const struct ib_wc *wc)
{
	if (wc->wc_flags & IB_WC_GRH) {
		u8 l3_type = wc->network_hdr_type == RDMA_NETWORK_IPV4 ?
			     MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV4 : MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV6;

		cqe->flags_rqpn = cpu_to_be32(CQE_HAS_GRH | CQE_IS_ROCE_V2 |
					      FIELD_PREP(CQE_L3_TYPE, l3_type) | wc->src_qp);
	}

	if (wc->wc_flags & IB_WC_WITH_INVALIDATE) {
		cqe->inval_rkey = cpu_to_be32(wc->ex.invalidate_rkey);
		return MLX5_CQE_RESP_SEND_INV;
	}
	if (!(wc->wc_flags & IB_WC_WITH_IMM))
		return MLX5_CQE_RESP_SEND;

	cqe->immediate = wc->ex.imm_data;
	return wc->opcode == IB_WC_RECV ? MLX5_CQE_RESP_SEND_IMM : MLX5_CQE_RESP_WR_IMM;
}

/* All but the owner bit. */
void mlx5sim_cqe_encode(struct mlx5_cqe64 *cqe, const struct mlx5sim_completion *completion)
{
	const struct ib_wc *wc = &completion->wc;
	u8 opcode;

	*cqe = (struct mlx5_cqe64){
		.srqn = cpu_to_be32(completion->uidx),
		.sop_drop_qpn = cpu_to_be32(FIELD_PREP(CQE_WQE_OPCODE, completion->wqe_opcode) |
					    wc->qp->qp_num),
		.wqe_counter = cpu_to_be16(wc->wr_id),
	};

	if (wc->status != IB_WC_SUCCESS) {
		((struct mlx5_err_cqe *)cqe)->syndrome = syndromes[wc->status];
		opcode = completion->is_receive ? MLX5_CQE_RESP_ERR : MLX5_CQE_REQ_ERR;
	} else {
		u64 now = ktime_get_ns();

		cqe->byte_cnt = cpu_to_be32(wc->byte_len);
		cqe->timestamp_h = cpu_to_be32(upper_32_bits(now));
		cqe->timestamp_l = cpu_to_be32(lower_32_bits(now));
		opcode = completion->is_receive ? encode_receive(cqe, wc) : MLX5_CQE_REQ;
	}
	cqe->op_own = opcode << 4;
}
