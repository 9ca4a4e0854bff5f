/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_COPY_H
#define _MLX5SIM_COPY_H

#include <linux/uio.h>

/* Whether a word that is aligned at one of these is aligned at the other. */
static inline bool mlx5sim_are_coaligned(const void *a, const void *b)
{
	return !(((unsigned long)a ^ (unsigned long)b) % sizeof(u64));
}

void mlx5sim_copy_to_host(void *to, const void *from, size_t length);
void mlx5sim_gather(void *to, const struct kvec *pieces, size_t length);

#endif /* _MLX5SIM_COPY_H */
