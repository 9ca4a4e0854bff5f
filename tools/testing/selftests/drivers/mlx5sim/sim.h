/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A fixture that carries no traffic: the link sim0, open, on one end of a veth pair
 * that leads nowhere else. Its addresses are from the ranges kept for documentation.
 */
#ifndef MLX5SIM_SIM_H
#define MLX5SIM_SIM_H

#include <arpa/inet.h>
#include <errno.h>

#include "ends.h"
#include "needs.h"

#define LOCAL_IPV4	"192.0.2.1"
#define PEER_IPV4	"192.0.2.2"
#define PEER_MAC	"02:00:00:00:00:02"
#define GID_IPV4	1

/* Under emulation and KASAN, each command that a test runs takes a second. */
#define TEST_SIM(name)	TEST_F_TIMEOUT(sim, name, 300)

static inline bool has_gid(struct ibv_context *context, int index)
{
	struct ibv_gid_entry entry;

	return !ibv_query_gid_ex(context, 1, index, &entry, 0);
}

static inline struct ibv_ah_attr address_of(const char *ip, int sgid_index)
{
	struct ibv_ah_attr attr = {
		.is_global = 1,
		.port_num = 1,
		.grh = { .sgid_index = sgid_index, .hop_limit = 64 },
	};

	if (inet_pton(AF_INET6, ip, &attr.grh.dgid) != 1)
		abort();
	return attr;
}

/* Create an address handle and destroy it. Returns 0 or an errno. */
static inline int try_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah *ah = ibv_create_ah(pd, attr);

	return ah ? ibv_destroy_ah(ah) : errno;
}

FIXTURE(sim) {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_ah_attr peer;
};

FIXTURE_SETUP(sim)
{
	ASSERT_TRUE(sh("ip -batch - <<END\n"
		       "link add sim-a address 02:00:00:00:00:01 type veth peer name sim-b\n"
		       "address add " LOCAL_IPV4 "/24 dev sim-a\n"
		       "link set sim-a up\n"
		       "link set sim-b up\n"
		       "neighbour add " PEER_IPV4 " lladdr " PEER_MAC " dev sim-a\n"
		       "END\n"
		       "rdma link add sim0 type mlx5sim netdev sim-a"));

	self->context = open_link("sim0");
	ASSERT_NE(NULL, self->context);
	ASSERT_TRUE(EVENTUALLY(has_gid(self->context, GID_IPV4)));
	self->pd = ibv_alloc_pd(self->context);
	ASSERT_NE(NULL, self->pd);
	self->peer = address_of("::ffff:" PEER_IPV4, GID_IPV4);
}

/* Deleting the netdev waits until nothing refers to it. */
FIXTURE_TEARDOWN_PARENT(sim)
{
	EXPECT_TRUE(sh("[ ! -e /sys/class/net/sim-a ] || ip link delete sim-a"));
	EXPECT_TRUE(EVENTUALLY(access("/sys/class/infiniband/sim0", F_OK)));
}

#endif /* MLX5SIM_SIM_H */
