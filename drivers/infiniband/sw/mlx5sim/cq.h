/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_CQ_H
#define _MLX5SIM_CQ_H

#include "mlx5sim.h"
#include "pin.h"
#include "uar.h"

/**
 * struct mlx5sim_cq - A completion queue
 * @ibcq: The core's part.
 * @cqn: Its number.
 * @size: How many entries it has room for: a power of two.
 * @produced: How many have been added. Under the engine's lock, and @lock too.
 * @has_overrun: It takes no more. Under the engine's lock, as a user CQ's members are.
 * @ring: User: the CQEs.
 * @record: User: the consumer's count, and the last request for an event.
 * @bell: User: for that request.
 * @task: User: answers it.
 * @cqe_size: User: 64 or 128.
 * @solicited: User: @produced just after the last solicited or failed completion.
 * @armed_at: User: the consumer's count when it last asked for an event.
 * @has_news: User: a completion has been added since the last event.
 * @has_urgent_news: User: a solicited or failed one has.
 * @ignores_overrun: User: new entries overwrite old ones.
 * @lock: Kernel: protects what follows. Taken in any context.
 * @wcs: Kernel: the entries.
 * @consumed: Kernel: how many have been polled.
 * @notify: IB_CQ_SOLICITED, IB_CQ_NEXT_COMP or neither. A user's is under the engine's lock.
 */
struct mlx5sim_cq {
	struct ib_cq ibcq;
	u32 cqn;
	u32 size;
	u32 produced;
	bool has_overrun;

	struct mlx5sim_ring ring;
	struct mlx5sim_record record;
	struct mlx5sim_bell bell;
	struct mlx5sim_task task;
	u32 cqe_size;
	u32 solicited;
	u32 armed_at;
	bool has_news;
	bool has_urgent_news;
	bool ignores_overrun;

	spinlock_t lock; /* see above */
	struct ib_wc *wcs;
	u32 consumed;
	enum ib_cq_notify_flags notify;
};

/**
 * struct mlx5sim_completion - What goes into a CQ of either kind
 * @wc: For a user QP, the wr_id is the index of the WQE.
 * @uidx: The library's number for the QP.
 * @wqe_opcode: The MLX5_OPCODE_ of a send WQE.
 * @is_receive: It is not of a send WQE.
 * @is_solicited: The sender asked for an event.
 */
struct mlx5sim_completion {
	struct ib_wc wc;
	u32 uidx;
	u8 wqe_opcode;
	bool is_receive;
	bool is_solicited;
};

static inline struct mlx5sim_cq *to_sim_cq(struct ib_cq *ibcq)
{
	return container_of(ibcq, struct mlx5sim_cq, ibcq);
}

bool mlx5sim_cq_add(struct mlx5sim_cq *cq, const struct mlx5sim_completion *completion);
void mlx5sim_cq_forget(struct mlx5sim_cq *cq, const struct ib_qp *ibqp);

/* cqe.c */
void mlx5sim_cqe_encode(struct mlx5_cqe64 *cqe, const struct mlx5sim_completion *completion);

#endif /* _MLX5SIM_CQ_H */
