/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_ENGINE_H
#define _MLX5SIM_ENGINE_H

#include <linux/hrtimer.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>

/**
 * struct mlx5sim_engine - What does a card's work
 * @lock: Held while a task runs, and by the verbs that change what tasks use.
 *	A page fault takes it. Its holder must not touch user memory that is not
 *	pinned, take RTNL, or wait for reclaim, which may be waiting for this device.
 * @ready_lock: Protects @ready and @draining. Taken in any context.
 * @ready: The tasks that have work, in order.
 * @draining: The holder of @lock will look at @ready again.
 * @thread: Runs the tasks that nobody else does.
 */
struct mlx5sim_engine {
	struct mutex lock; /* see above */
	spinlock_t ready_lock; /* see above */
	struct list_head ready;
	bool draining;
	struct task_struct *thread;
};

/**
 * struct mlx5sim_task - Something that an engine runs when it is woken
 * @engine: The engine.
 * @run: Does a bounded amount of work, and wakes the task again if there is more.
 *	It can be called when there is none.
 * @node: In the engine's ready list, or empty.
 * @timer: Wakes the task.
 */
struct mlx5sim_task {
	struct mlx5sim_engine *engine;
	void (*run)(struct mlx5sim_task *task);
	struct list_head node;
	struct hrtimer timer;
};

void mlx5sim_engine_init(struct mlx5sim_engine *engine);
int mlx5sim_engine_start(struct mlx5sim_engine *engine, const char *name);
void mlx5sim_engine_catch_up(struct mlx5sim_engine *engine);
void mlx5sim_engine_stop(struct mlx5sim_engine *engine);

void mlx5sim_task_init(struct mlx5sim_task *task, struct mlx5sim_engine *engine,
		       void (*run)(struct mlx5sim_task *task));
void mlx5sim_task_wake(struct mlx5sim_task *task);
void mlx5sim_task_wake_at(struct mlx5sim_task *task, ktime_t when);
void mlx5sim_task_wake_or_borrow(struct mlx5sim_task *task);
void mlx5sim_task_run_here(struct mlx5sim_task *task);
void mlx5sim_task_cancel(struct mlx5sim_task *task);

#endif /* _MLX5SIM_ENGINE_H */
