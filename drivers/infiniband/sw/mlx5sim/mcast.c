// SPDX-License-Identifier: GPL-2.0-only
/*
 * Multicast groups. To join one on the network, by IGMP or MLD, is for rdma_cm.
 */

#include <linux/cleanup.h>
#include <linux/nsproxy.h>
#include <linux/slab.h>
#include <net/if_inet6.h>
#include <net/ip.h>

#include "mcast.h"
#include "qp.h"

struct attachment {
	struct list_head node;
	struct mlx5sim_group *group;
	struct mlx5sim_qp *qp;
};

/* The namespaces that have joined @addr are among these. */
struct hlist_head *mlx5sim_mcast_bucket(struct mlx5sim_dev *dev, const struct in6_addr *addr)
{
	return &dev->groups[hash_32(ipv6_addr_hash(addr), HASH_BITS(dev->groups))];
}

static struct mlx5sim_group *find_group(struct mlx5sim_dev *dev, const struct in6_addr *addr,
					u64 net_cookie)
{
	struct mlx5sim_group *group;

	hlist_for_each_entry(group, mlx5sim_mcast_bucket(dev, addr), node) {
		if (ipv6_addr_equal(&group->addr, addr) && group->net_cookie == net_cookie)
			return group;
	}
	return NULL;
}

void mlx5sim_mcast_deliver(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_group *group = find_group(dev, &packet->path->dgid,
						 packet->path->net_cookie);
	struct attachment *attachment;

	if (!group || packet->qpn != IB_MULTICAST_QPN) {
		/* A sender need not be a member. */
		if (packet->ip)
			mlx5sim_drop(dev, packet, MLX5SIM_CNT_RX_UNWANTED, "no QP is in the group");
		return;
	}

	list_for_each_entry(attachment, &group->attachments, node) {
		struct mlx5sim_qp *qp = attachment->qp;

		if (!qp->ignores_own || packet->ip || packet->source_qpn != qp->ibqp.qp_num)
			mlx5sim_qp_receive(qp, packet);
	}
}

static struct attachment *find_attachment(struct mlx5sim_qp *qp, const struct in6_addr *addr)
{
	struct attachment *attachment;
	struct mlx5sim_group *group;

	hlist_for_each_entry(group, mlx5sim_mcast_bucket(qp->dev, addr), node) {
		if (!ipv6_addr_equal(&group->addr, addr))
			continue;
		list_for_each_entry(attachment, &group->attachments, node) {
			if (attachment->qp == qp)
				return attachment;
		}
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

/* The caller's namespace if that has an address on the port, and otherwise the netdev's. */
static u64 namespace_of_caller(const struct mlx5sim_dev *dev)
{
	u64 own = current->nsproxy->net_ns->net_cookie;

	return mlx5sim_gids_serve(&dev->gids, own) ? own : dev->wire.net_cookie;
}

static struct mlx5sim_group *get_group(struct mlx5sim_dev *dev, const struct in6_addr *addr)
{
	u64 net_cookie = namespace_of_caller(dev);
	struct mlx5sim_group *group = find_group(dev, addr, net_cookie);
	int err;

	if (group)
		return group;

	group = kzalloc_obj(*group, GFP_KERNEL_ACCOUNT);
	if (!group)
		return ERR_PTR(-ENOMEM);

	err = set_filter(dev, addr, true);
	if (err) {
		kfree(group);
		return ERR_PTR(err);
	}

	group->addr = *addr;
	group->net_cookie = net_cookie;
	INIT_LIST_HEAD(&group->attachments);
	hlist_add_head_rcu(&group->node, mlx5sim_mcast_bucket(dev, addr));
	return group;
}

static void put_group(struct mlx5sim_dev *dev, struct mlx5sim_group *group)
{
	if (!list_empty(&group->attachments))
		return;

	set_filter(dev, &group->addr, false);
	hlist_del_rcu(&group->node);
	kfree_rcu(group, rcu);
}

int mlx5sim_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct attachment *attachment __free(kfree) = kzalloc_obj(*attachment,
							      GFP_KERNEL_ACCOUNT);
	const struct in6_addr *addr = (const struct in6_addr *)gid;
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);
	struct mlx5sim_dev *dev = qp->dev;
	struct mlx5sim_group *group;

	if (!attachment)
		return -ENOMEM;

	guard(mutex)(&dev->engine.lock);
	if (find_attachment(qp, addr))
		return 0;
	if (dev->nr_attachments == MLX5SIM_MAX_ATTACHMENTS)
		return -ENOMEM;
	group = get_group(dev, addr);
	if (IS_ERR(group))
		return PTR_ERR(group);

	attachment->group = group;
	attachment->qp = qp;
	list_add(&attachment->node, &group->attachments);
	dev->nr_attachments++;
	attachment = NULL;
	return 0;
}

int mlx5sim_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct mlx5sim_qp *qp = to_sim_qp(ibqp);
	struct attachment *attachment;

	guard(mutex)(&qp->dev->engine.lock);
	attachment = find_attachment(qp, (const struct in6_addr *)gid);
	if (!attachment)
		return -EINVAL;

	list_del(&attachment->node);
	put_group(qp->dev, attachment->group);
	qp->dev->nr_attachments--;
	kfree(attachment);
	return 0;
}
