// SPDX-License-Identifier: GPL-2.0-only
/*
 * Send queues: a user's ring of WQEs, and the kernel's list of work requests. Both
 * give a struct mlx5sim_wqe, and nothing else tells them apart.
 */

#include <linux/bitfield.h>
#include <linux/slab.h>

#include "qp.h"
#include "trace.h"

/* MLX5_WQE_CTRL_DS_MASK is too narrow for the 64 that libmlx5 gives the largest WQE. */
#define CTRL_NR_SEGMENTS	GENMASK(7, 0)
#define MAX_BLOCKS		(MLX5SIM_MAX_SEND_WQE / MLX5_SEND_WQE_BB)

/* When to try again if there is no memory for a WQE. */
#define RETRY_MS		1

static void *block(const struct mlx5sim_sq *sq, unsigned int number)
{
	return sq->blocks + ((sq->consumed + number) & (sq->size - 1)) * MLX5_SEND_WQE_BB;
}

static const char *check_control(const struct mlx5sim_qp *qp, const struct mlx5_wqe_ctrl_seg *ctrl,
				 unsigned int nr_segments)
{
	u32 qpn_ds = be32_to_cpu(ctrl->qpn_ds);

	if (FIELD_GET(CTRL_NR_SEGMENTS, qpn_ds) != nr_segments)
		return "its size is zero, or more than was posted or than a WQE can have";
	if (FIELD_GET(MLX5_WQE_CTRL_QPN_MASK, qpn_ds) != qp->ibqp.qp_num)
		return "it has another QP's number";
	if (FIELD_GET(MLX5_WQE_CTRL_WQE_INDEX_MASK, be32_to_cpu(ctrl->opmod_idx_opcode)) !=
	    qp->sq.consumed)
		return "it has another WQE's index";
	return NULL;
}

static struct mlx5sim_wqe *copy_wqe(struct mlx5sim_qp *qp, unsigned int available)
{
	struct mlx5sim_sq *sq = &qp->sq;
	const struct mlx5_wqe_ctrl_seg *ctrl = block(sq, 0);
	unsigned int nr_segments, nr_blocks;
	struct mlx5sim_wqe *wqe;
	const char *why;
	void *raw;

	/* This only sizes the copy. It is the copy that is checked. */
	nr_segments = FIELD_GET(CTRL_NR_SEGMENTS, be32_to_cpu(READ_ONCE(ctrl->qpn_ds)));
	nr_segments = clamp(nr_segments, 1, min(available, MAX_BLOCKS) * MLX5_SEND_WQEBB_NUM_DS);
	nr_blocks = DIV_ROUND_UP(nr_segments, MLX5_SEND_WQEBB_NUM_DS);

	wqe = mlx5sim_wqe_alloc(nr_segments, nr_blocks * MLX5_SEND_WQE_BB, GFP_NOWAIT);
	if (!wqe) {
		mlx5sim_task_wake_at(&qp->task, ktime_add_ms(ktime_get(), RETRY_MS));
		return NULL;
	}

	raw = &wqe->sges[nr_segments];
	for (unsigned int i = 0; i < nr_blocks; i++)
		memcpy(raw + i * MLX5_SEND_WQE_BB, block(sq, i), MLX5_SEND_WQE_BB);
	barrier();

	mlx5sim_wqe_decode(wqe, raw, nr_segments * MLX5_SEND_WQE_DS, qp->ibqp.qp_type);
	why = check_control(qp, raw, nr_segments);
	if (why)
		mlx5sim_wqe_refuse(wqe, IB_WC_LOC_QP_OP_ERR, why);
	wqe->id = sq->consumed;
	sq->consumed += nr_blocks;
	return wqe;
}

static struct mlx5sim_wqe *take_from_user(struct mlx5sim_qp *qp)
{
	struct mlx5sim_sq *sq = &qp->sq;
	u16 available;

	/* Like a card, it reads the record only after a doorbell. */
	if (qp->bell.has_rung) {
		qp->bell.has_rung = false;
		/* The WQEs were written before the count. */
		qp->bell.seen = smp_load_acquire(&qp->record.words[MLX5_SND_DBR]);
	}
	available = be32_to_cpu(qp->bell.seen) - sq->consumed;
	if (available <= sq->size)
		return available ? copy_wqe(qp, available) : NULL;

	trace_mlx5sim_wqe_refused(&qp->ibqp, false, sq->consumed,
				  "the doorbell record counts more than the ring holds");
	sq->consumed += available;
	if (qp->attr.qp_state != IB_QPS_ERR) {
		mlx5sim_qp_event(qp, IB_EVENT_QP_FATAL);
		mlx5sim_qp_fail(qp);
	}
	return NULL;
}

/* The next request, for the caller to free, or NULL. */
struct mlx5sim_wqe *mlx5sim_sq_take(struct mlx5sim_qp *qp)
{
	struct mlx5sim_wqe *wqe;

	if (mlx5sim_qp_is_user(qp))
		return take_from_user(qp);

	spin_lock_irq(&qp->sq.post_lock);
	wqe = list_first_entry_or_null(&qp->sq.posted, struct mlx5sim_wqe, node);
	if (wqe)
		list_del(&wqe->node);
	spin_unlock_irq(&qp->sq.post_lock);
	return wqe;
}

/* Nobody is posting. The library zeroes its own count. */
void mlx5sim_sq_reset(struct mlx5sim_qp *qp)
{
	struct mlx5sim_wqe *wqe;

	while (!mlx5sim_qp_is_user(qp) && (wqe = mlx5sim_sq_take(qp)))
		kfree(wqe);
	atomic_set(&qp->sq.outstanding, 0);
	qp->sq.consumed = 0;
	qp->bell.seen = 0;
}

static int opcode_of(const struct ib_send_wr *wr)
{
	switch (wr->opcode) {
	case IB_WR_SEND:			return MLX5_OPCODE_SEND;
	case IB_WR_SEND_WITH_IMM:		return MLX5_OPCODE_SEND_IMM;
	case IB_WR_SEND_WITH_INV:		return MLX5_OPCODE_SEND_INVAL;
	case IB_WR_RDMA_WRITE:			return MLX5_OPCODE_RDMA_WRITE;
	case IB_WR_RDMA_WRITE_WITH_IMM:		return MLX5_OPCODE_RDMA_WRITE_IMM;
	case IB_WR_RDMA_READ:			return MLX5_OPCODE_RDMA_READ;
	case IB_WR_ATOMIC_CMP_AND_SWP:		return MLX5_OPCODE_ATOMIC_CS;
	case IB_WR_ATOMIC_FETCH_AND_ADD:	return MLX5_OPCODE_ATOMIC_FA;
	case IB_WR_LOCAL_INV:			return MLX5_OPCODE_UMR;
	case IB_WR_REG_MR:			return MLX5_OPCODE_UMR;
	default:				return -EINVAL;
	}
}

static void convert_registration(struct mlx5sim_umr *umr, const struct ib_reg_wr *wr)
{
	*umr = (struct mlx5sim_umr){
		.action = MLX5SIM_UMR_REGISTER,
		.key = wr->key,
		.variant = wr->key,
		.access = wr->access,
		.iova = wr->mr->iova,
		.length = wr->mr->length,
		.page_shift = ilog2(wr->mr->page_size),
		.offset = wr->mr->iova & (wr->mr->page_size - 1),
	};
}

static void convert_atomic(struct mlx5sim_wqe *wqe, const struct ib_atomic_wr *wr)
{
	bool swaps = wqe->opcode == MLX5_OPCODE_ATOMIC_CS;

	wqe->remote.addr = wr->remote_addr;
	wqe->remote.rkey = wr->rkey;
	wqe->remote.operand = swaps ? wr->swap : wr->compare_add;
	wqe->remote.compare = swaps ? wr->compare_add : 0;
}

static void convert_operation(struct mlx5sim_qp *qp, struct mlx5sim_wqe *wqe,
			      const struct ib_send_wr *wr)
{
	wqe->imm = wr->opcode == IB_WR_SEND_WITH_INV ? cpu_to_be32(wr->ex.invalidate_rkey) :
						       wr->ex.imm_data;
	switch (wr->opcode) {
	case IB_WR_SEND:
	case IB_WR_SEND_WITH_IMM:
	case IB_WR_SEND_WITH_INV:
		if (mlx5sim_qp_is_connected(qp))
			break;
		wqe->av = to_sim_ah(ud_wr(wr)->ah)->av;
		wqe->av.dqp_dct = cpu_to_be32(ud_wr(wr)->remote_qpn);
		wqe->av.key.qkey.qkey = cpu_to_be32(ud_wr(wr)->remote_qkey);
		break;
	case IB_WR_LOCAL_INV:
		wqe->umr.action = MLX5SIM_UMR_INVALIDATE;
		wqe->umr.key = wr->ex.invalidate_rkey;
		break;
	case IB_WR_REG_MR:
		convert_registration(&wqe->umr, reg_wr(wr));
		break;
	case IB_WR_ATOMIC_CMP_AND_SWP:
	case IB_WR_ATOMIC_FETCH_AND_ADD:
		convert_atomic(wqe, atomic_wr(wr));
		break;
	default:
		wqe->remote.addr = rdma_wr(wr)->remote_addr;
		wqe->remote.rkey = rdma_wr(wr)->rkey;
	}
}

static struct mlx5sim_wqe *convert(struct mlx5sim_qp *qp, const struct ib_send_wr *wr)
{
	int opcode = opcode_of(wr);
	unsigned int nr_sges = opcode == MLX5_OPCODE_UMR ? 0 : wr->num_sge;
	bool is_inline = wr->send_flags & IB_SEND_INLINE;
	struct mlx5sim_wqe *wqe;
	u64 length = 0;
	void *data;

	if (opcode < 0 || nr_sges > qp->attr.cap.max_send_sge)
		return ERR_PTR(-EINVAL);
	for (unsigned int i = 0; i < nr_sges; i++)
		length += wr->sg_list[i].length;
	if (is_inline && length > qp->attr.cap.max_inline_data)
		return ERR_PTR(-EINVAL);

	wqe = mlx5sim_wqe_alloc(nr_sges, is_inline ? length : 0, GFP_ATOMIC);
	if (!wqe)
		return ERR_PTR(-ENOMEM);

	wqe->id = wr->wr_id;
	wqe->opcode = opcode;
	wqe->flags = wr->send_flags | (qp->signals_all ? IB_SEND_SIGNALED : 0);
	wqe->length = length;
	wqe->nr_sges = nr_sges;

	data = &wqe->sges[nr_sges];
	for (unsigned int i = 0; i < nr_sges; i++) {
		const struct ib_sge *sge = &wr->sg_list[i];

		wqe->sges[i] = (struct mlx5sim_sge){ NULL, sge->addr, sge->length, sge->lkey };
		if (is_inline) {
			wqe->sges[i].data = memcpy(data, ib_virt_dma_to_ptr(sge->addr),
						   sge->length);
			data += sge->length;
		}
	}

	/* ib_drain_sq() posts a write to a QP of any type, only to have it flushed. */
	if (mlx5sim_wqe_opcode_suits(opcode, qp->ibqp.qp_type))
		convert_operation(qp, wqe, wr);
	else
		mlx5sim_wqe_refuse(wqe, IB_WC_LOC_QP_OP_ERR,
				   "the opcode is not one for this type of QP");
	return wqe;
}

static int post_one(struct mlx5sim_qp *qp, const struct ib_send_wr *wr)
{
	struct mlx5sim_wqe *wqe;

	if (READ_ONCE(qp->attr.qp_state) < IB_QPS_RTS)
		return -EINVAL;
	if (atomic_read(&qp->sq.outstanding) == qp->attr.cap.max_send_wr)
		return -ENOMEM;

	wqe = convert(qp, wr);
	if (IS_ERR(wqe))
		return PTR_ERR(wqe);

	atomic_inc(&qp->sq.outstanding);
	list_add_tail(&wqe->node, &qp->sq.posted);
	return 0;
}

int mlx5sim_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr)
{
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&qp->sq.post_lock, flags);
	for (; wr && !err; wr = wr->next) {
		err = post_one(qp, wr);
		if (err)
			*bad_wr = wr;
	}
	/* Before the lock goes: once a request has completed, its QP can be destroyed. */
	mlx5sim_task_wake(&qp->task);
	spin_unlock_irqrestore(&qp->sq.post_lock, flags);
	return err;
}
