// SPDX-License-Identifier: GPL-2.0-only
/*
 * Keys: a wrong key, range or access right never touches memory.
 */

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "pair.h"

#define START	8192
#define LENGTH	3000

enum flaw { WRONG_KEY, FREED_KEY, OTHER_PD, STARTS_EARLY, ENDS_LATE, WRAPS, NO_RIGHT, NR_FLAWS };

/* A key for the LENGTH bytes at START, which is as good as it can be with that flaw. */
static uint32_t flawed_key(struct end *end, enum flaw flaw, int right, uint64_t *addr)
{
	struct ibv_pd *pd = flaw == OTHER_PD ? ibv_alloc_pd(end->context) : end->pd;
	int access = flaw != NO_RIGHT ? ALL_ACCESS :
		     right == IBV_ACCESS_LOCAL_WRITE ? IBV_ACCESS_REMOTE_READ : ALL_ACCESS & ~right;
	struct ibv_mr *mr = ibv_reg_mr(pd, end->buffer + START + (flaw == STARTS_EARLY),
				       (right == IBV_ACCESS_REMOTE_ATOMIC ? 8 : LENGTH) -
				       (flaw == ENDS_LATE), access);
	uint32_t key = mr->lkey ^ (flaw == WRONG_KEY);

	*addr = flaw == WRAPS ? -8 : (uintptr_t)end->buffer + START;
	if (flaw == FREED_KEY)
		ibv_dereg_mr(mr);
	return key;
}

TEST_PAIR(flawed_remote_keys)
{
	const struct {
		enum ibv_wr_opcode opcode;
		int right;
	} operations[] = {
		{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE },
		{ IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC },
	};
	static uint8_t was[LENGTH];

	OPEN();
	fill(was, LENGTH, 1);
	memcpy(a->buffer, was, LENGTH);

	for (size_t i = 0; i < ARRAY_SIZE(operations) * NR_FLAWS; i++) {
		int right = operations[i / NR_FLAWS].right;
		bool is_atomic = right == IBV_ACCESS_REMOTE_ATOMIC;
		struct request request;
		struct ibv_send_wr *wr = &request.wr;

		prepare(&request, a, operations[i / NR_FLAWS].opcode, 0, is_atomic ? 8 : LENGTH);
		if (is_atomic)
			wr->wr.atomic.rkey = flawed_key(b, i % NR_FLAWS, right,
							&wr->wr.atomic.remote_addr);
		else
			wr->wr.rdma.rkey = flawed_key(b, i % NR_FLAWS, right,
						      &wr->wr.rdma.remote_addr);
		post(a, &request);

		ASSERT_EQ(IBV_WC_REM_ACCESS_ERR, completion(a->send_cq).status)
			TH_LOG("case %zu", i);
		ASSERT_TRUE(gets_event(b->context, IBV_EVENT_QP_ACCESS_ERR));
		ASSERT_EQ(IBV_QPS_ERR, state_of(b->qp));
		ASSERT_TRUE(is_untouched(b->buffer, BUFFER_SIZE));
		ASSERT_EQ(0, memcmp(a->buffer, was, LENGTH));
		reconnect(a, b);
	}
}

TEST_PAIR(flawed_local_keys)
{
	OPEN();

	for (enum flaw flaw = 0; flaw < NR_FLAWS; flaw++) {
		struct ibv_sge sge = { .length = LENGTH };
		struct ibv_recv_wr *bad, receive = { .sg_list = &sge, .num_sge = 1 };
		struct request read;

		fill(b->buffer, BUFFER_SIZE, 1);
		sge.lkey = flawed_key(a, flaw, IBV_ACCESS_LOCAL_WRITE, &sge.addr);
		prepare(&read, a, IBV_WR_RDMA_READ, 0, 1);
		read.sges[0] = sge;
		post(a, &read);
		ASSERT_EQ(IBV_WC_LOC_PROT_ERR, completion(a->send_cq).status);
		ASSERT_TRUE(is_untouched(a->buffer, BUFFER_SIZE));
		reconnect(a, b);

		/* A receive fails at the packet that needs the bad part, so make that the first. */
		sge.addr += flaw == ENDS_LATE ? LENGTH - MTU : 0;
		ASSERT_EQ(0, ibv_post_recv(a->qp, &receive, &bad));
		post_send(b, IBV_WR_SEND, 0, MTU);
		ASSERT_EQ(IBV_WC_LOC_PROT_ERR, completion(a->recv_cq).status);
		ASSERT_EQ(IBV_WC_REM_OP_ERR, completion(b->send_cq).status);
		ASSERT_TRUE(is_untouched(a->buffer, BUFFER_SIZE));
		reconnect(a, b);
	}
}

TEST_PAIR(the_qp_must_allow_it_too)
{
	OPEN(.no_remote_access = true);

	fill(a->buffer, LENGTH, 1);
	post_send(a, IBV_WR_RDMA_WRITE, 0, LENGTH);
	EXPECT_EQ(IBV_WC_REM_INV_REQ_ERR, completion(a->send_cq).status);
	EXPECT_TRUE(is_untouched(b->buffer, BUFFER_SIZE));
}

TEST_PAIR(reads_and_atomics_need_responder_resources)
{
	OPEN(.no_responder_resources = true);

	post_send(a, IBV_WR_RDMA_WRITE, 0, 8);
	EXPECT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	post_send(a, IBV_WR_RDMA_READ, 0, 8);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, completion(a->send_cq).status);

	reconnect(a, b);
	post_send(a, IBV_WR_ATOMIC_FETCH_AND_ADD, 0, 8);
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, completion(a->send_cq).status);
	EXPECT_TRUE(is_untouched(b->buffer, BUFFER_SIZE));
}

TEST_PAIR(a_send_stops_at_the_end_of_its_receive)
{
	OPEN();

	fill(a->buffer, LENGTH, 1);
	post_recv(b, 0, LENGTH - 1);
	post_send(a, IBV_WR_SEND, 0, LENGTH);
	EXPECT_EQ(IBV_WC_LOC_LEN_ERR, completion(b->recv_cq).status);
	EXPECT_EQ(IBV_WC_REM_INV_REQ_ERR, completion(a->send_cq).status);
	EXPECT_TRUE(is_untouched(b->buffer + LENGTH - 1, MTU));
}

static enum ibv_wc_status write_by(uint32_t rkey, uint32_t offset, uint32_t length)
{
	struct request request;
	enum ibv_wc_status status;

	fill(a->buffer + offset, length, rkey);
	prepare(&request, a, IBV_WR_RDMA_WRITE, offset, length);
	request.wr.wr.rdma.rkey = rkey;
	post(a, &request);
	status = completion(a->send_cq).status;
	if (status)
		reconnect(a, b);
	return status;
}

static enum ibv_wc_status bind_window(struct ibv_qp *qp, struct ibv_mw *mw, struct ibv_mr *mr)
{
	struct ibv_mw_bind_info part = { mr, (uintptr_t)b->buffer + START, LENGTH,
					 IBV_ACCESS_REMOTE_WRITE };
	struct ibv_send_wr *bad, wr = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), part },
	};

	mw->rkey = ibv_post_send(qp, &wr, &bad) ? 0 : wr.bind_mw.rkey;
	return completion(b->send_cq).status;
}

TEST_PAIR(a_window_gives_its_part_until_it_is_invalidated)
{
	struct request invalidate;
	struct ibv_mw *mw;
	struct ibv_wc wc;

	OPEN();
	mw = ibv_alloc_mw(b->pd, IBV_MW_TYPE_2);
	ASSERT_EQ(IBV_WC_REM_ACCESS_ERR, write_by(mw->rkey, START, 1));
	ASSERT_EQ(IBV_WC_SUCCESS, bind_window(b->qp, mw, b->mr));
	ASSERT_EQ(IBV_WC_REM_ACCESS_ERR, write_by(mw->rkey, START - 1, 2));
	ASSERT_EQ(IBV_WC_REM_ACCESS_ERR, write_by(mw->rkey, START, LENGTH + 1));
	ASSERT_TRUE(is_untouched(b->buffer, BUFFER_SIZE));
	ASSERT_EQ(IBV_WC_SUCCESS, write_by(mw->rkey, START + 5, LENGTH - 5));
	ASSERT_EQ(0, memcmp(a->buffer + START + 5, b->buffer + START + 5, LENGTH - 5));

	post_recv(b, 0, 0);
	prepare(&invalidate, a, IBV_WR_SEND_WITH_INV, 0, 0);
	invalidate.wr.invalidate_rkey = mw->rkey;
	post(a, &invalidate);
	ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	wc = completion(b->recv_cq);
	ASSERT_TRUE(wc.wc_flags & IBV_WC_WITH_INV);
	ASSERT_EQ(mw->rkey, wc.invalidated_rkey);
	ASSERT_EQ(IBV_WC_REM_ACCESS_ERR, write_by(mw->rkey, START, 1));
}

TEST_PAIR(a_window_gives_no_more_than_its_region_and_its_qp)
{
	struct ibv_qp *other;
	struct ibv_mw *mw;
	struct ibv_mr *mr;

	OPEN();
	mw = ibv_alloc_mw(b->pd, IBV_MW_TYPE_2);
	mr = ibv_reg_mr(b->pd, b->buffer, BUFFER_SIZE, IBV_ACCESS_MW_BIND);
	ASSERT_EQ(IBV_WC_MW_BIND_ERR, bind_window(b->qp, mw, mr));
	reconnect(a, b);

	mr = ibv_reg_mr(b->pd, b->buffer, BUFFER_SIZE, ALL_ACCESS | IBV_ACCESS_MW_BIND);
	ASSERT_EQ(IBV_WC_SUCCESS, bind_window(b->qp, mw, mr));
	ASSERT_EQ(0, ibv_dereg_mr(mr));
	ASSERT_EQ(IBV_WC_REM_ACCESS_ERR, write_by(mw->rkey, START, LENGTH));

	other = new_qp(b);
	connect_qp(b, other, 0);
	mw = ibv_alloc_mw(b->pd, IBV_MW_TYPE_2);
	ASSERT_EQ(IBV_WC_SUCCESS, bind_window(other, mw, b->mr));
	ASSERT_EQ(IBV_WC_REM_ACCESS_ERR, write_by(mw->rkey, START, LENGTH));
	ASSERT_TRUE(is_untouched(b->buffer, BUFFER_SIZE));
}

TEST_PAIR(registering_again_cannot_make_a_read_only_page_writable)
{
	void *page = mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_mr *mr;

	OPEN();
	mr = ibv_reg_mr(b->pd, page, 1, IBV_ACCESS_REMOTE_READ);
	ASSERT_NE(NULL, mr);
	EXPECT_NE(0, ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS));
}

TEST_PAIR(a_read_only_region_becomes_writable_only_with_a_new_translation)
{
	const int change_both = IBV_REREG_MR_CHANGE_ACCESS | IBV_REREG_MR_CHANGE_TRANSLATION;
	struct ibv_mr *mr;

	OPEN();
	mr = ibv_reg_mr(b->pd, b->buffer, LENGTH, IBV_ACCESS_REMOTE_READ);
	ASSERT_NE(NULL, mr);
	EXPECT_TRUE(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ALL_ACCESS) &&
		    errno == EACCES);
	ASSERT_EQ(0, ibv_rereg_mr(mr, change_both, NULL, b->buffer, LENGTH, ALL_ACCESS));
	EXPECT_EQ(IBV_WC_SUCCESS, write_by(mr->rkey, 0, LENGTH));
}

TEST_PAIR(a_region_can_go_in_the_middle_of_a_read)
{
	OPEN(.static_rate = IBV_RATE_2_5_GBPS);
	set_knob("near", "time_scale", 10000);

	fill(b->buffer, BUFFER_SIZE, 1);
	post_send(a, IBV_WR_RDMA_READ, 0, BUFFER_SIZE);
	ASSERT_TRUE(EVENTUALLY(!is_untouched(a->buffer, MTU)));
	ASSERT_EQ(0, ibv_dereg_mr(b->mr));
	EXPECT_EQ(IBV_WC_REM_ACCESS_ERR, completion(a->send_cq).status);
}

static long pinned_kib(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	long kib = -1;

	while (fgets(line, sizeof(line), status) && sscanf(line, "VmPin: %ld", &kib) != 1)
		;
	fclose(status);
	return kib;
}

TEST_PAIR(pinned_memory_is_limited_and_given_back)
{
	struct ibv_qp_init_attr qp_attr = { .qp_type = IBV_QPT_RC, .cap = { 1024, 1024, 1, 1 } };
	struct ibv_srq_init_attr srq_attr = { .attr = { 4096, 1 } };
	struct rlimit limit;
	long pinned;

	OPEN();
	pinned = pinned_kib();
	limit = (struct rlimit){ (pinned + 64) << 10, (pinned + 64) << 10 };
	qp_attr.send_cq = a->send_cq;
	qp_attr.recv_cq = a->recv_cq;
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &limit));
	ASSERT_EQ(0, setuid(65534));

	EXPECT_TRUE(!ibv_reg_mr(a->pd, a->buffer, BUFFER_SIZE, 0) && errno == ENOMEM);
	EXPECT_TRUE(!ibv_create_cq(a->context, 4096, NULL, NULL, 0) && errno == ENOMEM);
	EXPECT_TRUE(!ibv_create_qp(a->pd, &qp_attr) && errno == ENOMEM);
	EXPECT_TRUE(!ibv_create_srq(a->pd, &srq_attr) && errno == ENOMEM);
	EXPECT_EQ(ENOMEM, ibv_resize_cq(a->send_cq, 4096));
	EXPECT_EQ(pinned, pinned_kib());

	EXPECT_EQ(0, ibv_destroy_qp(new_qp(a)));
	EXPECT_EQ(pinned, pinned_kib());
}
