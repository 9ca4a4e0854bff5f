// SPDX-License-Identifier: GPL-2.0-only
/*
 * User contexts: the handshake with libmlx5, and what it may map.
 */

#include <kunit/static_stub.h>
#include <kunit/visibility.h>
#include <linux/cleanup.h>
#include <linux/cpufeature.h>
#include <linux/mm.h>
#include <rdma/mlx5-abi.h>
#include <rdma/mlx5_user_ioctl_cmds.h>

#define UVERBS_MODULE_NAME mlx5sim
#include <rdma/uverbs_named_ioctl.h>

#include "context.h"

#define BF_REG_SIZE		512
#define CQE_VERSION		1

/* Copy a request that may be shorter than ours, or longer if the rest is zero. */
int mlx5sim_read_request(void *request, size_t size, struct ib_udata *udata)
{
	memset(request, 0, size);
	if (!mlx5sim_request_is_known(udata, size))
		return -EOPNOTSUPP;
	return ib_copy_from_udata(request, udata, min(udata->inlen, size));
}

/* Copy as much of a reply as there is room for. */
int mlx5sim_reply(struct ib_udata *udata, void *reply, size_t size)
{
	return udata ? ib_copy_to_udata(udata, reply, min(udata->outlen, size)) : 0;
}

VISIBLE_IF_KUNIT bool mlx5sim_cpu_has_ls64(void)
{
	KUNIT_STATIC_STUB_REDIRECT(mlx5sim_cpu_has_ls64);
#ifdef KERNEL_HWCAP_LS64
	return cpu_have_named_feature(LS64);
#else
	return false;
#endif
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_cpu_has_ls64);

/*
 * On a CPU that has ST64B, libmlx5 copies WQEs to BlueFlame registers with it. That
 * instruction is for device memory, and can raise SIGBUS on the RAM that a UAR is here.
 */
bool mlx5sim_has_blueflame(void)
{
	return !mlx5sim_cpu_has_ls64();
}

/* No count of registers makes the library ask for each UAR as it needs it. */
static void describe(struct mlx5_ib_alloc_ucontext_resp *resp, size_t room)
{
	*resp = (struct mlx5_ib_alloc_ucontext_resp){
		.qp_tab_size = MLX5SIM_MAX_QP,
		.bf_reg_size = mlx5sim_has_blueflame() ? BF_REG_SIZE : 0,
		.cache_line_size = cache_line_size(),
		.max_sq_desc_sz = MLX5SIM_MAX_SEND_WQE,
		.max_rq_desc_sz = MLX5SIM_MAX_RECV_WQE,
		.max_send_wqebb = MLX5SIM_MAX_WR,
		.max_recv_wr = MLX5SIM_MAX_WR,
		.max_srq_recv_wr = MLX5SIM_MAX_WR,
		.num_ports = 1,
		.response_length = min(room, sizeof(*resp)),
		.cqe_version = CQE_VERSION,
		.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE |
				 MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.log_uar_size = PAGE_SHIFT,
		.num_uars_per_page = 1,
	};
}

int mlx5sim_alloc_ucontext(struct ib_ucontext *ibucontext,
			   struct ib_udata *udata)
{
	struct mlx5sim_ucontext *ucontext = to_sim_ucontext(ibucontext);
	struct mlx5_ib_alloc_ucontext_req_v2 req;
	struct mlx5_ib_alloc_ucontext_resp resp;
	int err;

	err = mlx5sim_read_request(&req, sizeof(req), udata);
	if (err)
		return err;

	/* The only flag asks for DEVX. The library then tries again without. */
	if (req.flags || req.comp_mask || req.reserved0 || req.reserved1 || req.reserved2)
		return -EOPNOTSUPP;
	if (!(req.lib_caps & MLX5_LIB_CAP_DYN_UAR) || req.max_cqe_version < CQE_VERSION) {
		ibdev_dbg(ibucontext->device, "refused a libmlx5 that lacks dynamic UARs\n");
		return -EOPNOTSUPP;
	}
	if (udata->outlen < offsetofend(typeof(resp), num_uars_per_page))
		return -EINVAL;

	mutex_init(&ucontext->mmap_lock);
	xa_init_flags(&ucontext->uars, XA_FLAGS_ALLOC);
	xa_init_flags(&ucontext->dms, XA_FLAGS_ALLOC);
	mutex_init(&ucontext->records_lock);
	INIT_LIST_HEAD(&ucontext->record_pages);

	describe(&resp, udata->outlen);
	return mlx5sim_reply(udata, &resp, sizeof(resp));
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_alloc_ucontext);

/* For ibv_import_device(). */
int mlx5sim_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs)
{
	struct mlx5_ib_alloc_ucontext_resp resp;

	describe(&resp, sizeof(resp));
	return uverbs_copy_to_struct_or_zero(attrs, MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, &resp,
					     sizeof(resp));
}

/* The core has destroyed every object of the context, so it holds nothing. */
void mlx5sim_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
}

/*
 * Having this op lets a link go away while programs have it open. There is
 * nothing to revoke: a mapping keeps its pages, and they then lead nowhere.
 */
void mlx5sim_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

int mlx5sim_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct mlx5sim_ucontext *ucontext = to_sim_ucontext(ibucontext);
	u32 index = FIELD_GET(MLX5SIM_MMAP_INDEX_HIGH, vma->vm_pgoff) << 8 |
		    FIELD_GET(MLX5SIM_MMAP_INDEX_LOW, vma->vm_pgoff);

	if (vma->vm_pgoff >> 24 || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	guard(mutex)(&ucontext->mmap_lock);
	switch (FIELD_GET(MLX5SIM_MMAP_COMMAND, vma->vm_pgoff)) {
	case MLX5SIM_MMAP_UAR:
		return mlx5sim_uar_mmap(ucontext, index, vma);
	case MLX5_IB_MMAP_DEVICE_MEM:
		return mlx5sim_dm_mmap(ucontext, index, vma);
	default:
		return -EOPNOTSUPP;
	}
}

#define RESP_SIZE	UVERBS_ATTR_STRUCT(struct mlx5_ib_alloc_ucontext_resp, dump_fill_mkey)

ADD_UVERBS_ATTRIBUTES_SIMPLE(query_context, UVERBS_OBJECT_DEVICE, UVERBS_METHOD_QUERY_CONTEXT,
			     UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_QUERY_CONTEXT_RESP_UCTX, RESP_SIZE,
						 UA_MANDATORY));

const struct uapi_definition mlx5sim_context_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DEVICE, &query_context),
	{}
};
