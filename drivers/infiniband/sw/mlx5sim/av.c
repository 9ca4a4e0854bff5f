// SPDX-License-Identifier: GPL-2.0-only
/*
 * Address vectors: between struct rdma_ah_attr and the layout of the hardware.
 */

#include <linux/bitfield.h>
#include <linux/etherdevice.h>
#include <net/inet_ecn.h>

#include "av.h"
#include "rate.h"

/* stat_rate_sl. On RoCE the SL is the three-bit Ethernet priority. */
#define AV_RATE		GENMASK(7, 4)
#define AV_IB_SL	GENMASK(3, 0)
#define AV_ROCE_SL	GENMASK(3, 1)

/* fl_mlid */
#define AV_PATH_BITS	GENMASK(6, 0)

/* grh_gid_fl */
#define AV_HAS_GRH	BIT(30)
#define AV_SGID_INDEX	GENMASK(27, 20)
#define AV_FLOW_LABEL	GENMASK(19, 0)

static void encode_grh(struct mlx5_av *av, const struct ib_global_route *grh)
{
	av->grh_gid_fl = cpu_to_be32(AV_HAS_GRH |
				     FIELD_PREP(AV_SGID_INDEX, grh->sgid_index) |
				     FIELD_PREP(AV_FLOW_LABEL, grh->flow_label));
	av->hop_limit = grh->hop_limit;
	av->tclass = grh->traffic_class;
	memcpy(av->rgid, grh->dgid.raw, sizeof(av->rgid));
}

static void encode_roce(struct mlx5_av *av, const struct rdma_ah_attr *attr)
{
	const struct ib_global_route *grh = rdma_ah_read_grh(attr);

	av->stat_rate_sl |= FIELD_PREP(AV_ROCE_SL, rdma_ah_get_sl(attr));
	memcpy(av->rmac, attr->roce.dmac, ETH_ALEN);

	if (grh->sgid_attr->gid_type == IB_GID_TYPE_ROCE_UDP_ENCAP) {
		/* With no flow label this gives the lowest port, as a card does. */
		av->udp_sport = cpu_to_be16(rdma_flow_label_to_udp_sport(grh->flow_label));
		av->tclass |= INET_ECN_ECT_0;
	}
}

static void encode_ib(struct mlx5_av *av, const struct rdma_ah_attr *attr)
{
	av->stat_rate_sl |= FIELD_PREP(AV_IB_SL, rdma_ah_get_sl(attr));
	av->fl_mlid = FIELD_PREP(AV_PATH_BITS, rdma_ah_get_path_bits(attr));
	av->rlid = cpu_to_be16(rdma_ah_get_dlid(attr));
}

/**
 * mlx5sim_av_encode() - Validate an address and make its vector
 * @av: The vector. It is written only on success.
 * @attr: The address. For RoCE, the core has resolved its source GID and MAC.
 * @rate_support: The device's mask of static rates.
 *
 * Context: Any.
 * Return: 0 or -EINVAL.
 */
int mlx5sim_av_encode(struct mlx5_av *av, const struct rdma_ah_attr *attr,
		      u16 rate_support)
{
	bool has_grh = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;
	bool is_roce = attr->type == RDMA_AH_ATTR_TYPE_ROCE;
	int code;

	if (is_roce ? !has_grh : attr->type != RDMA_AH_ATTR_TYPE_IB)
		return -EINVAL;

	code = mlx5sim_rate_to_code(rdma_ah_get_static_rate(attr), rate_support);
	if (code < 0)
		return code;

	*av = (struct mlx5_av){ .stat_rate_sl = FIELD_PREP(AV_RATE, code) };
	if (has_grh)
		encode_grh(av, rdma_ah_read_grh(attr));
	if (is_roce)
		encode_roce(av, attr);
	else
		encode_ib(av, attr);
	return 0;
}

/**
 * mlx5sim_av_decode() - The address that a vector sends to
 * @av: The vector.
 * @type: The kind of link. A vector does not say.
 * @attr: The address, with the rate and the traffic class that are in effect.
 *
 * Context: Any.
 */
void mlx5sim_av_decode(const struct mlx5_av *av, enum rdma_ah_attr_type type,
		       struct rdma_ah_attr *attr)
{
	u8 code = FIELD_GET(AV_RATE, av->stat_rate_sl);
	u32 grh = be32_to_cpu(av->grh_gid_fl);

	*attr = (struct rdma_ah_attr){ .type = type };
	rdma_ah_set_static_rate(attr, mlx5sim_code_to_rate(code));

	if (grh & AV_HAS_GRH) {
		rdma_ah_set_grh(attr, NULL, FIELD_GET(AV_FLOW_LABEL, grh),
				FIELD_GET(AV_SGID_INDEX, grh), av->hop_limit,
				av->tclass);
		memcpy(attr->grh.dgid.raw, av->rgid, sizeof(av->rgid));
	}

	if (type == RDMA_AH_ATTR_TYPE_ROCE) {
		rdma_ah_set_sl(attr, FIELD_GET(AV_ROCE_SL, av->stat_rate_sl));
		memcpy(attr->roce.dmac, av->rmac, ETH_ALEN);
	} else {
		rdma_ah_set_sl(attr, FIELD_GET(AV_IB_SL, av->stat_rate_sl));
		rdma_ah_set_path_bits(attr, FIELD_GET(AV_PATH_BITS, av->fl_mlid));
		rdma_ah_set_dlid(attr, be16_to_cpu(av->rlid));
	}
}

/**
 * mlx5sim_av_to_path() - What a RoCE vector puts into a packet
 * @av: The vector. Any bits will do.
 * @path: Gets all that does not depend on the source GID.
 *
 * Context: Any.
 * Return: The index of the source GID.
 */
u8 mlx5sim_av_to_path(const struct mlx5_av *av, struct mlx5sim_path *path)
{
	u8 code = FIELD_GET(AV_RATE, av->stat_rate_sl);
	u32 grh = be32_to_cpu(av->grh_gid_fl);

	memcpy(&path->dgid, av->rgid, sizeof(path->dgid));
	memcpy(path->dmac, av->rmac, ETH_ALEN);
	path->sport = av->udp_sport;
	path->flow_label = FIELD_GET(AV_FLOW_LABEL, grh);
	path->mbps = code ? ib_rate_to_mbps(mlx5sim_code_to_rate(code)) : 0;
	path->priority = FIELD_GET(AV_ROCE_SL, av->stat_rate_sl);
	path->tclass = av->tclass;
	path->hop_limit = av->hop_limit;
	return FIELD_GET(AV_SGID_INDEX, grh);
}
