/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_UAR_H
#define _MLX5SIM_UAR_H

#include "engine.h"

struct mlx5sim_uar;
struct mlx5sim_ucontext;

/**
 * struct mlx5sim_bell - A queue whose doorbell is on a UAR. Under the engine's lock.
 * @uar: The UAR, or NULL.
 * @node: In its list.
 * @record: The word that the library writes before it rings.
 * @seen: Its value when @task was last woken. The queue may move this on by itself.
 * @has_rung: It has been rung since the queue last read @record. The queue clears this.
 * @latch: If the queue has set this, it is called as soon as a ring is seen.
 * @task: What to wake.
 */
struct mlx5sim_bell {
	struct mlx5sim_uar *uar;
	struct list_head node;
	const __be32 *record;
	__be32 seen;
	bool has_rung;
	void (*latch)(struct mlx5sim_bell *bell);
	struct mlx5sim_task *task;
};

int mlx5sim_bell_attach(struct mlx5sim_bell *bell, struct mlx5sim_ucontext *ucontext, u32 index,
			const __be32 *record, struct mlx5sim_task *task);
void mlx5sim_bell_detach(struct mlx5sim_bell *bell);
void mlx5sim_bell_catch_up(struct mlx5sim_bell *bell);
void mlx5sim_bell_trap(struct mlx5sim_bell *bell);
void mlx5sim_answer_bells(struct mlx5sim_ucontext *ucontext);

#endif /* _MLX5SIM_UAR_H */
