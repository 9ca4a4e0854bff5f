// SPDX-License-Identifier: GPL-2.0-only
/*
 * Seeded random WQEs and packets, for STRESS_SECONDS or else for a fixed number of
 * rounds. Each starts out well formed, so that it gets past the first checks, and then
 * has a few bytes changed. Memory that no key lets anyone write must stay as it is.
 */

#include <arpa/inet.h>

#include "linked.h"
#include "raw.h"

#define SHORT_RUN	150
#define WRITABLE	(BUFFER_SIZE / 4)

static const enum ibv_qp_type types[] = { IBV_QPT_RC, IBV_QPT_UC, IBV_QPT_UD, IBV_QPT_RC };

/* The second quarter of an end's buffer is writable, and the rest only readable. */
struct victim {
	struct end end;
	struct raw_sq sq;
	uint32_t keys[4];
};

static struct victim victims[ARRAY_SIZE(types)][2];
static unsigned int care;
static long statuses[IBV_WC_GENERAL_ERR + 1];

static uint32_t below(uint32_t limit)
{
	return random() % limit;
}

/* The first error ends a QP, so some rounds make few, and get further. */
static bool slips(uint32_t odds)
{
	return !below(odds * care);
}

static uint32_t some_length(void)
{
	return below(4) ? below(1 << below(14)) : MTU;
}

/* Mostly inside the writable part, and often at one of its edges. */
static uint64_t some_address(const struct victim *v)
{
	uint32_t offset = slips(4) ? below(2) * WRITABLE - below(2 * MTU) : below(WRITABLE / 2);

	return ((uintptr_t)v->end.buffer + WRITABLE + (int32_t)offset) & (slips(4) ? ~0UL : ~7UL);
}

static uint32_t some_key(const struct victim *v)
{
	return v->keys[slips(3) ? below(ARRAY_SIZE(v->keys)) : 0];
}

static void mangle(uint8_t *bytes, size_t size)
{
	while (slips(4))
		bytes[below(size)] ^= below(2) ? 1 << below(8) : random();
}

static void *put_bind(struct victim *v, struct mlx5_wqe_ctrl_seg *ctrl)
{
	struct mlx5_wqe_umr_ctrl_seg *umr = (void *)(ctrl + 1);
	struct mlx5_wqe_mkey_context_seg *mkey = (void *)(umr + 1);
	struct mlx5_wqe_umr_klm_seg *klm = (void *)(mkey + 1);
	int type = slips(2);

	ctrl->imm = htobe32(v->keys[2 + type]);
	umr->flags = MLX5_WQE_UMR_CTRL_FLAG_INLINE | type * MLX5_WQE_UMR_CTRL_FLAG_CHECK_QPN;
	umr->mkey_mask = htobe64(MLX5_WQE_UMR_CTRL_MKEY_MASK_FREE |
				 type * MLX5_WQE_UMR_CTRL_MKEY_MASK_QPN);
	mkey->free = below(3) ? 0 : MLX5_WQE_MKEY_CONTEXT_FREE;
	mkey->access_flags = random();
	mkey->start_addr = htobe64(some_address(v));
	mkey->len = htobe64(below(WRITABLE / 2));
	*klm = (struct mlx5_wqe_umr_klm_seg){ htobe32(WRITABLE), htobe32(v->keys[slips(2)]),
					      htobe64(some_address(v)) };
	return klm + 1;
}

static void *put_operation(struct victim *v, const struct victim *peer, uint8_t opcode, void *at)
{
	bool is_atomic = opcode == MLX5_OPCODE_ATOMIC_CS || opcode == MLX5_OPCODE_ATOMIC_FA;

	if (v->end.ah) {
		struct mlx5dv_ah ah;

		mlx5dv_init_obj(&(struct mlx5dv_obj){ .ah = { v->end.ah, &ah } }, MLX5DV_OBJ_AH);
		memcpy(at, ah.av, sizeof(*ah.av));
		((struct mlx5_wqe_av *)at)->key.qkey.qkey = htobe32(QKEY);
		((struct mlx5_wqe_av *)at)->dqp_dct = htobe32(MLX5_EXTENDED_UD_AV | peer->sq.qpn);
		at += sizeof(*ah.av);
	} else if (is_atomic || opcode == MLX5_OPCODE_RDMA_READ ||
		   (opcode & ~1) == MLX5_OPCODE_RDMA_WRITE) {
		*(struct mlx5_wqe_raddr_seg *)at = (struct mlx5_wqe_raddr_seg){
			htobe64(some_address(peer)), htobe32(some_key(peer)) };
		at += is_atomic ? 32 : 16;
	}

	for (int n = is_atomic ? 1 : below(1 << below(4)) + 1; n--;) {
		uint32_t length = is_atomic ? 8 : some_length() / (v->end.ah ? 8 : 1) + 1;

		if (length < 60 && opcode < MLX5_OPCODE_RDMA_READ && below(2)) {
			*(uint32_t *)at = htobe32(MLX5_INLINE_SEG | length);
			at += (length + 19) / 16 * 16;
		} else {
			mlx5dv_set_data_seg(at, length, some_key(v), some_address(v));
			at += 16;
		}
	}
	return at;
}

static void post_wqe(struct victim *v, const struct victim *peer)
{
	static const uint8_t opcodes[] = {
		MLX5_OPCODE_NOP, MLX5_OPCODE_SEND, MLX5_OPCODE_SEND_IMM, MLX5_OPCODE_UMR,
		MLX5_OPCODE_RDMA_WRITE, MLX5_OPCODE_RDMA_WRITE_IMM, MLX5_OPCODE_RDMA_READ,
		MLX5_OPCODE_ATOMIC_CS, MLX5_OPCODE_ATOMIC_FA, MLX5_OPCODE_SEND_INVAL,
	};
	enum ibv_qp_type type = v->end.qp->qp_type;
	uint8_t opcode = opcodes[below(type == IBV_QPT_UD ? 3 : type == IBV_QPT_UC ? 6 : 10)];
	uint64_t wqe[128] = {};
	struct mlx5_wqe_ctrl_seg *ctrl = (void *)wqe;
	size_t size;
	__be32 imm;

	if (opcode == MLX5_OPCODE_SEND_INVAL && !slips(1))
		opcode = MLX5_OPCODE_SEND;
	ctrl->imm = htobe32(peer->keys[3]);
	size = (opcode == MLX5_OPCODE_UMR ? put_bind(v, ctrl) :
					    put_operation(v, peer, opcode, ctrl + 1)) - (void *)wqe;
	imm = ctrl->imm;
	raw_sq_control(&v->sq, wqe, opcode, size / 16);
	ctrl->imm = imm;
	ctrl->fm_ce_se |= below(4) ? 0 : random();
	mangle((uint8_t *)wqe, size);
	if (slips(100))
		v->sq.posted = random();
	raw_sq_post(&v->sq, wqe, (size + 63) / 64);
}

static void post_receive(struct victim *v)
{
	struct ibv_sge sges[MAX_SGE];
	struct ibv_recv_wr *bad, wr = { .sg_list = sges, .num_sge = 1 + below(MAX_SGE) };

	for (int i = 0; i < wr.num_sge; i++)
		sges[i] = (struct ibv_sge){ some_address(v),
					    slips(2) ? some_length() : WRITABLE / 2,
					    some_key(v) };
	mangle((uint8_t *)sges, sizeof(sges));
	if (v->end.srq)
		ibv_post_srq_recv(v->end.srq, &wr, &bad);
	else
		ibv_post_recv(v->end.qp, &wr, &bad);
}

static void put(uint8_t **at, uint64_t value, int size)
{
	while (size--)
		*(*at)++ = value >> 8 * size;
}

/* A packet for the far end, of any opcode, with a PSN that it may well be waiting for. */
static void inject_packet(int wire, struct frame frame, const struct victim *v)
{
	enum ibv_qp_type type = v->end.qp->qp_type;
	uint8_t *at = frame.bytes + AT_BTH, op = type == IBV_QPT_UD ? 4 + below(2) : below(24);
	uint32_t length = op % 6 < 2 || op == 13 || op == 14 ? MTU : some_length() % (MTU + 2);
	bool is_response = op >= 13 && op <= 18;
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	ibv_query_qp(v->end.qp, &attr, IBV_QP_RQ_PSN | IBV_QP_SQ_PSN, &init_attr);
	put(&at, op | (type == IBV_QPT_UD ? 0x60 : type == IBV_QPT_UC ? 0x20 : 0), 1);
	put(&at, (-length % 4) << 20 | 0xffff, 3);
	put(&at, below(50) ? v->sq.qpn : 1, 4);
	put(&at, below(2) << 7, 1);
	put(&at, (is_response ? attr.sq_psn - 1 : attr.rq_psn) + (below(3) ? 0 : below(9) - 6), 3);

	if (type == IBV_QPT_UD) {
		put(&at, (uint64_t)(below(20) ? QKEY : 0x80010000) << 32, 8);
	} else if (op == 6 || (op >= 10 && op <= 12) || op == 19 || op == 20) {
		put(&at, some_address(v), 8);
		put(&at, some_key(v), 4);
		put(&at, op == 6 || op == 12 ? 4 * some_length() : length, op < 19 ? 4 : 8);
		at += op < 19 ? 0 : 8;
	} else if (is_response && op != 14) {
		put(&at, (below(2) ? 0x1f : below(0x66)) << 24, 4);
		at += op == 18 ? 8 : 0;
	}
	if ((op < 12 && op % 6 % 2 && op % 6 > 1) || op > 21)
		put(&at, some_key(v), 4);
	if (op != 12 && (op < 17 || op > 20))
		at += (length + 3) & ~3;

	frame.size = at + 4 - frame.bytes;
	if (!below(30))
		frame.size = AT_BTH + below(80);
	mangle(frame.bytes + AT_BTH, 40);
	frame_seal(&frame);
	if (!below(20))
		mangle(frame.bytes, AT_PAYLOAD);
	wire_inject(wire, &frame);
}

static void arm(struct victim *v)
{
	struct end *end = &v->end;

	ibv_dereg_mr(end->mr);
	end->mr = ibv_reg_mr(end->pd, end->buffer + WRITABLE, WRITABLE,
			     ALL_ACCESS | IBV_ACCESS_MW_BIND);
	v->keys[0] = end->mr->rkey;
	v->keys[1] = ibv_reg_mr(end->pd, end->buffer, BUFFER_SIZE,
				IBV_ACCESS_REMOTE_READ | IBV_ACCESS_MW_BIND)->rkey;
	v->keys[2] = ibv_alloc_mw(end->pd, IBV_MW_TYPE_1)->rkey;
	v->keys[3] = ibv_alloc_mw(end->pd, IBV_MW_TYPE_2)->rkey;
	fill(end->buffer + WRITABLE, WRITABLE, random());
}

static void count_completions(struct victim *v)
{
	struct ibv_wc wc;

	while (ibv_poll_cq(v->end.send_cq, 1, &wc) == 1 || ibv_poll_cq(v->end.recv_cq, 1, &wc) == 1)
		statuses[wc.status]++;
}

static void play_round(struct victim *pair, int wire, const struct frame *model)
{
	bool is_wired = strcmp(pair[1].end.link, "near");

	reconnect(&pair[0].end, &pair[1].end);
	for (int i = 0; i < 2; i++) {
		raw_sq_open(&pair[i].sq, pair[i].end.qp);
		for (int n = below(16); n--;)
			post_receive(&pair[i]);
	}

	for (int n = 0; n < 24; n++) {
		int side = below(2);

		if (is_wired && below(2))
			inject_packet(wire, *model, &pair[1]);
		else
			post_wqe(&pair[side], &pair[!side]);
		count_completions(&pair[side]);
	}
	usleep(1000);
	count_completions(&pair[0]);
	count_completions(&pair[1]);
}

FIXTURE(fuzz) {
};

FIXTURE_SETUP(fuzz)
{
}

FIXTURE_TEARDOWN(fuzz)
{
}

TEST_F_TIMEOUT(fuzz, wqes_and_packets, 86400)
{
	const char *duration = getenv("STRESS_SECONDS") ?: "";
	double deadline = seconds() + atoi(duration);
	int wire = wire_open(), round;
	struct frame model;

	/* The library reports each failed completion. */
	setenv("MLX5_DEBUG_FILE", "/dev/null", true);

	for (size_t i = 0; i < ARRAY_SIZE(types); i++) {
		open_ends(&victims[i][0].end, &victims[i][1].end,
			  (struct wishes){ { "near", i < 3 ? "far" : "near" }, types[i],
					   .srq = i == 3, .timeout = 1 });
		if (!i) {
			post_send(&victims[i][0].end, IBV_WR_RDMA_WRITE, 0, 0);
			wire_capture(wire, &model);
			completion(victims[i][0].end.send_cq);
		}
		arm(&victims[i][0]);
		arm(&victims[i][1]);
	}

	for (round = 0; *duration ? seconds() < deadline : round < SHORT_RUN; round++) {
		struct victim *pair = victims[round % 5 % ARRAY_SIZE(types)];

		srandom(round);
		care = 1 << below(6);
		set_knob("near", "drop_ppm", round % 7 ? 0 : 100000);
		set_knob("near", "reorder_ppm", round % 3 ? 0 : 200000);
		set_knob("far", "duplicate_ppm", round % 4 ? 0 : 200000);
		play_round(pair, wire, &model);

		for (int i = 0; i < 2; i++) {
			ASSERT_TRUE(is_untouched(pair[i].end.buffer, WRITABLE) &&
				    is_untouched(pair[i].end.buffer + 2 * WRITABLE, 2 * WRITABLE))
				TH_LOG("round %d", round);
		}
	}

	TH_LOG("%d rounds, %ld packets on the wire", round, counter("far", "rx_packets"));
	for (size_t i = 0; i < ARRAY_SIZE(statuses); i++) {
		if (statuses[i])
			TH_LOG("%7ld %s", statuses[i], ibv_wc_status_str(i));
	}

	/* It got past the first checks, and not only past them. */
	EXPECT_LT(round, statuses[IBV_WC_SUCCESS]);
	EXPECT_TRUE(statuses[IBV_WC_LOC_QP_OP_ERR] && statuses[IBV_WC_LOC_PROT_ERR] &&
		    statuses[IBV_WC_REM_ACCESS_ERR] && counter("far", "rx_malformed"));
}
