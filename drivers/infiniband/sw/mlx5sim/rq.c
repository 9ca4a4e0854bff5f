// SPDX-License-Identifier: GPL-2.0-only
/*
 * Receive queues. They have no doorbell: the count is read when a packet needs a WQE.
 */

#include <linux/slab.h>

#include "rq.h"
#include "wqe.h"

u32 mlx5sim_rq_max_sge(const struct mlx5sim_rq *rq)
{
	return rq->size ? BIT(rq->wqe_shift) / MLX5_SEND_WQE_DS - rq->has_header : 0;
}

/* A count that cannot be true is taken for an empty queue. */
u32 mlx5sim_rq_available(const struct mlx5sim_rq *rq)
{
	/* The WQEs were written before the count. */
	u16 count = rq->size ? be32_to_cpu(smp_load_acquire(rq->posted)) - rq->consumed : 0;

	return count <= rq->size ? count : 0;
}

bool mlx5sim_rq_take(struct mlx5sim_rq *rq, struct mlx5sim_receive *receive)
{
	const struct mlx5_wqe_srq_next_seg *header;
	const struct mlx5_wqe_data_seg *segs;
	u32 index = rq->next & (rq->size - 1);

	if (!mlx5sim_rq_available(rq))
		return false;

	header = rq->wqes + (index << rq->wqe_shift);
	segs = (const void *)(header + rq->has_header);
	receive->id = rq->wr_ids ? rq->wr_ids[index] : rq->is_linked ? index : rq->next;
	receive->length = 0;

	for (u32 i = 0; i < mlx5sim_rq_max_sge(rq); i++) {
		if (!mlx5sim_sge_read(&receive->sges[i], &segs[i]))
			break;
		receive->length += receive->sges[i].length;
	}

	rq->next = rq->is_linked ? be16_to_cpu(READ_ONCE(header->next_wqe_index)) : rq->next + 1;
	/* Pairs with post_one(), which may then reuse the WQE. */
	smp_store_release(&rq->consumed, rq->consumed + 1);
	return true;
}

static int post_one(struct mlx5sim_rq *rq, const struct ib_recv_wr *wr)
{
	u32 count = be32_to_cpu(rq->count), index = count & (rq->size - 1);
	struct mlx5_wqe_data_seg *seg = rq->wqes + (index << rq->wqe_shift);
	struct mlx5_wqe_data_seg *end = seg + mlx5sim_rq_max_sge(rq);

	/* Pairs with mlx5sim_rq_take(). */
	if ((u16)(count - smp_load_acquire(&rq->consumed)) >= rq->size)
		return -ENOMEM;
	if (wr->num_sge > end - seg)
		return -EINVAL;

	for (const struct ib_sge *sge = wr->sg_list; sge < wr->sg_list + wr->num_sge; sge++) {
		if (sge->length)
			*seg++ = (struct mlx5_wqe_data_seg){
				.byte_count = cpu_to_be32(sge->length),
				.lkey = cpu_to_be32(sge->lkey),
				.addr = cpu_to_be64(sge->addr),
			};
	}
	if (seg < end)
		seg->lkey = MLX5_TERMINATE_SCATTER_LIST_LKEY;
	rq->wr_ids[index] = wr->wr_id;

	/* Pairs with mlx5sim_rq_available(). */
	smp_store_release(&rq->count, cpu_to_be32(count + 1));
	return 0;
}

/* For a kernel queue. Any context. */
int mlx5sim_rq_post(struct mlx5sim_rq *rq, const struct ib_recv_wr *wr,
		    const struct ib_recv_wr **bad_wr)
{
	unsigned long flags;
	int err = 0;

	spin_lock_irqsave(&rq->post_lock, flags);
	for (; wr && !err; wr = wr->next) {
		err = post_one(rq, wr);
		if (err)
			*bad_wr = wr;
	}
	spin_unlock_irqrestore(&rq->post_lock, flags);
	return err;
}

/* Set up a kernel queue. Even if this fails, call mlx5sim_rq_free(). */
int mlx5sim_rq_alloc(struct mlx5sim_rq *rq, u32 max_wr, u32 max_sge)
{
	spin_lock_init(&rq->post_lock);
	if (!max_wr)
		return 0;
	if (max_wr > MLX5SIM_MAX_WR || max_sge > MLX5SIM_MAX_SGE)
		return -EINVAL;

	rq->size = roundup_pow_of_two(max_wr);
	rq->wqe_shift = order_base_2(max(max_sge, 1) * MLX5_SEND_WQE_DS);
	rq->posted = &rq->count;
	rq->wr_ids = kvcalloc(rq->size, sizeof(*rq->wr_ids) + BIT(rq->wqe_shift), GFP_KERNEL);
	if (!rq->wr_ids)
		return -ENOMEM;

	rq->wqes = rq->wr_ids + rq->size;
	return 0;
}

void mlx5sim_rq_free(struct mlx5sim_rq *rq)
{
	kvfree(rq->wr_ids);
}

/* Nobody is posting. The library zeroes its own count. */
void mlx5sim_rq_reset(struct mlx5sim_rq *rq)
{
	rq->count = 0;
	rq->consumed = 0;
	rq->next = 0;
}
