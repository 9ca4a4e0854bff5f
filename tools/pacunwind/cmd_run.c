// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind run, pacunwind record: keep tables loaded while a command runs.
 */

#include <err.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "child.h"
#include "commands.h"
#include "device.h"
#include "perf_args.h"
#include "watch.h"

/* As env(1) does, keep our own failure apart from the command's. */
#define EXIT_CANNOT_START	125

struct session {
	struct loader loader;
	struct watch watch;
	struct child child;
};

static void session_open(struct session *s, enum scope whose, char **command)
{
	struct error error;

	if (loader_open(&s->loader, whose, 0, &error) || watch_open(&s->watch, &s->loader, &error))
		errx(EXIT_CANNOT_START, "%s", error.text);

	if (command) {
		loader_add_program(&s->loader, command[0]);
		watch_drain(&s->watch);
	}
}

static void session_start(struct session *s, const char *const *argv)
{
	struct error error;

	if (child_start(&s->child, argv, &error))
		errx(EXIT_CANNOT_START, "%s", error.text);

	/* If we may, get ahead of the command: its new code is running without tables. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
}

static void session_wait(struct session *s)
{
	struct pollfd fds[] = {
		{ .fd = s->child.signals, .events = POLLIN },
		{ .fd = s->watch.fd, .events = POLLIN },
	};

	do {
		poll(fds, ARRAY_SIZE(fds), loader_retry(&s->loader));
		watch_drain(&s->watch);
	} while (!child_poll(&s->child));
}

static int session_close(struct session *s)
{
	loader_close(&s->loader);
	return child_exit_alike(&s->child);
}

int cmd_run(char **argv)
{
	struct session s;

	argv = operands(argv);
	if (!*argv)
		return usage_error("no command to run");

	session_open(&s, SCOPE_DESCENDANTS, argv);
	session_start(&s, (const char *const *)argv);
	session_wait(&s);
	return session_close(&s);
}

static void add_running_tasks(struct loader *loader, const struct perf_args *args)
{
	if (args->is_system_wide) {
		loader_add_all_processes(loader);
		return;
	}

	for (const char *pid = args->pids; pid; pid = strchr(pid, ',')) {
		pid += *pid == ',';
		loader_add_process(loader, atoi(pid));
	}
}

static void read_command_line(struct perf_args *args, char **argv)
{
	struct perf_options options = {};
	char *perf = find_in_path("perf");
	struct error error;
	int max_depth;

	if (!perf)
		errx(EXIT_CANNOT_START, "perf is not in PATH: install it (on Debian, linux-perf)");
	free(perf);

	if (is_perf_option(*argv) && perf_options_read(&options, &error))
		errx(EXIT_CANNOT_START, "%s", error.text);
	if (!read_sysctl("perf_event_max_stack", &max_depth))
		max_depth = PERF_MAX_STACK_DEPTH;

	if (perf_args_rewrite(args, argv, &options, max_depth, &error))
		exit(usage_error("%s", error.text));
}

int cmd_record(char **argv)
{
	struct pacunwind_stats before;
	struct perf_args args;
	struct error error;
	struct session s;

	read_command_line(&args, argv);

	/* Tasks that are already running will not inherit a watch from us. */
	session_open(&s, args.is_system_wide || args.pids ? SCOPE_SYSTEM : SCOPE_DESCENDANTS,
		     args.command);
	add_running_tasks(&s.loader, &args);
	if (device_stats(s.loader.device, &before, &error))
		errx(EXIT_CANNOT_START, "%s", error.text);

	session_start(&s, args.argv);
	/* perf has dozens of libraries, and the workload would wait behind them. */
	if (!args.is_system_wide)
		s.watch.ignored = s.child.pid;
	session_wait(&s);

	if (!args.is_quiet)
		print_summary(s.loader.device, &before);
	return session_close(&s);
}
