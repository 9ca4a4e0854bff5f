// SPDX-License-Identifier: GPL-2.0-only
/*
 * The RoCE v2 packet, from its IP header to its ICRC. The layouts are those of the
 * InfiniBand Architecture Specification, volume 1, chapter 9 and annex A17.
 */

#include <kunit/visibility.h>
#include <linux/bitfield.h>
#include <linux/crc32.h>
#include <linux/ip.h>
#include <linux/udp.h>
#include <linux/unaligned.h>
#include <net/dsfield.h>
#include <net/ip.h>
#include <rdma/ib_mad.h>

#include "copy.h"
#include "packet.h"

/* The first word of a BTH. The second has the QPN, and the third the PSN. */
#define BTH_OPCODE	GENMASK(31, 24)
#define BTH_PAD		GENMASK(21, 20)
#define BTH_VERSION	GENMASK(19, 16)
#define BTH_PKEY_BASE	GENMASK(14, 0)

#define AETH_SYNDROME	GENMASK(31, 24)

#define PKT_ONLY	(PKT_FIRST | PKT_LAST)
#define SEND		(PKT_SEND | PKT_PAYLOAD)
#define WRITE_DATA	(PKT_WRITE | PKT_PAYLOAD)
#define READ_DATA	(PKT_RESPONSE | PKT_READ | PKT_PAYLOAD)
#define ACK		(PKT_RESPONSE | PKT_ONLY | PKT_AETH)
#define ATOMIC		(PKT_ATOMIC | PKT_ONLY | PKT_ATOMIC_ETH)

static const u16 operations[32] = {
	[IB_OPCODE_SEND_FIRST]			= SEND | PKT_FIRST,
	[IB_OPCODE_SEND_MIDDLE]			= SEND,
	[IB_OPCODE_SEND_LAST]			= SEND | PKT_LAST,
	[IB_OPCODE_SEND_LAST_WITH_IMMEDIATE]	= SEND | PKT_LAST | PKT_IMM,
	[IB_OPCODE_SEND_LAST_WITH_INVALIDATE]	= SEND | PKT_LAST | PKT_IETH,
	[IB_OPCODE_SEND_ONLY]			= SEND | PKT_ONLY,
	[IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE]	= SEND | PKT_ONLY | PKT_IMM,
	[IB_OPCODE_SEND_ONLY_WITH_INVALIDATE]	= SEND | PKT_ONLY | PKT_IETH,
	[IB_OPCODE_RDMA_WRITE_FIRST]		= WRITE_DATA | PKT_FIRST | PKT_RETH,
	[IB_OPCODE_RDMA_WRITE_MIDDLE]		= WRITE_DATA,
	[IB_OPCODE_RDMA_WRITE_LAST]		= WRITE_DATA | PKT_LAST,
	[IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE] = WRITE_DATA | PKT_LAST | PKT_IMM,
	[IB_OPCODE_RDMA_WRITE_ONLY]		= WRITE_DATA | PKT_ONLY | PKT_RETH,
	[IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE] = WRITE_DATA | PKT_ONLY | PKT_RETH | PKT_IMM,
	[IB_OPCODE_RDMA_READ_REQUEST]		= PKT_READ | PKT_ONLY | PKT_RETH,
	[IB_OPCODE_RDMA_READ_RESPONSE_FIRST]	= READ_DATA | PKT_FIRST | PKT_AETH,
	[IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE]	= READ_DATA,
	[IB_OPCODE_RDMA_READ_RESPONSE_LAST]	= READ_DATA | PKT_LAST | PKT_AETH,
	[IB_OPCODE_RDMA_READ_RESPONSE_ONLY]	= READ_DATA | PKT_ONLY | PKT_AETH,
	[IB_OPCODE_ACKNOWLEDGE]			= ACK,
	[IB_OPCODE_ATOMIC_ACKNOWLEDGE]		= ACK | PKT_ATOMIC | PKT_ATOMIC_ACK_ETH,
	[IB_OPCODE_COMPARE_SWAP]		= ATOMIC,
	[IB_OPCODE_FETCH_ADD]			= ATOMIC,
};

/* An opcode that the device lacks gets no traits. */
void mlx5sim_packet_set_opcode(struct mlx5sim_packet *packet, u8 opcode)
{
	packet->opcode = opcode;
	packet->traits = operations[opcode % ARRAY_SIZE(operations)];

	switch (opcode) {
	case IB_OPCODE_RC ... IB_OPCODE_UC_RDMA_WRITE_ONLY_WITH_IMMEDIATE:
		break;
	case IB_OPCODE_UD_SEND_ONLY:
	case IB_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE:
		packet->traits |= PKT_DETH;
		break;
	default:
		packet->traits = 0;
	}
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_packet_set_opcode);

static size_t ip_size(bool is_ipv4)
{
	return is_ipv4 ? sizeof(struct iphdr) : sizeof(struct ipv6hdr);
}

/* All but the payload and its padding. */
static size_t overhead(bool is_ipv4, u16 traits)
{
	return ip_size(is_ipv4) + IB_UDP_BYTES + IB_BTH_BYTES + IB_ICRC_BYTES +
	       (traits & PKT_DETH ? IB_DETH_BYTES : 0) +
	       (traits & PKT_RETH ? sizeof(struct ib_reth) : 0) +
	       (traits & PKT_ATOMIC_ETH ? sizeof(struct ib_atomic_eth) : 0) +
	       (traits & PKT_AETH ? sizeof(__be32) : 0) +
	       (traits & PKT_ATOMIC_ACK_ETH ? sizeof(__be64) : 0) +
	       (traits & (PKT_IMM | PKT_IETH) ? sizeof(__be32) : 0);
}

size_t mlx5sim_packet_size(const struct mlx5sim_packet *packet)
{
	return overhead(mlx5sim_path_is_ipv4(packet->path), packet->traits) +
	       ALIGN(packet->length, 4);
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_packet_size);

/*
 * The CRC of the @size bytes at @ip, with ones in place of whatever a router may
 * change, and of the InfiniBand link header that RoCE does without.
 */
static u32 icrc(const void *ip, size_t size, bool is_ipv4)
{
	u8 masked[IB_LRH_BYTES + sizeof(struct ipv6hdr) + IB_UDP_BYTES + IB_BTH_BYTES] __aligned(4);
	size_t headers = ip_size(is_ipv4) + IB_UDP_BYTES + IB_BTH_BYTES;
	u8 *copy = masked + IB_LRH_BYTES, *bth = copy + headers - IB_BTH_BYTES;

	memset(masked, 0xff, IB_LRH_BYTES);
	memcpy(copy, ip, headers);
	if (is_ipv4) {
		struct iphdr *v4 = (struct iphdr *)copy;

		v4->tos = 0xff;
		v4->ttl = 0xff;
		v4->check = CSUM_MANGLED_0;
	} else {
		*(__be32 *)copy |= IPV6_FLOWINFO_MASK;
		((struct ipv6hdr *)copy)->hop_limit = 0xff;
	}
	((struct udphdr *)bth - 1)->check = CSUM_MANGLED_0;
	bth[4] = 0xff;

	return ~crc32_le(crc32_le(~0, masked, IB_LRH_BYTES + headers), ip + headers,
			 size - headers);
}

static void put_ip_header(const struct mlx5sim_path *path, void *ip, size_t size)
{
	struct ipv6hdr *v6 = ip;
	struct iphdr *v4 = ip;

	if (mlx5sim_path_is_ipv4(path)) {
		*v4 = (struct iphdr){
			.version = IPVERSION,
			.ihl = sizeof(*v4) / 4,
			.tos = path->tclass,
			.tot_len = htons(size),
			.frag_off = htons(IP_DF),
			.ttl = path->hop_limit,
			.protocol = IPPROTO_UDP,
			.saddr = path->sgid.s6_addr32[3],
			.daddr = path->dgid.s6_addr32[3],
		};
		ip_send_check(v4);
	} else {
		ip6_flow_hdr(v6, path->tclass, htonl(path->flow_label));
		v6->payload_len = htons(size - sizeof(*v6));
		v6->nexthdr = IPPROTO_UDP;
		v6->hop_limit = path->hop_limit;
		v6->saddr = path->sgid;
		v6->daddr = path->dgid;
	}
}

/* What a UD receive starts with. An IPv4 header is in its second half. */
void mlx5sim_packet_grh(const struct mlx5sim_packet *packet, union rdma_network_hdr *grh)
{
	size_t size = ip_size(mlx5sim_path_is_ipv4(packet->path));
	void *ip = (void *)(grh + 1) - size;

	memset(grh, 0, sizeof(*grh));
	if (packet->ip)
		memcpy(ip, packet->ip, size);
	else
		put_ip_header(packet->path, ip, mlx5sim_packet_size(packet));
}

static void put32(void **at, u32 value)
{
	put_unaligned_be32(value, *at);
	*at += sizeof(value);
}

static void put64(void **at, u64 value)
{
	put_unaligned_be64(value, *at);
	*at += sizeof(value);
}

static u32 get32(void **at)
{
	*at += sizeof(u32);
	return get_unaligned_be32(*at - sizeof(u32));
}

static u64 get64(void **at)
{
	*at += sizeof(u64);
	return get_unaligned_be64(*at - sizeof(u64));
}

static void *put_transport_headers(const struct mlx5sim_packet *packet, void *at)
{
	u16 traits = packet->traits;

	/* With no alternate path, a QP is always in the migrated state. */
	put32(&at, FIELD_PREP(BTH_OPCODE, packet->opcode) | IB_BTH_MIG_REQ |
		   (packet->solicited ? IB_BTH_SOLICITED : 0) |
		   FIELD_PREP(BTH_PAD, -packet->length % 4) | IB_DEFAULT_PKEY_FULL);
	put32(&at, packet->qpn);
	put32(&at, (packet->ack_request ? IB_BTH_REQ_ACK : 0) | packet->psn);

	if (traits & PKT_DETH) {
		put32(&at, packet->qkey);
		put32(&at, packet->source_qpn);
	}
	if (traits & (PKT_RETH | PKT_ATOMIC_ETH)) {
		put64(&at, packet->addr);
		put32(&at, packet->rkey);
	}
	if (traits & PKT_RETH)
		put32(&at, packet->dma_length);
	if (traits & PKT_AETH)
		put32(&at, FIELD_PREP(AETH_SYNDROME, packet->syndrome) |
			   (packet->msn & IB_MSN_MASK));
	if (traits & (PKT_ATOMIC_ETH | PKT_ATOMIC_ACK_ETH))
		put64(&at, packet->operand);
	if (traits & PKT_ATOMIC_ETH)
		put64(&at, packet->compare);
	if (traits & (PKT_IMM | PKT_IETH))
		put32(&at, be32_to_cpu(packet->imm));
	return at;
}

static void *get_extended_headers(struct mlx5sim_packet *packet, void *at)
{
	u16 traits = packet->traits;

	if (traits & PKT_DETH) {
		packet->qkey = get32(&at);
		packet->source_qpn = get32(&at) & IB_QPN_MASK;
	}
	if (traits & (PKT_RETH | PKT_ATOMIC_ETH)) {
		packet->addr = get64(&at);
		packet->rkey = get32(&at);
	}
	if (traits & PKT_RETH)
		packet->dma_length = get32(&at);
	if (traits & PKT_AETH) {
		u32 aeth = get32(&at);

		packet->syndrome = FIELD_GET(AETH_SYNDROME, aeth);
		packet->msn = aeth & IB_MSN_MASK;
	}
	if (traits & (PKT_ATOMIC_ETH | PKT_ATOMIC_ACK_ETH))
		packet->operand = get64(&at);
	if (traits & PKT_ATOMIC_ETH)
		packet->compare = get64(&at);
	if (traits & (PKT_IMM | PKT_IETH))
		packet->imm = cpu_to_be32(get32(&at));
	return at;
}

/* Write the mlx5sim_packet_size() bytes of a packet at @ip. */
void mlx5sim_packet_build(const struct mlx5sim_packet *packet, void *ip)
{
	bool is_ipv4 = mlx5sim_path_is_ipv4(packet->path);
	size_t size = mlx5sim_packet_size(packet);
	struct udphdr *udp = ip + ip_size(is_ipv4);
	void *at;

	put_ip_header(packet->path, ip, size);
	*udp = (struct udphdr){
		.source = packet->path->sport,
		.dest = htons(ROCE_V2_UDP_DPORT),
		.len = htons(size - ip_size(is_ipv4)),
	};
	at = put_transport_headers(packet, udp + 1);
	mlx5sim_gather(at, packet->payload, packet->length);
	memset(at + packet->length, 0, -packet->length % 4);

	size -= IB_ICRC_BYTES;
	put_unaligned_le32(icrc(ip, size, is_ipv4), ip + size);
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_packet_build);

/* Returns the size that the header gives for its packet, or zero if it is corrupt. */
static size_t get_ip_header(struct mlx5sim_path *path, const void *ip, bool is_ipv4)
{
	const struct ipv6hdr *v6 = ip;
	const struct iphdr *v4 = ip;

	if (is_ipv4) {
		ipv6_addr_set_v4mapped(v4->saddr, &path->sgid);
		ipv6_addr_set_v4mapped(v4->daddr, &path->dgid);
		return ip_fast_csum(v4, sizeof(*v4) / 4) ? 0 : ntohs(v4->tot_len);
	}

	path->sgid = v6->saddr;
	path->dgid = v6->daddr;
	return mlx5sim_path_is_ipv4(path) ? 0 : sizeof(*v6) + ntohs(v6->payload_len);
}

static int refuse(const char **why, const char *reason)
{
	*why = reason;
	return -EPROTO;
}

/**
 * mlx5sim_packet_parse() - Validate a packet and take it apart
 * @packet: The result, which refers to the next three.
 * @path: Gets the addresses.
 * @payload: Gets the payload.
 * @ip: An IP header of either version, with no options, and then a UDP header.
 * @size: How many bytes are there. Ethernet may have added some.
 * @why: What is wrong.
 *
 * Return: 0, -EBADMSG for a wrong ICRC, or -EPROTO.
 */
int mlx5sim_packet_parse(struct mlx5sim_packet *packet, struct mlx5sim_path *path,
			 struct kvec *payload, void *ip, size_t size, const char **why)
{
	bool is_ipv4 = ((struct iphdr *)ip)->version == IPVERSION;
	size_t claimed = get_ip_header(path, ip, is_ipv4), bare;
	struct udphdr *udp = ip + ip_size(is_ipv4);
	void *at = udp + 1;
	u32 bth;

	*packet = (struct mlx5sim_packet){ .path = path, .ip = ip, .payload = payload };
	if (claimed > size || claimed < overhead(is_ipv4, 0) || claimed % 4 ||
	    ntohs(udp->len) != claimed - ip_size(is_ipv4))
		return refuse(why, "the IP or UDP header is corrupt, or has the wrong length");

	size = claimed - IB_ICRC_BYTES;
	if (get_unaligned_le32(ip + size) != icrc(ip, size, is_ipv4)) {
		*why = "the ICRC is wrong";
		return -EBADMSG;
	}

	bth = get32(&at);
	mlx5sim_packet_set_opcode(packet, FIELD_GET(BTH_OPCODE, bth));
	packet->solicited = bth & IB_BTH_SOLICITED;
	packet->qpn = get32(&at) & IB_QPN_MASK;
	packet->psn = get32(&at);
	packet->ack_request = packet->psn & IB_BTH_REQ_ACK;
	packet->psn &= MLX5SIM_PSN_MASK;

	if (!packet->traits || FIELD_GET(BTH_VERSION, bth))
		return refuse(why, "the opcode or the transport version is not supported");
	if (FIELD_GET(BTH_PKEY_BASE, bth) != IB_DEFAULT_PKEY_PARTIAL)
		return refuse(why, "the P_Key is not the default one");

	bare = overhead(is_ipv4, packet->traits) + FIELD_GET(BTH_PAD, bth);
	if (claimed < bare)
		return refuse(why, "it is too short for its headers");
	packet->length = claimed - bare;
	if (packet->length > (packet->traits & PKT_PAYLOAD ? ib_mtu_enum_to_int(IB_MTU_4096) : 0))
		return refuse(why, "the payload is too long for its opcode");

	payload->iov_base = get_extended_headers(packet, at);
	payload->iov_len = packet->length;
	return 0;
}
EXPORT_SYMBOL_IF_KUNIT(mlx5sim_packet_parse);
