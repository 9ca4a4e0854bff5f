/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_PIN_H
#define _MLX5SIM_PIN_H

#include <rdma/ib_umem.h>

struct mlx5sim_record_page;
struct mlx5sim_ucontext;

/*
 * Userspace can write to both of these at any time. Whatever is read from them is
 * read once, and then checked.
 */

/* The buffer of a queue. It is empty if @umem is NULL. */
struct mlx5sim_ring {
	struct ib_umem *umem;
	void *base;
};

/* A doorbell record: two words. */
struct mlx5sim_record {
	struct mlx5sim_record_page *page;
	__be32 *words;
};

int mlx5sim_ring_pin(struct mlx5sim_ring *ring, struct ib_device *ibdev, u64 addr, size_t size);
void mlx5sim_ring_unpin(struct mlx5sim_ring *ring);
int mlx5sim_record_pin(struct mlx5sim_record *record, struct mlx5sim_ucontext *ucontext,
		       u64 addr);
void mlx5sim_record_unpin(struct mlx5sim_record *record);

#endif /* _MLX5SIM_PIN_H */
