// SPDX-License-Identifier: GPL-2.0-only
/*
 * Frames, to and from the netdev.
 *
 * Like a card, the port works below the IP stack. It sends to the MAC in the address
 * vector with no route look-up, and takes its frames at the netdev's ingress hook.
 * So it needs no socket on the RoCE port, which rxe may have bound, and it does not
 * care which namespace the netdev is in. Unlike a card, it obeys the host's firewall.
 */

#include <linux/cleanup.h>
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <linux/ip.h>
#include <linux/rtnetlink.h>
#include <linux/udp.h>
#include <net/ip.h>
#include <rdma/ib_addr.h>

#include "mcast.h"
#include "mlx5sim.h"

#define MAX_WAITING_FRAMES	4096

/* The control block of a frame that is waiting. */
struct frame_cb {
	u64 net_cookie;
};

static struct frame_cb *cb_of(struct sk_buff *skb)
{
	return (struct frame_cb *)skb->cb;
}

/* A tag with no ID only carries a priority. */
static u16 vlan_of(const struct sk_buff *skb)
{
	return (skb_vlan_tag_present(skb) ? skb_vlan_tag_get_id(skb) : 0) ?: MLX5SIM_NO_VLAN;
}

/* Whether a frame is to the RoCE port, in the form that mlx5sim_packet_parse() needs. */
static bool is_roce(const struct sk_buff *skb, struct in6_addr *to)
{
	union {
		struct { struct iphdr ip; struct udphdr udp; } v4;
		struct { struct ipv6hdr ip; struct udphdr udp; } v6;
	} copy;
	const typeof(copy) *h;

	if (skb->protocol == htons(ETH_P_IP)) {
		h = skb_header_pointer(skb, 0, sizeof(copy.v4), &copy);
		if (!h || h->v4.ip.version != IPVERSION || h->v4.ip.ihl != sizeof(h->v4.ip) / 4 ||
		    h->v4.ip.protocol != IPPROTO_UDP || ip_is_fragment(&h->v4.ip))
			return false;
		ipv6_addr_set_v4mapped(h->v4.ip.daddr, to);
		return h->v4.udp.dest == htons(ROCE_V2_UDP_DPORT);
	}

	if (skb->protocol != htons(ETH_P_IPV6))
		return false;
	h = skb_header_pointer(skb, 0, sizeof(copy.v6), &copy);
	if (!h || h->v6.ip.version != 6 || h->v6.ip.nexthdr != IPPROTO_UDP)
		return false;
	*to = h->v6.ip.daddr;
	return h->v6.udp.dest == htons(ROCE_V2_UDP_DPORT);
}

/* For a frame that was never taken apart. */
static void count_drop(struct mlx5sim_dev *dev, enum mlx5sim_counter counter, const char *why)
{
	mlx5sim_drop(dev, &(struct mlx5sim_packet){}, counter, why);
}

static void accept_frame(struct mlx5sim_firewall *firewall, struct sk_buff *skb)
{
	struct mlx5sim_dev *dev = container_of(firewall, struct mlx5sim_dev, wire.firewall);
	struct mlx5sim_wire *wire = &dev->wire;
	struct in6_addr to;

	if (skb_queue_len_lockless(&wire->frames) >= MAX_WAITING_FRAMES || skb_linearize(skb)) {
		mlx5sim_count(dev, MLX5SIM_CNT_RX_OVERFLOW);
		kfree_skb(skb);
		return;
	}
	if (!is_roce(skb, &to)) {
		count_drop(dev, MLX5SIM_CNT_RX_FILTERED, "the firewall has rewritten it");
		kfree_skb(skb);
		return;
	}

	/* The interface may be gone by the time that the frame is looked at. */
	cb_of(skb)->net_cookie = dev_net(skb->dev)->net_cookie;
	skb->dev = wire->hook.dev;
	skb_queue_tail(&wire->frames, skb);
	mlx5sim_task_wake_or_borrow(&wire->task);
}

/* @skb is the caller's to give away, or NULL if there was no memory for it. */
static void filter_frame(struct mlx5sim_dev *dev, struct sk_buff *skb, struct net_device *interface)
{
	int err;

	if (!skb || skb_linearize(skb)) {
		mlx5sim_count(dev, MLX5SIM_CNT_RX_OVERFLOW);
		kfree_skb(skb);
		return;
	}

	err = mlx5sim_firewall_input(&dev->wire.firewall, skb, interface);
	if (err == -EPROTO)
		count_drop(dev, MLX5SIM_CNT_RX_MALFORMED, "the IP header is corrupt");
	else if (err)
		count_drop(dev, MLX5SIM_CNT_RX_FILTERED, "the firewall has dropped it");
}

/* Give a copy to each namespace that has joined the group, but for the one to @skip. */
static void copy_to_members(struct mlx5sim_dev *dev, struct sk_buff *skb,
			    const struct in6_addr *to, u64 skip)
{
	struct mlx5sim_group *group;

	hlist_for_each_entry_rcu(group, mlx5sim_mcast_bucket(dev, to), node) {
		struct net_device *interface;

		if (!ipv6_addr_equal(&group->addr, to) || group->net_cookie == skip)
			continue;

		interface = mlx5sim_gids_find_interface(&dev->gids, group->net_cookie,
							vlan_of(skb));
		if (!interface && group->net_cookie == dev->wire.net_cookie)
			interface = dev->wire.hook.dev;
		if (interface)
			filter_frame(dev, skb_clone(skb, GFP_ATOMIC), interface);
	}
}

static unsigned int take_frame(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	struct mlx5sim_dev *dev = priv;
	struct net_device *owner;
	struct in6_addr to;

	if (!is_roce(skb, &to) || skb->mac_len < ETH_HLEN)
		return NF_ACCEPT;

	/* A group can have other members on this netdev, such as rxe. */
	if (rdma_is_multicast_addr(&to)) {
		copy_to_members(dev, skb, &to, 0);
		return NF_ACCEPT;
	}

	owner = mlx5sim_gids_find_owner(&dev->gids, &to, eth_hdr(skb)->h_dest, vlan_of(skb));
	if (!owner)
		return NF_ACCEPT;

	filter_frame(dev, skb_share_check(skb, GFP_ATOMIC), owner);
	return NF_STOLEN;
}

static void receive_frame(struct mlx5sim_dev *dev, struct sk_buff *skb)
{
	struct mlx5sim_path path = { .vlan = vlan_of(skb), .net_cookie = cb_of(skb)->net_cookie };
	struct mlx5sim_packet packet;
	struct kvec payload;
	const char *why;
	int err;

	mlx5sim_count(dev, MLX5SIM_CNT_RX_PACKETS);
	err = mlx5sim_packet_parse(&packet, &path, &payload, skb->data, skb->len, &why);
	if (err) {
		mlx5sim_drop(dev, &packet, err == -EBADMSG ? MLX5SIM_CNT_RX_ICRC :
			     MLX5SIM_CNT_RX_MALFORMED, why);
		return;
	}

	memcpy(path.smac, eth_hdr(skb)->h_source, ETH_ALEN);
	path.priority = skb_vlan_tag_present(skb) ? skb_vlan_tag_get_prio(skb) : 0;
	if (rdma_is_multicast_addr(&path.dgid))
		path.route = MLX5SIM_ROUTE_MULTICAST;
	mlx5sim_deliver(dev, &packet);
}

/* All that are waiting: with many QPs to take turns with, a share would not keep up. */
static void receive_frames(struct mlx5sim_task *task)
{
	struct mlx5sim_dev *dev = container_of(task, struct mlx5sim_dev, wire.task);
	struct sk_buff_head batch;
	struct sk_buff *skb;

	__skb_queue_head_init(&batch);
	spin_lock_irq(&dev->wire.frames.lock);
	skb_queue_splice_init(&dev->wire.frames, &batch);
	spin_unlock_irq(&dev->wire.frames.lock);

	while ((skb = __skb_dequeue(&batch))) {
		receive_frame(dev, skb);
		consume_skb(skb);
		cond_resched();
	}
}

static struct sk_buff *build_frame(struct net_device *netdev, const struct mlx5sim_packet *packet)
{
	size_t size = mlx5sim_packet_size(packet);
	const struct mlx5sim_path *path = packet->path;
	unsigned int headroom = LL_RESERVED_SPACE(netdev);
	struct sk_buff *skb;
	struct ethhdr *eth;

	skb = __netdev_alloc_skb(netdev, headroom + size + netdev->needed_tailroom,
				 GFP_ATOMIC | __GFP_NOWARN);
	if (!skb)
		return NULL;

	skb_reserve(skb, headroom);
	skb_reset_network_header(skb);
	mlx5sim_packet_build(packet, skb_put(skb, size));
	skb->protocol = htons(mlx5sim_path_is_ipv4(path) ? ETH_P_IP : ETH_P_IPV6);

	eth = skb_push(skb, sizeof(*eth));
	skb_reset_mac_header(skb);
	memcpy(eth->h_dest, path->dmac, ETH_ALEN);
	memcpy(eth->h_source, path->smac, ETH_ALEN);
	eth->h_proto = skb->protocol;
	if (path->vlan != MLX5SIM_NO_VLAN)
		__vlan_hwaccel_put_tag(skb, htons(ETH_P_8021Q),
				       path->priority << VLAN_PRIO_SHIFT | path->vlan);
	return skb;
}

/* Have the port's other namespaces receive a frame that it sends. The caller keeps @skb. */
static void hairpin(struct mlx5sim_dev *dev, struct sk_buff *skb, const struct mlx5sim_path *path)
{
	struct net_device *owner;

	__skb_pull(skb, ETH_HLEN);
	skb_reset_mac_len(skb);
	local_bh_disable();
	rcu_read_lock();
	if (path->route == MLX5SIM_ROUTE_MULTICAST) {
		skb->pkt_type = PACKET_MULTICAST;
		copy_to_members(dev, skb, &path->dgid, path->net_cookie);
	} else {
		owner = mlx5sim_gids_find_owner(&dev->gids, &path->dgid, NULL, 0);
		if (owner)
			filter_frame(dev, skb_clone(skb, GFP_ATOMIC), owner);
	}
	rcu_read_unlock();
	local_bh_enable();
	__skb_push(skb, ETH_HLEN);
}

/* Returns why the port cannot send a packet, or NULL. */
const char *mlx5sim_wire_check(const struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet)
{
	struct net_device *netdev = dev->wire.netdev;

	if (!netdev || ib_get_curr_port_state(netdev) != IB_PORT_ACTIVE)
		return "the port is down";
	if (mlx5sim_packet_size(packet) > READ_ONCE(netdev->mtu))
		return "it is above the netdev's MTU";
	return NULL;
}

/* The packet has passed mlx5sim_wire_check(). */
void mlx5sim_wire_send(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet)
{
	struct sk_buff *skb = build_frame(dev->wire.netdev, packet);
	enum mlx5sim_route route = packet->path->route;
	int status;

	if (!skb) {
		mlx5sim_drop(dev, packet, MLX5SIM_CNT_TX_DROPPED, "there is no memory for it");
		return;
	}

	if (route != MLX5SIM_ROUTE_WIRE)
		hairpin(dev, skb, packet->path);
	if (route == MLX5SIM_ROUTE_HAIRPIN) {
		consume_skb(skb);
		return;
	}

	status = dev_queue_xmit(skb);
	if (net_xmit_eval(status))
		mlx5sim_drop(dev, packet, MLX5SIM_CNT_TX_DROPPED, "the netdev did not take it");
	else
		mlx5sim_count(dev, MLX5SIM_CNT_TX_PACKETS);
}

/* The port's active MTU, in bytes. */
u32 mlx5sim_wire_mtu(const struct mlx5sim_dev *dev)
{
	const struct net_device *netdev = dev->wire.netdev;

	return ib_mtu_enum_to_int((netdev ? iboe_get_mtu(READ_ONCE(netdev->mtu)) : 0) ?:
				  IB_MTU_256);
}

int mlx5sim_wire_attach(struct mlx5sim_dev *dev, struct net_device *netdev)
{
	struct mlx5sim_wire *wire = &dev->wire;
	int err;

	ASSERT_RTNL();
	if (netdev->reg_state != NETREG_REGISTERED)
		return -ENODEV;

	skb_queue_head_init(&wire->frames);
	mlx5sim_task_init(&wire->task, &dev->engine, receive_frames);

	wire->net_cookie = dev_net(netdev)->net_cookie;
	wire->firewall.accept = accept_frame;
	err = mlx5sim_firewall_add(&wire->firewall);
	if (err)
		return err;

	/* Last, so that the user's own ingress rules can drop a frame. */
	wire->hook = (struct nf_hook_ops){
		.hook = take_frame,
		.dev = netdev,
		.priv = dev,
		.pf = NFPROTO_NETDEV,
		.hooknum = NF_NETDEV_INGRESS,
		.priority = INT_MAX,
	};
	err = nf_register_net_hook(dev_net(netdev), &wire->hook);
	if (err) {
		mlx5sim_firewall_remove(&wire->firewall);
		return err;
	}

	netdev_hold(netdev, &wire->tracker, GFP_KERNEL);
	guard(mutex)(&dev->engine.lock);
	wire->netdev = netdev;
	return 0;
}

/* The netdev must still be in the namespace that it was attached in. */
void mlx5sim_wire_detach(struct mlx5sim_dev *dev)
{
	struct mlx5sim_wire *wire = &dev->wire;
	struct net_device *netdev = wire->netdev;

	if (!netdev)
		return;

	nf_unregister_net_hook(dev_net(netdev), &wire->hook);
	mlx5sim_firewall_remove(&wire->firewall);
	synchronize_net();

	scoped_guard(mutex, &dev->engine.lock) {
		wire->netdev = NULL;
		mlx5sim_task_cancel(&wire->task);
	}
	skb_queue_purge(&wire->frames);
	netdev_put(netdev, &wire->tracker);
}
