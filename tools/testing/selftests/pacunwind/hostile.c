// SPDX-License-Identifier: GPL-2.0-only
/*
 * hostile STRESS: one kind of ill treatment for the module, in seeded rounds, until
 * the standard input ends. It prints how much it did. The kernel's log says how
 * that went.
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/pacunwind.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kselftest.h"

#define NR_RULES	32
#define NR_BUCKETS	2048
#define NR_WORDS	8192

static unsigned long out_of_memory;
static int self;

static bool input_has_ended(int timeout_ms)
{
	return poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, timeout_ms) > 0;
}

/* Sample every CPU. A stack is walked even though there is no buffer to take it. */
static void sample(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.sample_period = 700001,
		.sample_type = PERF_SAMPLE_CALLCHAIN,
		.exclude_callchain_kernel = 1,
	};

	for (int cpu = 0; cpu < get_nprocs_conf(); cpu++) {
		int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0);

		if (fd < 0 && errno == ENOENT)
			exit(KSFT_SKIP);	/* There is no PMU. */
		if (fd < 0 && errno != ENODEV)	/* The CPU is offline. */
			err(1, "perf_event_open");
	}
	input_has_ended(-1);
}

static void *churn_mappings(void *arg)
{
	size_t page = getpagesize();
	char *area = mmap(NULL, 64 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < 200; i++) {
		char *part = area + random() % 60 * page;
		size_t size = (1 + random() % 4) * page;

		if (i % 3 == 0)
			mmap(part, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, self, 0);
		else
			mprotect(part, size, random() % 2 ? PROT_READ : PROT_NONE);
	}
	munmap(area, 64 * page);
	return arg;
}

static void maps(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, churn_mappings, NULL))
		errx(1, "cannot start a thread");
	churn_mappings(NULL);
	pthread_join(thread, NULL);
}

static void processes(void)
{
	int execs = random() % 2;

	if (!fork()) {
		if (execs)
			execl("/bin/true", "true", NULL);
		_exit(0);
	}
	wait(NULL);
}

static unsigned long garbage_word(const unsigned long *stack)
{
	switch (random() % 6) {
	case 0:
		return (unsigned long)random() << 40 ^ (unsigned long)random() << 20 ^ random();
	case 1:
	case 2:
		return (unsigned long)&stack[random() % NR_WORDS];
	case 3:
		return getauxval(AT_SYSINFO_EHDR) + random() % 1024 * 4;
	case 4:
		return (unsigned long)garbage_word + random() % 1024 * 4;
	default:
		return (unsigned long)printf + random() % 65536 * 4;
	}
}

/* Spin with SP, x29 and LR all leading to nonsense. No signal is expected. */
static void garbage(void)
{
	static unsigned long stack[NR_WORDS];

	for (int i = 0; i < NR_WORDS; i++)
		stack[i] = garbage_word(stack);

	asm volatile("mov x9, sp; mov x10, x29; mov sp, %0; mov x29, %1; mov x30, %2\n"
		     "mov x11, #0x1e0000\n"
		     "1: subs x11, x11, #1; b.ne 1b\n"
		     "mov sp, x9; mov x29, x10"
		     : : "r"(garbage_word(stack)), "r"(garbage_word(stack)),
			 "r"(garbage_word(stack))
		     : "x9", "x10", "x11", "x30", "cc", "memory");
}

static struct pacunwind_value random_value(int max_base)
{
	return (struct pacunwind_value){
		.offset = random() % 8 ? (random() % 32 - 8) * 8 : mrand48(),
		.vg = random() % 8 ? 0 : random(),
		.base = max_base - (random() % 4 ? random() % 4 : random() % max_base),
		.load = random() % 2,
	};
}

static void count_failure(int ret)
{
	out_of_memory += ret < 0 && errno == ENOMEM;
}

/* Tables that are valid but wrong, and now and then invalid, for our code and libc's. */
static void tables(void)
{
	static struct {
		struct pacunwind_header header;
		struct pacunwind_rule rules[NR_RULES];
		__u32 index[NR_BUCKETS + 1];
		struct pacunwind_row rows[NR_BUCKETS];
	} __attribute__((packed)) table;
	const unsigned long files[] = {
		(unsigned long)tables, (unsigned long)printf, getauxval(AT_SYSINFO_EHDR),
	};
	struct pacunwind_load load = { files[random() % 3], (unsigned long)&table, sizeof(table) };
	struct pacunwind_hold hold = { files[random() % 3] };
	struct pacunwind_unload unload = { files[random() % 3], PACUNWIND_PERSIST };
	struct pacunwind_table_info info = {};
	int device = open("/dev/pacunwind", O_RDONLY);

	table.header = (struct pacunwind_header){ PACUNWIND_VERSION, NR_RULES, NR_BUCKETS,
						  NR_BUCKETS };
	for (int i = 0; i < NR_RULES; i++) {
		table.rules[i] = (struct pacunwind_rule){ .kind = i < 4 ? i : PACUNWIND_KIND_CFI };
		if (i < 4)
			continue;
		table.rules[i].cfa = random_value(PACUNWIND_BASE_SP);
		table.rules[i].ra = random_value(PACUNWIND_BASE_CFA);
		table.rules[i].fp = random_value(PACUNWIND_BASE_CFA);
	}
	for (int i = 0; i < NR_BUCKETS; i++) {
		table.index[i + 1] = i + 1;
		table.rows[i].offset = i ? random() % PACUNWIND_BUCKET_SIZE : 0;
		table.rows[i].rule = random() % NR_RULES;
	}
	table.index[0] = 0;
	if (random() % 3 == 0)
		((char *)&table)[random() % sizeof(table)] = random();

	load.flags = random() % 2 ? PACUNWIND_PERSIST : 0;
	count_failure(ioctl(device, PACUNWIND_IOC_LOAD, &load));
	count_failure(ioctl(device, PACUNWIND_IOC_HOLD, &hold));
	count_failure(ioctl(device, PACUNWIND_IOC_NEXT_TABLE, &info));
	ioctl(device, PACUNWIND_IOC_SWEEP);
	if (random() % 4 == 0)
		ioctl(device, PACUNWIND_IOC_UNLOAD, &unload);
	close(device);

	/* Leave gaps in which the module can be removed. */
	usleep(random() % 100000);
}

static void set_make_it_fail(const char *value)
{
	static int fd = -1;

	if (fd < 0)
		fd = open("/proc/self/make-it-fail", O_WRONLY);

	/* To write it is a copy from userspace, which can be made to fail as well. */
	while (write(fd, value, 1) < 0 && errno == EFAULT)
		;
}

static void allocations(void)
{
	set_make_it_fail("1");
	tables();
	set_make_it_fail("0");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*round)(void);
	} stresses[] = {
		{ "sample", sample }, { "maps", maps }, { "processes", processes },
		{ "garbage", garbage }, { "tables", tables }, { "allocations", allocations }, {}
	};
	unsigned long rounds = 0;
	int i = 0;

	while (argc == 2 && stresses[i].name && strcmp(stresses[i].name, argv[1]))
		i++;
	if (argc != 2 || !stresses[i].name)
		errx(2, "usage: hostile STRESS");

	self = open("/proc/self/exe", O_RDONLY);
	srandom(i + 1);
	do {
		stresses[i].round();
		rounds++;
	} while (!input_has_ended(0) || (stresses[i].round == allocations && !out_of_memory));

	printf("%lu %lu\n", rounds, out_of_memory);
	return 0;
}
