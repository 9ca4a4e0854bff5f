// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for what libmlx5 is told when it opens the device.
 */

#include <kunit/static_stub.h>
#include <kunit/test.h>
#include <linux/mman.h>
#include <rdma/mlx5-abi.h>

#include "../context.h"

static bool with_ls64(void)
{
	return true;
}

static bool without_ls64(void)
{
	return false;
}

static u32 blueflame_size_on_cpu(struct kunit *test, bool (*has_ls64)(void))
{
	struct mlx5sim_ucontext *ucontext = kunit_kzalloc(test, sizeof(*ucontext), GFP_KERNEL);
	const struct mlx5_ib_alloc_ucontext_req_v2 req = {
		.lib_caps = MLX5_LIB_CAP_DYN_UAR,
		.max_cqe_version = 1,
	};
	unsigned long page = kunit_vm_mmap(test, NULL, 0, PAGE_SIZE, PROT_READ | PROT_WRITE,
					   MAP_ANONYMOUS | MAP_PRIVATE, 0);
	struct mlx5_ib_alloc_ucontext_resp resp;
	struct ib_udata udata = {
		.inbuf = (void __user *)page,
		.inlen = sizeof(req),
		.outbuf = (void __user *)page,
		.outlen = sizeof(resp),
	};

	KUNIT_ASSERT_TRUE(test, ucontext && page && !IS_ERR_VALUE(page));
	KUNIT_ASSERT_EQ(test, copy_to_user(udata.outbuf, &req, sizeof(req)), 0);

	kunit_activate_static_stub(test, mlx5sim_cpu_has_ls64, *has_ls64);
	KUNIT_ASSERT_EQ(test, mlx5sim_alloc_ucontext(&ucontext->ibucontext, &udata), 0);
	KUNIT_ASSERT_EQ(test, copy_from_user(&resp, udata.outbuf, sizeof(resp)), 0);
	return resp.bf_reg_size;
}

static void blueflame_is_not_offered_on_a_cpu_with_ls64(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, blueflame_size_on_cpu(test, without_ls64), 512);
	KUNIT_EXPECT_EQ(test, blueflame_size_on_cpu(test, with_ls64), 0);
}

static struct kunit_case mlx5sim_context_cases[] = {
	KUNIT_CASE(blueflame_is_not_offered_on_a_cpu_with_ls64),
	{}
};

static struct kunit_suite mlx5sim_context_suite = {
	.name = "mlx5sim_context",
	.test_cases = mlx5sim_context_cases,
};

kunit_test_suite(mlx5sim_context_suite);
