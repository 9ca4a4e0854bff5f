/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Every kind of message, compared byte for byte, between the two links of each
 * variant. The file that includes this gives the variants.
 */

#include "linked.h"

#define TEST_TRAFFIC(name)	TEST_F_TIMEOUT(traffic, name, 300)

FIXTURE(traffic) {
	struct end a, b;
};

/*
 * @lossy are the links that lose what they send, which only ours can. With @only_pushes
 * there are no reads or atomics among what is lost.
 */
FIXTURE_VARIANT(traffic) {
	const char *from, *to, *lossy[2];
	bool ipv6, only_pushes;
};

static void set_faults(const FIXTURE_VARIANT(traffic) * variant, long ppm)
{
	for (int i = 0; i < 2 && variant->lossy[i]; i++) {
		set_knob(variant->lossy[i], "seed", 1 + i);
		set_knob(variant->lossy[i], "drop_ppm", ppm);
		set_knob(variant->lossy[i], "reorder_ppm", ppm);
		set_knob(variant->lossy[i], "duplicate_ppm", ppm);
	}
}

FIXTURE_SETUP(traffic)
{
	set_faults(variant, 0);
}

FIXTURE_TEARDOWN(traffic)
{
}

#define OPEN(...) \
	struct end *a = &self->a, *b = &self->b; \
	open_ends(a, b, (struct wishes){ { variant->from, variant->to }, .ipv6 = variant->ipv6, \
					 __VA_ARGS__ })

static const uint32_t sizes[] = { 0, 1, 3, 64, MAX_INLINE, MTU - 1, MTU, MTU + 1, 2 * MTU, 4099,
				  200001 };

/* Whether @to has exactly @from's bytes at @offset, and nothing around them. It is wiped. */
static bool was_copied(const struct end *from, struct end *to, uint32_t offset, uint32_t length)
{
	bool is_right = !memcmp(from->buffer + offset, to->buffer + offset, length);

	memset(to->buffer + offset, UNTOUCHED, length);
	return is_right && is_untouched(to->buffer, offset + length + 2 * MTU);
}

static void push_each_size(struct __test_metadata *_metadata, struct end *a, struct end *b,
			   enum ibv_wr_opcode opcode)
{
	bool has_imm = opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
	bool is_send = opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM;

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		uint32_t offset = 4093 + i, size = sizes[i];
		struct request request;
		struct ibv_wc wc;

		fill(a->buffer + offset, size, i + opcode);
		if (is_send || has_imm)
			post_recv(b, offset, is_send ? size + 7 : 0);
		prepare(&request, a, opcode, offset, size);
		if (size <= MAX_INLINE && i % 2 == 0)
			request.wr.send_flags |= IBV_SEND_INLINE;
		post(a, &request);

		wc = completion(a->send_cq);
		ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
		ASSERT_EQ(offset, wc.wr_id);
		ASSERT_EQ(is_send ? IBV_WC_SEND : IBV_WC_RDMA_WRITE, wc.opcode);

		if (is_send || has_imm) {
			wc = completion(b->recv_cq);
			ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
			ASSERT_EQ(offset, wc.wr_id);
			ASSERT_EQ(is_send ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM, wc.opcode);
			ASSERT_EQ(size, wc.byte_len);
			ASSERT_EQ(b->qp->qp_num, wc.qp_num);
			ASSERT_EQ(has_imm, !!(wc.wc_flags & IBV_WC_WITH_IMM));
			ASSERT_TRUE(!has_imm || wc.imm_data == ~size);
		}
		ASSERT_TRUE(was_copied(a, b, offset, size))
			TH_LOG("opcode %d, %u bytes", opcode, size);
	}
}

TEST_TRAFFIC(rc_sends_and_writes)
{
	OPEN();

	push_each_size(_metadata, a, b, IBV_WR_SEND);
	push_each_size(_metadata, a, b, IBV_WR_SEND_WITH_IMM);
	push_each_size(_metadata, a, b, IBV_WR_RDMA_WRITE);
	push_each_size(_metadata, a, b, IBV_WR_RDMA_WRITE_WITH_IMM);
}

TEST_TRAFFIC(uc_sends_and_writes)
{
	OPEN(.type = IBV_QPT_UC);

	push_each_size(_metadata, a, b, IBV_WR_SEND);
	push_each_size(_metadata, a, b, IBV_WR_RDMA_WRITE_WITH_IMM);
}

TEST_TRAFFIC(sends_to_an_srq)
{
	OPEN(.srq = true);

	/* Often enough for the library to relink its list. */
	for (int i = 0; i < 3 * DEPTH; i++) {
		post_recv(b, i, 1);
		post_send(a, IBV_WR_SEND, 0, 0);
		ASSERT_EQ(i, completion(b->recv_cq).wr_id);
		ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	}
	push_each_size(_metadata, a, b, IBV_WR_SEND);
}

TEST_TRAFFIC(reads)
{
	OPEN();

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		struct ibv_wc wc;

		fill(b->buffer + 77, sizes[i], i);
		post_send(a, IBV_WR_RDMA_READ, 77, sizes[i]);
		wc = completion(a->send_cq);
		ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
		ASSERT_EQ(IBV_WC_RDMA_READ, wc.opcode);
		ASSERT_EQ(sizes[i], wc.byte_len);
		ASSERT_TRUE(was_copied(b, a, 77, sizes[i]));
	}
}

TEST_TRAFFIC(atomics)
{
	const uint64_t first = 0x01020304050607ff, second = 0xa1a2a3a4a5a6a7a8;
	const struct {
		enum ibv_wr_opcode opcode;
		uint64_t compare_add, found, left;
	} steps[] = {
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, 0x102, first, first + 0x102 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, first, first + 0x102, first + 0x102 },
		{ IBV_WR_ATOMIC_CMP_AND_SWP, first + 0x102, first + 0x102, second },
	};
	OPEN();

	*(uint64_t *)b->buffer = first;
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		struct request request;

		prepare(&request, a, steps[i].opcode, 0, 8);
		request.wr.wr.atomic.compare_add = steps[i].compare_add;
		request.wr.wr.atomic.swap = second;
		post(a, &request);
		ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
		EXPECT_EQ(steps[i].found, *(uint64_t *)a->buffer);
		EXPECT_EQ(steps[i].left, *(uint64_t *)b->buffer);
	}
}

/* The receive buffer is dirty, and the answer goes by what the library makes of it. */
TEST_TRAFFIC(datagrams_and_their_answers)
{
	OPEN(.type = IBV_QPT_UD);

	for (size_t i = 0; sizes[i] <= MTU; i++) {
		struct request answer;
		struct ibv_wc wc;

		memset(b->buffer, 0x66, GRH_SIZE);
		fill(a->buffer + GRH_SIZE, sizes[i], i);
		post_recv(b, 0, GRH_SIZE + MTU);
		post_send(a, IBV_WR_SEND_WITH_IMM, GRH_SIZE, sizes[i]);
		ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);

		wc = completion(b->recv_cq);
		ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
		ASSERT_EQ(GRH_SIZE + sizes[i], wc.byte_len);
		ASSERT_EQ(a->qp->qp_num, wc.src_qp);
		ASSERT_EQ(~sizes[i], wc.imm_data);
		ASSERT_TRUE(wc.wc_flags & IBV_WC_GRH);

		prepare(&answer, b, IBV_WR_SEND, 0, 0);
		answer.wr.wr.ud.ah = ibv_create_ah_from_wc(b->pd, &wc, (void *)b->buffer, 1);
		ASSERT_NE(NULL, answer.wr.wr.ud.ah);
		post_recv(a, BUFFER_SIZE / 2, GRH_SIZE);
		post(b, &answer);
		ASSERT_EQ(IBV_WC_SUCCESS, completion(b->send_cq).status);
		ASSERT_EQ(b->qp->qp_num, completion(a->recv_cq).src_qp);

		memset(b->buffer, UNTOUCHED, GRH_SIZE);
		ASSERT_TRUE(was_copied(a, b, GRH_SIZE, sizes[i]));
	}
}

/* Those that a link has sent, and those that it has had. */
static long rnr_naks(const char *link)
{
	return counter(link, "out_of_buffer") + counter(link, "rnr_nak_retry_err");
}

TEST_TRAFFIC(a_send_waits_for_its_receive)
{
	long naks = rnr_naks(variant->lossy[0]);

	OPEN();

	fill(a->buffer, 3000, 1);
	post_send(a, IBV_WR_SEND, 0, 3000);
	ASSERT_TRUE(EVENTUALLY(rnr_naks(variant->lossy[0]) > naks + 2));
	ASSERT_TRUE(is_empty(a->send_cq));
	post_recv(b, 0, 3000);
	ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	ASSERT_EQ(3000, completion(b->recv_cq).byte_len);
	EXPECT_TRUE(was_copied(a, b, 0, 3000));
}

TEST_TRAFFIC(or_gives_up_waiting)
{
	OPEN(.no_rnr_retry = true);

	post_send(a, IBV_WR_SEND, 0, 10);
	post_send(a, IBV_WR_SEND, 0, 10);
	EXPECT_EQ(IBV_WC_RNR_RETRY_EXC_ERR, completion(a->send_cq).status);
	EXPECT_EQ(IBV_WC_WR_FLUSH_ERR, completion(a->send_cq).status);
}

TEST_TRAFFIC(a_remote_error_comes_back)
{
	struct request request;

	OPEN();

	prepare(&request, a, IBV_WR_RDMA_WRITE, 0, 3000);
	request.wr.wr.rdma.rkey ^= 1;
	fill(a->buffer, 3000, 1);
	post(a, &request);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, completion(a->send_cq).status);
	EXPECT_TRUE(is_untouched(b->buffer, BUFFER_SIZE));
}

#define SLOT		(BUFFER_SIZE / DEPTH)
#define NR_ROUNDS	6

static enum ibv_wr_opcode opcode_in_slot(int slot, bool only_pushes)
{
	static const enum ibv_wr_opcode mix[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE_WITH_IMM,
						  IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD };

	return mix[slot % (only_pushes ? 2 : 4)];
}

static bool pushes(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static uint32_t size_in_slot(enum ibv_wr_opcode opcode, int slot, int round)
{
	return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : (slot * 613 + round * 97) % SLOT;
}

/*
 * 5% of packets are lost, 5% overtaken and 5% doubled. A send that arrived twice would
 * take the next receive, and an atomic that was done twice would show in its sum.
 */
TEST_TRAFFIC(every_byte_arrives_once_and_in_order_despite_faults)
{
	static const char * const faults[] = { "injected_drops", "injected_reorders",
					       "injected_duplicates" };
	long before[ARRAY_SIZE(faults)];

	OPEN(.timeout = 14);

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		before[i] = counter(variant->lossy[0], faults[i]);
	set_faults(variant, 50000);

	for (int round = 0; round < NR_ROUNDS; round++) {
		static uint8_t was[2][BUFFER_SIZE];

		fill(a->buffer, BUFFER_SIZE, 2 * round);
		fill(b->buffer, BUFFER_SIZE, 2 * round + 1);
		memcpy(was[0], a->buffer, BUFFER_SIZE);
		memcpy(was[1], b->buffer, BUFFER_SIZE);

		for (int slot = 0; slot < DEPTH; slot++) {
			enum ibv_wr_opcode opcode = opcode_in_slot(slot, variant->only_pushes);

			if (pushes(opcode))
				post_recv(b, slot * SLOT, opcode == IBV_WR_SEND ? SLOT : 0);
			post_send(a, opcode, slot * SLOT, size_in_slot(opcode, slot, round));
		}

		for (int slot = 0; slot < DEPTH; slot++) {
			enum ibv_wr_opcode opcode = opcode_in_slot(slot, variant->only_pushes);
			uint32_t at = slot * SLOT, size = size_in_slot(opcode, slot, round);
			bool is_pushed = pushes(opcode);
			struct ibv_wc wc = completion(a->send_cq);

			ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
			ASSERT_EQ(at, wc.wr_id);
			if (is_pushed) {
				wc = completion(b->recv_cq);
				ASSERT_EQ(IBV_WC_SUCCESS, wc.status);
				ASSERT_EQ(at, wc.wr_id);
				ASSERT_EQ(size, wc.byte_len);
			}
			memcpy(was[is_pushed] + at, was[!is_pushed] + at, size);
			if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD)
				++*(uint64_t *)(was[1] + at);
		}
		ASSERT_EQ(0, memcmp(was[0], a->buffer, BUFFER_SIZE));
		ASSERT_EQ(0, memcmp(was[1], b->buffer, BUFFER_SIZE));
	}

	/* No late duplicate takes the next receive. */
	post_recv(b, 0, 2 * SLOT);
	post_send(a, IBV_WR_SEND, 0, SLOT + 1);
	EXPECT_EQ(SLOT + 1, completion(b->recv_cq).byte_len);

	for (size_t i = 0; i < ARRAY_SIZE(faults); i++)
		EXPECT_LT(before[i], counter(variant->lossy[0], faults[i]));
}
