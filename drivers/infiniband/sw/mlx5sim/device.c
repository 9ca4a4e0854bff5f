// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the device and its port say of themselves, and the table of verbs.
 */

#include <linux/cleanup.h>
#include <linux/netdevice.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>
#include <rdma/mlx5-abi.h>

#include "context.h"
#include "cq.h"
#include "qp.h"
#include "rate.h"

/*
 * Programs turn on their mlx5 paths by these two, which are a ConnectX-7's. The
 * node description and the board ID tell the device from a card.
 */
#define VENDOR_ID	0x02c9
#define VENDOR_PART_ID	0x1021

/* 4.096 us << this is a quarter of a second: the engine can be kept waiting for a CPU. */
#define ACK_DELAY	16

static int mlx5sim_query_device(struct ib_device *ibdev,
				struct ib_device_attr *attr,
				struct ib_udata *udata)
{
	size_t room = udata ? udata->outlen : 0;
	struct mlx5_ib_query_device_resp resp = { .response_length = min(room, sizeof(resp)) };

	if (!mlx5sim_request_is_known(udata, 0))
		return -EINVAL;

	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = VENDOR_ID,
		.vendor_part_id = VENDOR_PART_ID,
		.device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_MEM_MGT_EXTENSIONS |
				    IB_DEVICE_MEM_WINDOW |
				    IB_DEVICE_MEM_WINDOW_TYPE_2B,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG | IBK_BLOCK_MULTICAST_LOOPBACK,
		.max_pd = MLX5SIM_MAX_PD,
		.max_ah = INT_MAX,
		.max_pkeys = 1,
		.max_qp = MLX5SIM_MAX_QP,
		.max_qp_wr = MLX5SIM_MAX_WR,
		.max_send_sge = MLX5SIM_MAX_SGE,
		.max_recv_sge = MLX5SIM_MAX_SGE,
		.max_sge_rd = MLX5SIM_MAX_SGE,
		.max_qp_rd_atom = MLX5SIM_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = MLX5SIM_MAX_RD_ATOMIC,
		.max_res_rd_atom = MLX5SIM_MAX_RD_ATOMIC * MLX5SIM_MAX_QP,
		.atomic_cap = IB_ATOMIC_HCA,
		.local_ca_ack_delay = ACK_DELAY,
		.max_cq = MLX5SIM_MAX_CQ,
		.max_cqe = MLX5SIM_MAX_CQE,
		.timestamp_mask = S64_MAX,
		.hca_core_clock = NSEC_PER_MSEC,
		.max_srq = MLX5SIM_MAX_SRQ,
		.max_srq_wr = MLX5SIM_MAX_WR - 1,
		.max_srq_sge = MLX5SIM_MAX_SGE,
		.max_mr = MLX5SIM_MAX_MKEY,
		.max_mw = MLX5SIM_MAX_MKEY,
		.max_mr_size = U64_MAX,
		.page_size_cap = ~(SZ_4K - 1ULL),
		.max_fast_reg_page_list_len = MLX5SIM_MAX_FAST_PAGES,
		.max_dm_size = MLX5SIM_DM_SIZE,
		.max_mcast_grp = MLX5SIM_MAX_ATTACHMENTS,
		.max_mcast_qp_attach = MLX5SIM_MAX_ATTACHMENTS,
		.max_total_mcast_qp_attach = MLX5SIM_MAX_ATTACHMENTS,
	};

	if (!room)
		return 0;
	if (room < offsetofend(typeof(resp), response_length))
		return -EINVAL;
	return ib_copy_to_udata(udata, &resp, resp.response_length);
}

static int mlx5sim_query_port(struct ib_device *ibdev, u32 port,
			      struct ib_port_attr *attr)
{
	struct net_device *netdev = ib_device_get_netdev(ibdev, port);

	if (!netdev)
		return -ENODEV;

	attr->state = ib_get_curr_port_state(netdev);
	if (attr->state == IB_PORT_ACTIVE)
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	else if (netif_running(netdev))
		attr->phys_state = IB_PORT_PHYS_STATE_POLLING;
	else
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;

	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = iboe_get_mtu(READ_ONCE(netdev->mtu)) ?: IB_MTU_256;
	dev_put(netdev);

	/* The card's speed and not the netdev's: static rates are below it. */
	attr->active_width = IB_WIDTH_4X;
	attr->active_speed = IB_SPEED_NDR;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->max_msg_sz = MLX5SIM_MAX_MESSAGE;
	attr->max_vl_num = 1;
	attr->gid_tbl_len = MLX5SIM_MAX_GID;
	attr->pkey_tbl_len = 1;
	attr->ip_gids = true;
	return 0;
}

static int mlx5sim_get_port_immutable(struct ib_device *ibdev, u32 port,
				      struct ib_port_immutable *immutable)
{
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP;
	immutable->gid_tbl_len = MLX5SIM_MAX_GID;
	immutable->pkey_tbl_len = 1;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int mlx5sim_query_pkey(struct ib_device *ibdev, u32 port, u16 index,
			      u16 *pkey)
{
	if (index)
		return -EINVAL;

	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

static enum rdma_link_layer mlx5sim_get_link_layer(struct ib_device *ibdev,
						   u32 port)
{
	return IB_LINK_LAYER_ETHERNET;
}

static ssize_t board_id_show(struct device *device,
			     struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", KBUILD_MODNAME);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *mlx5sim_attrs[] = {
	&dev_attr_board_id.attr,
	NULL
};

static const struct attribute_group mlx5sim_attr_group = {
	.attrs = mlx5sim_attrs,
};

/* The core answers a missing verb with EOPNOTSUPP. */
static const struct ib_device_ops mlx5sim_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.uverbs_abi_ver = MLX5_IB_UVERBS_ABI_VERSION,
	.device_group = &mlx5sim_attr_group,

	.add_gid = mlx5sim_add_gid,
	.alloc_dm = mlx5sim_alloc_dm,
	.alloc_hw_port_stats = mlx5sim_alloc_hw_port_stats,
	.alloc_mr = mlx5sim_alloc_mr,
	.alloc_mw = mlx5sim_alloc_mw,
	.alloc_pd = mlx5sim_alloc_pd,
	.alloc_ucontext = mlx5sim_alloc_ucontext,
	.attach_mcast = mlx5sim_attach_mcast,
	.create_ah = mlx5sim_create_ah,
	.create_cq = mlx5sim_create_cq,
	.create_qp = mlx5sim_create_qp,
	.create_srq = mlx5sim_create_srq,
	.create_user_ah = mlx5sim_create_ah,
	.dealloc_dm = mlx5sim_dealloc_dm,
	.dealloc_mw = mlx5sim_dealloc_mw,
	.dealloc_pd = mlx5sim_dealloc_pd,
	.dealloc_ucontext = mlx5sim_dealloc_ucontext,
	.del_gid = mlx5sim_del_gid,
	.dereg_mr = mlx5sim_dereg_mr,
	.destroy_ah = mlx5sim_destroy_ah,
	.destroy_cq = mlx5sim_destroy_cq,
	.destroy_qp = mlx5sim_destroy_qp,
	.destroy_srq = mlx5sim_destroy_srq,
	.detach_mcast = mlx5sim_detach_mcast,
	.disassociate_ucontext = mlx5sim_disassociate_ucontext,
	.get_dma_mr = mlx5sim_get_dma_mr,
	.get_hw_stats = mlx5sim_get_hw_stats,
	.get_link_layer = mlx5sim_get_link_layer,
	.get_port_immutable = mlx5sim_get_port_immutable,
	.map_mr_sg = mlx5sim_map_mr_sg,
	.mmap = mlx5sim_mmap,
	.modify_qp = mlx5sim_modify_qp,
	.modify_srq = mlx5sim_modify_srq,
	.poll_cq = mlx5sim_poll_cq,
	.post_recv = mlx5sim_post_recv,
	.post_send = mlx5sim_post_send,
	.post_srq_recv = mlx5sim_post_srq_recv,
	.query_ah = mlx5sim_query_ah,
	.query_device = mlx5sim_query_device,
	.query_pkey = mlx5sim_query_pkey,
	.query_port = mlx5sim_query_port,
	.query_qp = mlx5sim_query_qp,
	.query_srq = mlx5sim_query_srq,
	.query_ucontext = mlx5sim_query_ucontext,
	.reg_dm_mr = mlx5sim_reg_dm_mr,
	.reg_user_mr = mlx5sim_reg_user_mr,
	.req_notify_cq = mlx5sim_req_notify_cq,
	.rereg_user_mr = mlx5sim_rereg_user_mr,
	.resize_user_cq = mlx5sim_resize_cq,

	INIT_RDMA_OBJ_SIZE(ib_ah, mlx5sim_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_cq, mlx5sim_cq, ibcq),
	INIT_RDMA_OBJ_SIZE(ib_mw, mlx5sim_mw, ibmw),
	INIT_RDMA_OBJ_SIZE(ib_pd, mlx5sim_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_qp, mlx5sim_qp, ibqp),
	INIT_RDMA_OBJ_SIZE(ib_srq, mlx5sim_srq, ibsrq),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, mlx5sim_ucontext, ibucontext),
};

static const struct uapi_definition mlx5sim_defs[] = {
	UAPI_DEF_CHAIN(mlx5sim_context_defs),
	UAPI_DEF_CHAIN(mlx5sim_devx_defs),
	UAPI_DEF_CHAIN(mlx5sim_dm_defs),
	UAPI_DEF_CHAIN(mlx5sim_pd_defs),
	UAPI_DEF_CHAIN(mlx5sim_uar_defs),
	{}
};

void mlx5sim_device_init(struct mlx5sim_dev *dev, const struct net_device *netdev)
{
	struct ib_device *ibdev = &dev->ibdev;

	ida_init(&dev->pd_ida);
	ida_init(&dev->srq_ida);
	xa_init_flags(&dev->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->cqs, XA_FLAGS_ALLOC);
	xa_init_flags(&dev->mkeys, XA_FLAGS_ALLOC);
	spin_lock_init(&dev->gids.lock);
	INIT_LIST_HEAD(&dev->failed_qps);
	mlx5sim_engine_init(&dev->engine);
	mlx5sim_task_init(&dev->failed_task, &dev->engine, mlx5sim_watch_failed_qps);
	mlx5sim_fabric_init(dev);
	dev->rate_support = MLX5SIM_RATE_SUPPORT_ALL;

	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = 1;
	strscpy(ibdev->node_desc, "mlx5sim: simulated ConnectX-7");
	addrconf_addr_eui48((u8 *)&ibdev->node_guid, netdev->dev_addr);
	ibdev->driver_def = mlx5sim_defs;
	ib_set_device_ops(ibdev, &mlx5sim_ops);
}

/* The core has destroyed every object, and the netdev has been let go. */
void mlx5sim_device_stop(struct mlx5sim_dev *dev)
{
	mlx5sim_debugfs_remove(dev);
	mlx5sim_fabric_stop(dev);
	scoped_guard(mutex, &dev->engine.lock)
		mlx5sim_task_cancel(&dev->failed_task);
	mlx5sim_engine_stop(&dev->engine);
}
