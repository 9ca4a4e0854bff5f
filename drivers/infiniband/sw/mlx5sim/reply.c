// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an RC responder sends: the answers to reads and atomics in order, and then one
 * acknowledgment for everything else since it last ran.
 */

#include "qp.h"
#include "trace.h"

static struct mlx5sim_reply *reply_at(struct mlx5sim_responder *responder, unsigned int n)
{
	return &responder->replies[(responder->first_reply + n) % ARRAY_SIZE(responder->replies)];
}

/* How many requests are unanswered for certain. A duplicate may be a stale one. */
unsigned int mlx5sim_reply_count_new(struct mlx5sim_qp *qp)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < qp->responder.nr_replies; i++)
		count += !reply_at(&qp->responder, i)->is_duplicate;
	return count;
}

/* A requester that asks again will also ask again for all that came after. */
void mlx5sim_reply_queue(struct mlx5sim_qp *qp, const struct mlx5sim_reply *reply)
{
	struct mlx5sim_responder *responder = &qp->responder;

	while (reply->is_duplicate && responder->nr_replies) {
		const struct mlx5sim_reply *last = reply_at(responder, responder->nr_replies - 1);

		if (psn_diff(reply->psn, last->psn) >=
		    (s32)mlx5sim_nr_packets(last->source.length, qp->mtu))
			break;
		responder->nr_replies--;
	}

	/* Duplicates get half of the ring, and the QP's limit keeps the rest in the other. */
	if (reply->is_duplicate && responder->nr_replies >= MLX5SIM_MAX_RD_ATOMIC)
		return;

	*reply_at(responder, responder->nr_replies++) = *reply;
	mlx5sim_task_wake(&qp->task);
}

/* A NAK acknowledges all that came before, so it stands for an ACK as well. */
void mlx5sim_reply_acknowledge(struct mlx5sim_qp *qp, u8 syndrome)
{
	struct mlx5sim_responder *responder = &qp->responder;

	if (syndrome != MLX5SIM_AETH_ACK)
		responder->has_complained = true;
	if (syndrome != MLX5SIM_AETH_ACK || !responder->owed)
		responder->owed = syndrome;
	mlx5sim_task_wake(&qp->task);
}

static void start_packet(struct mlx5sim_packet *packet, struct mlx5sim_qp *qp, u8 opcode, u32 psn)
{
	*packet = (struct mlx5sim_packet){
		.path = &qp->path,
		.payload = qp->dev->source.pieces,
		.qpn = qp->attr.dest_qp_num,
		.psn = psn,
		.msn = qp->responder.msn,
		.syndrome = MLX5SIM_AETH_ACK,
	};
	mlx5sim_packet_set_opcode(packet, opcode);
}

static u8 opcode_of(const struct mlx5sim_reply *reply, bool last)
{
	if (reply->is_atomic)
		return IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE;
	if (reply->is_started)
		return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_LAST :
			      IB_OPCODE_RC_RDMA_READ_RESPONSE_MIDDLE;
	return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY : IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST;
}

/* The key has gone in the middle of a read. */
static void abort_replies(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet,
			  const char *why)
{
	trace_mlx5sim_packet_refused(qp->ibqp.device, IB_OPCODE_RC_RDMA_READ_REQUEST,
				     qp->ibqp.qp_num, packet->psn, why);
	qp->responder.nr_replies = 0;
	qp->responder.psn = packet->psn;
	qp->responder.owed = IB_NAK_REMOTE_ACCESS_ERROR;
	mlx5sim_qp_event(qp, IB_EVENT_QP_ACCESS_ERR);
	mlx5sim_qp_fail(qp);
}

/* Returns false if the QP has to wait. */
static bool send_reply_packet(struct mlx5sim_qp *qp)
{
	struct mlx5sim_responder *responder = &qp->responder;
	struct mlx5sim_reply *reply = reply_at(responder, 0);
	bool last = reply->source.length <= qp->mtu;
	struct mlx5sim_packet packet;
	const char *why;

	start_packet(&packet, qp, opcode_of(reply, last), reply->psn);
	packet.operand = reply->original;
	packet.length = min(reply->source.length, qp->mtu);
	if (!mlx5sim_qp_pace(qp, &packet))
		return false;

	why = mlx5sim_span_find(&qp->dev->source, &qp->ibqp, qp->ibqp.pd, &reply->source, 0,
				packet.length, IB_ACCESS_REMOTE_READ);
	if (why) {
		abort_replies(qp, &packet, why);
		return true;
	}

	reply->is_started = true;
	reply->psn = psn_add(reply->psn, 1);
	reply->source.addr += packet.length;
	reply->source.length -= packet.length;
	responder->first_reply += last;
	responder->nr_replies -= last;
	mlx5sim_transmit(qp->dev, &packet);
	return true;
}

/* Returns whether it has more that it can do at once. A failed QP still says why. */
bool mlx5sim_reply_run(struct mlx5sim_qp *qp)
{
	struct mlx5sim_responder *responder = &qp->responder;
	struct mlx5sim_packet packet;

	for (int i = 0; responder->nr_replies; i++) {
		if (i == MLX5SIM_BURST)
			return true;
		if (!send_reply_packet(qp))
			return false;
	}
	if (!responder->owed)
		return false;

	start_packet(&packet, qp, IB_OPCODE_RC_ACKNOWLEDGE,
		     responder->owed == MLX5SIM_AETH_ACK ? responder->ack_psn : responder->psn);
	packet.syndrome = responder->owed;
	responder->owed = 0;
	mlx5sim_transmit(qp->dev, &packet);
	return false;
}
