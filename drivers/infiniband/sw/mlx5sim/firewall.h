/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_FIREWALL_H
#define _MLX5SIM_FIREWALL_H

#include <linux/netdevice.h>
#include <linux/skbuff.h>

/**
 * struct mlx5sim_firewall - A port's way through the input rules
 * @id: How a frame finds this again, since a rule can hold it for any time.
 * @accept: Is given each frame that the rules let in, with its interface as its
 *	device. Softirq context.
 */
struct mlx5sim_firewall {
	u32 id;
	void (*accept)(struct mlx5sim_firewall *firewall, struct sk_buff *skb);
};

int mlx5sim_firewall_add(struct mlx5sim_firewall *firewall);
void mlx5sim_firewall_remove(struct mlx5sim_firewall *firewall);
int mlx5sim_firewall_input(struct mlx5sim_firewall *firewall, struct sk_buff *skb,
			   struct net_device *interface);
void mlx5sim_firewall_exit(void);

#endif /* _MLX5SIM_FIREWALL_H */
