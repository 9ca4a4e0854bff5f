// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for address handles. The expected vectors are written out byte by
 * byte, so that they share no mask or shift with the driver.
 */

#include <kunit/test.h>
#include <linux/mman.h>
#include <linux/prandom.h>
#include <rdma/mlx5-abi.h>

#include "../mlx5sim.h"
#include "../rate.h"

#define POISON	0x5a

static const struct roce_ah_attr roce = { .dmac = { 0x02, 0x11, 0x22, 0x33, 0x44, 0x55 } };

struct fixture {
	struct mlx5sim_dev dev;
	struct mlx5sim_ah ah;
	struct ib_gid_attr sgid;
	struct rdma_ah_attr attr;
};

/* An address of @type that uses every field. */
static struct rdma_ah_attr *address(struct kunit *test, enum rdma_ah_attr_type type,
				    enum ib_gid_type gid_type)
{
	struct fixture *f = test->priv;

	f->sgid.gid_type = gid_type;
	f->attr = (struct rdma_ah_attr){
		.type = type,
		.port_num = 1,
		.sl = 5,
		.static_rate = IB_RATE_100_GBPS,
		.ah_flags = IB_AH_GRH,
		.grh = {
			.sgid_attr = &f->sgid,
			.dgid.raw = { 0x20, 0x01, 0x0d, 0xb8, [15] = 0x42 },
			.flow_label = 0xabcde,
			.sgid_index = 0x37,
			.hop_limit = 64,
			.traffic_class = 0x68,
		},
	};
	if (type == RDMA_AH_ATTR_TYPE_ROCE)
		f->attr.roce = roce;
	else
		f->attr.ib = (struct ib_ah_attr){ .dlid = 0x1234, .src_path_bits = 0x55 };
	return &f->attr;
}

static struct rdma_ah_attr *roce_v2_address(struct kunit *test)
{
	return address(test, RDMA_AH_ATTR_TYPE_ROCE, IB_GID_TYPE_ROCE_UDP_ENCAP);
}

static int create(struct fixture *f, struct ib_udata *udata)
{
	struct rdma_ah_init_attr init_attr = { .ah_attr = &f->attr };

	f->ah.ibah.type = f->attr.type;
	memset(&f->ah.av, POISON, sizeof(f->ah.av));
	return mlx5sim_create_ah(&f->ah.ibah, &init_attr, udata);
}

static bool vector_is_untouched(struct fixture *f)
{
	return !memchr_inv(&f->ah.av, POISON, sizeof(f->ah.av));
}

/*
 * @expected has these fields: rate and SL; path bits; LID or UDP port; MAC;
 * traffic class; hop limit; GRH bit, GID index and flow label; GID.
 */
static void expect_vector(struct kunit *test, const char *expected)
{
	struct fixture *f = test->priv;
	const u8 *av = (u8 *)&f->ah.av;
	char text[128];

	KUNIT_ASSERT_EQ(test, create(f, NULL), 0);
	KUNIT_EXPECT_NULL(test, memchr_inv(av, 0, 12));
	KUNIT_EXPECT_NULL(test, memchr_inv(av + 16, 0, 4));
	snprintf(text, sizeof(text), "%02x %02x %2phN %6phN %02x %02x %4phN %pI6c", av[12], av[13],
		 av + 14, av + 20, av[26], av[27], av + 28, av + 32);
	KUNIT_EXPECT_STREQ(test, text, expected);
}

static void encodes_ib_without_a_grh(struct kunit *test)
{
	struct rdma_ah_attr *attr = address(test, RDMA_AH_ATTR_TYPE_IB, IB_GID_TYPE_IB);

	attr->ah_flags = 0;
	attr->sl = 13;
	expect_vector(test, "3d 55 1234 000000000000 00 00 00000000 ::");
}

static void encodes_ib_with_a_grh(struct kunit *test)
{
	address(test, RDMA_AH_ATTR_TYPE_IB, IB_GID_TYPE_IB);
	expect_vector(test, "35 55 1234 000000000000 68 40 437abcde 2001:db8::42");
}

static void encodes_roce_v1(struct kunit *test)
{
	address(test, RDMA_AH_ATTR_TYPE_ROCE, IB_GID_TYPE_ROCE);
	expect_vector(test, "3a 00 0000 021122334455 68 40 437abcde 2001:db8::42");
}

/* The port is 0xc000 | (0xabcde & 0x3fff) ^ (0xabcde >> 14), and ECT(0) is set. */
static void encodes_roce_v2(struct kunit *test)
{
	roce_v2_address(test);
	expect_vector(test, "3a 00 fcf4 021122334455 6a 40 437abcde 2001:db8::42");
}

static void keeps_wide_values_in_their_fields(struct kunit *test)
{
	struct rdma_ah_attr *attr = roce_v2_address(test);

	attr->sl = 0xf8;
	attr->grh.flow_label = 0xfff00000;
	expect_vector(test, "30 00 c000 021122334455 6a 40 43700000 2001:db8::42");

	attr = address(test, RDMA_AH_ATTR_TYPE_IB, IB_GID_TYPE_IB);
	attr->ah_flags = 0;
	attr->sl = 0xf0;
	attr->ib.src_path_bits = 0x80;
	expect_vector(test, "30 00 1234 000000000000 00 00 00000000 ::");
}

static void passes_on_the_error_of_a_bad_rate(struct kunit *test)
{
	struct fixture *f = test->priv;
	int refused = 0;

	for (int rate = 0; rate <= U8_MAX; rate++) {
		int expected = !rate || ib_rate_to_mbps(rate) > 0 ? 0 : -EINVAL;

		roce_v2_address(test)->static_rate = rate;
		KUNIT_EXPECT_EQ_MSG(test, create(f, NULL), expected, "rate %d", rate);
		KUNIT_EXPECT_EQ_MSG(test, vector_is_untouched(f), !!expected, "rate %d", rate);

		address(test, RDMA_AH_ATTR_TYPE_IB, IB_GID_TYPE_IB)->static_rate = rate;
		KUNIT_EXPECT_EQ_MSG(test, create(f, NULL), expected, "IB, rate %d", rate);
		refused += !!expected;
	}
	KUNIT_EXPECT_GE(test, refused, 232);
}

static void obeys_the_support_mask(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->dev.rate_support = BIT(2) | BIT(4);	/* 25 and 200 Gb/s */
	roce_v2_address(test);
	KUNIT_ASSERT_EQ(test, create(f, NULL), 0);
	KUNIT_EXPECT_EQ(test, f->ah.av.stat_rate_sl, 0x2a);
}

static void refuses_addresses_that_cannot_be_encoded(struct kunit *test)
{
	struct fixture *f = test->priv;

	roce_v2_address(test)->ah_flags = 0;
	KUNIT_EXPECT_EQ(test, create(f, NULL), -EINVAL);

	address(test, RDMA_AH_ATTR_TYPE_OPA, IB_GID_TYPE_IB);
	KUNIT_EXPECT_EQ(test, create(f, NULL), -EINVAL);
	KUNIT_EXPECT_TRUE(test, vector_is_untouched(f));
}

static void replies_only_on_success(struct kunit *test)
{
	static const u8 expected[16] = { 10, 0, 0, 0, 0x02, 0x11, 0x22, 0x33, 0x44, 0x55 };
	struct ib_udata udata = { .outlen = sizeof(expected) };
	struct fixture *f = test->priv;
	u8 reply[sizeof(expected)];

	udata.outbuf = (void __user *)kunit_vm_mmap(test, NULL, 0, PAGE_SIZE,
						    PROT_READ | PROT_WRITE,
						    MAP_PRIVATE | MAP_ANONYMOUS, 0);
	KUNIT_ASSERT_TRUE(test, udata.outbuf);

	roce_v2_address(test)->static_rate = 1;
	KUNIT_EXPECT_EQ(test, create(f, &udata), -EINVAL);
	KUNIT_EXPECT_EQ(test, check_zeroed_user(udata.outbuf, sizeof(reply)), 1);

	roce_v2_address(test);
	udata.outlen = 9;
	KUNIT_EXPECT_EQ(test, create(f, &udata), -EINVAL);
	KUNIT_EXPECT_EQ(test, check_zeroed_user(udata.outbuf, sizeof(reply)), 1);
	KUNIT_EXPECT_TRUE(test, vector_is_untouched(f));

	udata.outlen = 10;
	KUNIT_EXPECT_EQ(test, create(f, &udata), 0);
	KUNIT_ASSERT_EQ(test, copy_from_user(reply, udata.outbuf, sizeof(reply)), 0);
	KUNIT_EXPECT_MEMEQ(test, reply, expected, sizeof(reply));

	udata.outbuf = NULL;
	KUNIT_EXPECT_EQ(test, create(f, &udata), -EFAULT);
	KUNIT_EXPECT_TRUE(test, vector_is_untouched(f));
}

static void query_returns_what_was_created(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct rnd_state rng;

	prandom_seed_state(&rng, 1);
	for (int round = 0; round < 1000; round++) {
		bool is_roce = round % 2;
		struct rdma_ah_attr *attr, got;

		attr = address(test, is_roce ? RDMA_AH_ATTR_TYPE_ROCE : RDMA_AH_ATTR_TYPE_IB,
			       IB_GID_TYPE_ROCE);
		prandom_bytes_state(&rng, &attr->grh, sizeof(attr->grh));
		prandom_bytes_state(&rng, &attr->roce, sizeof(attr->roce));
		attr->grh.sgid_attr = &f->sgid;
		attr->grh.flow_label &= 0xfffff;
		attr->sl = prandom_u32_state(&rng) % (is_roce ? 8 : 16);
		attr->static_rate = mlx5sim_code_to_rate(prandom_u32_state(&rng) % 16);

		KUNIT_ASSERT_EQ(test, create(f, NULL), 0);
		KUNIT_ASSERT_EQ(test, mlx5sim_query_ah(&f->ah.ibah, &got), 0);

		KUNIT_ASSERT_EQ(test, got.type, attr->type);
		KUNIT_ASSERT_EQ(test, got.port_num, 1);
		KUNIT_ASSERT_EQ(test, got.static_rate, attr->static_rate);
		KUNIT_ASSERT_EQ(test, got.sl, attr->sl);
		KUNIT_ASSERT_EQ(test, got.ah_flags, IB_AH_GRH);
		KUNIT_ASSERT_EQ(test, got.grh.flow_label, attr->grh.flow_label);
		KUNIT_ASSERT_EQ(test, got.grh.sgid_index, attr->grh.sgid_index);
		KUNIT_ASSERT_EQ(test, got.grh.hop_limit, attr->grh.hop_limit);
		KUNIT_ASSERT_EQ(test, got.grh.traffic_class, attr->grh.traffic_class);
		KUNIT_ASSERT_MEMEQ(test, got.grh.dgid.raw, attr->grh.dgid.raw, 16);
		if (is_roce) {
			KUNIT_ASSERT_MEMEQ(test, got.roce.dmac, attr->roce.dmac, ETH_ALEN);
		} else {
			KUNIT_ASSERT_EQ(test, got.ib.dlid, attr->ib.dlid);
			KUNIT_ASSERT_EQ(test, got.ib.src_path_bits, attr->ib.src_path_bits & 0x7f);
		}
	}
}

/* With DEBUG_ATOMIC_SLEEP, a call that might sleep here is reported. */
static void works_in_atomic_context(struct kunit *test)
{
	unsigned long flags;
	int err;

	roce_v2_address(test);
	local_irq_save(flags);
	err = create(test->priv, NULL);
	local_irq_restore(flags);
	KUNIT_EXPECT_EQ(test, err, 0);
}

static int mlx5sim_ah_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;

	f->dev.rate_support = MLX5SIM_RATE_SUPPORT_ALL;
	f->ah.ibah.device = &f->dev.ibdev;
	test->priv = f;
	return 0;
}

static struct kunit_case mlx5sim_ah_cases[] = {
	KUNIT_CASE(encodes_ib_without_a_grh),
	KUNIT_CASE(encodes_ib_with_a_grh),
	KUNIT_CASE(encodes_roce_v1),
	KUNIT_CASE(encodes_roce_v2),
	KUNIT_CASE(keeps_wide_values_in_their_fields),
	KUNIT_CASE(passes_on_the_error_of_a_bad_rate),
	KUNIT_CASE(obeys_the_support_mask),
	KUNIT_CASE(refuses_addresses_that_cannot_be_encoded),
	KUNIT_CASE(replies_only_on_success),
	KUNIT_CASE(query_returns_what_was_created),
	KUNIT_CASE(works_in_atomic_context),
	{}
};

static struct kunit_suite mlx5sim_ah_suite = {
	.name = "mlx5sim_ah",
	.init = mlx5sim_ah_init,
	.test_cases = mlx5sim_ah_cases,
};

kunit_test_suite(mlx5sim_ah_suite);
