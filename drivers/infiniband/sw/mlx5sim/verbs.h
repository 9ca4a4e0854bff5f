/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_VERBS_H
#define _MLX5SIM_VERBS_H

#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

/* ah.c */
int mlx5sim_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init_attr,
		      struct ib_udata *udata);
int mlx5sim_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr);
int mlx5sim_destroy_ah(struct ib_ah *ibah, u32 flags);

/* context.c */
int mlx5sim_alloc_ucontext(struct ib_ucontext *ibucontext, struct ib_udata *udata);
int mlx5sim_query_ucontext(struct ib_ucontext *ibucontext, struct uverbs_attr_bundle *attrs);
void mlx5sim_dealloc_ucontext(struct ib_ucontext *ibucontext);
void mlx5sim_disassociate_ucontext(struct ib_ucontext *ibucontext);
int mlx5sim_mmap(struct ib_ucontext *ibucontext, struct vm_area_struct *vma);

/* cq.c */
int mlx5sim_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		      struct uverbs_attr_bundle *attrs);
int mlx5sim_resize_cq(struct ib_cq *ibcq, unsigned int entries, struct ib_udata *udata);
int mlx5sim_poll_cq(struct ib_cq *ibcq, int room, struct ib_wc *wcs);
int mlx5sim_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags);
int mlx5sim_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata);

/* dm.c */
struct ib_dm *mlx5sim_alloc_dm(struct ib_device *ibdev, struct ib_ucontext *ibucontext,
			       struct ib_dm_alloc_attr *attr, struct uverbs_attr_bundle *attrs);
int mlx5sim_dealloc_dm(struct ib_dm *ibdm, struct uverbs_attr_bundle *attrs);

/* mcast.c */
int mlx5sim_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);
int mlx5sim_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid);

/* mr.c */
struct ib_mr *mlx5sim_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova,
				  int access, struct ib_dmah *dmah, struct ib_udata *udata);
struct ib_mr *mlx5sim_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length,
				    u64 iova, int access, struct ib_pd *ibpd,
				    struct ib_udata *udata);
struct ib_mr *mlx5sim_reg_dm_mr(struct ib_pd *ibpd, struct ib_dm *ibdm,
				struct ib_dm_mr_attr *attr, struct uverbs_attr_bundle *attrs);
struct ib_mr *mlx5sim_get_dma_mr(struct ib_pd *ibpd, int access);
struct ib_mr *mlx5sim_alloc_mr(struct ib_pd *ibpd, enum ib_mr_type type, u32 max_num_sg);
int mlx5sim_map_mr_sg(struct ib_mr *ibmr, struct scatterlist *sg, int sg_nents,
		      unsigned int *sg_offset);
int mlx5sim_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata);
int mlx5sim_alloc_mw(struct ib_mw *ibmw, struct ib_udata *udata);
int mlx5sim_dealloc_mw(struct ib_mw *ibmw);

/* pd.c */
int mlx5sim_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);
int mlx5sim_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata);

/* qp.c and qp_state.c */
int mlx5sim_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init_attr,
		      struct ib_udata *udata);
int mlx5sim_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		      struct ib_udata *udata);
int mlx5sim_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		     struct ib_qp_init_attr *init_attr);
int mlx5sim_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);

/* sq.c and receive.c */
int mlx5sim_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr,
		      const struct ib_send_wr **bad_wr);
int mlx5sim_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad_wr);

/* srq.c */
int mlx5sim_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init_attr,
		       struct ib_udata *udata);
int mlx5sim_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr,
		       enum ib_srq_attr_mask mask, struct ib_udata *udata);
int mlx5sim_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr);
int mlx5sim_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad_wr);
int mlx5sim_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata);

/* The ioctl methods that mlx5 adds to the core's. */
extern const struct uapi_definition mlx5sim_context_defs[];
extern const struct uapi_definition mlx5sim_devx_defs[];
extern const struct uapi_definition mlx5sim_dm_defs[];
extern const struct uapi_definition mlx5sim_pd_defs[];
extern const struct uapi_definition mlx5sim_uar_defs[];

#endif /* _MLX5SIM_VERBS_H */
