// SPDX-License-Identifier: GPL-2.0-only
/*
 * Things that go away in the middle of a transfer. Each test makes its own links.
 * Afterwards the module must unload, which it cannot while any context is left, and
 * the debug kernel looks for leaks.
 */

#include <signal.h>

#include "ends.h"
#include "needs.h"

FIXTURE(transfer) {
	pid_t pids[2];
};

/* Keep a queue full of every kind of request, and go on ringing whatever happens. */
static void transfer(const char *to, int ready)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						      IBV_WR_ATOMIC_FETCH_AND_ADD };
	struct end a, b;

	open_ends(&a, &b, (struct wishes){ { "near", to }, .srq = true });
	for (int i = 0;; i++) {
		struct ibv_send_wr *bad;
		struct request request;
		struct ibv_wc wc;

		prepare(&request, &a, opcodes[i % 3], 0, i % 3 == 2 ? 8 : BUFFER_SIZE);
		if (ibv_post_send(a.qp, &request.wr, &bad))
			usleep(20000);
		ibv_req_notify_cq(a.recv_cq, false);
		if (ibv_poll_cq(a.send_cq, 1, &wc) == 1 && !wc.status && ready >= 0)
			ready = write(ready, "", 1) == 1 ? -1 : ready;
	}
}

FIXTURE_SETUP(transfer)
{
	int ready[2];

	ASSERT_TRUE(sh("./links.sh up"));

	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(0, pipe(ready));
		self->pids[i] = fork();
		if (!self->pids[i])
			transfer(i ? "far" : "near", ready[1]);
		close(ready[1]);
		ASSERT_EQ(1, read(ready[0], &(char){ 0 }, 1));
	}
}

FIXTURE_TEARDOWN(transfer)
{
	for (int i = 0; i < 2; i++) {
		int status;

		/* It has not crashed on a doorbell that leads nowhere. */
		kill(self->pids[i], SIGKILL);
		waitpid(self->pids[i], &status, 0);
		EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
	}
	EXPECT_TRUE(sh("./links.sh down"));
	EXPECT_TRUE(EVENTUALLY(sh("rmmod mlx5sim 2>/dev/null")));
}

#define TEST_TRANSFER(name)	TEST_F_TIMEOUT(transfer, name, 300)
#define IS_GONE(link)		EVENTUALLY(access("/sys/class/infiniband/" link, F_OK))

/* All that is left is the kernel's: a PD and its key, a CQ and the GSI QP. */
TEST_TRANSFER(the_processes_are_killed)
{
	kill(self->pids[0], SIGKILL);
	kill(self->pids[1], SIGKILL);
	EXPECT_TRUE(EVENTUALLY(sh("[ $(rdma resource |\n"
				  "grep -cE ' (near|far): .* qp 1 .* ctx 0 srq 0') = 2 ]")));
}

TEST_TRANSFER(the_links_are_deleted)
{
	EXPECT_TRUE(sh("rdma link delete far && rdma link delete near"));
	EXPECT_FALSE(sh("rmmod mlx5sim 2>/dev/null"));
}

TEST_TRANSFER(the_netdevs_are_deleted)
{
	ASSERT_TRUE(sh("ip link delete sim-near"));
	EXPECT_TRUE(IS_GONE("near") && IS_GONE("far"));
}

TEST_TRANSFER(an_address_goes_and_a_netdev_changes_namespace)
{
	ASSERT_TRUE(sh("ip address flush dev sim-near && ip link set sim-near netns sim-far"));
	EXPECT_TRUE(IS_GONE("near"));
}

MAIN_THAT_NEEDS("basics unloading")
