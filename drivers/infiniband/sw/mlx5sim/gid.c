// SPDX-License-Identifier: GPL-2.0-only
/*
 * The GID table. As on a card, it has all that goes into the source of a frame.
 */

#include <linux/cleanup.h>
#include <linux/etherdevice.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>

#include "av.h"
#include "mlx5sim.h"

static void set_gid(const struct ib_gid_attr *attr, const struct mlx5sim_gid *gid)
{
	struct mlx5sim_dev *dev = to_sim_dev(attr->device);
	struct mlx5sim_gids *gids = &dev->gids;

	guard(mutex)(&dev->engine.lock);
	spin_lock_bh(&gids->lock);
	gids->entries[attr->index] = *gid;
	gids->count = max(gids->count, attr->index + 1U);
	gids->version++;
	spin_unlock_bh(&gids->lock);
}

int mlx5sim_add_gid(const struct ib_gid_attr *attr, void **context)
{
	struct mlx5sim_gid gid = { .netdev = rcu_dereference_protected(attr->ndev, true) };
	int err = rdma_read_gid_l2_fields(attr, &gid.vlan, gid.mac);

	if (err)
		return err;

	memcpy(&gid.addr, &attr->gid, sizeof(gid.addr));
	scoped_guard(rcu)
		gid.net_cookie = dev_net(gid.netdev)->net_cookie;
	set_gid(attr, &gid);
	return 0;
}

int mlx5sim_del_gid(const struct ib_gid_attr *attr, void **context)
{
	set_gid(attr, &(struct mlx5sim_gid){});
	return 0;
}

static const struct mlx5sim_gid *end_of(const struct mlx5sim_gids *gids)
{
	return gids->entries + gids->count;
}

/*
 * The interface that a frame with this destination is for, or NULL. With no @mac, only the
 * address counts. Softirq context, and the result lasts while the caller holds RCU.
 */
struct net_device *mlx5sim_gids_find_owner(struct mlx5sim_gids *gids, const struct in6_addr *addr,
					   const u8 *mac, u16 vlan)
{
	struct net_device *owner = NULL;

	spin_lock(&gids->lock);
	for (const struct mlx5sim_gid *gid = gids->entries; gid < end_of(gids) && !owner; gid++) {
		if (!ipv6_addr_equal(&gid->addr, addr))
			continue;
		if (!mac || (gid->vlan == vlan && ether_addr_equal_unaligned(gid->mac, mac)))
			owner = gid->netdev;
	}
	spin_unlock(&gids->lock);
	return owner;
}

/* The first interface that a namespace has on a VLAN, or NULL. The context is as above. */
struct net_device *mlx5sim_gids_find_interface(struct mlx5sim_gids *gids, u64 net_cookie, u16 vlan)
{
	struct net_device *found = NULL;

	spin_lock(&gids->lock);
	for (const struct mlx5sim_gid *gid = gids->entries; gid < end_of(gids) && !found; gid++) {
		if (gid->net_cookie == net_cookie && gid->vlan == vlan)
			found = gid->netdev;
	}
	spin_unlock(&gids->lock);
	return found;
}

/* Whether a namespace has any address on the port. */
bool mlx5sim_gids_serve(const struct mlx5sim_gids *gids, u64 net_cookie)
{
	for (const struct mlx5sim_gid *gid = gids->entries; gid < end_of(gids); gid++) {
		if (gid->netdev && gid->net_cookie == net_cookie)
			return true;
	}
	return false;
}

static enum mlx5sim_route route_of(const struct mlx5sim_gids *gids, struct mlx5sim_path *path)
{
	enum mlx5sim_route route = MLX5SIM_ROUTE_WIRE;

	if (rdma_is_multicast_addr(&path->dgid))
		return MLX5SIM_ROUTE_MULTICAST;

	for (const struct mlx5sim_gid *gid = gids->entries; gid < end_of(gids); gid++) {
		if (!gid->netdev || !ipv6_addr_equal(&gid->addr, &path->dgid))
			continue;
		if (gid->net_cookie == path->net_cookie)
			return MLX5SIM_ROUTE_DIRECT;
		route = MLX5SIM_ROUTE_HAIRPIN;
	}
	return route;
}

/* Where a vector sends to, now. It may be userspace's. Returns @path->is_valid. */
bool mlx5sim_gids_find_path(const struct mlx5sim_gids *gids, const struct mlx5_av *av,
			    struct mlx5sim_path *path)
{
	const struct mlx5sim_gid *source = &gids->entries[mlx5sim_av_to_path(av, path)];

	path->sgid = source->addr;
	memcpy(path->smac, source->mac, ETH_ALEN);
	path->vlan = source->vlan;
	path->net_cookie = source->net_cookie;
	path->route = route_of(gids, path);
	path->is_valid = source->netdev &&
			 ipv6_addr_v4mapped(&path->sgid) == mlx5sim_path_is_ipv4(path);
	return path->is_valid;
}
