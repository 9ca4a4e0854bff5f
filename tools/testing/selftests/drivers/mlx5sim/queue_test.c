// SPDX-License-Identifier: GPL-2.0-only
/*
 * Queues: their states, their doorbells, their events and their pace.
 */

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <sys/stat.h>

#include "pair.h"

/* The CQ of the next event, or NULL if there is none for a minute. */
static struct ibv_cq *next_cq_event(struct end *end)
{
	struct pollfd fd = { .fd = end->channel->fd, .events = POLLIN };
	struct ibv_cq *cq = NULL;
	void *context;

	if (poll(&fd, 1, 60000) == 1)
		ibv_get_cq_event(end->channel, &cq, &context);
	return cq;
}

static bool gets_receive_event(struct end *end)
{
	return next_cq_event(end) == end->recv_cq;
}

/* Make the send CQ raise an event. One that the receive CQ had raised would come first. */
static bool has_no_receive_event(struct end *end)
{
	bool is_first;

	if (ibv_req_notify_cq(end->send_cq, false))
		abort();
	post_send(end, IBV_WR_RDMA_WRITE, 0, 0);
	is_first = next_cq_event(end) == end->send_cq;
	completion(end->send_cq);
	return is_first;
}

static void exchange(int flags)
{
	struct request request;

	post_recv(b, 0, 2 * GRH_SIZE);
	prepare(&request, a, IBV_WR_SEND, 0, 1);
	request.wr.send_flags |= flags;
	post(a, &request);
	if (completion(a->send_cq).status)
		abort();
}

TEST_PAIR(one_event_for_each_request)
{
	OPEN();

	exchange(0);
	completion(b->recv_cq);
	ASSERT_TRUE(has_no_receive_event(b));

	/* More rounds than the library has sequence numbers. */
	for (int i = 0; i < 6; i++) {
		ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, false));
		ASSERT_TRUE(has_no_receive_event(b));
		exchange(0);
		exchange(0);
		ASSERT_TRUE(gets_receive_event(b));
		ASSERT_TRUE(has_no_receive_event(b));
		completion(b->recv_cq);
		completion(b->recv_cq);
	}
}

/* The first request leaves the doorbell record as the library first wrote it. */
TEST_PAIR(an_unpolled_completion_answers_one_request)
{
	OPEN();

	exchange(0);
	ASSERT_TRUE(has_no_receive_event(b));
	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, false));
	ASSERT_TRUE(gets_receive_event(b));
	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, false));
	EXPECT_TRUE(has_no_receive_event(b));
}

TEST_PAIR(solicited_events)
{
	OPEN();

	ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, true));
	exchange(0);
	ASSERT_TRUE(has_no_receive_event(b));
	exchange(IBV_SEND_SOLICITED);
	EXPECT_TRUE(gets_receive_event(b));
}

TEST_PAIR(the_wider_of_two_requests_holds)
{
	OPEN();

	/* So that at first, the CQ is not among those that the driver expects to ring. */
	for (int i = 0; i < 50; i++)
		ASSERT_NE(NULL, ibv_create_cq(b->context, 1, NULL, NULL, 0));

	for (int i = 0; i < 200; i++) {
		ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, i % 2));
		ASSERT_EQ(0, ibv_req_notify_cq(b->recv_cq, !(i % 2)));
		exchange(0);
		ASSERT_TRUE(gets_receive_event(b))
			TH_LOG("round %d", i);
		completion(b->recv_cq);
	}
}

TEST_PAIR(resizing_keeps_completions_in_order)
{
	uint32_t posted = 0, polled = 0;

	OPEN();

	for (int round = 0; round < 12; round++) {
		for (int i = 0; i < 7; i++) {
			post_recv(b, posted++, 0);
			post_send(a, IBV_WR_SEND, 0, 0);
			completion(a->send_cq);
		}
		ASSERT_EQ(EINVAL, ibv_resize_cq(b->recv_cq, 3));
		ASSERT_EQ(0, ibv_resize_cq(b->recv_cq, 500));
		ASSERT_EQ(0, ibv_resize_cq(b->recv_cq, 15 << round % 3));
		while (polled + round % 5 < posted)
			ASSERT_EQ(polled++, completion(b->recv_cq).wr_id);
	}
}

TEST_PAIR(resizing_counts_what_was_just_posted)
{
	OPEN(.type = IBV_QPT_UC);

	for (int round = 0; round < 200; round++) {
		for (int i = 0; i < 2; i++)
			post_send(a, IBV_WR_RDMA_WRITE, i, 0);
		ASSERT_EQ(EINVAL, ibv_resize_cq(a->send_cq, 1));
		for (int i = 0; i < 2; i++)
			ASSERT_EQ(i, completion(a->send_cq).wr_id);
	}
}

TEST_PAIR(an_overrun_stops_the_cq_and_its_qp)
{
	OPEN();

	ASSERT_EQ(0, ibv_resize_cq(a->send_cq, 3));
	for (int i = 0; i < 5; i++)
		post_send(a, IBV_WR_RDMA_WRITE, i, 0);
	EXPECT_TRUE(gets_event(a->context, IBV_EVENT_CQ_ERR));
	EXPECT_TRUE(gets_event(a->context, IBV_EVENT_QP_FATAL));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(i, completion(a->send_cq).wr_id);
	EXPECT_TRUE(is_empty(a->send_cq));
}

TEST_PAIR(sixteen_bit_counters_wrap)
{
	OPEN(.type = IBV_QPT_UC);

	for (int i = 0; i < 66000 / DEPTH; i++) {
		for (int j = 0; j < DEPTH; j++) {
			post_recv(b, j, 0);
			post_send(a, IBV_WR_SEND, j, 0);
		}
		for (int j = 0; j < DEPTH; j++) {
			ASSERT_EQ(j, completion(a->send_cq).wr_id);
			ASSERT_EQ(j, completion(b->recv_cq).wr_id);
		}
	}
}

/* Far more QPs than a page has registers or a look takes in, rung in no order. */
TEST_PAIR(no_doorbell_is_lost_among_many_qps)
{
	static struct ibv_qp *qps[400];

	OPEN(.type = IBV_QPT_UD);
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		qps[i] = new_qp(a);
		connect_qp(a, qps[i], 0);
	}

	for (int round = 0; round < 100; round++) {
		for (int i = 0; i <= round % 50; i++) {
			a->qp = qps[random() % ARRAY_SIZE(qps)];
			post_send(a, IBV_WR_SEND, 0, 0);
		}
		for (int i = 0; i <= round % 50; i++)
			ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	}
}

TEST_PAIR(an_idle_doorbell_is_trapped_and_not_polled)
{
	long faults;

	OPEN();
	exchange(0);
	faults = counter("near", "doorbell_faults");
	ASSERT_TRUE(EVENTUALLY((exchange(0), completion(b->recv_cq),
				counter("near", "doorbell_faults") > faults + 2)));
}

TEST_PAIR(a_failed_qp_flushes_all_that_is_posted_even_later)
{
	OPEN();

	post_recv(a, 1, 1);
	post_send(a, IBV_WR_SEND, 2, 1);
	set_state(a->qp, IBV_QPS_ERR);
	for (int id = 1; id < 6; id += 2) {
		struct ibv_wc receive = completion(a->recv_cq), send = completion(a->send_cq);

		ASSERT_TRUE(receive.wr_id == id && receive.status == IBV_WC_WR_FLUSH_ERR);
		ASSERT_TRUE(send.wr_id == id + 1 && send.status == IBV_WC_WR_FLUSH_ERR);
		post_recv(a, id + 2, 1);
		post_send(a, IBV_WR_SEND, id + 3, 1);
	}
}

TEST_PAIR(a_failed_qp_leaves_its_srq_alone)
{
	OPEN(.srq = true);

	post_recv(b, 1, 1);
	set_state(b->qp, IBV_QPS_ERR);
	ASSERT_TRUE(gets_event(b->context, IBV_EVENT_QP_LAST_WQE_REACHED));
	reconnect(a, b);
	post_send(a, IBV_WR_SEND, 0, 1);
	EXPECT_EQ(1, completion(b->recv_cq).wr_id);
}

TEST_PAIR(a_silent_peer_is_tried_eight_times)
{
	long drops = counter("near", "injected_drops");

	OPEN(.timeout = 1);
	set_knob("near", "drop_ppm", 1000000);
	post_send(a, IBV_WR_SEND, 0, 1);
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, completion(a->send_cq).status);
	EXPECT_EQ(drops + 8, counter("near", "injected_drops"));
}

TEST_PAIR(a_send_queue_cannot_be_drained)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD };

	OPEN();
	EXPECT_EQ(EINVAL, ibv_modify_qp(a->qp, &attr, IBV_QP_STATE));
	EXPECT_EQ(IBV_QPS_RTS, state_of(a->qp));
}

/* The write changes what the read fetches, and only the fence holds it back. */
TEST_PAIR(a_fence_waits_for_a_read)
{
	struct request read, write;

	OPEN();
	memset(a->buffer, 0, BUFFER_SIZE);
	prepare(&write, a, IBV_WR_RDMA_WRITE, BUFFER_SIZE - 1, 1);
	write.wr.wr.rdma.remote_addr--;
	write.wr.send_flags |= IBV_SEND_FENCE;
	prepare(&read, a, IBV_WR_RDMA_READ, 0, BUFFER_SIZE - 1);
	read.wr.next = &write.wr;
	post(a, &read);

	ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	EXPECT_TRUE(is_untouched(a->buffer, BUFFER_SIZE - 1));
	EXPECT_EQ(0, b->buffer[BUFFER_SIZE - 2]);
}

/* Give a another QP, and connect it. Returns false if the device has none so large. */
static bool replace_qp(uint32_t max_sge, uint32_t max_inline)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = a->qp->qp_type,
		.send_cq = a->send_cq,
		.recv_cq = a->recv_cq,
		.cap = { DEPTH, 1, max_sge, 1, max_inline },
	};
	struct ibv_qp *qp = ibv_create_qp(a->pd, &attr);

	if (qp) {
		a->qp = qp;
		reconnect(a, b);
	}
	return qp;
}

TEST_PAIR(inline_data_fills_a_wqe_of_1024_bytes)
{
	const struct {
		enum ibv_qp_type type;
		uint32_t most, header;
	} cases[] = { { IBV_QPT_RC, 828, 0 }, { IBV_QPT_UD, 956, GRH_SIZE } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct request request;

		OPEN(.type = cases[i].type);
		EXPECT_FALSE(replace_qp(MAX_SGE, cases[i].most + 1));
		ASSERT_TRUE(replace_qp(MAX_SGE, cases[i].most));

		fill(a->buffer, cases[i].most, i);
		post_recv(b, 0, MTU);
		prepare(&request, a, IBV_WR_SEND, 0, cases[i].most);
		request.wr.send_flags |= IBV_SEND_INLINE;
		post(a, &request);
		ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
		ASSERT_EQ(cases[i].header + cases[i].most, completion(b->recv_cq).byte_len);
		EXPECT_EQ(0, memcmp(a->buffer, b->buffer + cases[i].header, cases[i].most));
	}
}

TEST_PAIR(a_read_has_at_most_30_sges_and_a_write_more)
{
	const struct {
		enum ibv_wr_opcode opcode;
		int nr_sges;
		enum ibv_wc_status status;
	} cases[] = {
		{ IBV_WR_RDMA_WRITE, 40, IBV_WC_SUCCESS },
		{ IBV_WR_RDMA_READ, 30, IBV_WC_SUCCESS },
		{ IBV_WR_RDMA_READ, 31, IBV_WC_LOC_QP_OP_ERR },
	};
	struct ibv_sge sges[40];

	OPEN();
	ASSERT_TRUE(replace_qp(ARRAY_SIZE(sges), 0));
	for (size_t i = 0; i < ARRAY_SIZE(sges); i++)
		sges[i] = (struct ibv_sge){ (uintptr_t)a->buffer + i, 1, a->mr->lkey };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct request request;

		prepare(&request, a, cases[i].opcode, 0, 0);
		request.wr.sg_list = sges;
		request.wr.num_sge = cases[i].nr_sges;
		post(a, &request);
		EXPECT_EQ(cases[i].status, completion(a->send_cq).status);
	}
}

TEST_PAIR(datagrams_that_do_not_fit_or_do_not_match)
{
	long unwanted = counter("near", "rx_unwanted");
	struct request request;

	OPEN(.type = IBV_QPT_UD);

	post_recv(b, 0, GRH_SIZE + 9);
	prepare(&request, a, IBV_WR_SEND, 0, 1);
	request.wr.wr.ud.remote_qkey++;
	post(a, &request);
	ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	ASSERT_EQ(unwanted + 1, counter("near", "rx_unwanted"));

	post_send(a, IBV_WR_SEND, 0, 10);
	ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	ASSERT_EQ(IBV_WC_LOC_LEN_ERR, completion(b->recv_cq).status);
	ASSERT_TRUE(is_untouched(b->buffer, BUFFER_SIZE));

	post_send(a, IBV_WR_SEND, 0, MTU + 1);
	ASSERT_EQ(IBV_WC_LOC_LEN_ERR, completion(a->send_cq).status);
	ASSERT_EQ(IBV_QPS_SQE, state_of(a->qp));
	set_state(a->qp, IBV_QPS_RTS);
	exchange(0);
	EXPECT_EQ(IBV_WC_SUCCESS, completion(b->recv_cq).status);
}

TEST_PAIR(the_sl_of_a_datagram_says_roce_v2_and_the_ip_version)
{
	for (int ipv6 = 0; ipv6 < 2; ipv6++) {
		OPEN(.type = IBV_QPT_UD, .ipv6 = ipv6);
		exchange(0);
		EXPECT_EQ(ipv6 ? 0x9 : 0xa, completion(b->recv_cq).sl);
	}
}

TEST_PAIR(uc_loses_whole_messages_and_the_same_ones_for_a_seed)
{
	uint64_t arrived[3] = {};

	OPEN(.type = IBV_QPT_UC);
	fill(a->buffer, BUFFER_SIZE, 1);
	set_knob("near", "drop_ppm", 150000);

	for (int run = 0; run < 3; run++) {
		set_knob("near", "seed", run == 2);
		post_recv(b, 0, 3 * MTU);
		for (int i = 0; i < 64; i++) {
			struct ibv_wc wc;

			post_send(a, IBV_WR_SEND, i * MTU, 3 * MTU);
			completion(a->send_cq);
			if (!ibv_poll_cq(b->recv_cq, 1, &wc))
				continue;
			ASSERT_EQ(0, memcmp(b->buffer, a->buffer + i * MTU, 3 * MTU));
			arrived[run] |= 1ULL << i;
			post_recv(b, 0, 3 * MTU);
		}
		reconnect(a, b);
	}
	EXPECT_TRUE(arrived[0] && ~arrived[0]);
	EXPECT_EQ(arrived[0], arrived[1]);
	EXPECT_NE(arrived[0], arrived[2]);
}

TEST_PAIR(a_group_reaches_members_on_both_links)
{
	struct ibv_ah_attr group;
	struct request request;

	OPEN(OVER_THE_WIRE, .type = IBV_QPT_UD);
	group = a->address;
	inet_pton(AF_INET6, "::ffff:233.252.0.1", &group.grh.dgid);
	prepare(&request, a, IBV_WR_SEND, 0, 5);
	request.wr.wr.ud.ah = ibv_create_ah(a->pd, &group);
	request.wr.wr.ud.remote_qpn = 0xffffff;

	for (struct end *end = a; end <= b; end++) {
		ASSERT_EQ(0, ibv_attach_mcast(end->qp, &group.grh.dgid, 0));
		post_recv(end, MTU, MTU);
		post_recv(end, MTU, MTU);
	}
	post(a, &request);
	EXPECT_EQ(GRH_SIZE + 5, completion(a->recv_cq).byte_len);
	EXPECT_EQ(GRH_SIZE + 5, completion(b->recv_cq).byte_len);

	ASSERT_EQ(0, ibv_detach_mcast(b->qp, &group.grh.dgid, 0));
	post(a, &request);
	EXPECT_EQ(GRH_SIZE + 5, completion(a->recv_cq).byte_len);

	/* So the next that b receives is this, which follows it on the wire. */
	post_send(a, IBV_WR_SEND, 0, 6);
	EXPECT_EQ(GRH_SIZE + 6, completion(b->recv_cq).byte_len);
}

/* Returns the rate that is then in effect, or minus an errno. */
static int try_rate_at_rtr(int rate)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1,
				    .path_mtu = IBV_MTU_1024, .ah_attr = a->address };
	struct ibv_qp_init_attr init_attr;
	int error;

	set_state(a->qp, IBV_QPS_RESET);
	ibv_modify_qp(a->qp, &attr,
		      IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	attr.qp_state = IBV_QPS_RTR;
	attr.ah_attr.static_rate = rate;
	error = ibv_modify_qp(a->qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
			      IBV_QP_DEST_QPN | IBV_QP_RQ_PSN) ?:
		ibv_query_qp(a->qp, &attr, IBV_QP_AV, &init_attr);
	return error ? -error : attr.ah_attr.static_rate;
}

TEST_PAIR(a_qp_takes_the_rates_that_a_handle_does)
{
	OPEN(.type = IBV_QPT_UC);

	for (int rate = 0; rate < 256; rate++) {
		struct ibv_ah_attr attr = a->address;

		attr.static_rate = rate;
		if (ibv_create_ah(a->pd, &attr)) {
			ASSERT_LE(0, try_rate_at_rtr(rate));
		} else {
			ASSERT_EQ(-EINVAL, try_rate_at_rtr(rate));
			ASSERT_EQ(IBV_QPS_INIT, state_of(a->qp));
		}
	}

	EXPECT_EQ(IBV_RATE_100_GBPS, try_rate_at_rtr(IBV_RATE_100_GBPS));
	set_knob("near", "rate_support", 1 << 8 | 1 << 12);
	EXPECT_EQ(IBV_RATE_40_GBPS, try_rate_at_rtr(IBV_RATE_100_GBPS));
}

TEST_PAIR(a_rate_cannot_change_in_rts)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS };

	OPEN(.static_rate = IBV_RATE_10_GBPS);
	attr.ah_attr = a->address;
	attr.ah_attr.static_rate = IBV_RATE_40_GBPS;
	EXPECT_EQ(EINVAL, ibv_modify_qp(a->qp, &attr, IBV_QP_STATE | IBV_QP_AV));
	exchange(0);
}

/* A busy machine can only make it slower. "make bench" shows how close it comes. */
TEST_PAIR(nothing_is_sent_above_its_rate)
{
	const double least = 63 * MTU * 8 / (2.5e9 / 2000);
	const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ };
	double start;

	set_knob("near", "time_scale", 2000);
	OPEN(.static_rate = IBV_RATE_2_5_GBPS);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		start = seconds();
		post_send(a, opcodes[i], 0, 64 * MTU);
		ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
		EXPECT_TRUE(seconds() - start > least);
	}

	OPEN(.static_rate = IBV_RATE_2_5_GBPS, .type = IBV_QPT_UD);
	start = seconds();
	for (int i = 0; i < 64; i++)
		post_send(a, IBV_WR_SEND, 0, MTU);
	for (int i = 0; i < 64; i++)
		ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	EXPECT_TRUE(seconds() - start > least);
}

/* A buffer of its own, so that nobody else's trace is touched. */
#define TRACING "/sys/kernel/tracing/instances/mlx5sim-test/"

TEST_PAIR(refusals_are_traced_and_counted)
{
	struct request request;

	if (mkdir(TRACING, 0700) && errno != EEXIST)
		SKIP(return, "needs tracefs");

	ASSERT_TRUE(sh("echo 1 >" TRACING "events/mlx5sim/enable"));
	OPEN();
	a->address.static_rate = 99;
	ASSERT_EQ(NULL, ibv_create_ah(a->pd, &a->address));
	prepare(&request, a, IBV_WR_SEND, 0, 1);
	request.sges[0].addr--;
	post(a, &request);
	ASSERT_EQ(IBV_WC_LOC_PROT_ERR, completion(a->send_cq).status);

	EXPECT_TRUE(sh("grep -q 'ah_refused: near static_rate=99: .*not a' " TRACING "trace"));
	EXPECT_TRUE(sh("grep -q 'wqe_refused: near .* send wqe=0: the range' " TRACING "trace"));
	EXPECT_TRUE(sh("rdma statistic show link near/1 | grep -q 'req_cqe_error [1-9]'"));
	EXPECT_EQ(0, rmdir(TRACING));
}
