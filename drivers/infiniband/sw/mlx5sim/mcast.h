/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_MCAST_H
#define _MLX5SIM_MCAST_H

#include <linux/in6.h>
#include <linux/types.h>

struct mlx5sim_dev;
struct mlx5sim_packet;

/**
 * struct mlx5sim_group - The members that a multicast group has in one network namespace
 * @node: In the device's table. A writer holds the engine's lock, and a reader that or RCU.
 * @rcu: For freeing it.
 * @addr: The group. Constant, as @net_cookie is.
 * @net_cookie: The namespace, whose firewall the group's frames have to pass.
 * @attachments: The QPs. Under the engine's lock.
 */
struct mlx5sim_group {
	struct hlist_node node;
	struct rcu_head rcu;
	struct in6_addr addr;
	u64 net_cookie;
	struct list_head attachments;
};

struct hlist_head *mlx5sim_mcast_bucket(struct mlx5sim_dev *dev, const struct in6_addr *addr);
void mlx5sim_mcast_deliver(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet);

#endif /* _MLX5SIM_MCAST_H */
