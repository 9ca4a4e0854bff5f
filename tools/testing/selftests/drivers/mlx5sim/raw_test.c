// SPDX-License-Identifier: GPL-2.0-only
/*
 * What is on the wire, and what the device makes of malformed WQEs and packets.
 */

#include <arpa/inet.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <netinet/udp.h>

#include "pair.h"
#include "raw.h"

static void capture_datagram(struct frame *frame, const struct ibv_ah_attr *address)
{
	int wire = wire_open();

	a->ah = ibv_create_ah(a->pd, (struct ibv_ah_attr *)address);
	post_recv(b, 0, MTU);
	post_send(a, IBV_WR_SEND, 0, 6);
	wire_capture(wire, frame);
	if (completion(a->send_cq).status || completion(b->recv_cq).status)
		abort();
	close(wire);
}

static uint16_t source_port(const struct frame *frame, size_t at_udp)
{
	return frame->bytes[at_udp] << 8 | frame->bytes[at_udp + 1];
}

TEST_PAIR(the_address_decides_an_ipv4_header)
{
	struct frame frame;
	struct iphdr ip;

	OPEN(OVER_THE_WIRE, .type = IBV_QPT_UD);
	a->address.grh.hop_limit = 7;
	a->address.grh.traffic_class = 0x68;
	a->address.grh.flow_label = 0xabcde;
	capture_datagram(&frame, &a->address);

	memcpy(&ip, frame.bytes + AT_IP, sizeof(ip));
	EXPECT_EQ(7, ip.ttl);
	EXPECT_EQ(0x68, ip.tos);
	EXPECT_EQ(inet_addr("192.0.2.1"), ip.saddr);
	EXPECT_EQ(inet_addr("192.0.2.2"), ip.daddr);
	EXPECT_EQ(ibv_flow_label_to_udp_sport(0xabcde), source_port(&frame, AT_UDP));

	/* The receiver gets that header, after twenty zeros. */
	EXPECT_EQ(0, memcmp(b->buffer, &(struct iphdr){}, 20));
	EXPECT_EQ(0, memcmp(b->buffer + 20, &ip, sizeof(ip)));
}

TEST_PAIR(the_address_decides_an_ipv6_header)
{
	struct frame frame;
	struct ip6_hdr ip;

	OPEN(OVER_THE_WIRE, .type = IBV_QPT_UD, .ipv6 = true);
	a->address.grh.hop_limit = 9;
	a->address.grh.traffic_class = 0x68;
	a->address.grh.flow_label = 0xabcde;
	capture_datagram(&frame, &a->address);

	memcpy(&ip, frame.bytes + AT_IP, sizeof(ip));
	EXPECT_EQ(9, ip.ip6_hlim);
	EXPECT_EQ(0x668abcde, ntohl(ip.ip6_flow));
	EXPECT_EQ(0, memcmp(&ip.ip6_src, &a->gid.gid, 16));
	EXPECT_EQ(0, memcmp(&ip.ip6_dst, &b->gid.gid, 16));
	EXPECT_EQ(0, memcmp(b->buffer, &ip, sizeof(ip)));
}

/* The core replaces a connected QP's hop limit with the route's, for a card too. */
TEST_PAIR(a_connected_qp_sends_by_its_address_and_can_change_port)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;
	int wire = wire_open();
	struct frame frame;

	ASSERT_TRUE(sh("ip route add 192.0.2.2 dev sim-near hoplimit 33"));
	OPEN(OVER_THE_WIRE);
	a->address.grh.traffic_class = 0x68;
	a->address.grh.flow_label = 0x12345;
	reconnect(a, b);
	ASSERT_TRUE(sh("ip route delete 192.0.2.2"));

	post_send(a, IBV_WR_RDMA_WRITE, 0, 1);
	wire_capture(wire, &frame);
	ASSERT_EQ(0, ibv_query_qp(a->qp, &attr, IBV_QP_AV, &init_attr));
	EXPECT_EQ(33, attr.ah_attr.grh.hop_limit);
	EXPECT_EQ(33, frame.bytes[AT_IP + 8]);
	EXPECT_EQ(0x68 | IPTOS_ECN_ECT0, frame.bytes[AT_IP + 1]);
	EXPECT_EQ(ibv_flow_label_to_udp_sport(0x12345), source_port(&frame, AT_UDP));

	ASSERT_EQ(0, mlx5dv_modify_qp_udp_sport(a->qp, 55555));
	post_send(a, IBV_WR_RDMA_WRITE, 0, 1);
	wire_capture(wire, &frame);
	EXPECT_EQ(55555, source_port(&frame, AT_UDP));
}

#define HAS_VLAN_GID(link) sh("grep -qs ffff:c633: /sys/class/infiniband/" link "/ports/1/gids/?")

TEST_PAIR(a_vlan_address_sends_tagged_frames)
{
	NEEDS("8021q.ko");

	ASSERT_TRUE(sh("ip link add sim-v link sim-near up type vlan id 5"));
	ASSERT_TRUE(sh("ip -n sim-far link add sim-v link sim-far up type vlan id 5"));
	ASSERT_TRUE(sh("ip address add 198.51.100.1/24 dev sim-v"));
	ASSERT_TRUE(sh("ip -n sim-far address add 198.51.100.2/24 dev sim-v"));
	ASSERT_TRUE(EVENTUALLY(HAS_VLAN_GID("near") && HAS_VLAN_GID("far")));

	/* The far link takes a frame only if it has the tag of the address that it is for. */
	OPEN(OVER_THE_WIRE);
	ASSERT_EQ(198, b->gid.gid.raw[12]);
	fill(a->buffer, MTU, 1);
	post_send(a, IBV_WR_RDMA_WRITE, 0, MTU);
	EXPECT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer, MTU));
	EXPECT_TRUE(sh("ip link delete sim-v && ip -n sim-far link delete sim-v"));
	EXPECT_TRUE(EVENTUALLY(!HAS_VLAN_GID("near") && !HAS_VLAN_GID("far")));
}

TEST_PAIR(malformed_packets_are_dropped_and_counted)
{
	const struct {
		const char *counter;
		size_t at, size;
		uint8_t flip;
		bool after_sealing;
	} cases[] = {
		{ "rx_icrc_encapsulated", AT_PAYLOAD + 9, 0, 1, true },
		{ "rx_icrc_encapsulated", AT_IP + 4, 0, 0, true },	/* see below */
		{ "rx_malformed", AT_IP + 10, 0, 1, true },	/* IP checksum */
		{ "rx_malformed", AT_UDP + 5, 0, 4, true },	/* UDP length */
		{ "rx_malformed", AT_BTH, 0, 0x80 },		/* opcode */
		{ "rx_malformed", AT_BTH + 1, 0, 1 },		/* version */
		{ "rx_malformed", AT_BTH + 3, 0, 1 },		/* P_Key */
		{ "rx_malformed", 0, AT_BTH + 4 },		/* no BTH */
		{ "rx_malformed", 0, AT_PAYLOAD + 8 },		/* half a DETH */
		{ "rx_malformed", 0, AT_PAYLOAD + 21 },		/* not whole words */
		{ "rx_unwanted", AT_BTH, 0, 0x60 },		/* an RC opcode */
		{ "rx_unwanted", AT_BTH + 5, 0, 0x40 },		/* QPN */
		{ "rx_unwanted", AT_PAYLOAD, 0, 1 },		/* Q_Key */
	};
	int wire = wire_open();
	struct frame good;

	OPEN(OVER_THE_WIRE, .type = IBV_QPT_UD);
	capture_datagram(&good, &a->address);
	memset(b->buffer, UNTOUCHED, MTU);
	post_recv(b, 0, MTU);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		long before = counter("far", cases[i].counter);
		struct frame frame = good;

		frame.size = cases[i].size ?: frame.size;
		frame.bytes[cases[i].at] ^= cases[i].flip;
		if (!cases[i].after_sealing)
			frame_seal(&frame);

		/* Another IP ID, with the checksum for that and the ICRC for the old one. */
		if (cases[i].at == AT_IP + 4) {
			frame.bytes[AT_IP + 4]++;
			frame_seal(&frame);
			memcpy(frame.bytes + frame.size - 4, good.bytes + good.size - 4, 4);
		}
		wire_inject(wire, &frame);
		ASSERT_TRUE(EVENTUALLY(counter("far", cases[i].counter) == before + 1))
			TH_LOG("case %zu", i);
	}
	ASSERT_TRUE(is_untouched(b->buffer, MTU));

	/* What a router changes is not covered. */
	good.bytes[AT_IP + 1] = 3;
	good.bytes[AT_IP + 8]--;
	good.bytes[AT_IP + 4]++;
	frame_seal(&good);
	wire_inject(wire, &good);
	EXPECT_EQ(IBV_WC_SUCCESS, completion(b->recv_cq).status);
}

struct write_wqe {
	struct mlx5_wqe_ctrl_seg ctrl;
	struct mlx5_wqe_raddr_seg raddr;
	struct mlx5_wqe_data_seg data[6];
};

static void prepare_write(const struct raw_sq *sq, struct write_wqe *wqe)
{
	*wqe = (struct write_wqe){
		.raddr = { htobe64((uintptr_t)b->buffer), htobe32(b->mr->rkey) },
	};
	raw_sq_control(sq, wqe, MLX5_OPCODE_RDMA_WRITE, 3);
	mlx5dv_set_data_seg(wqe->data, 100, a->mr->lkey, (uintptr_t)a->buffer);
}

#define AT(member)	offsetof(struct write_wqe, member)

TEST_PAIR(a_malformed_wqe_fails_on_its_own_qp)
{
	const struct {
		size_t at;
		uint8_t flip;
		enum ibv_wc_status status;
	} cases[] = {
		{ AT(ctrl) + 3, 0x70, IBV_WC_LOC_QP_OP_ERR },		/* no such opcode */
		{ AT(ctrl) + 3, 0x08 ^ 0x25, IBV_WC_LOC_QP_OP_ERR },	/* a short UMR */
		{ AT(ctrl) + 3, 0x08 ^ 0x12, IBV_WC_LOC_LEN_ERR },	/* an atomic, no result */
		{ AT(ctrl) + 2, 1, IBV_WC_LOC_QP_OP_ERR },		/* its index */
		{ AT(ctrl) + 6, 1, IBV_WC_LOC_QP_OP_ERR },		/* its QPN */
		{ AT(ctrl) + 7, 3, IBV_WC_LOC_QP_OP_ERR },		/* no segments */
		{ AT(ctrl) + 7, 2, IBV_WC_LOC_QP_OP_ERR },		/* no remote address */
		{ AT(ctrl) + 7, 0x3c, IBV_WC_LOC_QP_OP_ERR },		/* more than was posted */
		{ AT(data), 0x80, IBV_WC_LOC_QP_OP_ERR },		/* too much inline */
		{ AT(data), 0x40, IBV_WC_LOC_LEN_ERR },			/* over 1 GiB */
		{ AT(data) + 3, 100, IBV_WC_LOC_LEN_ERR },		/* zero is 2 GiB */
		{ AT(data) + 7, 1, IBV_WC_LOC_PROT_ERR },		/* its key */
		{ 0, 0, IBV_WC_SUCCESS },
	};

	OPEN();
	fill(a->buffer, 100, 1);

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct write_wqe wqe;
		struct raw_sq sq;

		ASSERT_TRUE(is_untouched(b->buffer, BUFFER_SIZE));
		raw_sq_open(&sq, a->qp);
		prepare_write(&sq, &wqe);
		((uint8_t *)&wqe)[cases[i].at] ^= cases[i].flip;
		raw_sq_post(&sq, &wqe, 1);

		ASSERT_EQ(cases[i].status, completion(a->send_cq).status)
			TH_LOG("case %zu", i);
		ASSERT_EQ(cases[i].status == IBV_WC_SUCCESS, state_of(a->qp) == IBV_QPS_RTS);
		ASSERT_EQ(IBV_QPS_RTS, state_of(b->qp));
		reconnect(a, b);
	}
	EXPECT_EQ(0, memcmp(a->buffer, b->buffer, 100));
}

TEST_PAIR(inline_data_and_pointers_mix_in_a_wqe_that_wraps)
{
	struct write_wqe wqe;
	struct raw_sq sq;

	OPEN();
	fill(a->buffer, 100, 1);
	raw_sq_open(&sq, a->qp);
	while (sq.posted < sq.dv.sq.wqe_cnt - 1) {
		raw_sq_control(&sq, &wqe, MLX5_OPCODE_NOP, 1);
		raw_sq_post(&sq, &wqe, 1);
		ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	}

	prepare_write(&sq, &wqe);
	raw_sq_control(&sq, &wqe, MLX5_OPCODE_RDMA_WRITE, 6);
	wqe.data[3] = wqe.data[0];
	wqe.data[0].byte_count = htobe32(MLX5_INLINE_SEG | 40);
	memcpy((char *)wqe.data + 4, a->buffer + 60, 40);
	raw_sq_post(&sq, &wqe, 2);
	ASSERT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
	EXPECT_EQ(0, memcmp(b->buffer, a->buffer + 60, 40));
	EXPECT_EQ(0, memcmp(b->buffer + 40, a->buffer, 100));
	EXPECT_TRUE(is_untouched(b->buffer + 140, MTU));
}

TEST_PAIR(a_wqe_waits_for_its_doorbell)
{
	long writes = counter("near", "rx_write_requests");
	struct write_wqe wqe;
	struct raw_sq sq;

	OPEN();
	raw_sq_open(&sq, a->qp);
	prepare_write(&sq, &wqe);
	raw_sq_write(&sq, &wqe, 1);

	/* Each of these has the QP do whatever it can. */
	post_send(b, IBV_WR_RDMA_READ, MTU, 1);
	ASSERT_EQ(IBV_WC_SUCCESS, completion(b->send_cq).status);
	set_state(a->qp, IBV_QPS_RTS);
	ASSERT_EQ(writes, counter("near", "rx_write_requests"));

	raw_sq_ring(&sq, &wqe);
	EXPECT_EQ(IBV_WC_SUCCESS, completion(a->send_cq).status);
}

TEST_PAIR(an_impossible_doorbell_record_is_fatal)
{
	struct write_wqe wqe;
	struct raw_sq sq;

	OPEN();
	raw_sq_open(&sq, a->qp);
	sq.posted = sq.dv.sq.wqe_cnt;
	prepare_write(&sq, &wqe);
	raw_sq_post(&sq, &wqe, 1);
	EXPECT_TRUE(gets_event(a->context, IBV_EVENT_QP_FATAL));
}
