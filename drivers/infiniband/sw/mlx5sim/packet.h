/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_PACKET_H
#define _MLX5SIM_PACKET_H

#include <linux/bitops.h>
#include <linux/if_ether.h>
#include <linux/in6.h>
#include <linux/uio.h>
#include <net/ipv6.h>
#include <rdma/ib_hdrs.h>
#include <rdma/ib_pack.h>

#define MLX5SIM_NO_VLAN		0xffff
#define MLX5SIM_PSN_MASK	GENMASK(23, 0)

/* An AETH's syndrome is a kind and a value. <rdma/ib_hdrs.h> has the NAKs. */
#define MLX5SIM_AETH_KIND	GENMASK(7, 5)
#define MLX5SIM_AETH_VALUE	GENMASK(4, 0)
#define MLX5SIM_AETH_ACK	IB_AETH_CREDIT_INVAL

/* What an opcode implies: the operation, the place in the message, the headers. */
#define PKT_SEND		BIT(0)
#define PKT_WRITE		BIT(1)
#define PKT_READ		BIT(2)
#define PKT_ATOMIC		BIT(3)
#define PKT_RESPONSE		BIT(4)
#define PKT_FIRST		BIT(5)
#define PKT_LAST		BIT(6)
#define PKT_DETH		BIT(7)
#define PKT_RETH		BIT(8)
#define PKT_ATOMIC_ETH		BIT(9)
#define PKT_AETH		BIT(10)
#define PKT_ATOMIC_ACK_ETH	BIT(11)
#define PKT_IMM			BIT(12)
#define PKT_IETH		BIT(13)
#define PKT_PAYLOAD		BIT(14)

/**
 * enum mlx5sim_route - How a packet gets to its destination
 * @MLX5SIM_ROUTE_WIRE: Through the netdev.
 * @MLX5SIM_ROUTE_DIRECT: By a copy, to an address of this port in the sender's namespace.
 * @MLX5SIM_ROUTE_HAIRPIN: As a frame, to an address of this port in another namespace.
 * @MLX5SIM_ROUTE_MULTICAST: In each of those ways, to the members of a group.
 */
enum mlx5sim_route {
	MLX5SIM_ROUTE_WIRE,
	MLX5SIM_ROUTE_DIRECT,
	MLX5SIM_ROUTE_HAIRPIN,
	MLX5SIM_ROUTE_MULTICAST,
};

/**
 * struct mlx5sim_path - The headers below the transport's, as the sender sees them
 * @sgid: The source address. Both are IPv4-mapped or neither is.
 * @dgid: The destination address.
 * @smac: The source MAC.
 * @dmac: The destination MAC.
 * @vlan: The VLAN ID, or %MLX5SIM_NO_VLAN.
 * @sport: The UDP source port.
 * @flow_label: The flow label, which only IPv6 carries.
 * @mbps: The static rate, or zero for none.
 * @priority: The service level, which only a VLAN tag carries.
 * @tclass: The traffic class.
 * @hop_limit: The hop limit.
 * @is_valid: The source address is still the port's.
 * @route: How the packet gets there.
 * @net_cookie: The namespace that it is in: the sender's, or the one that it arrived in.
 */
struct mlx5sim_path {
	struct in6_addr sgid;
	struct in6_addr dgid;
	u8 smac[ETH_ALEN];
	u8 dmac[ETH_ALEN];
	u16 vlan;
	__be16 sport;
	u32 flow_label;
	u32 mbps;
	u8 priority;
	u8 tclass;
	u8 hop_limit;
	bool is_valid;
	enum mlx5sim_route route;
	u64 net_cookie;
};

/**
 * struct mlx5sim_packet - A packet, taken apart
 * @path: Where it is from and to.
 * @ip: Its IP header, if it came from the wire.
 * @payload: Pieces that add up to @length. They last until the task returns.
 * @length: The size of the payload.
 * @traits: The PKT_ flags of @opcode, which say which members below count.
 * @opcode: BTH.
 * @solicited: BTH.
 * @ack_request: BTH.
 * @qpn: BTH.
 * @psn: BTH.
 * @qkey: DETH.
 * @source_qpn: DETH.
 * @addr: RETH and AtomicETH.
 * @rkey: RETH and AtomicETH.
 * @dma_length: RETH.
 * @operand: AtomicETH's swap or add data, or AtomicAckETH's original data.
 * @compare: AtomicETH.
 * @msn: AETH.
 * @syndrome: AETH.
 * @imm: ImmDt or IETH.
 */
struct mlx5sim_packet {
	const struct mlx5sim_path *path;
	const void *ip;
	const struct kvec *payload;
	u32 length;
	u16 traits;
	u8 opcode;
	bool solicited;
	bool ack_request;
	u32 qpn;
	u32 psn;
	u32 qkey;
	u32 source_qpn;
	u64 addr;
	u32 rkey;
	u32 dma_length;
	u64 operand;
	u64 compare;
	u32 msn;
	u8 syndrome;
	__be32 imm;
};

static inline u32 psn_add(u32 psn, u32 count)
{
	return (psn + count) & MLX5SIM_PSN_MASK;
}

/* How far @a is after @b. */
static inline s32 psn_diff(u32 a, u32 b)
{
	return sign_extend32(a - b, 23);
}

/* Even an empty message takes a packet. */
static inline u32 mlx5sim_nr_packets(u32 length, u32 mtu)
{
	return length ? (length - 1) / mtu + 1 : 1;
}

static inline bool mlx5sim_path_is_ipv4(const struct mlx5sim_path *path)
{
	return ipv6_addr_v4mapped(&path->dgid);
}

static inline bool mlx5sim_syndrome_is_rnr(u8 syndrome)
{
	return (syndrome & MLX5SIM_AETH_KIND) == IB_RNR_NAK;
}

static inline u8 mlx5sim_packet_transport(const struct mlx5sim_packet *packet)
{
	return packet->opcode & GENMASK(7, 5);
}

void mlx5sim_packet_set_opcode(struct mlx5sim_packet *packet, u8 opcode);
size_t mlx5sim_packet_size(const struct mlx5sim_packet *packet);
void mlx5sim_packet_build(const struct mlx5sim_packet *packet, void *ip);
void mlx5sim_packet_grh(const struct mlx5sim_packet *packet, union rdma_network_hdr *grh);
int mlx5sim_packet_parse(struct mlx5sim_packet *packet, struct mlx5sim_path *path,
			 struct kvec *payload, void *ip, size_t size, const char **why);

#endif /* _MLX5SIM_PACKET_H */
