// SPDX-License-Identifier: GPL-2.0-only
/*
 * Creating and destroying queue pairs.
 */

#include <linux/cleanup.h>
#include <rdma/mlx5-abi.h>

#include "context.h"
#include "qp.h"

#define GSI_QPN		1
#define FIRST_QPN	0x100

/* Signatures are not checked, and data is never scattered to a CQE. */
#define KNOWN_FLAGS	(MLX5_QP_FLAG_SIGNATURE | MLX5_QP_FLAG_SCATTER_CQE | \
			 MLX5_QP_FLAG_ALLOW_SCATTER_CQE | MLX5_QP_FLAG_UAR_PAGE_INDEX)

static bool is_queue_size(u32 size)
{
	return size <= MLX5SIM_MAX_WR && (!size || is_power_of_2(size));
}

static int check_request(const struct mlx5sim_qp *qp, const struct mlx5_ib_create_qp *req)
{
	bool has_signature = req->flags & MLX5_QP_FLAG_SIGNATURE;

	if (req->flags & ~KNOWN_FLAGS || !(req->flags & MLX5_QP_FLAG_UAR_PAGE_INDEX) ||
	    req->ece_options)
		return -EOPNOTSUPP;
	if (!is_queue_size(req->sq_wqe_count) || !is_queue_size(req->rq_wqe_count) ||
	    req->uidx & ~IB_QPN_MASK)
		return -EINVAL;
	if (!req->rq_wqe_count)
		return 0;

	if (qp->ibqp.srq || req->rq_wqe_shift < ilog2(MLX5_SEND_WQE_DS) + has_signature ||
	    req->rq_wqe_shift > ilog2(MLX5SIM_MAX_RECV_WQE) ||
	    req->rq_wqe_count << req->rq_wqe_shift < MLX5_SEND_WQE_BB)
		return -EINVAL;
	return 0;
}

static int set_up_for_user(struct mlx5sim_qp *qp, struct ib_udata *udata)
{
	struct mlx5sim_ucontext *ucontext = mlx5sim_ucontext_of(udata);
	struct mlx5_ib_create_qp_resp resp = {};
	struct mlx5_ib_create_qp req;
	size_t rq_bytes;
	int err;

	err = mlx5sim_read_request(&req, sizeof(req), udata) ?: check_request(qp, &req);
	if (err)
		return err;

	qp->uidx = req.uidx;
	qp->sq.size = req.sq_wqe_count;
	qp->rq.size = req.rq_wqe_count;
	qp->rq.wqe_shift = qp->rq.size ? req.rq_wqe_shift : 0;
	qp->rq.has_header = req.flags & MLX5_QP_FLAG_SIGNATURE;
	rq_bytes = qp->rq.size << qp->rq.wqe_shift;

	err = mlx5sim_ring_pin(&qp->ring, qp->ibqp.device, req.buf_addr,
			       rq_bytes + qp->sq.size * MLX5_SEND_WQE_BB) ?:
	      mlx5sim_record_pin(&qp->record, ucontext, req.db_addr);
	if (err)
		return err;

	qp->rq.wqes = qp->ring.base;
	qp->rq.posted = &qp->record.words[MLX5_RCV_DBR];
	qp->sq.blocks = qp->ring.base + rq_bytes;
	return mlx5sim_bell_attach(&qp->bell, ucontext, req.bfreg_index,
				   &qp->record.words[MLX5_SND_DBR], &qp->task) ?:
	       mlx5sim_reply(udata, &resp, sizeof(resp));
}

/* What is left of the largest WQE after the segments that mlx5_ib keeps room for. */
static u32 max_inline_data(const struct mlx5sim_qp *qp)
{
	size_t overhead = sizeof(struct mlx5_wqe_ctrl_seg) + sizeof(struct mlx5_wqe_inline_seg);

	if (mlx5sim_qp_is_connected(qp))
		overhead += sizeof(struct mlx5_wqe_umr_ctrl_seg) + sizeof(struct mlx5_mkey_seg);
	else
		overhead += sizeof(struct mlx5_wqe_datagram_seg);
	return MLX5SIM_MAX_SEND_WQE - overhead;
}

static int set_up_for_kernel(struct mlx5sim_qp *qp, const struct ib_qp_cap *cap)
{
	if (cap->max_send_wr > MLX5SIM_MAX_WR || cap->max_send_sge > MLX5SIM_MAX_SGE ||
	    cap->max_inline_data > max_inline_data(qp))
		return -EINVAL;

	return mlx5sim_rq_alloc(&qp->rq, qp->ibqp.srq ? 0 : cap->max_recv_wr, cap->max_recv_sge);
}

/* Packets can find the QP from here on, but it is in the reset state. */
static int assign_number(struct mlx5sim_qp *qp)
{
	struct mlx5sim_dev *dev = qp->dev;

	if (qp->ibqp.qp_type == IB_QPT_GSI) {
		qp->ibqp.qp_num = GSI_QPN;
		return xa_insert(&dev->qps, GSI_QPN, qp, GFP_KERNEL);
	}

	/* Numbers go round, so that late packets for an old QP miss a new one. */
	return xa_alloc_cyclic(&dev->qps, &qp->ibqp.qp_num, qp,
			       XA_LIMIT(FIRST_QPN, FIRST_QPN + MLX5SIM_MAX_QP - 1),
			       &dev->next_qpn, GFP_KERNEL_ACCOUNT) < 0 ? -ENOMEM : 0;
}

int mlx5sim_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);

	scoped_guard(mutex, &qp->dev->engine.lock) {
		/* A card would have sent the last acknowledgment by now. */
		mlx5sim_bell_catch_up(&qp->bell);
		mlx5sim_qp_run(&qp->task);
		mlx5sim_qp_reset(qp);
		xa_erase(&qp->dev->qps, ibqp->qp_num);
		mlx5sim_bell_detach(&qp->bell);
		mlx5sim_task_cancel(&qp->task);
	}
	mlx5sim_rq_free(&qp->rq);
	mlx5sim_record_unpin(&qp->record);
	mlx5sim_ring_unpin(&qp->ring);
	return 0;
}

static bool is_supported(const struct ib_qp_init_attr *init_attr, const struct ib_udata *udata)
{
	enum ib_qp_type type = init_attr->qp_type;

	return !(init_attr->create_flags & ~IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK) &&
	       !init_attr->rwq_ind_tbl &&
	       (type == IB_QPT_RC || type == IB_QPT_UC || type == IB_QPT_UD ||
		(type == IB_QPT_GSI && !udata));
}

int mlx5sim_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init_attr,
		      struct ib_udata *udata)
{
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);
	struct ib_qp_cap *cap = &init_attr->cap;
	int err;

	if (!is_supported(init_attr, udata))
		return -EOPNOTSUPP;
	if (!init_attr->send_cq)
		return -EINVAL;

	qp->dev = to_sim_dev(ibqp->device);
	qp->signals_all = init_attr->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->ignores_own = init_attr->create_flags & IB_QP_CREATE_BLOCK_MULTICAST_LOOPBACK;
	mlx5sim_task_init(&qp->task, &qp->dev->engine, mlx5sim_qp_run);
	spin_lock_init(&qp->sq.post_lock);
	INIT_LIST_HEAD(&qp->sq.posted);
	INIT_LIST_HEAD(&qp->requester.started);
	INIT_LIST_HEAD(&qp->failed_node);

	err = assign_number(qp);
	if (err)
		return err;

	err = udata ? set_up_for_user(qp, udata) : set_up_for_kernel(qp, cap);
	/* The core lets a QP that says it will not receive go without a CQ for that. */
	if (!err && !init_attr->recv_cq && (qp->rq.size || ibqp->srq))
		err = -EINVAL;
	if (err) {
		mlx5sim_destroy_qp(ibqp, udata);
		return err;
	}

	cap->max_recv_wr = qp->rq.size;
	cap->max_recv_sge = mlx5sim_rq_max_sge(&qp->rq);
	qp->attr.cap = *cap;
	return 0;
}
