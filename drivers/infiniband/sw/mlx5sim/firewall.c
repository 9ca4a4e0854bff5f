// SPDX-License-Identifier: GPL-2.0-only
/*
 * The host's input rules, for frames that never enter its IP stack.
 *
 * A card takes its frames before any firewall. A software device that did so would open
 * a port that the administrator believes closed. The stack cannot deliver them for us,
 * since it refuses some that a card takes: those for the default GID, those for a group
 * that no socket has joined, and those from another of the namespace's own addresses.
 *
 * So a frame is made to look as it would in the stack, and is put through the same two
 * netfilter hooks. The first is needed for connection tracking.
 */

#include <linux/netfilter.h>
#include <linux/rtnetlink.h>
#include <linux/udp.h>
#include <linux/xarray.h>
#include <net/addrconf.h>
#include <net/ip.h>
#include <net/ip6_route.h>
#include <net/netfilter/nf_queue.h>
#include <net/route.h>

#include "firewall.h"

struct firewall_cb {
	union {
		struct inet_skb_parm v4;
		struct inet6_skb_parm v6;
	};
	u32 id;
};

static DEFINE_XARRAY_ALLOC(firewalls);

static struct firewall_cb *cb_of(struct sk_buff *skb)
{
	BUILD_BUG_ON(sizeof(struct firewall_cb) > sizeof(skb->cb));
	return (struct firewall_cb *)skb->cb;
}

static bool is_ipv4(const struct sk_buff *skb)
{
	return skb->protocol == htons(ETH_P_IP);
}

static u8 family_of(const struct sk_buff *skb)
{
	return is_ipv4(skb) ? NFPROTO_IPV4 : NFPROTO_IPV6;
}

static bool has_input_rules(const struct net *net, const struct sk_buff *skb)
{
	if (is_ipv4(skb))
		return rcu_access_pointer(net->nf.hooks_ipv4[NF_INET_LOCAL_IN]);
	return rcu_access_pointer(net->nf.hooks_ipv6[NF_INET_LOCAL_IN]);
}

static int after_input(struct net *net, struct sock *sk, struct sk_buff *skb)
{
	struct mlx5sim_firewall *firewall = xa_load(&firewalls, cb_of(skb)->id);

	if (!firewall) {
		kfree_skb(skb);
		return -ENODEV;
	}

	skb_orphan(skb);
	skb_dst_drop(skb);
	nf_reset_ct(skb);
	firewall->accept(firewall, skb);
	return 0;
}

/*
 * Input rules take it for granted that a packet has a route. This is the one that it would
 * have if it were looped back. Unlike an input route, it exists whatever the source is.
 */
static struct dst_entry *find_route(struct net *net, const struct sk_buff *skb)
{
	if (is_ipv4(skb)) {
		struct flowi4 flow = { .flowi4_oif = skb->skb_iif, .daddr = ip_hdr(skb)->daddr };
		struct rtable *route = ip_route_output_key(net, &flow);

		return IS_ERR(route) ? NULL : &route->dst;
	}
	if (!IS_ENABLED(CONFIG_IPV6))
		return NULL;
	return ip6_route_output(net, NULL, &(struct flowi6){ .flowi6_oif = skb->skb_iif,
							     .daddr = ipv6_hdr(skb)->daddr });
}

static int after_prerouting(struct net *net, struct sock *sk, struct sk_buff *skb)
{
	if (!has_input_rules(net, skb))
		return after_input(net, sk, skb);

	skb_dst_drop(skb);
	skb_dst_set(skb, find_route(net, skb));
	if (!skb_dst(skb)) {
		kfree_skb(skb);
		return -ENETUNREACH;
	}
	return NF_HOOK(family_of(skb), NF_INET_LOCAL_IN, net, NULL, skb, skb->dev, NULL,
		       after_input);
}

/*
 * An interface that goes down keeps its GIDs for a while, when its namespace may be on the
 * way out. One that has IPv6 turned off still has the default GID, but its owner will have
 * no rules for that, and the IPv6 stack that rules call on may never have been set up.
 */
static bool is_open_to(const struct net_device *interface, const struct sk_buff *skb)
{
	const struct inet6_dev *ipv6 = NULL;

	if (!netif_running(interface))
		return false;
	if (is_ipv4(skb))
		return true;

#if IS_ENABLED(CONFIG_IPV6)
	ipv6 = __in6_dev_get(interface);
#endif
	return ipv6 && !READ_ONCE(ipv6->cnf.disable_ipv6);
}

/* What the IP layer does before its first hook. Returns false if the header is corrupt. */
static bool enter_ip_layer(struct sk_buff *skb)
{
	unsigned int header_size = is_ipv4(skb) ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
	struct firewall_cb *cb = cb_of(skb);
	unsigned int size;

	memset(cb, 0, sizeof(*cb));
	if (is_ipv4(skb)) {
		if (ip_fast_csum(skb->data, header_size / 4))
			return false;
		size = ntohs(ip_hdr(skb)->tot_len);
		cb->v4.iif = skb->skb_iif;
	} else {
		size = header_size + ntohs(ipv6_hdr(skb)->payload_len);
		cb->v6.iif = skb->skb_iif;
		cb->v6.nhoff = offsetof(struct ipv6hdr, nexthdr);
	}
	if (size < header_size + sizeof(struct udphdr) || size > skb->len)
		return false;

	skb_set_transport_header(skb, header_size);
	return !pskb_trim_rcsum(skb, size);
}

/**
 * mlx5sim_firewall_input() - Put a frame through the input rules
 * @firewall: Gets the frame if they let it in, now or later.
 * @skb: A UDP packet with no IP options, linear and not shared. It is consumed.
 * @interface: The netdev that has its address. The rules are those of its namespace.
 *
 * Context: Softirq, and an RCU read-side critical section.
 * Return: 0, -EPROTO if the IP header is corrupt, or another error if it was dropped.
 */
int mlx5sim_firewall_input(struct mlx5sim_firewall *firewall, struct sk_buff *skb,
			   struct net_device *interface)
{
	/* Rules know the port of a bond, a bridge or a VRF by the name of its master. */
	skb->dev = netdev_master_upper_dev_get_rcu(interface) ?: interface;
	skb->skb_iif = skb->dev->ifindex;
	if (skb->pkt_type == PACKET_OTHERHOST)
		skb->pkt_type = PACKET_HOST;

	if (!is_open_to(interface, skb)) {
		kfree_skb(skb);
		return -ENETDOWN;
	}
	if (!enter_ip_layer(skb)) {
		kfree_skb(skb);
		return -EPROTO;
	}

	cb_of(skb)->id = firewall->id;
	skb_orphan(skb);
	return NF_HOOK(family_of(skb), NF_INET_PRE_ROUTING, dev_net(skb->dev), NULL, skb, skb->dev,
		       NULL, after_prerouting);
}

/* IDs go round, so that a frame that was held for an old port misses a new one. */
int mlx5sim_firewall_add(struct mlx5sim_firewall *firewall)
{
	static u32 next_id;
	int err;

	err = xa_alloc_cyclic(&firewalls, &firewall->id, firewall, xa_limit_32b, &next_id,
			      GFP_KERNEL);
	return min(err, 0);
}

/* After a grace period, it accepts nothing more. */
void mlx5sim_firewall_remove(struct mlx5sim_firewall *firewall)
{
	xa_erase(&firewalls, firewall->id);
}

/*
 * A frame that a rule has queued for userspace would come back to a function in this file.
 * One that is between two queues during the first pass is caught by the second.
 */
void mlx5sim_firewall_exit(void)
{
	struct net *net;

	for (int pass = 0; pass < 2; pass++) {
		down_read(&net_rwsem);
		for_each_net(net)
			nf_queue_nf_hook_drop(net);
		up_read(&net_rwsem);
		synchronize_net();
	}
}
