/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Going round the library: WQEs put straight into a ring, and frames on the wire.
 */
#ifndef MLX5SIM_RAW_H
#define MLX5SIM_RAW_H

#include "ends.h"

struct raw_sq {
	struct mlx5dv_qp dv;
	uint32_t qpn;
	uint16_t posted;
};

void raw_sq_open(struct raw_sq *sq, struct ibv_qp *qp);
void raw_sq_control(const struct raw_sq *sq, void *wqe, uint8_t opcode, uint8_t nr_segments);
void raw_sq_write(struct raw_sq *sq, const void *wqe, unsigned int nr_blocks);
void raw_sq_ring(const struct raw_sq *sq, const void *wqe);
void raw_sq_post(struct raw_sq *sq, const void *wqe, unsigned int nr_blocks);

/* Where the parts of a frame are, over IPv4. */
#define AT_IP		14
#define AT_UDP		(AT_IP + 20)
#define AT_BTH		(AT_UDP + 8)
#define AT_PAYLOAD	(AT_BTH + 12)

struct frame {
	uint8_t bytes[1500];
	size_t size;
};

int wire_open(void);
void wire_capture(int wire, struct frame *frame);
void frame_seal(struct frame *frame);
void wire_inject(int wire, const struct frame *frame);

#endif /* MLX5SIM_RAW_H */
