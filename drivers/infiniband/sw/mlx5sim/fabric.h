/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_FABRIC_H
#define _MLX5SIM_FABRIC_H

#include <linux/prandom.h>

#include "counters.h"
#include "engine.h"
#include "packet.h"

struct mlx5sim_dev;

/**
 * struct mlx5sim_fabric - What happens to packets once they are sent
 * @drop_ppm: How many in a million are lost. debugfs writes this at any time.
 * @duplicate_ppm: How many arrive twice. Likewise.
 * @reorder_ppm: How many are overtaken. Likewise.
 * @time_scale: How many times slower than its static rate a QP sends. Likewise.
 * @seed: What @random was last set to. The rest is under the engine's lock.
 * @random: Decides each packet's fate.
 * @delayed: Copies of the packets that are waiting to be overtaken.
 * @task: Sends them.
 */
struct mlx5sim_fabric {
	u32 drop_ppm;
	u32 duplicate_ppm;
	u32 reorder_ppm;
	u32 time_scale;
	u64 seed;
	struct rnd_state random;
	struct list_head delayed;
	struct mlx5sim_task task;
};

#define MLX5SIM_PPM	1000000

void mlx5sim_fabric_init(struct mlx5sim_dev *dev);
void mlx5sim_fabric_stop(struct mlx5sim_dev *dev);
void mlx5sim_fabric_seed(struct mlx5sim_fabric *fabric, u64 seed);

void mlx5sim_transmit(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet);
void mlx5sim_deliver(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet);
void mlx5sim_drop(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet,
		  enum mlx5sim_counter counter, const char *why);

#endif /* _MLX5SIM_FABRIC_H */
