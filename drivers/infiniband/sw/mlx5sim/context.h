/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_CONTEXT_H
#define _MLX5SIM_CONTEXT_H

#include <linux/bitfield.h>
#include <linux/xarray.h>
#include <rdma/uverbs_ioctl.h>

#include "mlx5sim.h"

/* The page offset of an mmap() is a command, and an index in two parts. */
#define MLX5SIM_MMAP_INDEX_HIGH	GENMASK(23, 16)
#define MLX5SIM_MMAP_COMMAND	GENMASK(15, 8)
#define MLX5SIM_MMAP_INDEX_LOW	GENMASK(7, 0)
/* The library takes a UAR's offset from the kernel, so any free command will do. */
#define MLX5SIM_MMAP_UAR	9

/**
 * struct mlx5sim_ucontext - One open of the device by libmlx5
 * @ibucontext: The core's part.
 * @mmap_lock: Keeps the entries of @uars and @dms in place. Nests inside the mm's.
 * @uars: Its doorbell pages. The engine's lock also keeps an entry alive.
 * @dms: Its pieces of device memory.
 * @records_lock: Protects @record_pages. The mm's lock nests inside it.
 * @record_pages: The pinned pages that hold its doorbell records.
 */
struct mlx5sim_ucontext {
	struct ib_ucontext ibucontext;
	struct mutex mmap_lock; /* see above */
	struct xarray uars;
	struct xarray dms;
	struct mutex records_lock; /* see above */
	struct list_head record_pages;
};

static inline struct mlx5sim_ucontext *to_sim_ucontext(struct ib_ucontext *ibucontext)
{
	return container_of(ibucontext, struct mlx5sim_ucontext, ibucontext);
}

static inline struct mlx5sim_ucontext *mlx5sim_ucontext_of(struct ib_udata *udata)
{
	return rdma_udata_to_drv_context(udata, struct mlx5sim_ucontext, ibucontext);
}

/* A result of one of the ioctl methods that mlx5 adds. */
#define MLX5SIM_ATTR_OUT(id, type) UVERBS_ATTR_PTR_OUT(id, UVERBS_ATTR_TYPE(type), UA_MANDATORY)

#if IS_ENABLED(CONFIG_KUNIT)
bool mlx5sim_cpu_has_ls64(void);
#endif

bool mlx5sim_has_blueflame(void);
int mlx5sim_read_request(void *request, size_t size, struct ib_udata *udata);
int mlx5sim_reply(struct ib_udata *udata, void *reply, size_t size);
int mlx5sim_uar_mmap(struct mlx5sim_ucontext *ucontext, u32 index, struct vm_area_struct *vma);
int mlx5sim_dm_mmap(struct mlx5sim_ucontext *ucontext, u32 index, struct vm_area_struct *vma);

#endif /* _MLX5SIM_CONTEXT_H */
