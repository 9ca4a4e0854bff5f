/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_LIMITS_H
#define _MLX5SIM_LIMITS_H

#include <linux/sizes.h>

/* For each link. */
#define MLX5SIM_MAX_PD		65536
#define MLX5SIM_MAX_QP		65536
#define MLX5SIM_MAX_CQ		65536
#define MLX5SIM_MAX_SRQ		65536
#define MLX5SIM_MAX_MKEY	SZ_1M
#define MLX5SIM_MAX_ATTACHMENTS	8192
#define MLX5SIM_DM_SIZE		SZ_128K
/* An address vector has eight bits for the index. */
#define MLX5SIM_MAX_GID		256

/* For each context. */
#define MLX5SIM_MAX_UAR		4096

/* For each queue. A doorbell record counts in 16 bits. */
#define MLX5SIM_MAX_WR		32768
#define MLX5SIM_MAX_CQE		(SZ_4M - 1)
#define MLX5SIM_MAX_RD_ATOMIC	16

/* For each request. */
#define MLX5SIM_MAX_SEND_WQE	1024
#define MLX5SIM_MAX_RECV_WQE	512
#define MLX5SIM_MAX_SGE		30
#define MLX5SIM_MAX_MESSAGE	SZ_1G
#define MLX5SIM_MAX_FAST_PAGES	65536

/* A packet's payload: its size, and its pieces, of which each segment of a WQE can give two. */
#define MLX5SIM_MAX_MTU		SZ_4K
#define MLX5SIM_MAX_PIECES	128

#endif /* _MLX5SIM_LIMITS_H */
