// SPDX-License-Identifier: GPL-2.0-only
/*
 * Device memory: what a card has on its chip, and lets programs map and register.
 */

#include <linux/cleanup.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#define UVERBS_MODULE_NAME mlx5sim
#include <rdma/uverbs_named_ioctl.h>

#include "context.h"

/* A card hands it out in blocks of this size. Here each piece has its own pages. */
#define DM_BLOCK	64

static struct mlx5sim_dm *to_sim_dm(struct ib_dm *ibdm)
{
	return container_of(ibdm, struct mlx5sim_dm, ibdm);
}

static int reply_with_place(struct uverbs_attr_bundle *attrs, const struct mlx5sim_dm *dm,
			    u16 offset_id, u16 index_id)
{
	u16 index = dm->index;
	u64 offset = 0;

	return uverbs_copy_to(attrs, offset_id, &offset, sizeof(offset)) ?:
	       uverbs_copy_to(attrs, index_id, &index, sizeof(index));
}

/* A mapping holds references to the pages, and so can outlast them here. */
int mlx5sim_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs)
{
	struct mlx5sim_dm *dm = to_sim_dm(ibdm);
	struct mlx5sim_ucontext *ucontext = dm->ucontext;

	scoped_guard(mutex, &ucontext->mmap_lock)
		xa_cmpxchg(&ucontext->dms, dm->index, dm, NULL, 0);
	atomic_sub(dm->size, &to_sim_dev(ucontext->ibucontext.device)->dm_used);
	vfree(dm->memory);
	kfree(dm);
	return 0;
}

struct ib_dm *mlx5sim_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *ibucontext,
			       struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs)
{
	enum mlx5_ib_uapi_dm_type type;
	struct mlx5sim_dm *dm;
	int err;

	err = uverbs_get_const_default(&type, attrs, MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE,
				       MLX5_IB_UAPI_DM_TYPE_MEMIC);
	if (err)
		return ERR_PTR(err);
	if (type != MLX5_IB_UAPI_DM_TYPE_MEMIC)
		return ERR_PTR(-EOPNOTSUPP);
	if (!attr->length || attr->length > MLX5SIM_DM_SIZE)
		return ERR_PTR(-EINVAL);

	dm = kzalloc_obj(*dm, GFP_KERNEL_ACCOUNT);
	if (!dm)
		return ERR_PTR(-ENOMEM);

	dm->ucontext = to_sim_ucontext(ibucontext);
	dm->size = ALIGN(attr->length, DM_BLOCK);
	if (atomic_add_return(dm->size, &to_sim_dev(ibdev)->dm_used) <= MLX5SIM_DM_SIZE)
		dm->memory = vmalloc_user(dm->size);

	if (!dm->memory || xa_alloc(&dm->ucontext->dms, &dm->index, dm, xa_limit_16b,
				    GFP_KERNEL_ACCOUNT))
		err = -ENOMEM;
	else
		err = reply_with_place(attrs, dm, MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET,
				       MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX);
	if (err) {
		mlx5sim_dealloc_dm(&dm->ibdm, attrs);
		return ERR_PTR(err);
	}
	return &dm->ibdm;
}

int mlx5sim_dm_mmap(struct mlx5sim_ucontext *ucontext, u32 index, struct vm_area_struct *vma)
{
	struct mlx5sim_dm *dm = xa_load(&ucontext->dms, index);

	return dm ? remap_vmalloc_range(vma, dm->memory, 0) : -EINVAL;
}

/* For ibv_import_dm(). */
static int UVERBS_HANDLER(MLX5_IB_METHOD_DM_QUERY)(struct uverbs_attr_bundle *attrs)
{
	struct ib_dm *ibdm = uverbs_attr_get_obj(attrs, MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE);
	u64 length = ibdm->length;

	return reply_with_place(attrs, to_sim_dm(ibdm), MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET,
				MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH, &length, sizeof(length));
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_DM_QUERY,
			    UVERBS_ATTR_IDR(MLX5_IB_ATTR_QUERY_DM_REQ_HANDLE, UVERBS_OBJECT_DM,
					    UVERBS_ACCESS_READ, UA_MANDATORY),
			    MLX5SIM_ATTR_OUT(MLX5_IB_ATTR_QUERY_DM_RESP_START_OFFSET, u64),
			    MLX5SIM_ATTR_OUT(MLX5_IB_ATTR_QUERY_DM_RESP_PAGE_INDEX, u16),
			    MLX5SIM_ATTR_OUT(MLX5_IB_ATTR_QUERY_DM_RESP_LENGTH, u64));

DECLARE_UVERBS_GLOBAL_METHODS(UVERBS_OBJECT_DM, &UVERBS_METHOD(MLX5_IB_METHOD_DM_QUERY));

ADD_UVERBS_ATTRIBUTES_SIMPLE(alloc_dm, UVERBS_OBJECT_DM, UVERBS_METHOD_DM_ALLOC,
			     MLX5SIM_ATTR_OUT(MLX5_IB_ATTR_ALLOC_DM_RESP_START_OFFSET, u64),
			     UVERBS_ATTR_PTR_OUT(MLX5_IB_ATTR_ALLOC_DM_RESP_PAGE_INDEX,
						 UVERBS_ATTR_TYPE(u16), UA_OPTIONAL),
			     UVERBS_ATTR_CONST_IN(MLX5_IB_ATTR_ALLOC_DM_REQ_TYPE,
						  enum mlx5_ib_uapi_dm_type, UA_OPTIONAL));

const struct uapi_definition mlx5sim_dm_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE(UVERBS_OBJECT_DM, &alloc_dm),
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(UVERBS_OBJECT_DM),
	{}
};
