/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_RATE_H
#define _MLX5SIM_RATE_H

#include <linux/bits.h>
#include <rdma/ib_verbs.h>

/* The hardware's code for "as fast as the port goes". */
#define MLX5SIM_RATE_UNLIMITED		0

/* A support mask has bit N set if the device can pace to code N. */
#define MLX5SIM_RATE_SUPPORT_ALL	GENMASK(15, 1)

int mlx5sim_rate_to_code(u8 rate, u16 support);
enum ib_rate mlx5sim_code_to_rate(u8 code);

#endif /* _MLX5SIM_RATE_H */
