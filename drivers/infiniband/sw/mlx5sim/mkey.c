// SPDX-License-Identifier: GPL-2.0-only
/*
 * Memory keys: every access that the device makes to a buffer is checked here.
 */

#include <kunit/visibility.h>
#include <linux/cleanup.h>
#include <linux/random.h>

#include "copy.h"
#include "mlx5sim.h"

/* Key 0x100 ends a scatter list. */
#define FIRST_INDEX	2

#define REMOTE_CHANGE	(IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* Indexes go round, so that a stale key is slow to come back. */
int mlx5sim_mkey_add(struct mlx5sim_dev *dev, struct mlx5sim_mkey *mkey)
{
	mkey->variant = get_random_u8();
	return xa_alloc_cyclic(&dev->mkeys, &mkey->index, mkey,
			       XA_LIMIT(FIRST_INDEX, FIRST_INDEX + MLX5SIM_MAX_MKEY - 1),
			       &dev->next_mkey, GFP_KERNEL_ACCOUNT) < 0 ? -ENOMEM : 0;
}

void mlx5sim_mkey_remove(struct mlx5sim_dev *dev, struct mlx5sim_mkey *mkey)
{
	guard(mutex)(&dev->engine.lock);
	xa_erase(&dev->mkeys, mkey->index);
}

static struct mlx5sim_mkey *find_index(const struct ib_qp *ibqp, u32 key)
{
	struct mlx5sim_dev *dev = to_sim_dev(ibqp->device);

	lockdep_assert_held(&dev->engine.lock);
	return xa_load(&dev->mkeys, key >> 8);
}

static bool is_window(const struct mlx5sim_mkey *mkey)
{
	return mkey->type == MLX5SIM_MKEY_WINDOW_1 || mkey->type == MLX5SIM_MKEY_WINDOW_2;
}

/* @pd is the QP's own, unless the key is in a WQE of its SRQ. */
static const char *check_owner(const struct ib_qp *ibqp, const struct ib_pd *pd,
			       const struct mlx5sim_mkey *mkey, u32 key)
{
	if (!mkey || !mkey->is_valid || mlx5sim_mkey_key(mkey) != key)
		return "the key is not valid";
	if (mkey->pd != pd)
		return "the key is of another PD";
	if (mkey->type == MLX5SIM_MKEY_WINDOW_2 && mkey->qpn != ibqp->qp_num)
		return "the window is bound to another QP";
	return NULL;
}

static const char *check_use(const struct mlx5sim_mkey *mkey, u64 addr, u64 length, int access)
{
	if (access & ~mkey->access)
		return "the key lacks the access right";
	if (addr < mkey->iova || length > mkey->length || addr - mkey->iova > mkey->length - length)
		return "the range is outside the key's";
	return NULL;
}

/* Whether a window can give @access to this part of a region. */
static const char *check_beneath(const struct ib_qp *ibqp, const struct ib_pd *pd, u32 key,
				 u64 addr, u64 length, int access)
{
	const struct mlx5sim_mkey *region = find_index(ibqp, key);
	bool writes = access & (REMOTE_CHANGE | IB_ACCESS_LOCAL_WRITE);

	if (region && region->type != MLX5SIM_MKEY_REGION)
		return "a window needs a region beneath it";
	return check_owner(ibqp, pd, region, key) ?:
	       check_use(region, addr, length,
			 IB_ACCESS_MW_BIND | (writes ? IB_ACCESS_LOCAL_WRITE : 0));
}

/* Find the region that has these bytes, and make @addr an address in it. */
static const char *find_region(const struct ib_qp *ibqp, const struct ib_pd *pd, u32 key,
			       u64 *addr, u64 length, int access,
			       const struct mlx5sim_mkey **region)
{
	const struct mlx5sim_mkey *mkey = find_index(ibqp, key);
	const char *why = check_owner(ibqp, pd, mkey, key) ?:
			  check_use(mkey, *addr, length, access);

	*region = mkey;
	if (why || !is_window(mkey))
		return why;

	*addr += mkey->offset - mkey->iova;
	*region = find_index(ibqp, mkey->region);
	return check_beneath(ibqp, pd, mkey->region, *addr, length, access);
}

/* As the specification has it, an access to no bytes needs no key. */
const char *mlx5sim_mkey_check(const struct ib_qp *ibqp, const struct mlx5sim_sge *sge,
			       int access)
{
	const struct mlx5sim_mkey *region;
	u64 addr = sge->addr;

	if (sge->data || !sge->length)
		return NULL;
	return find_region(ibqp, ibqp->pd, sge->key, &addr, sge->length, access, &region);
}

static void add_piece(struct mlx5sim_span *span, void *start, size_t length)
{
	span->pieces[span->count++] = (struct kvec){ start, length };
}

static const char *add_pieces(struct mlx5sim_span *span, const struct ib_qp *ibqp,
			      const struct ib_pd *pd, u32 key, u64 addr, u32 length, int access)
{
	const struct mlx5sim_mkey *region;
	const char *why = find_region(ibqp, pd, key, &addr, length, access, &region);
	u64 at;

	if (why)
		return why;
	if (region->type == MLX5SIM_MKEY_KERNEL) {
		add_piece(span, ib_virt_dma_to_ptr(addr), length);
		return NULL;
	}

	for (at = addr - region->iova + region->offset; length;) {
		size_t page_size = BIT(region->page_shift), in_page = at & (page_size - 1);
		size_t part = min_t(size_t, length, page_size - in_page);

		add_piece(span, region->pages[at >> region->page_shift] + in_page, part);
		at += part;
		length -= part;
	}
	return NULL;
}

/**
 * mlx5sim_span_find() - Find part of a message in memory
 * @span: The result.
 * @ibqp: The QP that wants it.
 * @pd: The domain that its keys must be of.
 * @sges: The message's segments, which come to at least @offset + @length bytes.
 * @offset: Where the part starts.
 * @length: Its size: at most the largest MTU and a GRH.
 * @access: The IB_ACCESS_ flags that it needs.
 *
 * Return: Why the QP may not have it, or NULL.
 */
const char *mlx5sim_span_find(struct mlx5sim_span *span, const struct ib_qp *ibqp,
			      const struct ib_pd *pd, const struct mlx5sim_sge *sges, u64 offset,
			      u32 length, int access)
{
	span->count = 0;

	for (const struct mlx5sim_sge *sge = sges; length; sge++) {
		const char *why = NULL;
		u32 part;

		if (offset >= sge->length) {
			offset -= sge->length;
			continue;
		}

		part = min_t(u32, length, sge->length - offset);
		if (sge->data)
			add_piece(span, sge->data + offset, part);
		else
			why = add_pieces(span, ibqp, pd, sge->key, sge->addr + offset, part,
					 access);
		if (why)
			return why;
		length -= part;
		offset = 0;
	}
	return NULL;
}

/* Copy pieces that come to @length bytes into a span, starting at its byte @offset. */
void mlx5sim_span_fill(struct mlx5sim_span *span, size_t offset, const struct kvec *from,
		       size_t length)
{
	const struct kvec *to = span->pieces;
	const void *source;

	if (!length)
		return;

	while (offset >= to->iov_len)
		offset -= to++->iov_len;

	/* One pass keeps the words of both ends whole only if they are the same words. */
	source = from->iov_base;
	if (from->iov_len < length || to->iov_len - offset < length ||
	    !mlx5sim_are_coaligned(to->iov_base + offset, source)) {
		mlx5sim_gather(span->bounce, from, length);
		source = span->bounce;
	}

	for (; length; to++, offset = 0) {
		size_t part = min(length, to->iov_len - offset);

		mlx5sim_copy_to_host(to->iov_base + offset, source, part);
		source += part;
		length -= part;
	}
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_span_fill);

static bool can_be_invalidated(const struct mlx5sim_mkey *mkey)
{
	return mkey->type == MLX5SIM_MKEY_WINDOW_2 || mkey->type == MLX5SIM_MKEY_FAST_REGION;
}

const char *mlx5sim_mkey_invalidate_remotely(const struct ib_qp *ibqp, u32 key)
{
	struct mlx5sim_mkey *mkey = find_index(ibqp, key);
	const char *why = check_owner(ibqp, ibqp->pd, mkey, key);

	if (why)
		return why;
	if (!can_be_invalidated(mkey))
		return "that kind of key cannot be invalidated";
	mkey->is_valid = false;
	return NULL;
}

static const char *check_update(const struct ib_qp *ibqp, const struct mlx5sim_mkey *mkey,
				const struct mlx5sim_umr *umr)
{
	bool is_type_2 = umr->action == MLX5SIM_UMR_BIND_2;

	if (!mkey || mkey->pd != ibqp->pd)
		return "the PD has no such key";

	switch (umr->action) {
	case MLX5SIM_UMR_INVALIDATE:
		if (!can_be_invalidated(mkey))
			return "that kind of key cannot be invalidated";
		if (!mkey->is_valid || !is_window(mkey))
			return NULL;
		return check_owner(ibqp, ibqp->pd, mkey, umr->key);
	case MLX5SIM_UMR_REGISTER:
		if (mkey->type != MLX5SIM_MKEY_FAST_REGION)
			return "the key is not for fast registration";
		return mkey->is_valid ? "the key is still valid" : NULL;
	default:
		if (mkey->type != (is_type_2 ? MLX5SIM_MKEY_WINDOW_2 : MLX5SIM_MKEY_WINDOW_1))
			return "the key is not a window of that type";
		if (is_type_2 && mkey->is_valid)
			return "the window is still bound";
		if (!umr->length)
			return NULL;
		return check_beneath(ibqp, ibqp->pd, umr->region, umr->offset, umr->length,
				     umr->access);
	}
}

const char *mlx5sim_mkey_update(const struct ib_qp *ibqp, const struct mlx5sim_umr *umr)
{
	struct mlx5sim_mkey *mkey = find_index(ibqp, umr->key);
	const char *why = check_update(ibqp, mkey, umr);

	if (why)
		return why;

	mkey->is_valid = umr->length;
	if (umr->action == MLX5SIM_UMR_INVALIDATE)
		return NULL;

	mkey->variant = umr->variant;
	mkey->access = umr->access;
	mkey->iova = umr->iova;
	mkey->length = umr->length;
	mkey->page_shift = umr->page_shift;
	mkey->offset = umr->offset;
	mkey->region = umr->region;
	mkey->qpn = ibqp->qp_num;
	return NULL;
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_mkey_update);
