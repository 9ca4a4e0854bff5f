// SPDX-License-Identifier: GPL-2.0-only
/*
 * The states and attributes of a queue pair.
 */

#include <linux/cleanup.h>
#include <linux/slab.h>

#include "av.h"
#include "cq.h"
#include "qp.h"

#define REMOTE_ACCESS	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* The widths of these fields in the hardware, which ignores the other bits. */
#define TIMER_MASK	GENMASK(4, 0)
#define RETRY_MASK	GENMASK(2, 0)

/* Back to how it was created. What it had not completed is forgotten. */
void mlx5sim_qp_reset(struct mlx5sim_qp *qp)
{
	struct mlx5sim_wqe *wqe, *next;

	lockdep_assert_held(&qp->dev->engine.lock);

	qp->attr = (struct ib_qp_attr){ .qp_state = IB_QPS_RESET, .cap = qp->attr.cap };
	qp->mtu = 0;
	qp->send_at = 0;
	list_del_init(&qp->failed_node);

	list_for_each_entry_safe(wqe, next, &qp->requester.started, node)
		kfree(wqe);
	memset(&qp->requester, 0, sizeof(qp->requester));
	INIT_LIST_HEAD(&qp->requester.started);
	memset(&qp->responder, 0, sizeof(qp->responder));
	mlx5sim_sq_reset(qp);
	mlx5sim_rq_reset(&qp->rq);

	if (!mlx5sim_qp_is_user(qp)) {
		mlx5sim_cq_forget(to_sim_cq(qp->ibqp.send_cq), &qp->ibqp);
		if (qp->ibqp.recv_cq)
			mlx5sim_cq_forget(to_sim_cq(qp->ibqp.recv_cq), &qp->ibqp);
	}
}

static bool is_valid(const struct mlx5sim_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state from = qp->attr.qp_state;
	enum ib_qp_state to = mask & IB_QP_STATE ? attr->qp_state : from;

	if (mask & IB_QP_CUR_STATE && attr->cur_qp_state != from)
		return false;
	if (to > IB_QPS_ERR || !ib_modify_qp_is_ok(from, to, qp->ibqp.qp_type, mask))
		return false;

	/* The specification has this state, but mlx5_ib has no command that leads to it. */
	if (to == IB_QPS_SQD)
		return false;

	return !(mask & IB_QP_PORT && attr->port_num != MLX5SIM_PORT) &&
	       !(mask & IB_QP_PKEY_INDEX && attr->pkey_index) &&
	       !(mask & IB_QP_PATH_MTU && ib_mtu_enum_to_int(attr->path_mtu) < 0) &&
	       !(mask & IB_QP_MAX_QP_RD_ATOMIC && attr->max_rd_atomic > MLX5SIM_MAX_RD_ATOMIC) &&
	       !(mask & IB_QP_MAX_DEST_RD_ATOMIC &&
		 attr->max_dest_rd_atomic > MLX5SIM_MAX_RD_ATOMIC);
}

/* The hardware keeps these as logarithms. */
static u8 round_depth(u8 depth)
{
	return depth ? roundup_pow_of_two(depth) : 0;
}

static void set_attributes(struct mlx5sim_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct ib_qp_attr *own = &qp->attr;

	if (mask & IB_QP_ACCESS_FLAGS)
		own->qp_access_flags = attr->qp_access_flags & REMOTE_ACCESS;
	if (mask & IB_QP_QKEY)
		own->qkey = attr->qkey;
	if (mask & IB_QP_DEST_QPN)
		own->dest_qp_num = attr->dest_qp_num & IB_QPN_MASK;
	if (mask & IB_QP_TIMEOUT)
		own->timeout = attr->timeout & TIMER_MASK;
	if (mask & IB_QP_MIN_RNR_TIMER)
		own->min_rnr_timer = attr->min_rnr_timer & TIMER_MASK;
	if (mask & IB_QP_RETRY_CNT)
		own->retry_cnt = attr->retry_cnt & RETRY_MASK;
	if (mask & IB_QP_RNR_RETRY)
		own->rnr_retry = attr->rnr_retry & RETRY_MASK;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		own->max_rd_atomic = round_depth(attr->max_rd_atomic);
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		own->max_dest_rd_atomic = round_depth(attr->max_dest_rd_atomic);

	if (mask & IB_QP_RQ_PSN) {
		qp->responder.psn = attr->rq_psn;
		qp->responder.ack_psn = psn_add(attr->rq_psn, -1);
	}
	if (mask & IB_QP_PATH_MTU) {
		own->path_mtu = attr->path_mtu;
		qp->mtu = ib_mtu_enum_to_int(attr->path_mtu);
	}
	if (mask & IB_QP_SQ_PSN) {
		qp->requester.psn = attr->sq_psn;
		qp->requester.unacked = attr->sq_psn;
		qp->requester.unsent = attr->sq_psn;
	}
}

static void set_address(struct mlx5sim_qp *qp, const struct mlx5_av *av, u32 flow_label)
{
	qp->av = *av;
	qp->av.udp_sport = cpu_to_be16(rdma_get_udp_sport(flow_label & IB_GRH_FLOWLABEL_MASK,
							  qp->ibqp.qp_num, qp->attr.dest_qp_num));
	mlx5sim_qp_find_path(qp);
}

static void set_state(struct mlx5sim_qp *qp, enum ib_qp_state state)
{
	switch (state) {
	case IB_QPS_RESET:
		mlx5sim_qp_reset(qp);
		return;
	case IB_QPS_ERR:
		qp->responder.nr_replies = 0;
		mlx5sim_qp_fail(qp);
		return;
	default:
		WRITE_ONCE(qp->attr.qp_state, state);
	}
}

int mlx5sim_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		      struct ib_udata *udata)
{
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);
	struct mlx5_av av;
	int err;

	if (mask & ~IB_QP_ATTR_STANDARD_BITS || !mlx5sim_request_is_known(udata, 0))
		return -EOPNOTSUPP;

	guard(mutex)(&qp->dev->engine.lock);

	/* A card would have seen to what was posted before this call. */
	mlx5sim_bell_catch_up(&qp->bell);
	mlx5sim_qp_run(&qp->task);
	if (!is_valid(qp, attr, mask))
		return -EINVAL;
	if (mask & IB_QP_AV) {
		err = mlx5sim_encode_address(qp->dev, &av, &attr->ah_attr);
		if (err)
			return err;
	}

	set_attributes(qp, attr, mask);
	if (mask & IB_QP_AV)
		set_address(qp, &av, attr->ah_attr.grh.flow_label);
	if (mask & IB_QP_STATE)
		set_state(qp, attr->qp_state);
	mlx5sim_qp_run(&qp->task);
	return 0;
}

int mlx5sim_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_qp_init_attr *init_attr)
{
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);

	guard(mutex)(&qp->dev->engine.lock);
	*attr = qp->attr;
	attr->cur_qp_state = attr->qp_state;
	attr->port_num = MLX5SIM_PORT;
	attr->sq_psn = qp->requester.psn;
	attr->rq_psn = qp->responder.psn;
	if (qp->mtu) {
		mlx5sim_av_decode(&qp->av, RDMA_AH_ATTR_TYPE_ROCE, &attr->ah_attr);
		rdma_ah_set_port_num(&attr->ah_attr, MLX5SIM_PORT);
	}

	*init_attr = (struct ib_qp_init_attr){
		.qp_context = ibqp->qp_context,
		.send_cq = ibqp->send_cq,
		.recv_cq = ibqp->recv_cq,
		.srq = ibqp->srq,
		.cap = attr->cap,
		.sq_sig_type = qp->signals_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = ibqp->qp_type,
		.port_num = MLX5SIM_PORT,
	};
	return 0;
}
