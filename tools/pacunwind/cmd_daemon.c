// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind daemon: keep a table loaded for every file that any process runs.
 */

#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/un.h>
#include <unistd.h>

#include "commands.h"
#include "device.h"
#include "watch.h"

/* A table outlives its last mapping by one sweep at least, and two at most. */
#define SWEEP_NANOSECONDS	(400 * 1000 * 1000)

/* At the cap, how many sweeps pass between looks for files that now have room. */
#define SWEEPS_PER_RETRY	10

/* The protocol of sd_notify(3), which is not worth a library. */
static void tell_systemd(const char *message)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	const char *path = getenv("NOTIFY_SOCKET");
	int fd;

	if (!path || strlen(path) > sizeof(address.sun_path))
		return;

	memcpy(address.sun_path, path, strlen(path));
	if (*path == '@')
		*address.sun_path = '\0';

	fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	if (sendto(fd, message, strlen(message), 0, (void *)&address,
		   offsetof(struct sockaddr_un, sun_path) + strlen(path)) < 0)
		warn("%s", path);
	close(fd);
}

static int open_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGPIPE, SIG_IGN);
	return signalfd(-1, &set, SFD_CLOEXEC);
}

static int open_timer(void)
{
	const struct itimerspec period = { { 0, SWEEP_NANOSECONDS }, { 0, SWEEP_NANOSECONDS } };
	int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);

	return timerfd_settime(fd, 0, &period, NULL) ? -1 : fd;
}

static void serve(struct loader *loader, struct watch *watch)
{
	enum { SIGNALS, TIMER, MAPPINGS };
	struct pollfd fds[] = {
		[SIGNALS] = { .fd = open_signals(), .events = POLLIN },
		[TIMER] = { .fd = open_timer(), .events = POLLIN },
		[MAPPINGS] = { .fd = watch->fd, .events = POLLIN },
	};
	bool has_freed = false;
	u64 sweeps = 0, ticks;

	if (fds[SIGNALS].fd < 0 || fds[TIMER].fd < 0)
		err(EXIT_FAILURE, "cannot wait for signals and timers");

	loader_add_all_processes(loader);
	warnx("ready");
	tell_systemd("READY=1");

	while (poll(fds, ARRAY_SIZE(fds), -1) < 0 || !fds[SIGNALS].revents) {
		watch_drain(watch);
		if (!fds[TIMER].revents || read(fds[TIMER].fd, &ticks, sizeof(ticks)) < 0)
			continue;

		loader_retry(loader);
		has_freed |= device_sweep(loader->device) > 0;
		if (++sweeps % SWEEPS_PER_RETRY == 0 && has_freed && loader->was_full) {
			has_freed = false;
			loader->was_full = false;
			loader_add_all_processes(loader);
		}
	}
}

static bool parse_options(char **argv, u64 *max_bytes)
{
	const char *value;
	char *end;

	if (!*argv)
		return true;

	if (!strcmp(argv[0], "--max-mib") && argv[1])
		value = *++argv;
	else if (!strncmp(argv[0], "--max-mib=", strlen("--max-mib=")))
		value = strchr(argv[0], '=') + 1;
	else
		return false;

	*max_bytes = strtoull(value, &end, 10);
	if (argv[1] || *end || !*max_bytes || *max_bytes > UINT32_MAX)
		return false;
	*max_bytes <<= 20;
	return true;
}

int cmd_daemon(char **argv)
{
	struct loader loader;
	struct watch watch;
	struct error error;
	u64 max_bytes = 0;

	if (!parse_options(argv, &max_bytes))
		return usage_error("the only option is --max-mib, with a number from 1 up");

	if (loader_open(&loader, SCOPE_SYSTEM, max_bytes, &error) ||
	    watch_open(&watch, &loader, &error))
		errx(EXIT_FAILURE, "%s", error.text);

	/* New code runs without its table until we have had our turn. */
	setpriority(PRIO_PROCESS, 0, PRIO_MIN);
	serve(&loader, &watch);
	loader_close(&loader);
	return EXIT_SUCCESS;
}
