// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind doctor: say what stands between this machine and exact stacks.
 */

#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "child.h"
#include "commands.h"
#include "device.h"
#include "sandbox.h"

/* HWCAP_PACA, which only arm64's headers have. */
#define HAS_ADDRESS_AUTH	(1UL << 30)

#define DEFAULT_FREQUENCY	4000

enum verdict { OK, NOTE, FAIL };

/* Print a finding, and return whether it is a failure. */
static __printf(3, 4) bool finding(enum verdict verdict, const char *topic,
				   const char *format, ...)
{
	static const char *const words[] = { "ok", "note", "FAIL" };
	va_list args;

	printf("%-4s  %-7s ", words[verdict], topic);
	va_start(args, format);
	vprintf(format, args);
	va_end(args);
	putchar('\n');
	return verdict == FAIL;
}

static int open_event(u32 type, u64 config)
{
	struct perf_event_attr attr = {
		.type = type,
		.size = sizeof(attr),
		.config = config,
		.sample_period = type == PERF_TYPE_SOFTWARE ? 1 : 1 << 30,
		.sample_type = PERF_SAMPLE_CALLCHAIN,
		.exclude_kernel = 1,
	};

	return syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static bool check_kernel(void)
{
	struct utsname name;
	int value;

	uname(&name);
	if (strcmp(name.machine, "aarch64"))
		return finding(FAIL, "kernel", "this is %s, and not arm64", name.machine);
	if (!read_sysctl("perf_event_paranoid", &value))
		return finding(FAIL, "kernel", "no perf events: enable CONFIG_PERF_EVENTS");
	if (!read_sysctl("ftrace_enabled", &value))
		return finding(FAIL, "kernel", "no function tracer: enable CONFIG_FUNCTION_TRACER");
	if (!value)
		return finding(FAIL, "kernel", "ftrace is off: set kernel.ftrace_enabled to 1");

	finding(OK, "kernel", "%s on arm64", name.release);
	if (getauxval(AT_HWCAP) & HAS_ADDRESS_AUTH)
		return finding(OK, "PAC", "programs can sign their return addresses");
	return finding(NOTE, "PAC", "the CPU or the kernel has none, so there is none to strip");
}

/* Sample a page fault of our own, and see whether the module walks our stack. */
static bool check_hook(int device)
{
	struct pacunwind_stats before, after;
	struct error error;
	char *page;
	int event;

	if (device_stats(device, &before, &error))
		return finding(FAIL, "hook", "%s", error.text);

	event = open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS);
	if (event < 0)
		return finding(FAIL, "perf", "cannot open an event (%s): run as root, or lower %s",
			       strerror(errno), "kernel.perf_event_paranoid");

	page = mmap(NULL, 1, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (page != MAP_FAILED)
		__atomic_store_n(page, 1, __ATOMIC_RELAXED);
	close(event);

	if (device_stats(device, &after, &error) || count_walks(&after) == count_walks(&before))
		return finding(FAIL, "hook", "a sample did not reach the module: see dmesg");
	finding(OK, "hook", "perf's samples reach the module");

	if (after.bytes > after.max_bytes / 10 * 9)
		return finding(NOTE, "memory", "near the cap: raise " CAP_PARAMETER);
	return finding(OK, "memory", "%llu tables take %llu of %llu KiB", after.tables,
		       howmany(after.bytes, 1024), after.max_bytes / 1024);
}

static bool check_module(void)
{
	struct error error;
	int device = device_open(DEVICE_LOAD, &error);

	if (device < 0)
		return finding(FAIL, "module", "%s", error.text);
	finding(OK, "module", "loaded, and you may give it tables");
	return check_hook(device);
}

static bool check_sandbox(void)
{
	struct error error;

	if (sandbox_check(&error))
		return finding(FAIL, "sandbox", "%s", error.text);
	return finding(OK, "sandbox", "files are parsed with no privilege, under seccomp");
}

static void check_perf(void)
{
	char *path = find_in_path("perf");
	int event = open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES), value;

	finding(path ? OK : NOTE, "perf", "%s",
		path ?: "not in PATH, and `record` needs it: on Debian, install linux-perf");
	free(path);

	if (event < 0)
		finding(NOTE, "cycles", "cannot be sampled (%s): perf will use a timer",
			strerror(errno));
	else
		finding(OK, "cycles", "can be sampled");
	close(event);

	read_sysctl("perf_event_max_stack", &value);
	finding(value < PERF_MAX_STACK_DEPTH ? NOTE : OK, "depth",
		"stacks are cut at %d frames, by kernel.perf_event_max_stack", value);
	if (value > PERF_MAX_STACK_DEPTH)
		finding(NOTE, "depth", "perf shows %d of them: use `perf script --max-stack %d`",
			PERF_MAX_STACK_DEPTH, value);

	read_sysctl("perf_event_max_sample_rate", &value);
	finding(value < DEFAULT_FREQUENCY ? NOTE : OK, "rate",
		"at most %d samples a second, by kernel.perf_event_max_sample_rate", value);
}

int cmd_doctor(char **argv)
{
	bool failed;

	if (*argv)
		return usage_error("unexpected argument %s", *argv);

	if (check_kernel())
		return EXIT_FAILURE;
	failed = check_module();
	failed |= check_sandbox();
	check_perf();
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
