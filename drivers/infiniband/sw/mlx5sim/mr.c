// SPDX-License-Identifier: GPL-2.0-only
/*
 * The verbs for memory regions and windows.
 */

#include <linux/cleanup.h>
#include <linux/slab.h>
#include <rdma/ib_umem.h>

#include "mlx5sim.h"

static struct mlx5sim_mr *to_sim_mr(struct ib_mr *ibmr)
{
	return container_of(ibmr, struct mlx5sim_mr, ibmr);
}

static struct mlx5sim_mr *new_mr(struct ib_pd *ibpd, enum mlx5sim_mkey_type type, int access,
				 size_t nr_pages)
{
	struct mlx5sim_mr *mr = kzalloc_obj(*mr, GFP_KERNEL_ACCOUNT);

	if (!mr)
		return NULL;

	mr->max_pages = nr_pages;
	mr->mkey = (struct mlx5sim_mkey){
		.type = type,
		.is_valid = type != MLX5SIM_MKEY_FAST_REGION,
		.pd = ibpd,
		.access = access,
		.page_shift = PAGE_SHIFT,
		.pages = kvcalloc(nr_pages, sizeof(void *), GFP_KERNEL_ACCOUNT | __GFP_NOWARN),
	};
	if (!mr->mkey.pages) {
		kfree(mr);
		return NULL;
	}
	return mr;
}

static void free_mr(struct mlx5sim_mr *mr)
{
	ib_umem_release(mr->umem);
	kvfree(mr->mkey.pages);
	kfree(mr);
}

/* Give a finished region its key, or free it. */
static struct ib_mr *publish(struct mlx5sim_mr *mr)
{
	int err = mlx5sim_mkey_add(to_sim_dev(mr->mkey.pd->device), &mr->mkey);

	if (err) {
		free_mr(mr);
		return ERR_PTR(err);
	}
	mr->ibmr.lkey = mlx5sim_mkey_key(&mr->mkey);
	mr->ibmr.rkey = mr->ibmr.lkey;
	return &mr->ibmr;
}

struct ib_mr *mlx5sim_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova,
				  int access, struct ib_dmah *dmah, struct ib_udata *udata)
{
	struct sg_page_iter iter;
	struct mlx5sim_mr *mr;
	struct ib_umem *umem;
	size_t i = 0;

	if (!mlx5sim_request_is_known(udata, 0))
		return ERR_PTR(-EOPNOTSUPP);
	if (iova + length < iova)
		return ERR_PTR(-EINVAL);

	umem = ib_umem_get_va(ibpd->device, start, length, access);
	if (IS_ERR(umem))
		return ERR_CAST(umem);

	mr = new_mr(ibpd, MLX5SIM_MKEY_REGION, access, ib_umem_num_pages(umem));
	if (!mr) {
		ib_umem_release(umem);
		return ERR_PTR(-ENOMEM);
	}

	for_each_sgtable_page(&umem->sgt_append.sgt, &iter, 0)
		mr->mkey.pages[i++] = page_address(sg_page_iter_page(&iter));
	mr->umem = umem;
	mr->mkey.iova = iova;
	mr->mkey.length = length;
	mr->mkey.offset = ib_umem_offset(umem);
	mr->ibmr.iova = iova;
	mr->ibmr.length = length;
	return publish(mr);
}

/* Returns NULL if the region was changed in place. Otherwise the core frees the old one. */
struct ib_mr *mlx5sim_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length,
				    u64 iova, int access, struct ib_pd *ibpd,
				    struct ib_udata *udata)
{
	struct mlx5sim_mr *mr = to_sim_mr(ibmr);
	int err;

	err = ib_umem_check_rereg(mr->umem, flags, access);
	if (err)
		return ERR_PTR(err);

	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->mkey.access;
	if (flags & IB_MR_REREG_TRANS)
		return mlx5sim_reg_user_mr(ibpd, start, length, iova, access, NULL, udata);

	guard(mutex)(&to_sim_dev(ibmr->device)->engine.lock);
	mr->mkey.access = access;
	mr->mkey.pd = ibpd;
	return NULL;
}

/* The core has checked the range, and keeps the memory for as long as the region. */
struct ib_mr *mlx5sim_reg_dm_mr(struct ib_pd *ibpd, struct ib_dm *ibdm,
				struct ib_dm_mr_attr *attr, struct uverbs_attr_bundle *attrs)
{
	struct mlx5sim_dm *dm = container_of(ibdm, struct mlx5sim_dm, ibdm);
	struct mlx5sim_mr *mr;

	if (attr->access_flags & (IB_ACCESS_MW_BIND | IB_ACCESS_ON_DEMAND))
		return ERR_PTR(-EINVAL);

	mr = new_mr(ibpd, MLX5SIM_MKEY_REGION, attr->access_flags, PFN_UP(ibdm->length));
	if (!mr)
		return ERR_PTR(-ENOMEM);

	for (size_t i = 0; i < mr->max_pages; i++)
		mr->mkey.pages[i] = dm->memory + i * PAGE_SIZE;
	mr->mkey.offset = attr->offset;
	mr->mkey.length = attr->length;
	return publish(mr);
}

/* Only the kernel has these, and a key is of no use outside its PD. */
struct ib_mr *mlx5sim_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct mlx5sim_mr *mr = new_mr(ibpd, MLX5SIM_MKEY_KERNEL, access, 0);

	if (!mr)
		return ERR_PTR(-ENOMEM);

	mr->mkey.length = U64_MAX;
	return publish(mr);
}

struct ib_mr *mlx5sim_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_num_sg)
{
	struct mlx5sim_mr *mr;

	if (type != IB_MR_TYPE_MEM_REG)
		return ERR_PTR(-EOPNOTSUPP);
	if (max_num_sg > MLX5SIM_MAX_FAST_PAGES)
		return ERR_PTR(-EINVAL);

	mr = new_mr(ibpd, MLX5SIM_MKEY_FAST_REGION, 0, max_num_sg);
	return mr ? publish(mr) : ERR_PTR(-ENOMEM);
}

static int add_page(struct ib_mr *ibmr, u64 addr)
{
	struct mlx5sim_mr *mr = to_sim_mr(ibmr);

	if (mr->nr_pages == mr->max_pages)
		return -ENOMEM;

	mr->mkey.pages[mr->nr_pages++] = ib_virt_dma_to_ptr(addr);
	return 0;
}

/* The key is not in use. IB_WR_REG_MR will make it valid. */
int mlx5sim_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		      unsigned int *sg_offset)
{
	if (ibmr->page_size < SZ_4K || !is_power_of_2(ibmr->page_size))
		return -EINVAL;

	to_sim_mr(ibmr)->nr_pages = 0;
	return ib_sg_to_pages(ibmr, sg, sg_nents, sg_offset, add_page);
}

int mlx5sim_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct mlx5sim_mr *mr = to_sim_mr(ibmr);

	mlx5sim_mkey_remove(to_sim_dev(mr->mkey.pd->device), &mr->mkey);
	free_mr(mr);
	return 0;
}

int mlx5sim_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata)
{
	struct mlx5sim_mkey *mkey = &container_of(ibmw, struct mlx5sim_mw, ibmw)->mkey;
	int err;

	if (!mlx5sim_request_is_known(udata, 0))
		return -EOPNOTSUPP;

	mkey->type = ibmw->type == IB_MW_TYPE_1 ? MLX5SIM_MKEY_WINDOW_1 : MLX5SIM_MKEY_WINDOW_2;
	mkey->pd = ibmw->pd;
	err = mlx5sim_mkey_add(to_sim_dev(ibmw->device), mkey);
	ibmw->rkey = mlx5sim_mkey_key(mkey);
	return err;
}

int mlx5sim_dealloc_mw(struct ib_mw *ibmw)
{
	mlx5sim_mkey_remove(to_sim_dev(ibmw->device),
			    &container_of(ibmw, struct mlx5sim_mw, ibmw)->mkey);
	return 0;
}
