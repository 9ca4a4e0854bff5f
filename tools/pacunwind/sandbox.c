// SPDX-License-Identifier: GPL-2.0-only
/*
 * Parsing a file that someone else wrote.
 *
 * Any user can have a profiler parse a file, just by mapping it. So each file gets
 * a confined process of its own, a worker, which holds that file and a pipe. The
 * file may have taken the worker over, so callers must check what it writes.
 */

#include <errno.h>
#include <fcntl.h>
#include <linux/pacunwind.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "confine.h"
#include "sandbox.h"

/* The largest table, with room for what is said of it. */
#define MAX_OUTPUT	(PACUNWIND_MAX_TABLE_SIZE + 4096)

#define WORKER		"the process that read it"

enum verdict { JOB_DONE, JOB_FAILED, JOB_FAILED_FOR_NOW };

/* What a worker writes first. The job's output follows. */
struct reply {
	u32 verdict;
	u32 size;
	char cause[sizeof(((struct error *)NULL)->text)];
};

static bool write_all(int fd, const void *data, size_t size)
{
	for (ssize_t done; size; data += done, size -= done) {
		done = TEMP_FAILURE_RETRY(write(fd, data, size));
		if (done < 0)
			return false;
	}
	return true;
}

static bool read_all(int fd, void *data, size_t size)
{
	for (ssize_t done; size; data += done, size -= done) {
		done = TEMP_FAILURE_RETRY(read(fd, data, size));
		if (done <= 0)
			return false;
	}
	return true;
}

/* Keep @fd as stdin and @out as stdout, and nothing else. */
static int enter(int fd, int out, struct error *error)
{
	if (dup2(fd, STDIN_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0)
		_exit(EXIT_FAILURE);
	closefrom(STDERR_FILENO);
	return confine_self(error);
}

static void work(job_fn *job, int fd, const void *arg, int out)
{
	struct output output = {};
	struct reply reply = {};
	struct error error = {};

	if (enter(fd, out, &error))
		reply.verdict = JOB_FAILED_FOR_NOW;
	else if (job(&output, STDIN_FILENO, arg, &error))
		reply.verdict = error.is_transient ? JOB_FAILED_FOR_NOW : JOB_FAILED;
	else
		reply.size = output.size;

	memcpy(reply.cause, error.text, sizeof(reply.cause));
	if (write_all(STDOUT_FILENO, &reply, sizeof(reply)))
		write_all(STDOUT_FILENO, output.data, reply.size);
}

/* Returns false if the worker ended before it had said all. Otherwise sets @ret. */
static bool read_reply(int in, struct output *output, int *ret, struct error *error)
{
	struct reply reply;

	if (!read_all(in, &reply, sizeof(reply)))
		return false;

	if (reply.verdict != JOB_DONE) {
		*ret = fail(error, "%.*s", (int)sizeof(reply.cause) - 1, reply.cause);
		error->is_transient = reply.verdict == JOB_FAILED_FOR_NOW;
		return true;
	}
	if (reply.size > MAX_OUTPUT) {
		*ret = fail(error, WORKER " wrote too much");
		return true;
	}

	*output = (struct output){ malloc(reply.size ?: 1), reply.size };
	if (!output->data) {
		*ret = fail_for_now(error, "out of memory");
		return true;
	}
	if (!read_all(in, output->data, output->size)) {
		free(output->data);
		return false;
	}
	*ret = 0;
	return true;
}

/* Only a crash or too much work is the file's fault. Other signals come from outside. */
static int fail_by_status(int status, struct error *error)
{
	if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE)
		return fail_for_now(error, WORKER " ran out of memory, of which it may take %d GiB",
				    MAX_MEMORY_GIB);
	if (WIFEXITED(status))
		return fail(error, WORKER " exited with status %d", WEXITSTATUS(status));

	switch (WTERMSIG(status)) {
	case SIGXCPU:
		return fail(error, WORKER " took more than %d seconds", MAX_CPU_SECONDS);
	case SIGABRT:
	case SIGBUS:
	case SIGFPE:
	case SIGILL:
	case SIGSEGV:
	case SIGTRAP:
		return fail(error, WORKER " crashed: %s", strsignal(WTERMSIG(status)));
	default:
		return fail_for_now(error, WORKER " was ended by signal %d", WTERMSIG(status));
	}
}

/* As @job(), but in a worker. @arg may point to anything in our memory. */
int sandbox_run(job_fn *job, struct output *output, int fd, const void *arg,
		struct error *error)
{
	int pipe_fds[2], status = 0, ret;
	bool has_replied;
	pid_t pid;

	if (pipe2(pipe_fds, O_CLOEXEC))
		return fail_for_now(error, "cannot make a pipe: %s", strerror(errno));

	/* A worker that runs out of memory calls exit(), which would flush this again. */
	fflush(stdout);
	pid = fork();
	if (pid < 0) {
		ret = fail_for_now(error, "cannot start a process: %s", strerror(errno));
		close(pipe_fds[0]);
		close(pipe_fds[1]);
		return ret;
	}
	if (!pid) {
		work(job, fd, arg, pipe_fds[1]);
		_exit(EXIT_SUCCESS);
	}

	close(pipe_fds[1]);
	has_replied = read_reply(pipe_fds[0], output, &ret, error);
	close(pipe_fds[0]);
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	return has_replied ? ret : fail_by_status(status, error);
}

static int do_nothing(struct output *output __always_unused, int fd __always_unused,
		      const void *arg __always_unused, struct error *error __always_unused)
{
	return 0;
}

/* See that a worker can be confined, so that a command can refuse before it starts. */
int sandbox_check(struct error *error)
{
	int fd = open("/", O_PATH | O_CLOEXEC), ret;
	struct output output;
	struct error cause;

	if (fd < 0) {
		ret = fail_errno(&cause, "cannot open a descriptor: ");
	} else {
		ret = sandbox_run(do_nothing, &output, fd, NULL, &cause);
		close(fd);
	}
	if (ret)
		return fail(error, "cannot set up the sandbox in which files are parsed: %s",
			    cause.text);

	free(output.data);
	return 0;
}
