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
	struct mlx5sim_gid gid = { .is_valid = true };
	int err = rdma_read_gid_l2_fields(attr, &gid.vlan, gid.mac);

	if (err)
		return err;

	memcpy(&gid.addr, &attr->gid, sizeof(gid.addr));
	set_gid(attr, &gid);
	return 0;
}

int mlx5sim_del_gid(const struct ib_gid_attr *attr, void **context)
{
	set_gid(attr, &(struct mlx5sim_gid){});
	return 0;
}

/* Whether a frame with this destination is for the port. Softirq context. */
bool mlx5sim_gids_accept(struct mlx5sim_gids *gids, const struct in6_addr *addr, const u8 *mac,
			 u16 vlan)
{
	bool found = false;

	spin_lock(&gids->lock);
	for (unsigned int i = 0; i < gids->count && !found; i++) {
		const struct mlx5sim_gid *gid = &gids->entries[i];

		found = gid->is_valid && ipv6_addr_equal(&gid->addr, addr) && gid->vlan == vlan &&
			ether_addr_equal_unaligned(gid->mac, mac);
	}
	spin_unlock(&gids->lock);
	return found;
}

static bool is_own(const struct mlx5sim_gids *gids, const struct in6_addr *addr)
{
	for (unsigned int i = 0; i < gids->count; i++) {
		if (gids->entries[i].is_valid && ipv6_addr_equal(&gids->entries[i].addr, addr))
			return true;
	}
	return false;
}

/* Where a vector sends to, now. It may be userspace's. Returns @path->is_valid. */
bool mlx5sim_gids_find_path(const struct mlx5sim_gids *gids, const struct mlx5_av *av,
			    struct mlx5sim_path *path)
{
	const struct mlx5sim_gid *source = &gids->entries[mlx5sim_av_to_path(av, path)];

	path->sgid = source->addr;
	memcpy(path->smac, source->mac, ETH_ALEN);
	path->vlan = source->vlan;
	path->is_multicast = rdma_is_multicast_addr(&path->dgid);
	path->is_local = is_own(gids, &path->dgid);
	path->is_valid = source->is_valid &&
			 ipv6_addr_v4mapped(&path->sgid) == mlx5sim_path_is_ipv4(path);
	return path->is_valid;
}
