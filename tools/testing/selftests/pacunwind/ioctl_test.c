// SPDX-License-Identifier: GPL-2.0-only
/*
 * The ioctls of /dev/pacunwind: every refusal has its errno, and changes nothing.
 */

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/pacunwind.h>
#include <stddef.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "kselftest_harness.h"

#define DEVICE	"/dev/pacunwind"

struct table {
	struct pacunwind_header header;
	struct pacunwind_rule rule;
	__u32 index[2];
	struct pacunwind_row row;
};

FIXTURE(ioctls) {
	int device;
	struct table table;
	struct pacunwind_load load;
	struct pacunwind_stats before;
};

static __u64 map_new_file(void)
{
	int fd = memfd_create("code", 0);
	void *address = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	close(fd);
	return (uintptr_t)address;
}

static int error_of(int device, unsigned long request, void *arg)
{
	return ioctl(device, request, arg) ? errno : 0;
}

static int unload(int device, __u64 mapping, __u32 flags)
{
	struct pacunwind_unload arg = { .mapping = mapping, .flags = flags };

	return error_of(device, PACUNWIND_IOC_UNLOAD, &arg);
}

static int hold(int device, __u64 mapping, __u32 flags)
{
	struct pacunwind_hold arg = { .mapping = mapping, .flags = flags };

	return error_of(device, PACUNWIND_IOC_HOLD, &arg);
}

static struct pacunwind_stats get_stats(int device)
{
	struct pacunwind_stats stats;

	if (ioctl(device, PACUNWIND_IOC_STATS, &stats))
		abort();
	return stats;
}

#define LOAD()		error_of(self->device, PACUNWIND_IOC_LOAD, &self->load)
#define NEW_TABLES()	(get_stats(self->device).tables - self->before.tables)

FIXTURE_SETUP(ioctls)
{
	self->device = open(DEVICE, O_RDONLY);
	ASSERT_LE(0, self->device);

	self->table = (struct table){
		.header = { PACUNWIND_VERSION, 1, 1, 1 },
		.rule.kind = PACUNWIND_KIND_OUTERMOST,
		.index = { 0, 1 },
	};
	self->load = (struct pacunwind_load){
		.mapping = map_new_file(),
		.table = (uintptr_t)&self->table,
		.size = sizeof(self->table),
	};

	/* Each test starts with one table, which a refused call must leave in place. */
	ASSERT_EQ(0, LOAD());
	self->before = get_stats(self->device);
}

FIXTURE_TEARDOWN(ioctls)
{
	struct pacunwind_stats after = get_stats(self->device);

	EXPECT_EQ(self->before.tables, after.tables);
	EXPECT_EQ(self->before.bytes, after.bytes);
	close(self->device);
}

TEST_F(ioctls, unknown_request)
{
	EXPECT_EQ(ENOTTY, error_of(self->device, _IO(0xB9, 0x0f), NULL));
	EXPECT_EQ(ENOTTY, error_of(self->device, _IOW(0xB9, 0x00, int), &self->load));
}

TEST_F(ioctls, bad_pointers)
{
	EXPECT_EQ(EFAULT, error_of(self->device, PACUNWIND_IOC_LOAD, NULL));
	EXPECT_EQ(EFAULT, error_of(self->device, PACUNWIND_IOC_UNLOAD, NULL));
	EXPECT_EQ(EFAULT, error_of(self->device, PACUNWIND_IOC_STATS, NULL));
	EXPECT_EQ(EFAULT, error_of(self->device, PACUNWIND_IOC_HOLD, NULL));
	EXPECT_EQ(EFAULT, error_of(self->device, PACUNWIND_IOC_NEXT_TABLE, NULL));

	self->load.table = -4096ULL;
	EXPECT_EQ(EFAULT, LOAD());
}

TEST_F(ioctls, bad_flags)
{
	struct pacunwind_unload reserved = { .mapping = self->load.mapping, .reserved = 1 };

	for (int bit = 1; bit < 32; bit++) {
		self->load.flags = 1U << bit;
		EXPECT_EQ(EINVAL, LOAD());
		EXPECT_EQ(EINVAL, hold(self->device, self->load.mapping, 1U << bit));
		EXPECT_EQ(EINVAL, unload(self->device, self->load.mapping, 1U << bit));
	}
	EXPECT_EQ(EINVAL, error_of(self->device, PACUNWIND_IOC_UNLOAD, &reserved));
}

TEST_F(ioctls, bad_mappings)
{
	int zero = open("/dev/zero", O_RDONLY);

	self->load.mapping = 0;
	EXPECT_EQ(EFAULT, LOAD());
	EXPECT_EQ(EFAULT, unload(self->device, -1ULL, 0));

	self->load.mapping = (uintptr_t)&zero;
	EXPECT_EQ(EBADF, LOAD());
	self->load.mapping = (uintptr_t)mmap(NULL, 1, PROT_READ, MAP_PRIVATE, zero, 0);
	EXPECT_EQ(EBADF, LOAD());

	EXPECT_EQ(ENOENT, unload(self->device, map_new_file(), 0));
}

TEST_F(ioctls, bad_sizes)
{
	for (self->load.size = 0; self->load.size < sizeof(self->table); self->load.size++)
		EXPECT_EQ(EINVAL, LOAD());

	self->load.size = PACUNWIND_MAX_TABLE_SIZE + 1;
	EXPECT_EQ(E2BIG, LOAD());
}

TEST_F(ioctls, bad_tables)
{
	self->table.row.rule = 1;
	EXPECT_EQ(EINVAL, LOAD());

	self->table.header.version++;
	EXPECT_EQ(EPROTONOSUPPORT, LOAD());
}

static int set_cap(const char *mib)
{
	int fd = open("/sys/module/pacunwind/parameters/max_mib", O_WRONLY);
	int ret = write(fd, mib, strlen(mib)) < 0;

	close(fd);
	return ret;
}

TEST_F(ioctls, memory_cap)
{
	const __u32 nr_buckets = 100 << 10;
	size_t size = sizeof(self->table) + (nr_buckets - 1) * sizeof(__u32);
	struct table *big = calloc(1, size);
	__u32 *index = (void *)big + offsetof(struct table, index);
	__u64 files[] = { map_new_file(), map_new_file(), map_new_file() };
	char restore[32];

	if (self->before.tables > 1)
		SKIP(return, "needs to lower the cap, and somebody else has tables loaded");

	big->header = self->table.header;
	big->header.nr_buckets = nr_buckets;
	for (__u32 i = 1; i <= nr_buckets; i++)
		index[i] = 1;
	self->load.table = (uintptr_t)big;
	self->load.size = size;

	/* Two tables of 400 KiB fit in 1 MiB. A third does not, unless it replaces one. */
	snprintf(restore, sizeof(restore), "%llu", self->before.max_bytes >> 20);
	ASSERT_EQ(0, set_cap("1"));
	for (int i = 0; i < 4; i++) {
		self->load.mapping = files[i % 3];
		EXPECT_EQ(i == 2 ? ENOSPC : 0, LOAD());
	}
	EXPECT_EQ(0, set_cap(restore));

	EXPECT_EQ(0, unload(self->device, files[0], 0));
	EXPECT_EQ(0, unload(self->device, files[1], 0));
}

static int keep_only(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2];

	if (syscall(SYS_capget, &header, data))
		return -1;
	data[0].effective = 0;
	data[1].effective = 0;
	data[CAP_TO_INDEX(capability)].effective = CAP_TO_MASK(capability);
	return syscall(SYS_capset, &header, data);
}

TEST_F(ioctls, needs_cap_perfmon)
{
	ASSERT_EQ(0, keep_only(CAP_CHOWN));
	EXPECT_EQ(EPERM, LOAD());
	EXPECT_EQ(EPERM, unload(self->device, 0, PACUNWIND_ALL));
	EXPECT_EQ(EPERM, hold(self->device, self->load.mapping, 0));
	EXPECT_EQ(EPERM, error_of(self->device, PACUNWIND_IOC_SWEEP, NULL));
	EXPECT_EQ(EPERM, error_of(self->device, PACUNWIND_IOC_NEXT_TABLE, NULL));

	ASSERT_EQ(0, keep_only(CAP_PERFMON));
	EXPECT_EQ(0, LOAD());
}

TEST_F(ioctls, tables_belong_to_their_descriptor)
{
	int other = open(DEVICE, O_RDONLY);

	EXPECT_EQ(ENOENT, unload(other, self->load.mapping, 0));
	EXPECT_EQ(0, unload(other, 0, PACUNWIND_ALL));
	EXPECT_EQ(0, NEW_TABLES());

	EXPECT_EQ(0, error_of(other, PACUNWIND_IOC_LOAD, &self->load));
	self->load.mapping = getauxval(AT_SYSINFO_EHDR);
	EXPECT_EQ(0, error_of(other, PACUNWIND_IOC_LOAD, &self->load));
	EXPECT_EQ(2, NEW_TABLES());
	close(other);
}

TEST_F(ioctls, persistent_tables_outlive_it)
{
	int other = open(DEVICE, O_RDONLY);

	self->load.mapping = map_new_file();
	self->load.flags = PACUNWIND_PERSIST;
	EXPECT_EQ(0, error_of(other, PACUNWIND_IOC_LOAD, &self->load));
	close(other);
	EXPECT_EQ(1, NEW_TABLES());

	EXPECT_EQ(ENOENT, unload(self->device, self->load.mapping, 0));
	EXPECT_EQ(0, unload(self->device, self->load.mapping, PACUNWIND_PERSIST));
}

TEST_F(ioctls, a_table_lives_while_anyone_holds_it)
{
	int other = open(DEVICE, O_RDONLY);

	EXPECT_EQ(ENOENT, hold(other, map_new_file(), 0));
	EXPECT_EQ(0, hold(other, self->load.mapping, 0));
	EXPECT_EQ(0, hold(other, self->load.mapping, 0));
	EXPECT_EQ(0, unload(self->device, self->load.mapping, 0));
	EXPECT_EQ(0, NEW_TABLES());

	EXPECT_EQ(0, hold(self->device, self->load.mapping, 0));
	close(other);
}

TEST_F(ioctls, the_second_sweep_drops_what_nothing_maps)
{
	self->load.mapping = map_new_file();
	ASSERT_EQ(0, LOAD());
	munmap((void *)self->load.mapping, 1);

	EXPECT_EQ(0, ioctl(self->device, PACUNWIND_IOC_SWEEP));
	EXPECT_EQ(1, ioctl(self->device, PACUNWIND_IOC_SWEEP));
	EXPECT_EQ(0, ioctl(self->device, PACUNWIND_IOC_SWEEP));
}

/* The daemon does this for a program that is run again and again. */
TEST_F(ioctls, a_table_that_is_asked_for_between_sweeps_stays)
{
	int fd = memfd_create("code", 0);
	void *mapping = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);

	self->load.mapping = (uintptr_t)mapping;
	ASSERT_EQ(0, LOAD());
	for (int run = 0; run < 5; run++) {
		munmap(mapping, 1);
		ASSERT_EQ(0, ioctl(self->device, PACUNWIND_IOC_SWEEP));
		mapping = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
		ASSERT_EQ(0, hold(self->device, (uintptr_t)mapping, 0));
	}
	EXPECT_EQ(0, unload(self->device, (uintptr_t)mapping, 0));
}

TEST_F(ioctls, tables_can_be_listed)
{
	struct pacunwind_table_info info = {};
	int count = 0, ours = 0;

	for (; !ioctl(self->device, PACUNWIND_IOC_NEXT_TABLE, &info); count++)
		ours += !strcmp(info.path, "/memfd:code (deleted)");
	EXPECT_EQ(ENOENT, errno);
	EXPECT_EQ(self->before.tables, count);
	EXPECT_EQ(1, ours);
}

static pid_t loader;

/* The tests run in children of the process that loaded the module. */
static void unload_module(void)
{
	if (getpid() == loader && system("rmmod pacunwind"))
		_exit(KSFT_FAIL);
}

static void require_module(void)
{
	if (!access("/sys/module/pacunwind", F_OK))
		return;
	if (system("modprobe --quiet --dry-run pacunwind"))
		ksft_exit_skip("needs the pacunwind module\n");

	/* modprobe prints the cause. */
	if (system("modprobe pacunwind"))
		ksft_exit_fail_msg("the pacunwind module is installed, but does not load\n");
	loader = getpid();
	atexit(unload_module);
}

int main(int argc, char **argv)
{
	if (geteuid())
		ksft_exit_skip("needs root\n");
	require_module();
	return test_harness_run(argc, argv);
}
