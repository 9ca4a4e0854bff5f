// SPDX-License-Identifier: GPL-2.0-only
/*
 * Work requests, from the layout of the hardware.
 */

#include <kunit/visibility.h>
#include <linux/slab.h>

#include "wqe.h"

/* libmlx5 names this, and the kernel's header does not. */
#define UMR_CHECK_QPN		BIT(3)

#define FENCE_MASK		GENMASK(7, 5)

/* The segments of a WQE that are yet to be read. */
struct segments {
	void *next;
	void *end;
};

static void *take(struct segments *segments, size_t size)
{
	if (segments->end - segments->next < size)
		return NULL;

	segments->next += size;
	return segments->next - size;
}

/* @seg may be in user memory. Returns false if it ends a scatter list. */
bool mlx5sim_sge_read(struct mlx5sim_sge *sge, const struct mlx5_wqe_data_seg *seg)
{
	__be32 key = READ_ONCE(seg->lkey);

	/* The count has 31 bits, and zero stands for what does not fit. */
	*sge = (struct mlx5sim_sge){
		.addr = be64_to_cpu(READ_ONCE(seg->addr)),
		.length = (be32_to_cpu(READ_ONCE(seg->byte_count)) & ~MLX5_INLINE_SEG) ?: SZ_2G,
		.key = be32_to_cpu(key),
	};
	return key != MLX5_TERMINATE_SCATTER_LIST_LKEY;
}

/* The @data_size bytes are at &sges[@nr_sges]. */
struct mlx5sim_wqe *mlx5sim_wqe_alloc(unsigned int nr_sges, size_t data_size, gfp_t gfp)
{
	struct mlx5sim_wqe *wqe = kmalloc(struct_size(wqe, sges, nr_sges) + data_size, gfp);

	if (wqe)
		*wqe = (struct mlx5sim_wqe){};
	return wqe;
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_wqe_alloc);

bool mlx5sim_wqe_opcode_suits(u8 opcode, enum ib_qp_type type)
{
	switch (opcode) {
	case MLX5_OPCODE_NOP:
	case MLX5_OPCODE_SEND:
	case MLX5_OPCODE_SEND_IMM:
		return true;
	case MLX5_OPCODE_RDMA_WRITE:
	case MLX5_OPCODE_RDMA_WRITE_IMM:
	case MLX5_OPCODE_UMR:
		return type == IB_QPT_RC || type == IB_QPT_UC;
	case MLX5_OPCODE_SEND_INVAL:
	case MLX5_OPCODE_RDMA_READ:
	case MLX5_OPCODE_ATOMIC_CS:
	case MLX5_OPCODE_ATOMIC_FA:
		return type == IB_QPT_RC;
	default:
		return false;
	}
}

static int access_of(u8 permissions)
{
	return (permissions & MLX5_PERM_LOCAL_WRITE ? IB_ACCESS_LOCAL_WRITE : 0) |
	       (permissions & MLX5_PERM_REMOTE_READ ? IB_ACCESS_REMOTE_READ : 0) |
	       (permissions & MLX5_PERM_REMOTE_WRITE ? IB_ACCESS_REMOTE_WRITE : 0) |
	       (permissions & MLX5_PERM_ATOMIC ? IB_ACCESS_REMOTE_ATOMIC : 0);
}

/* Only what a window needs: to bind it to one piece of one region, and to free it. */
static const char *decode_umr(struct mlx5sim_wqe *wqe, struct segments *segments)
{
	const struct mlx5_wqe_umr_ctrl_seg *ctrl = take(segments, sizeof(*ctrl));
	const struct mlx5_mkey_seg *mkey = take(segments, sizeof(*mkey));
	const struct mlx5_klm *klm = take(segments, sizeof(*klm));
	struct mlx5sim_umr *umr = &wqe->umr;
	u64 mask;

	if (!ctrl || !mkey)
		return "it is too short for a UMR";

	mask = be64_to_cpu(ctrl->mkey_mask);
	if (!(mask & MLX5_MKEY_MASK_FREE))
		return "the UMR neither binds nor frees";

	umr->key = be32_to_cpu(wqe->imm);
	umr->variant = mask & MLX5_MKEY_MASK_KEY ? be32_to_cpu(mkey->qpn_mkey7_0) : umr->key;
	umr->action = mask & MLX5_MKEY_MASK_QPN ? MLX5SIM_UMR_BIND_2 : MLX5SIM_UMR_BIND_1;
	if (mkey->status & MLX5_MKEY_STATUS_FREE) {
		if (ctrl->flags & UMR_CHECK_QPN)
			umr->action = MLX5SIM_UMR_INVALIDATE;
		return NULL;
	}

	if (!klm || !(ctrl->flags & MLX5_UMR_INLINE) || ctrl->xlt_offset ||
	    be64_to_cpu(mkey->len) > be32_to_cpu(klm->bcount))
		return "the UMR is not of one inline KLM";

	umr->access = access_of(mkey->flags);
	umr->iova = be64_to_cpu(mkey->start_addr);
	umr->length = be64_to_cpu(mkey->len);
	umr->region = be32_to_cpu(klm->key);
	umr->offset = be64_to_cpu(klm->va);
	return NULL;
}

static const char *decode_address(struct mlx5sim_wqe *wqe, struct segments *segments)
{
	const struct mlx5_av *av = take(segments, sizeof(*av));

	if (!av || !(be32_to_cpu(av->dqp_dct) & MLX5_EXTENDED_UD_AV))
		return "it lacks the extended address vector that RoCE needs";

	wqe->av = *av;
	return NULL;
}

static const char *decode_target(struct mlx5sim_wqe *wqe, struct segments *segments)
{
	const struct mlx5_wqe_raddr_seg *raddr = take(segments, sizeof(*raddr));
	const struct mlx5_wqe_atomic_seg *atomic;

	if (!raddr)
		return "it has no remote address";
	wqe->remote.addr = be64_to_cpu(raddr->raddr);
	wqe->remote.rkey = be32_to_cpu(raddr->rkey);
	if (!mlx5sim_wqe_is_atomic(wqe))
		return NULL;

	atomic = take(segments, sizeof(*atomic));
	if (!atomic)
		return "it has no atomic operands";
	wqe->remote.operand = be64_to_cpu(atomic->swap_add);
	if (wqe->opcode == MLX5_OPCODE_ATOMIC_CS)
		wqe->remote.compare = be64_to_cpu(atomic->compare);
	return NULL;
}

static const char *decode_data(struct mlx5sim_wqe *wqe, struct segments *segments)
{
	while (segments->next < segments->end) {
		struct mlx5sim_sge *sge = &wqe->sges[wqe->nr_sges];
		struct mlx5_wqe_inline_seg *seg = segments->next;
		u32 count = be32_to_cpu(seg->byte_count);

		if (count & MLX5_INLINE_SEG) {
			count &= ~MLX5_INLINE_SEG;
			*sge = (struct mlx5sim_sge){ .data = seg->data, .length = count };
			if (!take(segments, ALIGN(sizeof(*seg) + count, MLX5_SEND_WQE_DS)))
				return "its inline data runs past its end";
			if (mlx5sim_wqe_fetches(wqe))
				return "a result cannot go to inline data";
		} else if (!mlx5sim_sge_read(sge, take(segments, MLX5_SEND_WQE_DS))) {
			break;
		}
		wqe->length += sge->length;
		wqe->nr_sges++;
	}
	return NULL;
}

static const char *decode_operation(struct mlx5sim_wqe *wqe, struct segments *segments,
				    enum ib_qp_type type)
{
	const char *why = NULL;

	if (!mlx5sim_wqe_opcode_suits(wqe->opcode, type))
		return "the opcode is not one for this type of QP";

	switch (wqe->opcode) {
	case MLX5_OPCODE_NOP:
		return NULL;
	case MLX5_OPCODE_UMR:
		return decode_umr(wqe, segments);
	case MLX5_OPCODE_SEND:
	case MLX5_OPCODE_SEND_IMM:
	case MLX5_OPCODE_SEND_INVAL:
		if (type == IB_QPT_UD)
			why = decode_address(wqe, segments);
		break;
	default:
		why = decode_target(wqe, segments);
	}
	return why ?: decode_data(wqe, segments);
}

/**
 * mlx5sim_wqe_decode() - Take a send WQE apart, or refuse it
 * @wqe: The result, which starts as zeros and has room for an SGE for each segment.
 * @raw: The kernel's copy of the WQE. Inline data stays there.
 * @size: Its size: one or more segments.
 * @type: The type of its QP.
 */
void mlx5sim_wqe_decode(struct mlx5sim_wqe *wqe, void *raw, size_t size, enum ib_qp_type type)
{
	struct mlx5_wqe_ctrl_seg *ctrl = raw;
	struct segments segments = { ctrl + 1, raw + size };
	const char *why;

	wqe->opcode = be32_to_cpu(ctrl->opmod_idx_opcode) & MLX5_WQE_CTRL_OPCODE_MASK;
	wqe->imm = ctrl->imm;
	if (ctrl->fm_ce_se & MLX5_WQE_CTRL_CQ_UPDATE)
		wqe->flags |= IB_SEND_SIGNALED;
	if (ctrl->fm_ce_se & MLX5_WQE_CTRL_SOLICITED)
		wqe->flags |= IB_SEND_SOLICITED;

	/* The small fence waits for a UMR, which here is done before the next WQE starts. */
	if ((ctrl->fm_ce_se & FENCE_MASK) > MLX5_FENCE_MODE_INITIATOR_SMALL)
		wqe->flags |= IB_SEND_FENCE;

	why = decode_operation(wqe, &segments, type);
	if (why)
		mlx5sim_wqe_refuse(wqe, IB_WC_LOC_QP_OP_ERR, why);
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_wqe_decode);
