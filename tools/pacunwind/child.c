// SPDX-License-Identifier: GPL-2.0-only
/*
 * Running other programs.
 */

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child.h"

static const int forwarded[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };

/* The file that execvp() would run, to be freed by the caller, or NULL. */
char *find_in_path(const char *command)
{
	const char *dirs = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(command, '/'))
		return xasprintf("%s", command);

	for (;;) {
		int length = strcspn(dirs, ":");
		char *path = length ? xasprintf("%.*s/%s", length, dirs, command) :
				      xasprintf("./%s", command);

		if (!access(path, X_OK))
			return path;
		free(path);
		if (!dirs[length])
			return NULL;
		dirs += length + 1;
	}
}

/* The helper has /dev/null for each descriptor up to @last_fd. Returns 0 or an errno. */
static int run_helper(const char *const *argv, int last_fd)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;
	int ret;

	posix_spawn_file_actions_init(&actions);
	for (int fd = STDIN_FILENO; fd <= last_fd; fd++)
		posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);

	ret = posix_spawn(&pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	if (!ret)
		waitpid(pid, NULL, 0);
	posix_spawn_file_actions_destroy(&actions);
	return ret;
}

/* Run a helper for its side effects, and let the user see why it fails. */
void child_run_showing_errors(const char *const *argv)
{
	errno = run_helper(argv, STDOUT_FILENO);
	if (errno)
		warn("cannot run %s", argv[0]);
}

/* Run a helper for its side effects, and drop its output and its status. */
void child_run_quietly(const char *const *argv)
{
	run_helper(argv, STDERR_FILENO);
}

static int spawn_into(pid_t *pid, const char *const *argv, int out)
{
	posix_spawn_file_actions_t actions;
	int ret;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, out, STDERR_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	ret = posix_spawnp(pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return ret;
}

/* Run a helper, and return its stdout and stderr for the caller to free, or NULL. */
char *child_capture(const char *const *argv, int *status, struct error *error)
{
	int pipe_fds[2], ret;
	char *text = NULL;
	size_t capacity;
	FILE *stream;
	pid_t pid;

	if (pipe2(pipe_fds, O_CLOEXEC)) {
		set_error(error, "cannot run %s: %s", argv[0], strerror(errno));
		return NULL;
	}

	ret = spawn_into(&pid, argv, pipe_fds[1]);
	close(pipe_fds[1]);
	if (ret) {
		close(pipe_fds[0]);
		set_error(error, "cannot run %s: %s", argv[0], strerror(ret));
		return NULL;
	}

	stream = check_allocation(fdopen(pipe_fds[0], "r"));
	if (getdelim(&text, &capacity, '\0', stream) < 0) {
		free(text);
		text = xcalloc(1, 1);
	}
	fclose(stream);
	waitpid(pid, status, 0);
	return text;
}

int child_start(struct child *child, const char *const *argv, struct error *error)
{
	sigset_t caught, inherited;

	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(forwarded); i++)
		sigaddset(&caught, forwarded[i]);
	sigprocmask(SIG_BLOCK, &caught, &inherited);

	child->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
	child->pid = child->signals < 0 ? -1 : fork();
	if (child->pid < 0)
		return fail(error, "cannot start %s: %s", argv[0], strerror(errno));

	if (!child->pid) {
		int status;

		/* SIGKILL cannot be forwarded. This lets perf finish its file. */
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		sigprocmask(SIG_SETMASK, &inherited, NULL);
		execvp(argv[0], (char *const *)argv);
		status = errno == ENOENT ? 127 : 126;
		warn("cannot run %s", argv[0]);
		_exit(status);
	}

	/* A closed stderr must not take the tables away from the child. */
	signal(SIGPIPE, SIG_IGN);
	return 0;
}

/* Pass on any pending signals. Returns whether the child has ended. */
bool child_poll(struct child *child)
{
	struct signalfd_siginfo info;

	while (read(child->signals, &info, sizeof(info)) == sizeof(info)) {
		/* What a terminal sends for a key went to the child as well. */
		bool is_key = info.ssi_code == SI_KERNEL &&
			      (info.ssi_signo == SIGINT || info.ssi_signo == SIGQUIT);

		if (info.ssi_signo != SIGCHLD && !is_key)
			kill(child->pid, info.ssi_signo);
	}
	return waitpid(child->pid, &child->status, WNOHANG) == child->pid;
}

/* Die of the signal that ended the child, or return its exit status. */
int child_exit_alike(const struct child *child)
{
	sigset_t none;

	if (WIFEXITED(child->status))
		return WEXITSTATUS(child->status);

	/* Our core dump would only overwrite the child's. */
	prctl(PR_SET_DUMPABLE, 0);
	signal(WTERMSIG(child->status), SIG_DFL);
	raise(WTERMSIG(child->status));
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	return 128 + WTERMSIG(child->status);
}
