/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_WQE_H
#define _MLX5SIM_WQE_H

#include <linux/mlx5/qp.h>

#include "mkey.h"

/**
 * struct mlx5sim_wqe - The device's copy of a send request, a user's or the kernel's
 * @node: In its QP's list of posted ones, and then in that of started ones.
 * @id: The wr_id, or for a user's queue the index.
 * @opcode: An MLX5_OPCODE_.
 * @flags: IB_SEND_ flags.
 * @status: Not success if it has failed. It then completes when its turn comes.
 * @why: What is wrong with it, if it is at fault.
 * @imm: The immediate data, or the key for the receiver to invalidate.
 * @length: What @sges come to.
 * @first_psn: Its first packet.
 * @nr_psns: How many it takes. Zero if it sends nothing.
 * @is_awaited: It counts against the QP's limit on reads and atomics.
 * @remote: The target of an RDMA or atomic operation.
 * @remote.addr: Its address.
 * @remote.rkey: Its key.
 * @remote.operand: What to swap in or to add.
 * @remote.compare: What to compare with.
 * @av: The destination of a datagram.
 * @umr: What a UMR does.
 * @nr_sges: The number of @sges.
 * @sges: The local buffers. Inline data follows them.
 */
struct mlx5sim_wqe {
	struct list_head node;
	u64 id;
	u8 opcode;
	unsigned int flags;
	enum ib_wc_status status;
	const char *why;
	__be32 imm;
	u64 length;
	u32 first_psn;
	u32 nr_psns;
	bool is_awaited;
	union {
		struct {
			u64 addr;
			u32 rkey;
			u64 operand;
			u64 compare;
		} remote;
		struct mlx5_av av;
		struct mlx5sim_umr umr;
	};
	unsigned int nr_sges;
	struct mlx5sim_sge sges[];
};

static inline bool mlx5sim_wqe_is_atomic(const struct mlx5sim_wqe *wqe)
{
	return wqe->opcode == MLX5_OPCODE_ATOMIC_CS || wqe->opcode == MLX5_OPCODE_ATOMIC_FA;
}

/* Whether the responder answers it with data. */
static inline bool mlx5sim_wqe_fetches(const struct mlx5sim_wqe *wqe)
{
	return wqe->opcode == MLX5_OPCODE_RDMA_READ || mlx5sim_wqe_is_atomic(wqe);
}

static inline void mlx5sim_wqe_refuse(struct mlx5sim_wqe *wqe, enum ib_wc_status status,
				      const char *why)
{
	wqe->status = status;
	wqe->why = why;
}

bool mlx5sim_sge_read(struct mlx5sim_sge *sge, const struct mlx5_wqe_data_seg *seg);
struct mlx5sim_wqe *mlx5sim_wqe_alloc(unsigned int nr_sges, size_t data_size, gfp_t gfp);
bool mlx5sim_wqe_opcode_suits(u8 opcode, enum ib_qp_type type);
void mlx5sim_wqe_decode(struct mlx5sim_wqe *wqe, void *raw, size_t size, enum ib_qp_type type);

#endif /* _MLX5SIM_WQE_H */
