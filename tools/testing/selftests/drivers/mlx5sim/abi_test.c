// SPDX-License-Identifier: GPL-2.0-only
/*
 * Requests that libmlx5 would never make, written straight to the device.
 */

#include <fcntl.h>
#include <rdma/mlx5-abi.h>
#include <stddef.h>
#include <sys/mman.h>

#include "sim.h"

struct opening {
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

static int get_context(int fd, struct opening request, size_t in, struct reply *reply, size_t out)
{
	request.header.command = IB_USER_VERBS_CMD_GET_CONTEXT;
	request.header.in_words = in / 4;
	request.header.out_words = out / 4;
	request.command.response = (uintptr_t)reply;
	return write(fd, &request, in) < 0 ? errno : 0;
}

#define CURRENT		.max_cqe_version = 1, .lib_caps = MLX5_LIB_CAP_DYN_UAR

TEST_SIM(bad_context_requests)
{
	const struct opening cases[] = {
		{ .driver = { .max_cqe_version = 1 } },
		{ .driver = { .lib_caps = MLX5_LIB_CAP_DYN_UAR } },
		{ .driver = { CURRENT, .flags = 2 } },
		{ .driver = { CURRENT, .comp_mask = 1 } },
		{ .driver = { CURRENT, .reserved2 = 1 } },
		{ .driver = { CURRENT }, .future = 1 },
	};
	const struct opening good = { .driver = { CURRENT } };
	int fd = open_raw(self->context);
	struct reply reply;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(EOPNOTSUPP,
			  get_context(fd, cases[i], sizeof(good), &reply, sizeof(reply)))
			TH_LOG("case %zu", i);
	}
	EXPECT_EQ(EOPNOTSUPP, get_context(fd, good, UP_TO(opening, driver), &reply, sizeof(reply)));
	EXPECT_EQ(EINVAL, get_context(fd, good, sizeof(good), &reply, UP_TO(reply, driver)));

	/* A reply is no longer than there is room for. */
	memset(&reply, 0x5a, sizeof(reply));
	EXPECT_EQ(0, get_context(fd, good, sizeof(good), &reply,
				 UP_TO(reply, driver.num_dyn_bfregs)));
	EXPECT_EQ(1, reply.driver.num_ports);
	EXPECT_EQ(0x5a5a5a5a, reply.driver.num_dyn_bfregs);
}

static int try_map(int fd, int pages, int flags, long offset)
{
	long page = getpagesize();
	char *uar = mmap(NULL, pages * page, PROT_WRITE, flags, fd, offset);

	if (uar == MAP_FAILED)
		return errno;
	memset(uar, 0xff, page);
	return munmap(uar, pages * page);
}

TEST_SIM(only_its_own_uars_can_be_mapped)
{
	struct mlx5dv_devx_uar *uar = mlx5dv_devx_alloc_uar(self->context, 0);
	int fd = self->context->cmd_fd;
	long page = getpagesize();

	ASSERT_NE(NULL, uar);
	EXPECT_EQ(0, try_map(fd, 1, MAP_SHARED, uar->mmap_off));
	EXPECT_EQ(EINVAL, try_map(fd, 1, MAP_SHARED, uar->mmap_off + page));
	EXPECT_EQ(EINVAL, try_map(fd, 1, MAP_SHARED, uar->mmap_off + (page << 24)));
	EXPECT_EQ(EINVAL, try_map(fd, 2, MAP_SHARED, uar->mmap_off));
	EXPECT_EQ(EINVAL, try_map(fd, 1, MAP_PRIVATE, uar->mmap_off));
	EXPECT_EQ(EINVAL, try_map(fd, 1, MAP_SHARED, (MLX5_IB_MMAP_DEVICE_MEM << 8) * page));
	EXPECT_EQ(EOPNOTSUPP, try_map(fd, 1, MAP_SHARED, (MLX5_IB_MMAP_CORE_CLOCK << 8) * page));
	EXPECT_EQ(EINVAL, try_map(open_link("sim0")->cmd_fd, 1, MAP_SHARED, uar->mmap_off));
}

struct qp_request {
	struct ib_uverbs_cmd_hdr header;
	__u64 command[sizeof(struct ib_uverbs_create_qp) / 8];
	struct mlx5_ib_create_qp driver;
};

static int create_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct mlx5_ib_create_qp driver)
{
	struct qp_request request = { .driver = driver };
	__u64 reply[16];
	struct ib_uverbs_create_qp command = {
		.response = (uintptr_t)reply,
		.pd_handle = pd->handle,
		.send_cq_handle = cq->handle,
		.recv_cq_handle = cq->handle,
		.max_send_wr = 1,
		.max_recv_wr = 1,
		.qp_type = IBV_QPT_RC,
	};

	request.header = (struct ib_uverbs_cmd_hdr){ IB_USER_VERBS_CMD_CREATE_QP,
						     sizeof(request) / 4, sizeof(reply) / 4 };
	memcpy(request.command, &command, sizeof(command));
	return write(pd->context->cmd_fd, &request, sizeof(request)) < 0 ? errno : 0;
}

#define EXPECT_QP(error, member, value) do {				\
	struct mlx5_ib_create_qp request = good;			\
									\
	request.member = (value);					\
	EXPECT_EQ(error, create_qp(self->pd, cq, request));		\
} while (0)

TEST_SIM(bad_qp_requests)
{
	static char memory[4096] __attribute__((aligned(4096)));
	struct ibv_cq *cq = ibv_create_cq(self->context, 1, NULL, NULL, 0);
	const struct mlx5_ib_create_qp good = {
		.buf_addr = (uintptr_t)memory,
		.db_addr = (uintptr_t)memory + sizeof(memory) - 8,
		.sq_wqe_count = 4,
		.rq_wqe_count = 4,
		.rq_wqe_shift = 4,
		.flags = MLX5_QP_FLAG_UAR_PAGE_INDEX,
	};

	EXPECT_QP(0, uidx, 0xffffff);
	EXPECT_QP(EINVAL, uidx, 1 << 24);
	EXPECT_QP(EINVAL, sq_wqe_count, 3);
	EXPECT_QP(EINVAL, sq_wqe_count, 1 << 16);
	EXPECT_QP(EINVAL, rq_wqe_count, 1U << 31);
	EXPECT_QP(EINVAL, rq_wqe_count, 1);
	EXPECT_QP(EINVAL, rq_wqe_shift, 3);
	EXPECT_QP(EINVAL, rq_wqe_shift, 64);
	EXPECT_QP(EINVAL, buf_addr, good.buf_addr + 8);
	EXPECT_QP(EFAULT, buf_addr, 0);
	EXPECT_QP(EINVAL, db_addr, good.db_addr + 4);
	EXPECT_QP(EFAULT, db_addr, 0);
	EXPECT_QP(EINVAL, bfreg_index, 99);
	EXPECT_QP(EINVAL, flags, good.flags | MLX5_QP_FLAG_SIGNATURE);
	EXPECT_QP(EOPNOTSUPP, flags, good.flags | MLX5_QP_FLAG_TYPE_DCI);
}

MAIN_THAT_NEEDS("basics")
