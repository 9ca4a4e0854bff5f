// SPDX-License-Identifier: GPL-2.0-only
/*
 * From send WQEs to request packets, for every type of QP.
 */

#include "qp.h"

/* The most packets of an RC QP that can be unacknowledged, and how often it asks. */
#define WINDOW		128
#define ACK_INTERVAL	32

/* A Q_Key with this bit stands for the QP's own. */
#define QKEY_IS_OWN	BIT(31)

static bool is_local(const struct mlx5sim_wqe *wqe)
{
	return wqe->opcode == MLX5_OPCODE_NOP || wqe->opcode == MLX5_OPCODE_UMR;
}

/* Refuse a WQE as a whole, before any of it is sent. */
static void validate(struct mlx5sim_qp *qp, struct mlx5sim_wqe *wqe)
{
	u32 limit = mlx5sim_qp_is_connected(qp) ? MLX5SIM_MAX_MESSAGE : mlx5sim_wire_mtu(qp->dev);
	int access = mlx5sim_wqe_fetches(wqe) ? IB_ACCESS_LOCAL_WRITE : 0;

	if (wqe->length > limit)
		mlx5sim_wqe_refuse(wqe, IB_WC_LOC_LEN_ERR, "the message is too long for the QP");
	else if (mlx5sim_wqe_is_atomic(wqe) && wqe->length != sizeof(u64))
		mlx5sim_wqe_refuse(wqe, IB_WC_LOC_LEN_ERR, "an atomic's result is eight bytes");
	else if (wqe->opcode == MLX5_OPCODE_RDMA_READ && wqe->nr_sges > MLX5SIM_MAX_SGE)
		mlx5sim_wqe_refuse(wqe, IB_WC_LOC_QP_OP_ERR, "it has too many SGEs for a read");

	for (unsigned int i = 0; i < wqe->nr_sges && !wqe->status; i++) {
		const char *why = mlx5sim_mkey_check(&qp->ibqp, &wqe->sges[i], access);

		if (why)
			mlx5sim_wqe_refuse(wqe, IB_WC_LOC_PROT_ERR, why);
	}
}

static struct mlx5sim_wqe *start_next(struct mlx5sim_qp *qp)
{
	struct mlx5sim_requester *requester = &qp->requester;
	struct mlx5sim_wqe *wqe = mlx5sim_sq_take(qp);

	if (!wqe)
		return NULL;

	if (!wqe->status)
		validate(qp, wqe);
	if (!wqe->status && !is_local(wqe))
		wqe->nr_psns = mlx5sim_qp_is_connected(qp) ?
			       mlx5sim_nr_packets(wqe->length, qp->mtu) : 1;
	wqe->first_psn = requester->psn;
	list_add_tail(&wqe->node, &requester->started);
	requester->cursor = wqe;
	return wqe;
}

/* The low bits of the opcode. */
static u8 operation_of(const struct mlx5sim_wqe *wqe, bool first, bool last)
{
	/* Sends and writes have their six opcodes in the same order. */
	u8 part = first ? (last ? IB_OPCODE_SEND_ONLY : IB_OPCODE_SEND_FIRST) :
			  (last ? IB_OPCODE_SEND_LAST : IB_OPCODE_SEND_MIDDLE);

	switch (wqe->opcode) {
	case MLX5_OPCODE_SEND:
		return part;
	case MLX5_OPCODE_SEND_IMM:
		return part + last;
	case MLX5_OPCODE_SEND_INVAL:
		if (!last)
			return part;
		return first ? IB_OPCODE_SEND_ONLY_WITH_INVALIDATE :
			       IB_OPCODE_SEND_LAST_WITH_INVALIDATE;
	case MLX5_OPCODE_RDMA_WRITE:
		return IB_OPCODE_RDMA_WRITE_FIRST + part;
	case MLX5_OPCODE_RDMA_WRITE_IMM:
		return IB_OPCODE_RDMA_WRITE_FIRST + part + last;
	case MLX5_OPCODE_RDMA_READ:
		return IB_OPCODE_RDMA_READ_REQUEST;
	case MLX5_OPCODE_ATOMIC_CS:
		return IB_OPCODE_COMPARE_SWAP;
	default:
		return IB_OPCODE_FETCH_ADD;
	}
}

static bool address_datagram(struct mlx5sim_qp *qp, struct mlx5sim_wqe *wqe,
			     struct mlx5sim_packet *packet)
{
	u32 qkey = be32_to_cpu(wqe->av.key.qkey.qkey);

	packet->qpn = be32_to_cpu(wqe->av.dqp_dct) & IB_QPN_MASK;
	packet->qkey = qkey & QKEY_IS_OWN ? qp->attr.qkey : qkey;
	packet->source_qpn = qp->ibqp.qp_num;
	packet->length = wqe->length;
	if (mlx5sim_gids_find_path(&qp->dev->gids, &wqe->av, &qp->path))
		return true;

	mlx5sim_wqe_refuse(wqe, IB_WC_LOC_QP_OP_ERR,
			   "its source GID is not valid, or not of the destination's family");
	return false;
}

/* A read that is tried again asks for only what is missing. */
static void address_connected(struct mlx5sim_qp *qp, const struct mlx5sim_wqe *wqe,
			      struct mlx5sim_packet *packet, u32 offset)
{
	packet->qpn = qp->attr.dest_qp_num;
	packet->addr = wqe->remote.addr + offset;
	packet->rkey = wqe->remote.rkey;
	packet->dma_length = wqe->length - offset;
	packet->operand = wqe->remote.operand;
	packet->compare = wqe->remote.compare;
	if (packet->traits & PKT_PAYLOAD)
		packet->length = min(packet->dma_length, qp->mtu);

	/* A paced QP may take longer than its timeout to send a few packets. */
	packet->ack_request = mlx5sim_qp_is_reliable(qp) &&
			      (packet->traits & PKT_LAST || qp->path.mbps ||
			       packet->psn % ACK_INTERVAL == ACK_INTERVAL - 1);
}

static void move_on(struct mlx5sim_requester *requester, struct mlx5sim_wqe *wqe, bool last)
{
	requester->psn = last ? psn_add(wqe->first_psn, wqe->nr_psns) : psn_add(requester->psn, 1);
	if (psn_diff(requester->psn, requester->unsent) > 0)
		requester->unsent = requester->psn;
	if (!last)
		return;

	wqe->is_awaited = mlx5sim_wqe_fetches(wqe);
	requester->nr_awaited += wqe->is_awaited;
	requester->cursor = list_is_last(&wqe->node, &requester->started) ?
			    NULL : list_next_entry(wqe, node);
}

/* Returns false if the QP has to wait. */
static bool send_packet(struct mlx5sim_qp *qp, struct mlx5sim_wqe *wqe)
{
	struct mlx5sim_requester *requester = &qp->requester;
	u32 number = psn_diff(requester->psn, wqe->first_psn), offset = number * qp->mtu;
	bool last = number == wqe->nr_psns - 1 || mlx5sim_wqe_fetches(wqe);
	struct mlx5sim_span *span = &qp->dev->source;
	struct mlx5sim_packet packet = {
		.path = &qp->path,
		.payload = span->pieces,
		.psn = requester->psn,
		.imm = wqe->imm,
	};
	const char *why;

	mlx5sim_packet_set_opcode(&packet,
				  mlx5sim_qp_transport(qp) | operation_of(wqe, !number, last));
	packet.solicited = last && wqe->flags & IB_SEND_SOLICITED &&
			   packet.traits & (PKT_SEND | PKT_IMM);
	if (mlx5sim_qp_is_connected(qp))
		address_connected(qp, wqe, &packet, offset);
	else if (!address_datagram(qp, wqe, &packet))
		return true;

	if (!mlx5sim_qp_pace(qp, &packet))
		return false;

	why = mlx5sim_span_find(span, &qp->ibqp, qp->ibqp.pd, wqe->sges, offset, packet.length, 0);
	if (why) {
		mlx5sim_wqe_refuse(wqe, IB_WC_LOC_PROT_ERR, why);
		return true;
	}

	move_on(requester, wqe, last);
	mlx5sim_transmit(qp->dev, &packet);
	if (last && !mlx5sim_qp_is_reliable(qp)) {
		requester->unacked = requester->psn;
		mlx5sim_complete_send(qp, IB_WC_SUCCESS);
	}
	return true;
}

static bool must_wait(const struct mlx5sim_qp *qp, const struct mlx5sim_wqe *wqe)
{
	const struct mlx5sim_requester *requester = &qp->requester;

	if (!mlx5sim_qp_is_reliable(qp))
		return false;
	return requester->resume_at || psn_diff(requester->psn, requester->unacked) >= WINDOW ||
	       (wqe->flags & IB_SEND_FENCE && requester->nr_awaited) ||
	       (mlx5sim_wqe_fetches(wqe) &&
		requester->nr_awaited >= max(qp->attr.max_rd_atomic, 1));
}

/* Returns false if there is nothing more to do for now. */
static bool advance(struct mlx5sim_qp *qp)
{
	struct mlx5sim_wqe *wqe = qp->requester.cursor ?: start_next(qp);

	if (!wqe)
		return false;
	if (!wqe->status && !is_local(wqe))
		return !must_wait(qp, wqe) && send_packet(qp, wqe);

	/* What sends nothing waits to be the oldest, and so is never gone back over. */
	if (!list_is_first(&wqe->node, &qp->requester.started))
		return false;

	if (!wqe->status && wqe->opcode == MLX5_OPCODE_UMR) {
		const char *why = mlx5sim_mkey_update(&qp->ibqp, &wqe->umr);

		if (why)
			mlx5sim_wqe_refuse(wqe, IB_WC_MW_BIND_ERR, why);
	}
	mlx5sim_complete_send(qp, wqe->status);
	return true;
}

static bool flush_one(struct mlx5sim_qp *qp)
{
	struct list_head *started = &qp->requester.started;

	if (list_empty(started)) {
		struct mlx5sim_wqe *wqe = mlx5sim_sq_take(qp);

		if (!wqe)
			return false;
		list_add(&wqe->node, started);
	}
	mlx5sim_complete_send(qp, IB_WC_WR_FLUSH_ERR);
	return true;
}

/* Returns whether it has more that it can do at once. */
bool mlx5sim_requester_run(struct mlx5sim_qp *qp)
{
	bool more = true;

	if (qp->attr.qp_state < IB_QPS_RTS)
		return false;

	mlx5sim_completer_check_timeout(qp);
	for (int i = 0; more && i < MLX5SIM_BURST; i++)
		more = mlx5sim_qp_can_send(qp) ? advance(qp) : flush_one(qp);
	mlx5sim_completer_set_timer(qp);
	return more;
}
