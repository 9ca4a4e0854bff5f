// SPDX-License-Identifier: GPL-2.0-only
/*
 * Address handles, through the stock libibverbs and libmlx5.
 */

#include "sim.h"

TEST_SIM(only_real_static_rates_are_accepted)
{
	for (int rate = 0; rate < 256; rate++) {
		bool valid = rate == 0 || (rate >= 2 && rate <= 23);

		/* 1600 Gb/s, which only some kernels have. KUnit knows which. */
		if (rate == 25)
			continue;

		self->peer.static_rate = rate;
		EXPECT_EQ(valid ? 0 : EINVAL, try_ah(self->pd, &self->peer))
			TH_LOG("static_rate %d", rate);
	}
}

static const struct mlx5_wqe_av *vector_of(struct ibv_ah *ah)
{
	struct mlx5dv_ah out = {};
	struct mlx5dv_obj obj = { .ah = { .in = ah, .out = &out } };

	return !ah || mlx5dv_init_obj(&obj, MLX5DV_OBJ_AH) ? NULL : out.av;
}

TEST_SIM(libmlx5_gets_the_neighbours_mac)
{
	const struct mlx5_wqe_av *av = vector_of(ibv_create_ah(self->pd, &self->peer));

	ASSERT_NE(NULL, av);
	EXPECT_EQ(0, memcmp(av->rmac, "\x02\0\0\0\0\x02", 6));
}

TEST_SIM(ipv6_and_multicast)
{
	struct ibv_ah_attr peer = address_of("2001:db8::2", 2);
	struct ibv_ah_attr group = address_of("ff0e::db8:1:2", 2);
	const struct mlx5_wqe_av *av;

	ASSERT_TRUE(sh("ip address add 2001:db8::1/64 dev sim-a nodad"));
	ASSERT_TRUE(sh("ip neighbour add 2001:db8::2 lladdr 02:00:00:00:00:06 dev sim-a"));
	ASSERT_TRUE(EVENTUALLY(has_gid(self->context, 2)));

	/* The link-local address may have come first. */
	if (try_ah(self->pd, &peer))
		peer.grh.sgid_index++;
	av = vector_of(ibv_create_ah(self->pd, &peer));
	ASSERT_NE(NULL, av);
	EXPECT_EQ(0, memcmp(av->rmac, "\x02\0\0\0\0\x06", 6));

	av = vector_of(ibv_create_ah(self->pd, &group));
	ASSERT_NE(NULL, av);
	EXPECT_EQ(0, memcmp(av->rmac, "\x33\x33\0\x01\0\x02", 6));
}

TEST_SIM(roce_needs_a_grh)
{
	self->peer.is_global = 0;
	EXPECT_EQ(EINVAL, try_ah(self->pd, &self->peer));
}

TEST_SIM(an_absent_neighbour_times_out)
{
	struct ibv_ah_attr absent = address_of("::ffff:192.0.2.99", GID_IPV4);

	EXPECT_EQ(ETIMEDOUT, try_ah(self->pd, &absent));
	EXPECT_EQ(0, try_ah(self->pd, &self->peer));
}

TEST_SIM(a_handle_holds_its_pd)
{
	struct ibv_ah *ah = ibv_create_ah(self->pd, &self->peer);

	ASSERT_NE(NULL, ah);
	EXPECT_EQ(EBUSY, ibv_dealloc_pd(self->pd));
	EXPECT_EQ(0, ibv_destroy_ah(ah));
	EXPECT_EQ(0, ibv_dealloc_pd(self->pd));
}

static bool new_address_gets_gid(struct ibv_context *context, int index)
{
	static int host = 10;
	char command[64];

	if (has_gid(context, index))
		return true;

	/* The slot is freed by a work item, so an address can come too early for it. */
	snprintf(command, sizeof(command), "ip address add 192.0.2.%d/32 dev sim-a", host++);
	if (host > 200 || !sh(command))
		abort();
	return false;
}

TEST_SIM(refusals_leak_no_reference)
{
	self->peer.static_rate = 255;
	for (int i = 0; i < 500; i++)
		ASSERT_EQ(EINVAL, try_ah(self->pd, &self->peer));
	EXPECT_EQ(0, ibv_dealloc_pd(self->pd));

	/* The core gives a GID's slot to the next address only when nothing refers to it. */
	ASSERT_TRUE(sh("ip address delete " LOCAL_IPV4 "/24 dev sim-a"));
	ASSERT_TRUE(EVENTUALLY(!has_gid(self->context, GID_IPV4)));
	ASSERT_TRUE(EVENTUALLY(new_address_gets_gid(self->context, GID_IPV4)));
}

MAIN_THAT_NEEDS("basics")
