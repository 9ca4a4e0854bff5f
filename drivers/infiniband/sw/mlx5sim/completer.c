// SPDX-License-Identifier: GPL-2.0-only
/*
 * How send WQEs end: by acknowledgments and responses, or by the lack of them. Lost
 * packets are sent again with all that came after them.
 */

#include <linux/slab.h>

#include "cq.h"
#include "qp.h"
#include "trace.h"

/* A timeout is 4.096 us << N. Software cannot answer in the least of those. */
#define TIMEOUT_UNIT_NS		4096ULL
#define MIN_TIMEOUT		12

#define RNR_RETRY_FOR_EVER	7

static struct mlx5sim_wqe *oldest(struct mlx5sim_qp *qp)
{
	return list_first_entry(&qp->requester.started, struct mlx5sim_wqe, node);
}

static enum ib_wc_opcode wc_opcode_of(const struct mlx5sim_wqe *wqe)
{
	switch (wqe->opcode) {
	case MLX5_OPCODE_RDMA_WRITE:
	case MLX5_OPCODE_RDMA_WRITE_IMM:
		return IB_WC_RDMA_WRITE;
	case MLX5_OPCODE_RDMA_READ:
		return IB_WC_RDMA_READ;
	case MLX5_OPCODE_ATOMIC_CS:
		return IB_WC_COMP_SWAP;
	case MLX5_OPCODE_ATOMIC_FA:
		return IB_WC_FETCH_ADD;
	case MLX5_OPCODE_UMR:
		return wqe->umr.action == MLX5SIM_UMR_REGISTER ? IB_WC_REG_MR : IB_WC_LOCAL_INV;
	default:
		return IB_WC_SEND;
	}
}

/* An unreliable QP goes on receiving after a send has failed. */
static void fail_sending(struct mlx5sim_qp *qp)
{
	if (mlx5sim_qp_is_reliable(qp))
		mlx5sim_qp_fail(qp);
	else if (mlx5sim_qp_can_send(qp))
		WRITE_ONCE(qp->attr.qp_state, IB_QPS_SQE);
}

/* Finish with the oldest WQE. */
void mlx5sim_complete_send(struct mlx5sim_qp *qp, enum ib_wc_status status)
{
	struct mlx5sim_requester *requester = &qp->requester;
	struct mlx5sim_wqe *wqe = oldest(qp);

	list_del(&wqe->node);
	requester->nr_awaited -= wqe->is_awaited;
	if (requester->cursor == wqe)
		requester->cursor = list_empty(&requester->started) ? NULL : oldest(qp);
	if (!mlx5sim_qp_is_user(qp))
		atomic_dec(&qp->sq.outstanding);

	if (status != IB_WC_SUCCESS && status != IB_WC_WR_FLUSH_ERR) {
		trace_mlx5sim_wqe_refused(&qp->ibqp, false, wqe->id, status == wqe->status ?
					  wqe->why : ib_wc_status_msg(status));
		mlx5sim_count(qp->dev, MLX5SIM_CNT_REQ_CQE_ERROR);
		fail_sending(qp);
	}

	if (status != IB_WC_SUCCESS || wqe->flags & IB_SEND_SIGNALED)
		mlx5sim_qp_complete(qp, &(struct mlx5sim_completion){
			.wc.wr_id = wqe->id,
			.wc.status = status,
			.wc.opcode = wc_opcode_of(wqe),
			.wc.byte_len = wqe->length,
			.wqe_opcode = wqe->opcode,
		});
	kfree(wqe);
}

static void go_back(struct mlx5sim_qp *qp)
{
	struct mlx5sim_requester *requester = &qp->requester;
	struct mlx5sim_wqe *wqe;

	list_for_each_entry(wqe, &requester->started, node)
		wqe->is_awaited = false;
	requester->nr_awaited = 0;
	requester->cursor = oldest(qp);
	requester->psn = requester->unacked;
	requester->is_recovering = true;
	requester->timeout_at = 0;
}

static void retry(struct mlx5sim_qp *qp, enum mlx5sim_counter cause)
{
	mlx5sim_count(qp->dev, cause);
	if (qp->requester.retries++ < qp->attr.retry_cnt)
		go_back(qp);
	else
		mlx5sim_complete_send(qp, IB_WC_RETRY_EXC_ERR);
}

/* Everything before @psn is done, which is no further than the oldest WQE goes. */
static void make_progress(struct mlx5sim_qp *qp, u32 psn)
{
	struct mlx5sim_requester *requester = &qp->requester;
	struct mlx5sim_wqe *wqe = oldest(qp);

	requester->unacked = psn;
	if (psn_diff(psn, requester->psn) > 0)
		requester->psn = psn;
	requester->retries = 0;
	requester->rnr_retries = 0;
	requester->is_recovering = false;
	requester->timeout_at = 0;
	if (psn == psn_add(wqe->first_psn, wqe->nr_psns))
		mlx5sim_complete_send(qp, IB_WC_SUCCESS);
}

/*
 * The responder has had everything before @psn. Returns false if that means that the
 * answer to a read or an atomic was lost, or if the QP has failed meanwhile.
 */
static bool acknowledge(struct mlx5sim_qp *qp, u32 psn)
{
	while (mlx5sim_qp_can_send(qp) && psn != qp->requester.unacked) {
		struct mlx5sim_wqe *wqe = oldest(qp);
		u32 end = psn_add(wqe->first_psn, wqe->nr_psns);

		if (mlx5sim_wqe_fetches(wqe)) {
			if (!qp->requester.is_recovering)
				retry(qp, MLX5SIM_CNT_IMPLIED_NAK_SEQ_ERR);
			return false;
		}
		make_progress(qp, psn_diff(psn, end) < 0 ? psn : end);
	}
	return mlx5sim_qp_can_send(qp);
}

/* The codes go 10, 20, 30, 40, 60, 80, 120 us and so on. Zero comes last. */
static u32 rnr_delay_us(u8 code)
{
	code = code ?: 32;
	return code == 1 ? 10 : (code % 2 ? 15 : 10) << code / 2;
}

static void wait_for_receiver(struct mlx5sim_qp *qp, u8 code)
{
	struct mlx5sim_requester *requester = &qp->requester;

	if (requester->resume_at)
		return;

	mlx5sim_count(qp->dev, MLX5SIM_CNT_RNR_NAK_RETRY_ERR);
	if (qp->attr.rnr_retry != RNR_RETRY_FOR_EVER &&
	    requester->rnr_retries++ >= qp->attr.rnr_retry) {
		mlx5sim_complete_send(qp, IB_WC_RNR_RETRY_EXC_ERR);
		return;
	}

	go_back(qp);
	requester->retries = 0;
	requester->resume_at = ktime_add_us(ktime_get(), rnr_delay_us(code));
}

static void receive_nak(struct mlx5sim_qp *qp, u8 syndrome)
{
	switch (syndrome) {
	case IB_RNR_NAK ... IB_RNR_NAK + MLX5SIM_AETH_VALUE:
		wait_for_receiver(qp, syndrome & MLX5SIM_AETH_VALUE);
		break;
	case IB_NAK_PSN_ERROR:
		if (!qp->requester.is_recovering)
			retry(qp, MLX5SIM_CNT_PACKET_SEQ_ERR);
		break;
	case IB_NAK_INVALID_REQUEST:
		mlx5sim_complete_send(qp, IB_WC_REM_INV_REQ_ERR);
		break;
	case IB_NAK_REMOTE_ACCESS_ERROR:
		mlx5sim_complete_send(qp, IB_WC_REM_ACCESS_ERR);
		break;
	case IB_NAK_REMOTE_OPERATIONAL_ERROR:
		mlx5sim_complete_send(qp, IB_WC_REM_OP_ERR);
		break;
	default:
		mlx5sim_complete_send(qp, IB_WC_BAD_RESP_ERR);
	}
}

static void receive_data(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_wqe *wqe = oldest(qp);
	u32 number = psn_diff(packet->psn, wqe->first_psn), offset = number * qp->mtu;
	u32 length = min_t(u32, wqe->length - offset, qp->mtu);
	u64 original = packet->operand;
	struct kvec result = { &original, sizeof(original) };
	bool is_atomic = packet->traits & PKT_ATOMIC;
	struct mlx5sim_span *span = &qp->dev->sink;
	const char *why;

	if (!mlx5sim_wqe_fetches(wqe) || is_atomic != mlx5sim_wqe_is_atomic(wqe) ||
	    (!is_atomic && packet->length != length) ||
	    !!(packet->traits & PKT_LAST) != (number == wqe->nr_psns - 1)) {
		mlx5sim_complete_send(qp, IB_WC_BAD_RESP_ERR);
		return;
	}

	why = mlx5sim_span_find(span, &qp->ibqp, qp->ibqp.pd, wqe->sges, offset, length,
				IB_ACCESS_LOCAL_WRITE);
	if (why) {
		mlx5sim_wqe_refuse(wqe, IB_WC_LOC_PROT_ERR, why);
		mlx5sim_complete_send(qp, wqe->status);
		return;
	}

	mlx5sim_span_fill(span, 0, is_atomic ? &result : packet->payload, length);
	make_progress(qp, psn_add(packet->psn, 1));
}

void mlx5sim_completer_receive(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_requester *requester = &qp->requester;
	bool is_data = packet->traits & (PKT_READ | PKT_ATOMIC);
	bool is_ack = !is_data && !(packet->syndrome & MLX5SIM_AETH_KIND);
	u32 outstanding = psn_diff(requester->unsent, requester->unacked);
	u32 done = psn_add(packet->psn, is_ack);

	/* It may be a late duplicate, which is not worth counting. */
	if (!mlx5sim_qp_can_send(qp) || (u32)psn_diff(done, requester->unacked) > outstanding)
		return;

	if (acknowledge(qp, done) && !is_ack && done != requester->unsent) {
		if (is_data)
			receive_data(qp, packet);
		else
			receive_nak(qp, packet->syndrome);
	}
	mlx5sim_task_wake(&qp->task);
}

static bool expects_an_answer(const struct mlx5sim_qp *qp)
{
	return mlx5sim_qp_is_reliable(qp) && mlx5sim_qp_can_send(qp) && qp->attr.timeout &&
	       qp->requester.psn != qp->requester.unacked;
}

void mlx5sim_completer_check_timeout(struct mlx5sim_qp *qp)
{
	struct mlx5sim_requester *requester = &qp->requester;

	if (requester->resume_at && ktime_get() >= requester->resume_at)
		requester->resume_at = 0;
	if (requester->timeout_at && expects_an_answer(qp) && ktime_get() >= requester->timeout_at)
		retry(qp, MLX5SIM_CNT_LOCAL_ACK_TIMEOUT_ERR);
}

/* Progress only moves the deadline. The timer is left to expire early, which is cheaper. */
void mlx5sim_completer_set_timer(struct mlx5sim_qp *qp)
{
	struct mlx5sim_requester *requester = &qp->requester;

	if (requester->resume_at) {
		mlx5sim_task_wake_at(&qp->task, requester->resume_at);
	} else if (expects_an_answer(qp)) {
		if (!requester->timeout_at)
			requester->timeout_at = ktime_add_ns(ktime_get(), TIMEOUT_UNIT_NS <<
							     max(qp->attr.timeout, MIN_TIMEOUT));
		mlx5sim_task_wake_at(&qp->task, requester->timeout_at);
	}
}
