// SPDX-License-Identifier: GPL-2.0-only

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <string.h>

#include "raw.h"

#define BLOCK		64
#define ROCE_PORT	4791

void raw_sq_open(struct raw_sq *sq, struct ibv_qp *qp)
{
	struct mlx5dv_obj object = { .qp = { qp, &sq->dv } };

	*sq = (struct raw_sq){ .qpn = qp->qp_num };
	if (mlx5dv_init_obj(&object, MLX5DV_OBJ_QP))
		errx(1, "mlx5dv_init_obj");
}

void raw_sq_control(const struct raw_sq *sq, void *wqe, uint8_t opcode, uint8_t nr_segments)
{
	mlx5dv_set_ctrl_seg(wqe, sq->posted, opcode, 0, sq->qpn, MLX5_WQE_CTRL_CQ_UPDATE,
			    nr_segments, 0, 0);
}

void raw_sq_write(struct raw_sq *sq, const void *wqe, unsigned int nr_blocks)
{
	for (unsigned int i = 0; i < nr_blocks; i++)
		memcpy(sq->dv.sq.buf + sq->posted++ % sq->dv.sq.wqe_cnt * BLOCK, wqe + i * BLOCK,
		       BLOCK);
	__atomic_store_n(&sq->dv.dbrec[MLX5_SND_DBR], htobe32(sq->posted), __ATOMIC_SEQ_CST);
}

void raw_sq_ring(const struct raw_sq *sq, const void *wqe)
{
	__atomic_store_n((uint64_t *)sq->dv.bf.reg, *(const uint64_t *)wqe, __ATOMIC_SEQ_CST);
}

void raw_sq_post(struct raw_sq *sq, const void *wqe, unsigned int nr_blocks)
{
	raw_sq_write(sq, wqe, nr_blocks);
	raw_sq_ring(sq, wqe);
}

/* A tap on the near end of the pair. What is injected there arrives at the far one. */
int wire_open(void)
{
	struct sockaddr_ll address = {
		.sll_family = AF_PACKET,
		.sll_protocol = htons(ETH_P_ALL),
		.sll_ifindex = if_nametoindex("sim-near"),
	};
	int wire = socket(AF_PACKET, SOCK_RAW, 0);

	if (bind(wire, (void *)&address, sizeof(address)))
		err(1, "sim-near");
	return wire;
}

/* The next RoCE frame that the near link sends. */
void wire_capture(int wire, struct frame *frame)
{
	struct sockaddr_ll from;
	const struct udphdr *udp;

	do {
		frame->size = recvfrom(wire, frame->bytes, sizeof(frame->bytes), 0, (void *)&from,
				       &(socklen_t){ sizeof(from) });
		udp = (void *)frame->bytes + (frame->bytes[AT_IP] >> 4 == 4 ? AT_UDP : AT_IP + 40);
	} while (from.sll_pkttype != PACKET_OUTGOING || udp->dest != htons(ROCE_PORT));
}

static uint32_t crc32(uint32_t crc, const uint8_t *bytes, size_t size)
{
	static uint32_t table[256];

	for (int i = 1; !table[255] && i < 256; i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
	}
	while (size--)
		crc = crc >> 8 ^ table[(crc ^ *bytes++) & 0xff];
	return crc;
}

/* Make an IPv4 frame's lengths, checksum and ICRC right for its size. */
void frame_seal(struct frame *frame)
{
	static const int variant[] = { AT_IP + 1, AT_IP + 8, AT_IP + 10, AT_IP + 11, AT_UDP + 6,
				       AT_UDP + 7, AT_BTH + 4 };
	struct iphdr ip;
	struct frame masked;
	uint32_t sum = 0, crc;

	memcpy(&ip, frame->bytes + AT_IP, sizeof(ip));
	ip.tot_len = htons(frame->size - AT_IP);
	ip.check = 0;
	memcpy(frame->bytes + AT_IP, &ip, sizeof(ip));
	for (int i = AT_IP; i < AT_UDP; i += 2)
		sum += frame->bytes[i] << 8 | frame->bytes[i + 1];
	ip.check = htons(~(sum % 0xffff));
	memcpy(frame->bytes + AT_IP, &ip, sizeof(ip));
	frame->bytes[AT_UDP + 4] = (frame->size - AT_UDP) >> 8;
	frame->bytes[AT_UDP + 5] = frame->size - AT_UDP;

	masked = *frame;
	memset(masked.bytes + AT_IP - 8, 0xff, 8);
	for (size_t i = 0; i < sizeof(variant) / sizeof(*variant); i++)
		masked.bytes[variant[i]] = 0xff;
	crc = htole32(~crc32(~0, masked.bytes + AT_IP - 8, frame->size - 4 - (AT_IP - 8)));
	memcpy(frame->bytes + frame->size - 4, &crc, 4);
}

void wire_inject(int wire, const struct frame *frame)
{
	if (send(wire, frame->bytes, frame->size, 0) < 0 && errno != ENOBUFS)
		err(1, "sim-near");
}
