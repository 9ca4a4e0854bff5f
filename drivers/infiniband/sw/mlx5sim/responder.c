// SPDX-License-Identifier: GPL-2.0-only
/*
 * The arrival of a request at an RC or a UC QP.
 *
 * What executes a packet returns the syndrome that RC answers it with. UC sends no
 * answer, and loses the message.
 */

#include "cq.h"
#include "qp.h"
#include "trace.h"

static u8 refuse(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet, u8 syndrome,
		 const char *why)
{
	trace_mlx5sim_packet_refused(qp->ibqp.device, packet->opcode, packet->qpn, packet->psn,
				     why);
	return syndrome;
}

static u8 not_ready(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	mlx5sim_count(qp->dev, MLX5SIM_CNT_OUT_OF_BUFFER);
	return refuse(qp, packet, IB_RNR_NAK | qp->attr.min_rnr_timer, "no receive is posted");
}

/* Check all of the range that a request's first packet names. */
static u8 check_target(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet,
		       struct mlx5sim_sge *target, int access)
{
	const char *why;

	*target = (struct mlx5sim_sge){
		.addr = packet->addr,
		.length = packet->traits & PKT_ATOMIC ? sizeof(u64) : packet->dma_length,
		.key = packet->rkey,
	};
	if (!(qp->attr.qp_access_flags & access))
		return refuse(qp, packet, IB_NAK_INVALID_REQUEST, "the QP lacks the access right");
	if (target->length > MLX5SIM_MAX_MESSAGE)
		return refuse(qp, packet, IB_NAK_INVALID_REQUEST, "the message is too long");

	why = mlx5sim_mkey_check(&qp->ibqp, target, access);
	return why ? refuse(qp, packet, IB_NAK_REMOTE_ACCESS_ERROR, why) : MLX5SIM_AETH_ACK;
}

static void complete_message(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_completion completion = { .wc.byte_len = qp->responder.offset };

	mlx5sim_receive_complete(qp, packet, &completion);
}

static u8 execute_send(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_responder *responder = &qp->responder;
	enum ib_wc_status status;
	const char *why = NULL;

	if (!mlx5sim_receive_take(qp))
		return not_ready(qp, packet);

	status = mlx5sim_receive_find(qp, responder->offset, packet->length);
	if (status != IB_WC_SUCCESS) {
		mlx5sim_qp_fail(qp);
		return status == IB_WC_LOC_LEN_ERR ? IB_NAK_INVALID_REQUEST :
						     IB_NAK_REMOTE_OPERATIONAL_ERROR;
	}

	if (packet->traits & PKT_IETH)
		why = mlx5sim_mkey_invalidate_remotely(&qp->ibqp, be32_to_cpu(packet->imm));
	if (why) {
		mlx5sim_receive_abort(qp, IB_WC_LOC_ACCESS_ERR);
		mlx5sim_qp_fail(qp);
		return refuse(qp, packet, IB_NAK_REMOTE_ACCESS_ERROR, why);
	}

	mlx5sim_span_fill(&qp->dev->sink, 0, packet->payload, packet->length);
	responder->offset += packet->length;
	if (packet->traits & PKT_LAST)
		complete_message(qp, packet);
	return MLX5SIM_AETH_ACK;
}

static u8 execute_write(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_responder *responder = &qp->responder;
	u64 end = responder->offset + packet->length;
	struct mlx5sim_sge *target = &responder->target;
	struct mlx5sim_span *span = &qp->dev->sink;
	const char *why;

	if (packet->traits & PKT_FIRST) {
		u8 syndrome = check_target(qp, packet, target, IB_ACCESS_REMOTE_WRITE);

		if (syndrome != MLX5SIM_AETH_ACK)
			return syndrome;
	}
	if (packet->traits & PKT_LAST ? end != target->length : end >= target->length)
		return refuse(qp, packet, IB_NAK_INVALID_REQUEST,
			      "the write is not as long as it said");
	if (packet->traits & PKT_IMM && !mlx5sim_receive_take(qp))
		return not_ready(qp, packet);

	/* The key may have gone since the first packet. */
	why = mlx5sim_span_find(span, &qp->ibqp, qp->ibqp.pd, target, responder->offset,
				packet->length, IB_ACCESS_REMOTE_WRITE);
	if (why)
		return refuse(qp, packet, IB_NAK_REMOTE_ACCESS_ERROR, why);

	mlx5sim_span_fill(span, 0, packet->payload, packet->length);
	responder->offset = end;
	if (packet->traits & PKT_LAST)
		mlx5sim_count(qp->dev, MLX5SIM_CNT_RX_WRITE_REQUESTS);
	if (packet->traits & PKT_IMM)
		complete_message(qp, packet);
	return MLX5SIM_AETH_ACK;
}

static u8 execute_read(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_reply reply = { .psn = packet->psn };
	u8 syndrome = check_target(qp, packet, &reply.source, IB_ACCESS_REMOTE_READ);

	if (syndrome == MLX5SIM_AETH_ACK) {
		/* As on PCIe, a read does not pass the writes before it. */
		smp_mb();
		mlx5sim_count(qp->dev, MLX5SIM_CNT_RX_READ_REQUESTS);
		mlx5sim_reply_queue(qp, &reply);
	}
	return syndrome;
}

static u8 execute_atomic(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_reply reply = { .psn = packet->psn, .is_atomic = true };
	struct mlx5sim_responder *responder = &qp->responder;
	struct mlx5sim_span *span = &qp->dev->sink;
	struct mlx5sim_sge target;
	atomic64_t *word;
	unsigned int slot;
	u8 syndrome;

	syndrome = check_target(qp, packet, &target, IB_ACCESS_REMOTE_ATOMIC);
	if (syndrome != MLX5SIM_AETH_ACK)
		return syndrome;

	/* A key can start at any byte, so the address may be aligned and the memory not. */
	mlx5sim_span_find(span, &qp->ibqp, qp->ibqp.pd, &target, 0, sizeof(*word),
			  IB_ACCESS_REMOTE_ATOMIC);
	word = span->pieces[0].iov_base;
	if (!IS_ALIGNED(packet->addr | (unsigned long)word, sizeof(*word)))
		return refuse(qp, packet, IB_NAK_INVALID_REQUEST, "the atomic is not aligned");

	if (packet->opcode == IB_OPCODE_RC_COMPARE_SWAP)
		reply.original = atomic64_cmpxchg(word, packet->compare, packet->operand);
	else
		reply.original = atomic64_fetch_add(packet->operand, word);

	slot = responder->nr_atomics++ % ARRAY_SIZE(responder->atomics);
	responder->atomics[slot].psn = packet->psn;
	responder->atomics[slot].original = reply.original;
	mlx5sim_count(qp->dev, MLX5SIM_CNT_RX_ATOMIC_REQUESTS);
	mlx5sim_reply_queue(qp, &reply);
	return MLX5SIM_AETH_ACK;
}

static u8 execute(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_responder *responder = &qp->responder;
	u16 traits = packet->traits;

	if (responder->message != (traits & PKT_FIRST ? 0 : traits & (PKT_SEND | PKT_WRITE)))
		return refuse(qp, packet, IB_NAK_INVALID_REQUEST, "the opcode is out of sequence");
	if (traits & PKT_LAST ? packet->length > qp->mtu : packet->length != qp->mtu)
		return refuse(qp, packet, IB_NAK_INVALID_REQUEST,
			      "the payload does not suit the path MTU");

	if (traits & PKT_FIRST)
		responder->offset = 0;
	if (traits & PKT_SEND)
		return execute_send(qp, packet);
	if (traits & PKT_WRITE)
		return execute_write(qp, packet);

	/* For this, mlx5_ib takes away the QP's rights to reads and atomics. */
	if (!qp->attr.max_dest_rd_atomic)
		return refuse(qp, packet, IB_NAK_REMOTE_ACCESS_ERROR,
			      "the QP's max_dest_rd_atomic is zero");
	if (mlx5sim_reply_count_new(qp) >= qp->attr.max_dest_rd_atomic)
		return refuse(qp, packet, IB_NAK_INVALID_REQUEST,
			      "it is over the QP's limit on reads and atomics");
	return traits & PKT_READ ? execute_read(qp, packet) : execute_atomic(qp, packet);
}

static u32 psns_of(const struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	return packet->traits & PKT_READ ? mlx5sim_nr_packets(packet->dma_length, qp->mtu) : 1;
}

static void accept(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_responder *responder = &qp->responder;
	bool last = packet->traits & PKT_LAST;

	responder->psn = psn_add(packet->psn, psns_of(qp, packet));
	responder->message = last ? 0 : packet->traits & (PKT_SEND | PKT_WRITE);
	if (packet->traits & (PKT_SEND | PKT_WRITE))
		responder->ack_psn = packet->psn;
	responder->msn += last;
	responder->has_complained = false;
}

/* Nothing is done twice but a read, which may ask for any part of the first. */
static void receive_duplicate(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_reply reply = { .psn = packet->psn, .is_duplicate = true };
	struct mlx5sim_responder *responder = &qp->responder;
	u64 remembered = min_t(u64, responder->nr_atomics, ARRAY_SIZE(responder->atomics));

	mlx5sim_count(qp->dev, MLX5SIM_CNT_DUPLICATE_REQUEST);

	if (packet->traits & PKT_READ) {
		if (!qp->attr.max_dest_rd_atomic)
			return;

		/* It may be from before its key was freed, and so is no cause to fail. */
		if (check_target(qp, packet, &reply.source, IB_ACCESS_REMOTE_READ) ==
		    MLX5SIM_AETH_ACK && psns_of(qp, packet) <= psn_diff(responder->psn, reply.psn))
			mlx5sim_reply_queue(qp, &reply);
	} else if (packet->traits & PKT_ATOMIC) {
		for (u64 n = responder->nr_atomics; remembered--;) {
			unsigned int slot = --n % ARRAY_SIZE(responder->atomics);

			if (responder->atomics[slot].psn != packet->psn)
				continue;
			reply.is_atomic = true;
			reply.original = responder->atomics[slot].original;
			mlx5sim_reply_queue(qp, &reply);
			break;
		}
	} else if (packet->ack_request || packet->traits & PKT_LAST) {
		mlx5sim_reply_acknowledge(qp, MLX5SIM_AETH_ACK);
	}
}

static void receive_reliably(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_responder *responder = &qp->responder;
	s32 ahead = psn_diff(packet->psn, responder->psn);
	u8 syndrome;

	if (ahead < 0) {
		receive_duplicate(qp, packet);
		return;
	}
	if (ahead > 0) {
		if (!responder->has_complained) {
			mlx5sim_count(qp->dev, MLX5SIM_CNT_OUT_OF_SEQUENCE);
			mlx5sim_reply_acknowledge(qp, IB_NAK_PSN_ERROR);
		}
		return;
	}

	syndrome = execute(qp, packet);
	if (syndrome == MLX5SIM_AETH_ACK) {
		accept(qp, packet);
		if (mlx5sim_syndrome_is_rnr(responder->owed))
			responder->owed = MLX5SIM_AETH_ACK;
		if (packet->traits & (PKT_READ | PKT_ATOMIC) || !packet->ack_request)
			return;
	} else if (!mlx5sim_syndrome_is_rnr(syndrome) && qp->attr.qp_state != IB_QPS_ERR) {
		/* No completion has told the QP's owner. */
		mlx5sim_qp_event(qp, syndrome == IB_NAK_REMOTE_ACCESS_ERROR ?
				 IB_EVENT_QP_ACCESS_ERR : IB_EVENT_QP_REQ_ERR);
		mlx5sim_qp_fail(qp);
	}
	mlx5sim_reply_acknowledge(qp, syndrome);
}

/* After a gap, only the start of a message is of any use. */
static void receive_unreliably(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_responder *responder = &qp->responder;

	if (packet->psn != responder->psn)
		mlx5sim_count(qp->dev, MLX5SIM_CNT_OUT_OF_SEQUENCE);
	if (packet->psn != responder->psn || packet->traits & PKT_FIRST)
		responder->message = 0;

	if (execute(qp, packet) == MLX5SIM_AETH_ACK) {
		accept(qp, packet);
	} else {
		responder->psn = psn_add(packet->psn, 1);
		responder->message = 0;
	}
}

void mlx5sim_responder_receive(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	if (!qp->responder.has_heard && qp->attr.qp_state == IB_QPS_RTR)
		mlx5sim_qp_event(qp, IB_EVENT_COMM_EST);
	qp->responder.has_heard = true;

	if (mlx5sim_qp_is_reliable(qp))
		receive_reliably(qp, packet);
	else
		receive_unreliably(qp, packet);
}
