// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for packets. That they are what another implementation expects is for
 * the kselftests, which run against rxe.
 */

#include <kunit/test.h>
#include <linux/prandom.h>

#include "../packet.h"

#define MAX_PAYLOAD	70

struct fixture {
	struct rnd_state rng;
	u8 data[MAX_PAYLOAD];
	struct kvec pieces[2];
	struct mlx5sim_path path;
	struct mlx5sim_packet packet;

	struct mlx5sim_path parsed_path;
	struct kvec parsed_payload;
	struct mlx5sim_packet parsed;
};

/* Returns a buffer of just the packet's size, or NULL if the device lacks the opcode. */
static u8 *build_random(struct kunit *test, u8 opcode, bool is_ipv4)
{
	struct fixture *f = test->priv;
	struct mlx5sim_packet *packet = &f->packet;
	u8 *bytes;

	prandom_bytes_state(&f->rng, f->data, sizeof(f->data));
	prandom_bytes_state(&f->rng, &f->path, offsetof(struct mlx5sim_path, is_valid));
	prandom_bytes_state(&f->rng, packet, sizeof(*packet));
	f->path.flow_label &= IB_GRH_FLOWLABEL_MASK;
	if (is_ipv4) {
		ipv6_addr_set_v4mapped(f->path.sgid.s6_addr32[0], &f->path.sgid);
		ipv6_addr_set_v4mapped(f->path.dgid.s6_addr32[0], &f->path.dgid);
	}

	mlx5sim_packet_set_opcode(packet, opcode);
	if (!packet->traits)
		return NULL;

	packet->path = &f->path;
	packet->payload = f->pieces;
	packet->solicited = packet->qpn >> 31;
	packet->ack_request = packet->psn >> 31;
	packet->qpn &= IB_QPN_MASK;
	packet->source_qpn &= IB_QPN_MASK;
	packet->psn &= MLX5SIM_PSN_MASK;
	packet->length = packet->traits & PKT_PAYLOAD ? packet->length % MAX_PAYLOAD : 0;
	f->pieces[0] = (struct kvec){ f->data, packet->length / 3 };
	f->pieces[1] = (struct kvec){ f->data + packet->length / 3,
				      packet->length - packet->length / 3 };

	bytes = kunit_kmalloc(test, mlx5sim_packet_size(packet), GFP_KERNEL);
	KUNIT_ASSERT_NOT_NULL(test, bytes);
	mlx5sim_packet_build(packet, bytes);
	return bytes;
}

static int parse(struct fixture *f, u8 *bytes, size_t size)
{
	const char *why;

	return mlx5sim_packet_parse(&f->parsed, &f->parsed_path, &f->parsed_payload, bytes, size,
				    &why);
}

static void expect_same(struct kunit *test, const struct mlx5sim_packet *sent,
			const struct mlx5sim_packet *got)
{
	u16 traits = sent->traits;

	KUNIT_EXPECT_TRUE(test, sent->opcode == got->opcode && sent->qpn == got->qpn &&
			  sent->psn == got->psn && sent->solicited == got->solicited &&
			  sent->ack_request == got->ack_request);
	if (traits & PKT_DETH)
		KUNIT_EXPECT_TRUE(test, sent->qkey == got->qkey &&
				  sent->source_qpn == got->source_qpn);
	if (traits & (PKT_RETH | PKT_ATOMIC_ETH))
		KUNIT_EXPECT_TRUE(test, sent->addr == got->addr && sent->rkey == got->rkey);
	if (traits & PKT_RETH)
		KUNIT_EXPECT_EQ(test, sent->dma_length, got->dma_length);
	if (traits & (PKT_ATOMIC_ETH | PKT_ATOMIC_ACK_ETH))
		KUNIT_EXPECT_EQ(test, sent->operand, got->operand);
	if (traits & PKT_ATOMIC_ETH)
		KUNIT_EXPECT_EQ(test, sent->compare, got->compare);
	if (traits & PKT_AETH)
		KUNIT_EXPECT_EQ(test, sent->syndrome, got->syndrome);
	if (traits & (PKT_IMM | PKT_IETH))
		KUNIT_EXPECT_TRUE(test, sent->imm == got->imm);
}

static void every_opcode_comes_back_as_it_went(struct kunit *test)
{
	struct fixture *f = test->priv;
	int known = 0;

	for (int i = 0; i < 4 * 256; i++) {
		u8 *bytes = build_random(test, i, i & 256);

		if (!bytes)
			continue;
		known++;
		KUNIT_ASSERT_EQ(test, parse(f, bytes, mlx5sim_packet_size(&f->packet)), 0);
		KUNIT_ASSERT_EQ(test, f->parsed.length, f->packet.length);
		KUNIT_EXPECT_MEMEQ(test, f->parsed_payload.iov_base, f->data, f->packet.length);
		KUNIT_EXPECT_MEMEQ(test, &f->parsed_path, &f->path, 2 * sizeof(f->path.sgid));
		expect_same(test, &f->packet, &f->parsed);
	}

	/* RC has 23, UC 12 and UD 2. */
	KUNIT_EXPECT_EQ(test, known, 4 * 37);
}

/* Annex A17 lists them: traffic class, flow label, hop limit, UDP checksum, BTH byte 4. */
static void only_the_variant_bits_can_change(struct kunit *test)
{
	static const u8 variant[52] = { 0x0f, 0xff, 0xff, 0xff, [7] = 0xff, [46] = 0xff, 0xff };
	u8 *bytes = build_random(test, IB_OPCODE_RC_RDMA_WRITE_ONLY_WITH_IMMEDIATE, false);
	struct fixture *f = test->priv;
	size_t size = mlx5sim_packet_size(&f->packet);

	for (size_t bit = 0; bit < 8 * size; bit++) {
		size_t at = bit / 8;
		u8 mask = BIT(bit % 8);
		bool may_change = at == 52 || (at < sizeof(variant) && variant[at] & mask);

		bytes[at] ^= mask;
		KUNIT_EXPECT_EQ_MSG(test, !parse(f, bytes, size), may_change, "bit %zu", bit);
		bytes[at] ^= mask;
	}
}

static void a_short_frame_is_refused(struct kunit *test)
{
	u8 *bytes = build_random(test, IB_OPCODE_RC_COMPARE_SWAP, true);
	struct fixture *f = test->priv;

	for (size_t size = 28; size < mlx5sim_packet_size(&f->packet); size++)
		KUNIT_EXPECT_EQ(test, parse(f, bytes, size), -EPROTO);
}

static int packet_test_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;
	prandom_seed_state(&f->rng, 1);
	test->priv = f;
	return 0;
}

static struct kunit_case mlx5sim_packet_cases[] = {
	KUNIT_CASE(every_opcode_comes_back_as_it_went),
	KUNIT_CASE(only_the_variant_bits_can_change),
	KUNIT_CASE(a_short_frame_is_refused),
	{}
};

static struct kunit_suite mlx5sim_packet_suite = {
	.name = "mlx5sim_packet",
	.init = packet_test_init,
	.test_cases = mlx5sim_packet_cases,
};

kunit_test_suite(mlx5sim_packet_suite);
