/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_H
#define _MLX5SIM_H

#include <linux/idr.h>
#include <linux/mlx5/qp.h>
#include <linux/workqueue.h>
#include <rdma/ib_verbs.h>

/* The number of the only port. */
#define MLX5SIM_PORT		1

#define MLX5SIM_MAX_PD		65536
/* An address vector has eight bits for the index. */
#define MLX5SIM_MAX_GID		256

/**
 * struct mlx5sim_dev - One simulated card
 * @ibdev: The core's part.
 * @node: In the list of devices. Protected by that list's lock.
 * @netdev: What the port runs on, or NULL once the device is unregistered. It
 *	is only compared: the core holds the reference. Protected as @node is.
 * @port_state: The state that was last announced. Protected by RTNL.
 * @reap_work: Takes an unregistered device off the list.
 * @pd_ida: The numbers of the protection domains.
 * @rate_support: The mask of static rates. Constant.
 */
struct mlx5sim_dev {
	struct ib_device ibdev;
	struct list_head node;
	const struct net_device *netdev;
	enum ib_port_state port_state;
	struct work_struct reap_work;
	struct ida pd_ida;
	u16 rate_support;
};

/**
 * struct mlx5sim_ucontext - One open of the device by libmlx5
 * @ibucontext: The core's part.
 * @uar: The page behind all of its doorbell mappings.
 * @nr_uars: How many of those mappings it was promised.
 */
struct mlx5sim_ucontext {
	struct ib_ucontext ibucontext;
	struct page *uar;
	u32 nr_uars;
};

struct mlx5sim_pd {
	struct ib_pd ibpd;
	u32 pdn;
};

struct mlx5sim_ah {
	struct ib_ah ibah;
	struct mlx5_av av;
};

static inline struct mlx5sim_dev *to_sim_dev(struct ib_device *ibdev)
{
	return container_of(ibdev, struct mlx5sim_dev, ibdev);
}

/* Whether userspace set nothing in its request past the @known bytes. */
static inline bool mlx5sim_request_is_known(struct ib_udata *udata, size_t known)
{
	return !udata || udata->inlen <= known ||
	       ib_is_udata_cleared(udata, known, udata->inlen - known);
}

/* ah.c */
int mlx5sim_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init_attr,
		      struct ib_udata *udata);
int mlx5sim_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int mlx5sim_destroy_ah(struct ib_ah *ibah, u32 flags);

/* context.c */
int mlx5sim_alloc_ucontext(struct ib_ucontext *ibucontext,
			   struct ib_udata *udata);
void mlx5sim_dealloc_ucontext(struct ib_ucontext *ibucontext);
void mlx5sim_disassociate_ucontext(struct ib_ucontext *ibucontext);
int mlx5sim_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma);

/* device.c */
void mlx5sim_device_init(struct mlx5sim_dev *dev, const struct net_device *netdev);
enum ib_port_state mlx5sim_port_state(const struct net_device *netdev);

/* pd.c */
int mlx5sim_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int mlx5sim_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);

#endif /* _MLX5SIM_H */
