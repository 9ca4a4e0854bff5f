// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the device and its port say of themselves, and the table of verbs.
 */

#include <linux/netdevice.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>
#include <rdma/mlx5-abi.h>

#include "mlx5sim.h"
#include "rate.h"

/*
 * Programs turn on their mlx5 paths by these two, which are a ConnectX-7's. The
 * node description and the board ID tell the device from a card.
 */
#define VENDOR_ID	0x02c9
#define VENDOR_PART_ID	0x1021

static int mlx5sim_query_device(struct ib_device *ibdev,
				struct ib_device_attr *attr,
				struct ib_udata *udata)
{
	struct mlx5_ib_query_device_resp resp = {
		.response_length = min(udata->outlen, sizeof(resp)),
	};

	if (!mlx5sim_request_is_known(udata, 0))
		return -EINVAL;

	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = VENDOR_ID,
		.vendor_part_id = VENDOR_PART_ID,
		.device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SYS_IMAGE_GUID,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG,
		.max_pd = MLX5SIM_MAX_PD,
		.max_ah = INT_MAX,
		.max_pkeys = 1,
	};

	if (!udata->outlen)
		return 0;
	if (udata->outlen < offsetofend(typeof(resp), response_length))
		return -EINVAL;
	return ib_copy_to_udata(udata, &resp, resp.response_length);
}

enum ib_port_state mlx5sim_port_state(const struct net_device *netdev)
{
	return netif_running(netdev) && netif_carrier_ok(netdev) ?
	       IB_PORT_ACTIVE : IB_PORT_DOWN;
}

static int mlx5sim_query_port(struct ib_device *ibdev, u32 port,
			      struct ib_port_attr *attr)
{
	struct net_device *netdev = ib_device_get_netdev(ibdev, port);

	if (!netdev)
		return -ENODEV;

	attr->state = mlx5sim_port_state(netdev);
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
	attr->max_msg_sz = SZ_1G;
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

/* The core fills the GID table, and answers a missing verb with EOPNOTSUPP. */
static const struct ib_device_ops mlx5sim_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_MLX5,
	.uverbs_abi_ver = MLX5_IB_UVERBS_ABI_VERSION,
	.device_group = &mlx5sim_attr_group,

	.alloc_pd = mlx5sim_alloc_pd,
	.alloc_ucontext = mlx5sim_alloc_ucontext,
	.create_ah = mlx5sim_create_ah,
	.create_user_ah = mlx5sim_create_ah,
	.dealloc_pd = mlx5sim_dealloc_pd,
	.dealloc_ucontext = mlx5sim_dealloc_ucontext,
	.destroy_ah = mlx5sim_destroy_ah,
	.disassociate_ucontext = mlx5sim_disassociate_ucontext,
	.get_link_layer = mlx5sim_get_link_layer,
	.get_port_immutable = mlx5sim_get_port_immutable,
	.mmap = mlx5sim_mmap,
	.query_ah = mlx5sim_query_ah,
	.query_device = mlx5sim_query_device,
	.query_pkey = mlx5sim_query_pkey,
	.query_port = mlx5sim_query_port,

	INIT_RDMA_OBJ_SIZE(ib_ah, mlx5sim_ah, ibah),
	INIT_RDMA_OBJ_SIZE(ib_pd, mlx5sim_pd, ibpd),
	INIT_RDMA_OBJ_SIZE(ib_ucontext, mlx5sim_ucontext, ibucontext),
};

void mlx5sim_device_init(struct mlx5sim_dev *dev, const struct net_device *netdev)
{
	struct ib_device *ibdev = &dev->ibdev;

	ida_init(&dev->pd_ida);
	dev->rate_support = MLX5SIM_RATE_SUPPORT_ALL;
	dev->port_state = mlx5sim_port_state(netdev);

	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = 1;
	strscpy(ibdev->node_desc, "mlx5sim: simulated ConnectX-7");
	addrconf_addr_eui48((u8 *)&ibdev->node_guid, netdev->dev_addr);
	ib_set_device_ops(ibdev, &mlx5sim_ops);
}
