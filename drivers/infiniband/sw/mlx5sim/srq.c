// SPDX-License-Identifier: GPL-2.0-only
/*
 * Shared receive queues.
 */

#include <linux/cleanup.h>
#include <rdma/mlx5-abi.h>

#include "context.h"
#include "rq.h"

bool mlx5sim_srq_take(struct mlx5sim_srq *srq, struct mlx5sim_receive *receive)
{
	struct ib_srq *ibsrq = &srq->ibsrq;
	struct ib_event event = {
		.device = ibsrq->device,
		.element.srq = ibsrq,
		.event = IB_EVENT_SRQ_LIMIT_REACHED,
	};

	if (!mlx5sim_rq_take(&srq->rq, receive))
		return false;

	if (mlx5sim_rq_available(&srq->rq) < srq->limit) {
		srq->limit = 0;
		if (ibsrq->event_handler)
			ibsrq->event_handler(&event, ibsrq->srq_context);
	}
	return true;
}

/* The request has no sizes. The library and the kernel each work them out like this. */
static int set_up_for_user(struct mlx5sim_srq *srq, const struct ib_srq_attr *attr,
			   struct ib_udata *udata)
{
	struct mlx5sim_rq *rq = &srq->rq;
	struct mlx5_ib_create_srq req;
	int err;

	err = mlx5sim_read_request(&req, sizeof(req), udata);
	if (err)
		return err;
	if (req.flags & ~MLX5_SRQ_FLAG_SIGNATURE)
		return -EOPNOTSUPP;
	if (req.reserved0 || req.reserved1 ||
	    attr->max_sge >= MLX5SIM_MAX_RECV_WQE / MLX5_SEND_WQE_DS)
		return -EINVAL;

	rq->size = roundup_pow_of_two(attr->max_wr + 1);
	rq->wqe_shift = order_base_2((1 + max(attr->max_sge, 1)) * MLX5_SEND_WQE_DS);
	rq->has_header = true;
	rq->is_linked = true;

	err = mlx5sim_ring_pin(&srq->ring, srq->ibsrq.device, req.buf_addr,
			       rq->size << rq->wqe_shift) ?:
	      mlx5sim_record_pin(&srq->record, mlx5sim_ucontext_of(udata), req.db_addr);
	rq->wqes = srq->ring.base;
	rq->posted = srq->record.words;
	return err;
}

/* The core has seen to it that no QP uses it. */
int mlx5sim_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct mlx5sim_srq *srq = to_sim_srq(ibsrq);

	mlx5sim_rq_free(&srq->rq);
	mlx5sim_record_unpin(&srq->record);
	mlx5sim_ring_unpin(&srq->ring);
	ida_free(&to_sim_dev(ibsrq->device)->srq_ida, srq->srqn);
	return 0;
}

int mlx5sim_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init_attr,
		       struct ib_udata *udata)
{
	struct mlx5sim_srq *srq = to_sim_srq(ibsrq);
	struct ib_srq_attr *attr = &init_attr->attr;
	struct mlx5_ib_create_srq_resp resp = {};
	int srqn, err;

	if (init_attr->srq_type != IB_SRQT_BASIC)
		return -EOPNOTSUPP;
	if (attr->max_wr >= MLX5SIM_MAX_WR)
		return -EINVAL;

	srqn = ida_alloc_range(&to_sim_dev(ibsrq->device)->srq_ida, 1, MLX5SIM_MAX_SRQ, GFP_KERNEL);
	if (srqn < 0)
		return -ENOMEM;
	srq->srqn = srqn;
	resp.srqn = srqn;

	if (udata)
		err = set_up_for_user(srq, attr, udata) ?:
		      mlx5sim_reply(udata, &resp, sizeof(resp));
	else
		err = mlx5sim_rq_alloc(&srq->rq, attr->max_wr + 1, attr->max_sge);
	if (err) {
		mlx5sim_destroy_srq(ibsrq, udata);
		return err;
	}
	return mlx5sim_query_srq(ibsrq, attr);
}

int mlx5sim_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		       enum ib_srq_attr_mask mask, struct ib_udata *udata)
{
	struct mlx5sim_srq *srq = to_sim_srq(ibsrq);

	if (mask & ~IB_SRQ_LIMIT || (mask && attr->srq_limit >= srq->rq.size))
		return -EINVAL;

	guard(mutex)(&to_sim_dev(ibsrq->device)->engine.lock);
	if (mask)
		srq->limit = attr->srq_limit;
	return 0;
}

int mlx5sim_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct mlx5sim_srq *srq = to_sim_srq(ibsrq);

	guard(mutex)(&to_sim_dev(ibsrq->device)->engine.lock);
	attr->max_wr = srq->rq.size - 1;
	attr->max_sge = mlx5sim_rq_max_sge(&srq->rq);
	attr->srq_limit = srq->limit;
	return 0;
}

int mlx5sim_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr)
{
	return mlx5sim_rq_post(&to_sim_srq(ibsrq)->rq, wr, bad_wr);
}
