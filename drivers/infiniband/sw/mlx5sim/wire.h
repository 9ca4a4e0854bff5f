/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_WIRE_H
#define _MLX5SIM_WIRE_H

#include <linux/netdevice.h>
#include <linux/netfilter.h>
#include <linux/skbuff.h>

#include "engine.h"
#include "firewall.h"
#include "packet.h"

struct mlx5sim_dev;

/**
 * struct mlx5sim_wire - The port's hold on its netdev
 * @netdev: The netdev, or NULL once it is let go. A writer holds the engine's lock
 *	and that of the list of devices. A reader needs either.
 * @tracker: For the reference to @netdev.
 * @net_cookie: The namespace of @netdev.
 * @hook: Takes the port's frames away from the network stack.
 * @firewall: Decides which of them the port gets.
 * @frames: Those that @task has yet to see.
 * @task: Receives them.
 */
struct mlx5sim_wire {
	struct net_device *netdev;
	netdevice_tracker tracker;
	u64 net_cookie;
	struct nf_hook_ops hook;
	struct mlx5sim_firewall firewall;
	struct sk_buff_head frames;
	struct mlx5sim_task task;
};

int mlx5sim_wire_attach(struct mlx5sim_dev *dev, struct net_device *netdev);
void mlx5sim_wire_detach(struct mlx5sim_dev *dev);
u32 mlx5sim_wire_mtu(const struct mlx5sim_dev *dev);
const char *mlx5sim_wire_check(const struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet);
void mlx5sim_wire_send(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet);

#endif /* _MLX5SIM_WIRE_H */
