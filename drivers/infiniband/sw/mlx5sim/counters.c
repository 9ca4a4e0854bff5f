// SPDX-License-Identifier: GPL-2.0-only
/*
 * What "rdma statistic" shows. A counter that a card has goes by the card's name.
 */

#include "mlx5sim.h"

static const struct rdma_stat_desc descs[MLX5SIM_NR_COUNTERS] = {
	[MLX5SIM_CNT_RX_WRITE_REQUESTS].name	= "rx_write_requests",
	[MLX5SIM_CNT_RX_READ_REQUESTS].name	= "rx_read_requests",
	[MLX5SIM_CNT_RX_ATOMIC_REQUESTS].name	= "rx_atomic_requests",
	[MLX5SIM_CNT_OUT_OF_BUFFER].name	= "out_of_buffer",
	[MLX5SIM_CNT_OUT_OF_SEQUENCE].name	= "out_of_sequence",
	[MLX5SIM_CNT_DUPLICATE_REQUEST].name	= "duplicate_request",
	[MLX5SIM_CNT_RNR_NAK_RETRY_ERR].name	= "rnr_nak_retry_err",
	[MLX5SIM_CNT_PACKET_SEQ_ERR].name	= "packet_seq_err",
	[MLX5SIM_CNT_IMPLIED_NAK_SEQ_ERR].name	= "implied_nak_seq_err",
	[MLX5SIM_CNT_LOCAL_ACK_TIMEOUT_ERR].name = "local_ack_timeout_err",
	[MLX5SIM_CNT_REQ_CQE_ERROR].name	= "req_cqe_error",
	[MLX5SIM_CNT_RESP_CQE_ERROR].name	= "resp_cqe_error",
	[MLX5SIM_CNT_RX_ICRC].name		= "rx_icrc_encapsulated",
	[MLX5SIM_CNT_TX_PACKETS].name		= "tx_packets",
	[MLX5SIM_CNT_RX_PACKETS].name		= "rx_packets",
	[MLX5SIM_CNT_DIRECT_PACKETS].name	= "direct_packets",
	[MLX5SIM_CNT_TX_DROPPED].name		= "tx_dropped",
	[MLX5SIM_CNT_RX_FILTERED].name		= "rx_filtered",
	[MLX5SIM_CNT_RX_OVERFLOW].name		= "rx_overflow",
	[MLX5SIM_CNT_RX_MALFORMED].name		= "rx_malformed",
	[MLX5SIM_CNT_RX_UNWANTED].name		= "rx_unwanted",
	[MLX5SIM_CNT_INJECTED_DROPS].name	= "injected_drops",
	[MLX5SIM_CNT_INJECTED_DUPLICATES].name	= "injected_duplicates",
	[MLX5SIM_CNT_INJECTED_REORDERS].name	= "injected_reorders",
	[MLX5SIM_CNT_DOORBELL_FAULTS].name	= "doorbell_faults",
};

/* They cost nothing to read, so the core is not to cache them. */
struct rdma_hw_stats *mlx5sim_alloc_hw_port_stats(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(descs, ARRAY_SIZE(descs), 0);
}

int mlx5sim_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port,
			 int index)
{
	for (int i = 0; i < MLX5SIM_NR_COUNTERS; i++)
		stats->value[i] = atomic_long_read(&to_sim_dev(ibdev)->counters[i]);
	return MLX5SIM_NR_COUNTERS;
}
