/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_RQ_H
#define _MLX5SIM_RQ_H

#include "mlx5sim.h"
#include "pin.h"

/**
 * struct mlx5sim_rq - A receive queue, a QP's own or a shared one
 * @wqes: The ring. A kernel queue has one of the same form as a user's.
 * @posted: The word that counts what has been put there.
 * @size: How many WQEs there are: zero or a power of two.
 * @wqe_shift: The size of each.
 * @has_header: The first segment of a WQE is not a buffer.
 * @is_linked: It says which WQE is next, which is otherwise the one after.
 * @consumed: How many have been taken. Written under the engine's lock.
 * @next: The index of the next. Under the engine's lock.
 * @post_lock: Kernel: serialises those who post. Taken in any context.
 * @wr_ids: Kernel: one for each WQE.
 * @count: Kernel: what @posted points to.
 */
struct mlx5sim_rq {
	void *wqes;
	const __be32 *posted;
	u32 size;
	u8 wqe_shift;
	bool has_header;
	bool is_linked;
	u16 consumed;
	u16 next;

	spinlock_t post_lock; /* see above */
	u64 *wr_ids;
	__be32 count;
};

/**
 * struct mlx5sim_receive - The device's copy of a receive WQE
 * @id: The wr_id, or for a user's queue the index.
 * @length: What @sges come to.
 * @sges: The buffers.
 */
struct mlx5sim_receive {
	u64 id;
	u64 length;
	struct mlx5sim_sge sges[MLX5SIM_MAX_RECV_WQE / sizeof(struct mlx5_wqe_data_seg)];
};

/**
 * struct mlx5sim_srq - A shared receive queue
 * @ibsrq: The core's part.
 * @rq: The queue.
 * @ring: User: its memory.
 * @record: User: its count.
 * @srqn: Its number.
 * @limit: Fewer WQEs than this raise an event. Under the engine's lock.
 */
struct mlx5sim_srq {
	struct ib_srq ibsrq;
	struct mlx5sim_rq rq;
	struct mlx5sim_ring ring;
	struct mlx5sim_record record;
	u32 srqn;
	u32 limit;
};

static inline struct mlx5sim_srq *to_sim_srq(struct ib_srq *ibsrq)
{
	return container_of(ibsrq, struct mlx5sim_srq, ibsrq);
}

int mlx5sim_rq_alloc(struct mlx5sim_rq *rq, u32 max_wr, u32 max_sge);
void mlx5sim_rq_free(struct mlx5sim_rq *rq);
void mlx5sim_rq_reset(struct mlx5sim_rq *rq);
u32 mlx5sim_rq_max_sge(const struct mlx5sim_rq *rq);
u32 mlx5sim_rq_available(const struct mlx5sim_rq *rq);
bool mlx5sim_rq_take(struct mlx5sim_rq *rq, struct mlx5sim_receive *receive);
int mlx5sim_rq_post(struct mlx5sim_rq *rq, const struct ib_recv_wr *wr,
		    const struct ib_recv_wr **bad_wr);

/* srq.c */
bool mlx5sim_srq_take(struct mlx5sim_srq *srq, struct mlx5sim_receive *receive);

#endif /* _MLX5SIM_RQ_H */
