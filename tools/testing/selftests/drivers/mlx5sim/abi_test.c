// SPDX-License-Identifier: GPL-2.0-only
/*
 * Requests that libmlx5 would never make, written straight to the device.
 */

#include <fcntl.h>
#include <rdma/mlx5-abi.h>
#include <stddef.h>
#include <sys/mman.h>

#include "sim.h"

struct request {
	struct ib_uverbs_cmd_hdr header;
	struct ib_uverbs_get_context command;
	struct mlx5_ib_alloc_ucontext_req_v2 driver;
	__u64 future;
};

struct reply {
	struct ib_uverbs_get_context_resp core;
	struct mlx5_ib_alloc_ucontext_resp driver;
};

#define UP_TO(type, member)	offsetof(struct type, member)

static int open_raw(struct ibv_context *context)
{
	char path[128];

	snprintf(path, sizeof(path), "/dev/infiniband/%s", context->device->dev_name);
	return open(path, O_RDWR);
}

static int get_context(int fd, struct request request, size_t in, struct reply *reply, size_t out)
{
	request.header.command = IB_USER_VERBS_CMD_GET_CONTEXT;
	request.header.in_words = in / 4;
	request.header.out_words = out / 4;
	request.command.response = (uintptr_t)reply;
	return write(fd, &request, in) < 0 ? errno : 0;
}

TEST_SIM(bad_context_requests)
{
	const struct {
		struct request request;
		int error;
	} cases[] = {
		{ { .driver = { 0, 0 } }, EINVAL },
		{ { .driver = { 4, 4 } }, EINVAL },
		{ { .driver = { 513, 0 } }, ENOMEM },
		{ { .driver = { -1, 0 } }, ENOMEM },
		{ { .driver = { 4, .flags = 2 } }, EOPNOTSUPP },
		{ { .driver = { 4, .comp_mask = 1 } }, EOPNOTSUPP },
		{ { .driver = { 4, .reserved2 = 1 } }, EOPNOTSUPP },
		{ { .driver = { 4 }, .future = 1 }, EOPNOTSUPP },
	};
	const struct request good = { .driver = { 4 } };
	int fd = open_raw(self->context);
	struct reply reply;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(cases[i].error,
			  get_context(fd, cases[i].request, sizeof(good), &reply, sizeof(reply)))
			TH_LOG("case %zu", i);
	}
	EXPECT_EQ(EINVAL, get_context(fd, good, UP_TO(request, driver), &reply, sizeof(reply)));
	EXPECT_EQ(EINVAL, get_context(fd, good, sizeof(good), &reply, UP_TO(reply, driver)));
	EXPECT_EQ(0, get_context(fd, good, sizeof(good), &reply, sizeof(reply)));
}

TEST_SIM(an_old_library_gets_a_short_reply)
{
	const struct request request = { .driver = { 3, 1 } };
	struct reply reply;

	memset(&reply, 0x5a, sizeof(reply));
	ASSERT_EQ(0, get_context(open_raw(self->context), request, UP_TO(request, driver.flags),
				 &reply, UP_TO(reply, driver.comp_mask)));
	EXPECT_EQ(4, reply.driver.tot_bfregs);
	EXPECT_EQ(1, reply.driver.num_ports);
	EXPECT_EQ(0x5a5a5a5a, reply.driver.comp_mask);
}

static int try_map(int fd, int pages, int flags, long command, long index)
{
	long page = getpagesize();
	char *uar = mmap(NULL, pages * page, PROT_WRITE, flags, fd, (command << 8 | index) * page);

	if (uar == MAP_FAILED)
		return errno;
	__atomic_store_n(&uar[page - 1], 1, __ATOMIC_RELAXED);
	return munmap(uar, pages * page);
}

TEST_SIM(only_promised_uars_can_be_mapped)
{
	const struct request request = { .driver = { 4 } };
	int fd = open_raw(self->context);
	struct reply reply;

	ASSERT_EQ(0, get_context(fd, request, sizeof(request), &reply, sizeof(reply)));

	EXPECT_EQ(0, try_map(fd, 1, MAP_SHARED, MLX5_IB_MMAP_REGULAR_PAGE, 0));
	EXPECT_EQ(0, try_map(fd, 1, MAP_SHARED, MLX5_IB_MMAP_NC_PAGE, 1));
	EXPECT_EQ(EINVAL, try_map(fd, 1, MAP_SHARED, MLX5_IB_MMAP_REGULAR_PAGE, 2));
	EXPECT_EQ(EINVAL, try_map(fd, 1, MAP_SHARED, MLX5_IB_MMAP_REGULAR_PAGE, 1 << 16));
	EXPECT_EQ(EINVAL, try_map(fd, 2, MAP_SHARED, MLX5_IB_MMAP_REGULAR_PAGE, 0));
	EXPECT_EQ(EINVAL, try_map(fd, 1, MAP_PRIVATE, MLX5_IB_MMAP_REGULAR_PAGE, 0));
	EXPECT_EQ(EOPNOTSUPP, try_map(fd, 1, MAP_SHARED, MLX5_IB_MMAP_CORE_CLOCK, 0));
}

TEST_HARNESS_MAIN
