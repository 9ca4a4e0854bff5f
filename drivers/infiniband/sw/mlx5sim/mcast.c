// SPDX-License-Identifier: GPL-2.0-only
/*
 * Multicast groups. To join one on the network, by IGMP or MLD, is for rdma_cm.
 */

#include <linux/cleanup.h>
#include <linux/jhash.h>
#include <linux/slab.h>
#include <net/if_inet6.h>
#include <net/ip.h>

#include "qp.h"

struct attachment {
	struct hlist_node node;
	struct in6_addr group;
	struct mlx5sim_qp *qp;
};

static u32 hash_of(const struct in6_addr *group)
{
	return jhash2((const u32 *)group, sizeof(*group) / sizeof(u32), 0);
}

#define for_each_in_bucket(dev, attachment, addr) \
	hash_for_each_possible((dev)->attachments, attachment, node, hash_of(addr))

void mlx5sim_mcast_deliver(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet)
{
	const struct in6_addr *group = &packet->path->dgid;
	struct attachment *attachment;
	bool is_wanted = false;

	for_each_in_bucket(dev, attachment, group) {
		struct mlx5sim_qp *qp = attachment->qp;

		if (packet->qpn != IB_MULTICAST_QPN || !ipv6_addr_equal(&attachment->group, group))
			continue;
		is_wanted = true;
		if (!qp->ignores_own || packet->ip || packet->source_qpn != qp->ibqp.qp_num)
			mlx5sim_qp_receive(qp, packet);
	}

	/* A sender need not be a member. */
	if (!is_wanted && packet->ip)
		mlx5sim_drop(dev, packet, MLX5SIM_CNT_RX_UNWANTED, "no QP is in the group");
}

static struct attachment *find(struct mlx5sim_qp *qp, const struct in6_addr *group)
{
	struct attachment *attachment;

	for_each_in_bucket(qp->dev, attachment, group) {
		if (attachment->qp == qp && ipv6_addr_equal(&attachment->group, group))
			return attachment;
	}
	return NULL;
}

/* Have the netdev pass the group's frames up, or stop. It counts its users. */
static int set_filter(struct mlx5sim_dev *dev, const struct in6_addr *group, bool pass)
{
	struct net_device *netdev = dev->wire.netdev;
	u8 mac[MAX_ADDR_LEN] = {};

	if (!netdev)
		return -ENODEV;

	if (ipv6_addr_v4mapped(group))
		ip_eth_mc_map(group->s6_addr32[3], mac);
	else
		ipv6_eth_mc_map(group, mac);
	return pass ? dev_mc_add(netdev, mac) : dev_mc_del(netdev, mac);
}

int mlx5sim_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct attachment *attachment __free(kfree) = kzalloc_obj(*attachment,
							      GFP_KERNEL_ACCOUNT);
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);
	struct mlx5sim_dev *dev = qp->dev;
	int err;

	if (!attachment)
		return -ENOMEM;
	attachment->qp = qp;
	memcpy(&attachment->group, gid, sizeof(attachment->group));

	guard(mutex)(&dev->engine.lock);
	if (find(qp, &attachment->group))
		return 0;
	if (dev->nr_attachments == MLX5SIM_MAX_ATTACHMENTS)
		return -ENOMEM;
	err = set_filter(dev, &attachment->group, true);
	if (err)
		return err;

	hash_add(dev->attachments, &attachment->node, hash_of(&attachment->group));
	dev->nr_attachments++;
	attachment = NULL;
	return 0;
}

int mlx5sim_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);
	struct attachment *attachment;

	guard(mutex)(&qp->dev->engine.lock);
	attachment = find(qp, (const struct in6_addr *)gid);
	if (!attachment)
		return -EINVAL;

	set_filter(qp->dev, &attachment->group, false);
	hash_del(&attachment->node);
	qp->dev->nr_attachments--;
	kfree(attachment);
	return 0;
}
