/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_MKEY_H
#define _MLX5SIM_MKEY_H

#include <linux/uio.h>
#include <rdma/ib_verbs.h>

#include "limits.h"

struct mlx5sim_dev;

enum mlx5sim_mkey_type {
	MLX5SIM_MKEY_REGION,
	MLX5SIM_MKEY_FAST_REGION,
	MLX5SIM_MKEY_KERNEL,	/* every address of the kernel's */
	MLX5SIM_MKEY_WINDOW_1,
	MLX5SIM_MKEY_WINDOW_2,
};

/**
 * struct mlx5sim_mkey - What a key stands for. Under the engine's lock.
 * @index: The high 24 bits of the key. Constant, as @type is.
 * @type: What it is.
 * @variant: The low 8 bits of the key.
 * @is_valid: It gives access to anything.
 * @pd: The domain of the QPs that can use it.
 * @access: IB_ACCESS_ flags.
 * @iova: The address of its first byte.
 * @length: Its size.
 * @pages: A region's pages, by their kernel addresses.
 * @page_shift: Their size.
 * @offset: Where a region starts in its first page, or a window in its region.
 * @region: The key of a window's region. As on a card it is looked up at each use,
 *	so a region can go while windows are bound to it.
 * @qpn: The QP that a type 2 window is bound to.
 */
struct mlx5sim_mkey {
	u32 index;
	enum mlx5sim_mkey_type type;
	u8 variant;
	bool is_valid;
	const struct ib_pd *pd;
	int access;
	u64 iova;
	u64 length;
	void **pages;
	unsigned int page_shift;
	u64 offset;
	u32 region;
	u32 qpn;
};

enum mlx5sim_umr_action {
	MLX5SIM_UMR_INVALIDATE,
	MLX5SIM_UMR_BIND_1,
	MLX5SIM_UMR_BIND_2,
	MLX5SIM_UMR_REGISTER,
};

/* A change that a send queue makes to @key. The rest are as in the mkey. */
struct mlx5sim_umr {
	enum mlx5sim_umr_action action;
	u32 key;
	u8 variant;
	int access;
	u64 iova;
	u64 length;
	unsigned int page_shift;
	u64 offset;
	u32 region;
};

/* One segment of a WQE. If it is inline, @data is its copy. */
struct mlx5sim_sge {
	void *data;
	u64 addr;
	u32 length;
	u32 key;
};

/*
 * Where a packet's worth of a message is. It holds while the engine's lock does.
 * @bounce is room for the data on its way there.
 */
struct mlx5sim_span {
	unsigned int count;
	struct kvec pieces[MLX5SIM_MAX_PIECES];
	u8 bounce[MLX5SIM_MAX_MTU];
};

static inline u32 mlx5sim_mkey_key(const struct mlx5sim_mkey *mkey)
{
	return mkey->index << 8 | mkey->variant;
}

int mlx5sim_mkey_add(struct mlx5sim_dev *dev, struct mlx5sim_mkey *mkey);
void mlx5sim_mkey_remove(struct mlx5sim_dev *dev, struct mlx5sim_mkey *mkey);

/* These return why they refuse, or NULL. */
const char *mlx5sim_mkey_check(const struct ib_qp *ibqp, const struct mlx5sim_sge *sge,
			       int access);
const char *mlx5sim_mkey_update(const struct ib_qp *ibqp, const struct mlx5sim_umr *umr);
const char *mlx5sim_mkey_invalidate_remotely(const struct ib_qp *ibqp, u32 key);
const char *mlx5sim_span_find(struct mlx5sim_span *span, const struct ib_qp *ibqp,
			      const struct ib_pd *pd, const struct mlx5sim_sge *sges, u64 offset,
			      u32 length, int access);

void mlx5sim_span_fill(struct mlx5sim_span *span, size_t offset, const struct kvec *from,
		       size_t length);

#endif /* _MLX5SIM_MKEY_H */
