// SPDX-License-Identifier: GPL-2.0-only
/*
 * Links: what they report, and how they come and go.
 */

#include "sim.h"

TEST_SIM(is_an_mlx5_device_that_owns_up_to_being_simulated)
{
	struct mlx5dv_context_attr no_devx = {}, devx = { .flags = MLX5DV_CONTEXT_FLAGS_DEVX };
	struct ibv_device *device = self->context->device;
	struct ibv_device_attr_ex attr;
	struct mlx5dv_context dv = {};

	NEEDS("ibv_devinfo");

	EXPECT_TRUE(mlx5dv_is_supported(device));
	EXPECT_NE(NULL, mlx5dv_open_device(device, &no_devx));
	EXPECT_EQ(NULL, mlx5dv_open_device(device, &devx));
	EXPECT_EQ(EOPNOTSUPP, errno);

	ASSERT_EQ(0, mlx5dv_query_device(self->context, &dv));
	EXPECT_TRUE(dv.flags & MLX5DV_CONTEXT_FLAGS_CQE_V1);

	ASSERT_EQ(0, ibv_query_device_ex(self->context, NULL, &attr));
	EXPECT_EQ(0x02c9, attr.orig_attr.vendor_id);
	EXPECT_EQ(1, attr.orig_attr.phys_port_cnt);
	EXPECT_EQ(0x000000fffe000001, be64toh(attr.orig_attr.node_guid));
	EXPECT_TRUE(sh("ibv_devinfo -d sim0 | grep -q 'board_id:.*mlx5sim'"));
	EXPECT_TRUE(sh("grep -q simulated /sys/class/infiniband/sim0/node_desc"));
}

TEST_SIM(has_one_roce_v2_port)
{
	struct ibv_ah_attr local = address_of("::ffff:" LOCAL_IPV4, 0);
	struct ibv_gid_entry entry;
	struct ibv_port_attr port;
	__be16 pkey;

	ASSERT_EQ(0, ibv_query_port(self->context, 1, &port));
	EXPECT_EQ(IBV_PORT_ACTIVE, port.state);
	EXPECT_EQ(IBV_LINK_LAYER_ETHERNET, port.link_layer);
	EXPECT_EQ(IBV_MTU_1024, port.active_mtu);
	EXPECT_EQ(EINVAL, ibv_query_port(self->context, 2, &port));

	ASSERT_TRUE(sh("ip link set sim-a mtu 9000"));
	ASSERT_EQ(0, ibv_query_port(self->context, 1, &port));
	EXPECT_EQ(IBV_MTU_4096, port.active_mtu);

	ASSERT_EQ(0, ibv_query_gid_ex(self->context, 1, GID_IPV4, &entry, 0));
	EXPECT_EQ(IBV_GID_TYPE_ROCE_V2, entry.gid_type);
	EXPECT_EQ(0, memcmp(&entry.gid, &local.grh.dgid, sizeof(entry.gid)));

	ASSERT_EQ(0, ibv_query_pkey(self->context, 1, 0, &pkey));
	EXPECT_EQ(0xffff, pkey);
}

static int next_port_event(struct ibv_context *context)
{
	int type;

	do {
		type = next_event(context);
	} while (type == IBV_EVENT_GID_CHANGE);
	return type;
}

TEST_SIM(the_port_follows_the_carrier_with_one_event_for_each_change)
{
	struct ibv_port_attr port;

	ASSERT_TRUE(sh("ip link set sim-b down"));
	EXPECT_TRUE(gets_event(self->context, IBV_EVENT_PORT_ERR));
	ASSERT_EQ(0, ibv_query_port(self->context, 1, &port));
	EXPECT_EQ(IBV_PORT_DOWN, port.state);

	ASSERT_TRUE(sh("ip link set sim-b up"));
	EXPECT_EQ(IBV_EVENT_PORT_ACTIVE, next_port_event(self->context));
	ASSERT_TRUE(sh("ip link set sim-a down"));
	EXPECT_EQ(IBV_EVENT_PORT_ERR, next_port_event(self->context));
}

static enum ibv_wc_status write_within_sim0(enum ibv_mtu path_mtu, uint32_t length)
{
	struct wishes wishes = { { "sim0", "sim0" }, .path_mtu = path_mtu, .timeout = 1 };
	struct end a, b;

	open_ends(&a, &b, wishes);
	post_send(&a, IBV_WR_RDMA_WRITE, 0, length);
	return completion(a.send_cq).status;
}

TEST_SIM(what_the_netdev_could_not_send_is_lost_within_a_link_too)
{
	EXPECT_EQ(IBV_WC_SUCCESS, write_within_sim0(IBV_MTU_4096, 1024));
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, write_within_sim0(IBV_MTU_4096, 4096));
	ASSERT_TRUE(sh("ip link set sim-a mtu 9000"));
	EXPECT_EQ(IBV_WC_SUCCESS, write_within_sim0(IBV_MTU_4096, 4096));

	ASSERT_TRUE(sh("ip link set sim-b down"));
	ASSERT_TRUE(gets_event(self->context, IBV_EVENT_PORT_ERR));
	EXPECT_EQ(IBV_WC_RETRY_EXC_ERR, write_within_sim0(IBV_MTU_1024, 1));
}

#define FAILS_WITH(command, text)	sh(command " 2>&1 | grep -q '" text "'")

TEST_SIM(bad_links_are_refused)
{
	EXPECT_TRUE(FAILS_WITH("rdma link add sim1 type mlx5sim netdev sim-a", "File exists"));
	EXPECT_TRUE(FAILS_WITH("rdma link add sim1 type mlx5sim netdev absent", "No such device"));
	EXPECT_FALSE(sh("rdma link add sim0 type mlx5sim netdev sim-b 2>/dev/null"));

	/* None of that left sim-b taken, or harmed sim0. */
	EXPECT_TRUE(sh("rdma link add sim1 type mlx5sim netdev sim-b"));
	EXPECT_EQ(0, try_ah(self->pd, &self->peer));
}

TEST_SIM(can_be_deleted_while_open)
{
	ASSERT_NE(NULL, ibv_create_ah(self->pd, &self->peer));
	ASSERT_TRUE(sh("rdma link delete sim0"));

	EXPECT_TRUE(gets_event(self->context, IBV_EVENT_DEVICE_FATAL));
	EXPECT_EQ(NULL, ibv_alloc_pd(self->context));
	EXPECT_EQ(EIO, errno);
	EXPECT_TRUE(sh("rdma link add sim0 type mlx5sim netdev sim-a"));
}

#define SETTINGS	"/sys/kernel/debug/mlx5sim/"

/* A link changes namespace when it is told to, and again when that namespace goes. */
TEST_SIM(a_link_that_changed_namespace_keeps_its_settings_and_leaves_none)
{
	bool was_shared = sh("rdma system | grep -q 'netns shared'");

	NEEDS("ibv_devinfo");
	if (!EVENTUALLY(sh("rdma system set netns exclusive 2>/dev/null")))
		SKIP(return, "needs a machine with one network namespace");

	set_knob("sim0", "time_scale", 7);
	EXPECT_TRUE(sh("ip netns add sim-box && rdma dev set sim0 netns sim-box"));
	EXPECT_TRUE(gets_event(self->context, IBV_EVENT_DEVICE_FATAL));
	EXPECT_TRUE(sh("ip netns delete sim-box"));
	EXPECT_TRUE(EVENTUALLY(sh("ibv_devinfo -d sim0 2>&1 | grep -q PORT_ACTIVE")));
	EXPECT_TRUE(sh("[ $(cat " SETTINGS "sim0*/time_scale) = 7 ]"));

	EXPECT_TRUE(sh("rdma link delete sim0"));
	EXPECT_TRUE(EVENTUALLY(access(SETTINGS "sim0", F_OK)));
	if (was_shared)
		EXPECT_TRUE(EVENTUALLY(sh("rdma system set netns shared 2>/dev/null")));
}

TEST_SIM(a_link_has_settings_though_its_name_was_used)
{
	ASSERT_TRUE(sh("rdma dev set sim0 name sim1"));
	ASSERT_TRUE(sh("rdma link add sim0 type mlx5sim netdev sim-b"));
	EXPECT_TRUE(sh("cd " SETTINGS "sim0.$(rdma dev show sim0 | cut -d: -f1) &&\n"
		       "echo 7 >time_scale && [ $(cat ../sim0/time_scale) = 1 ]"));
}

TEST_SIM(the_module_unloads_with_its_links_and_spares_rxe)
{
	NEEDS("unloading rdma_rxe.ko ibv_devinfo");

	ASSERT_TRUE(sh("rdma link add sim-rxe type rxe netdev sim-a"));
	ASSERT_TRUE(FAILS_WITH("rmmod mlx5sim", "in use"));
	ASSERT_EQ(0, ibv_close_device(self->context));
	ASSERT_TRUE(sh("rmmod mlx5sim"));
	EXPECT_EQ(NULL, open_link("sim0"));
	EXPECT_TRUE(sh("ibv_devinfo -d sim-rxe >/dev/null"));

	/* This loads it again. */
	EXPECT_TRUE(sh("rdma link add sim0 type mlx5sim netdev sim-a"));
}

TEST_SIM(three_ways_of_going_can_race)
{
	NEEDS("unloading dummy.ko");

	ASSERT_EQ(0, ibv_close_device(self->context));
	EXPECT_TRUE(sh("for i in 1 2 3 4 5 6; do\n"
		       "ip link add sim-c type dummy || exit\n"
		       "rdma link add sim2 type mlx5sim netdev sim-c || exit\n"
		       "rdma link delete sim2 2>/dev/null & ip link delete sim-c &\n"
		       "rmmod mlx5sim || exit\n"
		       "wait\n"
		       "[ ! -e /sys/class/infiniband/sim2 ] || exit\n"
		       "done"));
}

#define EXITS_WITH(status, command)	sh(command " >/dev/null 2>&1; [ $? = " #status " ]")

/* To the other programs, sim0 is somebody's own link. */
TEST_SIM(tests_skip_rather_than_harm_a_link_and_fail_if_a_module_is_broken)
{
	NEEDS("unloading");

	EXPECT_TRUE(EXITS_WITH(4, "./removal_test"));
	EXPECT_TRUE(EXITS_WITH(4, "./programs_test.sh"));
	EXPECT_EQ(0, try_ah(self->pd, &self->peer));

	EXPECT_TRUE(EXITS_WITH(4, "./needs.sh absent.ko"));
	ASSERT_EQ(0, ibv_close_device(self->context));
	ASSERT_TRUE(sh("rmmod mlx5sim"));
	EXPECT_TRUE(EXITS_WITH(4, "MODPROBE_OPTIONS='-d /absent' ./ah_test"));
	EXPECT_TRUE(EXITS_WITH(1, "conf=$(mktemp); trap 'rm $conf' EXIT\n"
			       "echo install mlx5sim false >$conf\n"
			       "MODPROBE_OPTIONS=\"-C $conf\" ./ah_test"));
}

MAIN_THAT_NEEDS("basics")
