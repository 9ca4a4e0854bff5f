/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_GID_H
#define _MLX5SIM_GID_H

#include <linux/mlx5/qp.h>
#include <linux/spinlock.h>

#include "limits.h"
#include "packet.h"

struct mlx5sim_gid {
	struct in6_addr addr;
	u8 mac[ETH_ALEN];
	u16 vlan;
	bool is_valid;
};

/**
 * struct mlx5sim_gids - The port's addresses, as the core gives them
 * @lock: A writer holds this and the engine's lock. A reader needs either.
 * @version: Goes up with each change.
 * @count: No entry from here on has ever been valid.
 * @entries: By GID index.
 */
struct mlx5sim_gids {
	spinlock_t lock; /* see above */
	unsigned int version;
	unsigned int count;
	struct mlx5sim_gid entries[MLX5SIM_MAX_GID];
};

int mlx5sim_add_gid(const struct ib_gid_attr *attr, void **context);
int mlx5sim_del_gid(const struct ib_gid_attr *attr, void **context);
bool mlx5sim_gids_accept(struct mlx5sim_gids *gids, const struct in6_addr *addr, const u8 *mac,
			 u16 vlan);
bool mlx5sim_gids_find_path(const struct mlx5sim_gids *gids, const struct mlx5_av *av,
			    struct mlx5sim_path *path);

#endif /* _MLX5SIM_GID_H */
