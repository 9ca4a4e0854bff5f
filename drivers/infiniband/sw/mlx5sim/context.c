// SPDX-License-Identifier: GPL-2.0-only
/*
 * User contexts: the handshake with libmlx5, and its doorbell pages (UARs).
 */

#include <linux/bitfield.h>
#include <linux/mlx5/device.h>
#include <linux/mm.h>
#include <rdma/mlx5-abi.h>

#include "mlx5sim.h"

#define BF_REG_SIZE		512
#define CQE_VERSION		1

/* The page offset of an mmap() is a command and its argument. */
#define MMAP_COMMAND		GENMASK(15, 8)
#define MMAP_INDEX		GENMASK(7, 0)

static struct mlx5sim_ucontext *to_sim_ucontext(struct ib_ucontext *ibucontext)
{
	return container_of(ibucontext, struct mlx5sim_ucontext, ibucontext);
}

/* Older libraries send less, and newer ones retry with less if refused. */
static int read_request(struct mlx5_ib_alloc_ucontext_req_v2 *req,
			struct ib_udata *udata)
{
	int err;

	if (udata->inlen < sizeof(struct mlx5_ib_alloc_ucontext_req))
		return -EINVAL;
	if (!mlx5sim_request_is_known(udata, sizeof(*req)))
		return -EOPNOTSUPP;

	err = ib_copy_from_udata(req, udata, min(udata->inlen, sizeof(*req)));
	if (err)
		return err;

	/* The only flag asks for DEVX. The library then tries again without. */
	if (req->flags || req->comp_mask || req->reserved0 || req->reserved1 ||
	    req->reserved2)
		return -EOPNOTSUPP;

	if (req->total_num_bfregs > MLX5_MAX_BFREGS)
		return -ENOMEM;
	req->total_num_bfregs = ALIGN(req->total_num_bfregs,
				      MLX5_NON_FP_BFREGS_PER_UAR);
	if (req->num_low_latency_bfregs >= req->total_num_bfregs)
		return -EINVAL;
	return 0;
}

int mlx5sim_alloc_ucontext(struct ib_ucontext *ibucontext,
			   struct ib_udata *udata)
{
	struct mlx5sim_ucontext *ucontext = to_sim_ucontext(ibucontext);
	struct mlx5_ib_alloc_ucontext_req_v2 req = {};
	struct mlx5_ib_alloc_ucontext_resp resp = {
		.bf_reg_size = BF_REG_SIZE,
		.cache_line_size = cache_line_size(),
		.num_ports = ibucontext->device->phys_port_cnt,
		.response_length = min(udata->outlen, sizeof(resp)),
		.cmds_supp_uhw = MLX5_USER_CMDS_SUPP_UHW_QUERY_DEVICE |
				 MLX5_USER_CMDS_SUPP_UHW_CREATE_AH,
		.log_uar_size = PAGE_SHIFT,
		.num_uars_per_page = 1,
		/*
		 * The library checks a queue's size against these before it asks
		 * the kernel, and would turn our EOPNOTSUPP into EINVAL.
		 */
		.qp_tab_size = 1 << 16,
		.max_sq_desc_sz = 1024,
		.max_rq_desc_sz = 512,
		.max_send_wqebb = 1 << 15,
		.max_recv_wr = 1 << 15,
		.max_srq_recv_wr = 1 << 15,
	};
	int err;

	err = read_request(&req, udata);
	if (err) {
		ibdev_dbg(ibucontext->device, "refused a context with flags %#x: %d\n",
			  req.flags, err);
		return err;
	}
	if (udata->outlen < offsetofend(typeof(resp), num_ports))
		return -EINVAL;

	/* A count here makes the library map its UARs by index. */
	resp.tot_bfregs = req.total_num_bfregs;
	resp.cqe_version = min(req.max_cqe_version, CQE_VERSION);

	ucontext->nr_uars = resp.tot_bfregs / MLX5_NON_FP_BFREGS_PER_UAR;
	ucontext->uar = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!ucontext->uar)
		return -ENOMEM;

	err = ib_copy_to_udata(udata, &resp, resp.response_length);
	if (err)
		put_page(ucontext->uar);
	return err;
}

void mlx5sim_dealloc_ucontext(struct ib_ucontext *ibucontext)
{
	put_page(to_sim_ucontext(ibucontext)->uar);
}

/*
 * Having this op lets a link go away while programs have it open. There is
 * nothing to revoke: a mapping holds its own reference to the UAR.
 */
void mlx5sim_disassociate_ucontext(struct ib_ucontext *ibucontext)
{
}

int mlx5sim_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma)
{
	struct mlx5sim_ucontext *ucontext = to_sim_ucontext(ibucontext);
	unsigned long command = FIELD_GET(MMAP_COMMAND, vma->vm_pgoff);

	if (command != MLX5_IB_MMAP_REGULAR_PAGE &&
	    command != MLX5_IB_MMAP_WC_PAGE && command != MLX5_IB_MMAP_NC_PAGE)
		return -EOPNOTSUPP;

	if (vma->vm_pgoff & ~(MMAP_COMMAND | MMAP_INDEX) ||
	    FIELD_GET(MMAP_INDEX, vma->vm_pgoff) >= ucontext->nr_uars ||
	    vma_pages(vma) != 1 || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;

	/* Whatever the library asks for, RAM has to be mapped cacheable. */
	vm_flags_set(vma, VM_DONTEXPAND);
	return vm_insert_page(vma, vma->vm_start, ucontext->uar);
}
