/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_MLX5SIM_H
#define _MLX5SIM_MLX5SIM_H

#include <linux/hashtable.h>
#include <linux/idr.h>
#include <linux/mlx5/qp.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

#include "counters.h"
#include "engine.h"
#include "fabric.h"
#include "gid.h"
#include "limits.h"
#include "mkey.h"
#include "verbs.h"
#include "wire.h"

/* The number of the only port. */
#define MLX5SIM_PORT		1

/**
 * struct mlx5sim_dev - One simulated card
 * @ibdev: The core's part.
 * @node: In the list of devices. Protected by that list's lock.
 * @netdev: What the port runs on, or NULL once the device is unregistered. It
 *	is only compared: the core holds the reference. Protected as @node is.
 * @reap_work: Takes an unregistered device off the list.
 * @debugfs: Its settings.
 * @rate_support: The mask of static rates. debugfs writes this at any time.
 * @counters: By &enum mlx5sim_counter.
 * @pd_ida: The numbers of the protection domains.
 * @srq_ida: The numbers of the SRQs.
 * @dm_used: How much of the device memory is allocated.
 * @next_qpn: Where the search for a free number starts. Under the lock of @qps.
 * @next_mkey: Likewise for @mkeys.
 * @engine: The engine. Its lock protects the rest, and keeps entries in the xarrays.
 * @wire: The netdev, for frames.
 * @fabric: The faults.
 * @gids: The addresses.
 * @qps: The QPs.
 * @qp_runs: Goes up whenever one of them runs.
 * @cqs: The CQs.
 * @mkeys: The memory keys.
 * @groups: The multicast groups that have been joined.
 * @nr_attachments: How many members they have in all.
 * @failed_qps: The user QPs that are in the error state.
 * @failed_task: Looks for receives that are posted to those.
 * @failed_watch_ms: How often.
 * @source: The payload of the packet that is being sent.
 * @sink: Where that of the one that is being received goes.
 */
struct mlx5sim_dev {
	struct ib_device ibdev;
	struct list_head node;
	const struct net_device *netdev;
	struct work_struct reap_work;
	struct dentry *debugfs;
	u32 rate_support;
	atomic_long_t counters[MLX5SIM_NR_COUNTERS];
	struct ida pd_ida;
	struct ida srq_ida;
	atomic_t dm_used;
	u32 next_qpn;
	u32 next_mkey;

	struct mlx5sim_engine engine;
	struct mlx5sim_wire wire;
	struct mlx5sim_fabric fabric;
	struct mlx5sim_gids gids;
	struct xarray qps;
	u32 qp_runs;
	struct xarray cqs;
	struct xarray mkeys;
	DECLARE_HASHTABLE(groups, 8);
	unsigned int nr_attachments;
	struct list_head failed_qps;
	struct mlx5sim_task failed_task;
	unsigned int failed_watch_ms;
	struct mlx5sim_span source;
	struct mlx5sim_span sink;
};

struct mlx5sim_pd {
	struct ib_pd ibpd;
	u32 pdn;
};

struct mlx5sim_ah {
	struct ib_ah ibah;
	struct mlx5_av av;
};

/* @umem is a user region's. @nr_pages of a fast one's @max_pages are mapped. */
struct mlx5sim_mr {
	struct ib_mr ibmr;
	struct mlx5sim_mkey mkey;
	struct ib_umem *umem;
	size_t nr_pages;
	size_t max_pages;
};

struct mlx5sim_mw {
	struct ib_mw ibmw;
	struct mlx5sim_mkey mkey;
};

/* @index is its place in @ucontext, for mmap(). */
struct mlx5sim_dm {
	struct ib_dm ibdm;
	struct mlx5sim_ucontext *ucontext;
	u32 index;
	u32 size;
	void *memory;
};

static inline struct mlx5sim_dev *to_sim_dev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct mlx5sim_dev, ibdev);
}

static inline struct mlx5sim_ah *to_sim_ah(struct ib_ah *ibah)
{
	return container_of(ibah, struct mlx5sim_ah, ibah);
}

static inline void mlx5sim_count(struct mlx5sim_dev *dev, enum mlx5sim_counter counter)
{
	atomic_long_inc(&dev->counters[counter]);
}

/* Whether userspace set nothing in its request past the @known bytes. */
static inline bool mlx5sim_request_is_known(struct ib_udata *udata, size_t known)
{
	return !udata || udata->inlen <= known ||
	       ib_is_udata_cleared(udata, known, udata->inlen - known);
}

/* ah.c */
int mlx5sim_encode_address(struct mlx5sim_dev *dev, struct mlx5_av *av,
			   const struct rdma_ah_attr *attr);

/* debugfs.c */
void mlx5sim_debugfs_init(void);
void mlx5sim_debugfs_exit(void);
void mlx5sim_debugfs_add(struct mlx5sim_dev *dev);
void mlx5sim_debugfs_remove(struct mlx5sim_dev *dev);

/* device.c */
void mlx5sim_device_init(struct mlx5sim_dev *dev, const struct net_device *netdev);
void mlx5sim_device_stop(struct mlx5sim_dev *dev);

#endif /* _MLX5SIM_MLX5SIM_H */
