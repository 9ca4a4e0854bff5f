// SPDX-License-Identifier: GPL-2.0-only
/*
 * The arrival of a datagram at a UD or the GSI QP.
 */

#include "cq.h"
#include "qp.h"

static void complete_datagram(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	const struct mlx5sim_path *path = packet->path;
	struct mlx5sim_completion completion = {
		.wc.byte_len = IB_GRH_BYTES + packet->length,
		.wc.src_qp = packet->source_qpn,
		.wc.wc_flags = IB_WC_GRH | IB_WC_WITH_SMAC | IB_WC_WITH_NETWORK_HDR_TYPE,
		.wc.network_hdr_type = mlx5sim_path_is_ipv4(path) ? RDMA_NETWORK_IPV4 :
								    RDMA_NETWORK_IPV6,
	};

	memcpy(completion.wc.smac, path->smac, ETH_ALEN);
	if (path->vlan != MLX5SIM_NO_VLAN) {
		completion.wc.wc_flags |= IB_WC_WITH_VLAN;
		completion.wc.vlan_id = path->vlan;
		completion.wc.sl = path->priority;
	}
	mlx5sim_receive_complete(qp, packet, &completion);
}

void mlx5sim_datagram_receive(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_span *span = &qp->dev->sink;
	union rdma_network_hdr grh;
	enum ib_wc_status status;

	if (packet->qkey != qp->attr.qkey) {
		mlx5sim_drop(qp->dev, packet, MLX5SIM_CNT_RX_UNWANTED, "the Q_Key is wrong");
		return;
	}
	if (!mlx5sim_receive_take(qp)) {
		mlx5sim_drop(qp->dev, packet, MLX5SIM_CNT_OUT_OF_BUFFER, "no receive is posted");
		return;
	}

	/* Anyone can send a datagram that is too long, so that must not stop the QP. */
	status = mlx5sim_receive_find(qp, 0, sizeof(grh) + packet->length);
	if (status == IB_WC_LOC_PROT_ERR)
		mlx5sim_qp_fail(qp);
	if (status != IB_WC_SUCCESS)
		return;

	mlx5sim_packet_grh(packet, &grh);
	mlx5sim_span_fill(span, 0, &(struct kvec){ &grh, sizeof(grh) }, sizeof(grh));
	mlx5sim_span_fill(span, sizeof(grh), packet->payload, packet->length);
	complete_datagram(qp, packet);
}
