/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_GID_H
#define _MLX5SIM_GID_H

#include <linux/mlx5/qp.h>
#include <linux/spinlock.h>

#include "limits.h"
#include "packet.h"

/**
 * struct mlx5sim_gid - One address of the port
 * @addr: The address.
 * @netdev: The interface that has it, or NULL if the entry is free. The core holds a
 *	reference until an RCU grace period after it has deleted the entry.
 * @net_cookie: The namespace of @netdev.
 * @mac: The MAC of @netdev.
 * @vlan: Its VLAN ID, or %MLX5SIM_NO_VLAN.
 */
struct mlx5sim_gid {
	struct in6_addr addr;
	struct net_device *netdev;
	u64 net_cookie;
	u8 mac[ETH_ALEN];
	u16 vlan;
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
struct net_device *mlx5sim_gids_find_owner(struct mlx5sim_gids *gids, const struct in6_addr *addr,
					   const u8 *mac, u16 vlan);
struct net_device *mlx5sim_gids_find_interface(struct mlx5sim_gids *gids, u64 net_cookie, u16 vlan);
bool mlx5sim_gids_serve(const struct mlx5sim_gids *gids, u64 net_cookie);
bool mlx5sim_gids_find_path(const struct mlx5sim_gids *gids, const struct mlx5_av *av,
			    struct mlx5sim_path *path);

#endif /* _MLX5SIM_GID_H */
