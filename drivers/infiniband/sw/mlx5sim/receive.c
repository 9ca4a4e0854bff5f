// SPDX-License-Identifier: GPL-2.0-only
/*
 * The life of a receive WQE, for every type of QP.
 */

#include "cq.h"
#include "qp.h"
#include "trace.h"

/* Whether the QP has a WQE for a message. One that a lost message had taken will do. */
bool mlx5sim_receive_take(struct mlx5sim_qp *qp)
{
	struct mlx5sim_responder *responder = &qp->responder;

	if (responder->has_receive)
		return true;

	responder->has_receive = qp->ibqp.srq ?
				 mlx5sim_srq_take(to_sim_srq(qp->ibqp.srq), &responder->receive) :
				 mlx5sim_rq_take(&qp->rq, &responder->receive);
	return responder->has_receive;
}

static void finish(struct mlx5sim_qp *qp, struct mlx5sim_completion *completion)
{
	completion->wc.wr_id = qp->responder.receive.id;
	completion->is_receive = true;
	qp->responder.has_receive = false;
	mlx5sim_qp_complete(qp, completion);
}

void mlx5sim_receive_abort(struct mlx5sim_qp *qp, enum ib_wc_status status)
{
	if (status != IB_WC_WR_FLUSH_ERR)
		mlx5sim_count(qp->dev, MLX5SIM_CNT_RESP_CQE_ERROR);
	finish(qp, &(struct mlx5sim_completion){ .wc.status = status, .wc.opcode = IB_WC_RECV });
}

/* Make the device's sink a part of the WQE's buffers, or else abort the WQE. */
enum ib_wc_status mlx5sim_receive_find(struct mlx5sim_qp *qp, u64 offset, u32 length)
{
	const struct mlx5sim_receive *receive = &qp->responder.receive;
	enum ib_wc_status status = IB_WC_LOC_LEN_ERR;
	const char *why = "the message is too long for it";
	struct ib_qp *ibqp = &qp->ibqp;

	if (offset + length <= min_t(u64, receive->length, U32_MAX)) {
		status = IB_WC_LOC_PROT_ERR;
		why = mlx5sim_span_find(&qp->dev->sink, ibqp,
					ibqp->srq ? ibqp->srq->pd : ibqp->pd, receive->sges,
					offset, length, IB_ACCESS_LOCAL_WRITE);
	}
	if (!why)
		return IB_WC_SUCCESS;

	trace_mlx5sim_wqe_refused(ibqp, true, receive->id, why);
	mlx5sim_receive_abort(qp, status);
	return status;
}

/* @packet is the last of its message. @completion has what the transport adds. */
void mlx5sim_receive_complete(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet,
			      struct mlx5sim_completion *completion)
{
	struct ib_wc *wc = &completion->wc;

	wc->opcode = packet->traits & PKT_WRITE ? IB_WC_RECV_RDMA_WITH_IMM : IB_WC_RECV;
	if (packet->traits & PKT_IMM) {
		wc->wc_flags |= IB_WC_WITH_IMM;
		wc->ex.imm_data = packet->imm;
	} else if (packet->traits & PKT_IETH) {
		wc->wc_flags |= IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = be32_to_cpu(packet->imm);
	}
	completion->is_solicited = packet->solicited;
	finish(qp, completion);
}

/* For a QP that has failed. What is in an SRQ stays there. Returns whether there is more. */
bool mlx5sim_receive_flush(struct mlx5sim_qp *qp)
{
	for (int i = 0; i < MLX5SIM_BURST; i++) {
		if (qp->ibqp.srq || !mlx5sim_receive_take(qp))
			return false;
		mlx5sim_receive_abort(qp, IB_WC_WR_FLUSH_ERR);
	}
	return true;
}

int mlx5sim_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr)
{
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);
	int err = mlx5sim_rq_post(&qp->rq, wr, bad_wr);

	/* Pairs with mlx5sim_qp_fail(): either it sees the WQEs or this sees the state. */
	smp_mb();
	if (READ_ONCE(qp->attr.qp_state) == IB_QPS_ERR)
		mlx5sim_task_wake(&qp->task);
	return err;
}
