// SPDX-License-Identifier: GPL-2.0-only
/*
 * A QP at work: what its two halves share.
 */

#include "cq.h"
#include "qp.h"

/* How much a paced QP may send at once, to make up for a timer that was late. */
#define MAX_CATCH_UP_MS		100

/* How often failed QPs are looked at. It slows down while nothing is posted to them. */
#define MIN_WATCH_MS		1
#define MAX_WATCH_MS		256

void mlx5sim_qp_event(struct mlx5sim_qp *qp, enum ib_event_type type)
{
	struct ib_qp *ibqp = &qp->ibqp;
	struct ib_event event = { .device = ibqp->device, .element.qp = ibqp, .event = type };

	ibqp->event_handler(&event, ibqp->qp_context);
}

/* A receive that is posted to a failed QP has to be flushed, and it rings no doorbell. */
void mlx5sim_watch_failed_qps(struct mlx5sim_task *task)
{
	struct mlx5sim_dev *dev = container_of(task, struct mlx5sim_dev, failed_task);
	struct mlx5sim_qp *qp;

	dev->failed_watch_ms = min(2 * dev->failed_watch_ms, MAX_WATCH_MS);
	list_for_each_entry(qp, &dev->failed_qps, failed_node) {
		if (mlx5sim_rq_available(&qp->rq)) {
			mlx5sim_task_wake(&qp->task);
			dev->failed_watch_ms = MIN_WATCH_MS;
		}
	}
	if (!list_empty(&dev->failed_qps))
		mlx5sim_task_wake_at(task, ktime_add_ms(ktime_get(), dev->failed_watch_ms));
}

/* Go to the error state. Its WQEs stay in place until its task flushes them. */
void mlx5sim_qp_fail(struct mlx5sim_qp *qp)
{
	struct mlx5sim_dev *dev = qp->dev;

	if (qp->attr.qp_state == IB_QPS_ERR)
		return;

	/* Pairs with mlx5sim_post_recv(). */
	smp_store_mb(qp->attr.qp_state, IB_QPS_ERR);
	mlx5sim_task_wake(&qp->task);

	if (qp->ibqp.srq) {
		if (qp->responder.has_receive)
			mlx5sim_receive_abort(qp, IB_WC_WR_FLUSH_ERR);
		mlx5sim_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	} else if (mlx5sim_qp_is_user(qp)) {
		list_add(&qp->failed_node, &dev->failed_qps);
		dev->failed_watch_ms = MIN_WATCH_MS;
		mlx5sim_task_wake_at(&dev->failed_task, ktime_add_ms(ktime_get(), MIN_WATCH_MS));
	}
}

void mlx5sim_qp_complete(struct mlx5sim_qp *qp, struct mlx5sim_completion *completion)
{
	struct ib_cq *ibcq = completion->is_receive ? qp->ibqp.recv_cq : qp->ibqp.send_cq;

	completion->wc.qp = &qp->ibqp;
	completion->wc.port_num = MLX5SIM_PORT;
	completion->uidx = qp->uidx;
	if (mlx5sim_cq_add(to_sim_cq(ibcq), completion) || qp->attr.qp_state == IB_QPS_ERR)
		return;

	mlx5sim_qp_event(qp, IB_EVENT_QP_FATAL);
	mlx5sim_qp_fail(qp);
}

/* Whether the static rate lets a packet go now. If not, the QP is woken when it does. */
bool mlx5sim_qp_pace(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	u32 scale = READ_ONCE(qp->dev->fabric.time_scale);
	ktime_t now, start;
	u64 bits;

	if (!packet->path->mbps || !scale)
		return true;

	now = ktime_get();
	if (now < qp->send_at) {
		mlx5sim_task_wake_at(&qp->task, qp->send_at);
		qp->is_paced = true;
		return false;
	}

	start = qp->is_paced ? max(qp->send_at, now - ms_to_ktime(MAX_CATCH_UP_MS)) : now;
	bits = mlx5sim_packet_size(packet) * BITS_PER_BYTE;
	qp->send_at = ktime_add_ns(start, div_u64(bits * scale * NSEC_PER_USEC,
						  packet->path->mbps));
	return true;
}

void mlx5sim_qp_run(struct mlx5sim_task *task)
{
	struct mlx5sim_qp *qp = container_of(task, struct mlx5sim_qp, task);
	bool more;

	qp->dev->qp_runs++;
	if (qp->mtu && qp->gids_version != qp->dev->gids.version)
		mlx5sim_qp_find_path(qp);

	more = mlx5sim_reply_run(qp);
	more |= mlx5sim_requester_run(qp);
	if (qp->attr.qp_state == IB_QPS_ERR)
		more |= mlx5sim_receive_flush(qp);

	if (more)
		mlx5sim_task_wake(task);
	else if (!qp->requester.cursor && !qp->responder.nr_replies)
		qp->is_paced = false;
}

/* For a connected QP. */
void mlx5sim_qp_find_path(struct mlx5sim_qp *qp)
{
	mlx5sim_gids_find_path(&qp->dev->gids, &qp->av, &qp->path);
	qp->gids_version = qp->dev->gids.version;
}

static const char *check_packet(const struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	if (qp->attr.qp_state < IB_QPS_RTR || qp->attr.qp_state == IB_QPS_ERR)
		return "the QP is in no state to receive";
	if (mlx5sim_packet_transport(packet) != mlx5sim_qp_transport(qp))
		return "the QP is of another type";
	if (mlx5sim_qp_is_connected(qp) && (!ipv6_addr_equal(&packet->path->sgid, &qp->path.dgid) ||
					    !ipv6_addr_equal(&packet->path->dgid, &qp->path.sgid)))
		return "the QP is connected between other addresses";
	return NULL;
}

void mlx5sim_qp_receive(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	const char *why = check_packet(qp, packet);

	if (why)
		mlx5sim_drop(qp->dev, packet, MLX5SIM_CNT_RX_UNWANTED, why);
	else if (!mlx5sim_qp_is_connected(qp))
		mlx5sim_datagram_receive(qp, packet);
	else if (packet->traits & PKT_RESPONSE)
		mlx5sim_completer_receive(qp, packet);
	else
		mlx5sim_responder_receive(qp, packet);
}
