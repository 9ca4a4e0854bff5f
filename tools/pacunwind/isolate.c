// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiling a file that someone else wrote.
 *
 * Any user can have a system-wide profiler parse a file, just by mapping it. So
 * each file gets a process of its own, which has no privilege, and can do little
 * but read that file and write to a pipe. The kernel validates what it writes.
 */

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "isolate.h"

#define NOBODY		65534

/* Ten times what the largest real libraries take, even under emulation. */
#define MAX_CPU_SECONDS	120
#define MAX_MEMORY	(4ULL << 30)

/* What the child's output is. */
enum { WROTE_TABLE, WROTE_ERROR, WROTE_NOTHING };

static int confine(void)
{
	/* Some versions of glibc use newfstatat for fstat(), and sysinfo in qsort(). */
	static const int allowed[] = {
		SYS_brk, SYS_exit_group, SYS_fcntl, SYS_fstat, SYS_madvise, SYS_mmap,
		SYS_mremap, SYS_munmap, SYS_newfstatat, SYS_pread64, SYS_sysinfo, SYS_write,
	};
	struct sock_filter filter[ARRAY_SIZE(allowed) + 5] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, AUDIT_ARCH_AARCH64, 0, ARRAY_SIZE(allowed) + 1),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[ARRAY_SIZE(allowed) + 3] = BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++) {
		filter[3 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, allowed[i],
							     ARRAY_SIZE(allowed) - i, 0);
	}

	/* EINVAL: the kernel has no seccomp, and the other defences have to do. */
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) && errno != EINVAL;
}

static int drop_privilege(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
	struct rlimit seconds = { MAX_CPU_SECONDS, MAX_CPU_SECONDS };
	struct rlimit memory = { MAX_MEMORY, MAX_MEMORY };

	/* These fail only if the limits are lower already. */
	setrlimit(RLIMIT_CPU, &seconds);
	setrlimit(RLIMIT_AS, &memory);

	if (!geteuid() && (setgroups(0, NULL) || setgid(NOBODY) || setuid(NOBODY)))
		return -1;
	return syscall(SYS_capset, &header, none) || prctl(PR_SET_DUMPABLE, 0) ||
	       prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || confine();
}

static bool write_all(int fd, const char *data, size_t size)
{
	for (ssize_t done; size; data += done, size -= done) {
		done = write(fd, data, size);
		if (done < 0)
			return false;
	}
	return true;
}

static int run_child(int fd, int out)
{
	struct error error;
	struct table table;

	if (dup2(fd, STDIN_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0)
		return WROTE_NOTHING;
	closefrom(STDERR_FILENO);

	if (drop_privilege())
		set_error(&error, "cannot drop privilege to read it: %s", strerror(errno));
	else if (!compile_table(&table, STDIN_FILENO, &error))
		return write_all(STDOUT_FILENO, table.data, table.size) ? WROTE_TABLE :
									  WROTE_NOTHING;
	write_all(STDOUT_FILENO, error.text, strlen(error.text));
	return WROTE_ERROR;
}

/* Read up to the end, or to just past the size of any table. */
static void read_output(struct table *output, int fd)
{
	FILE *stream = open_memstream((char **)&output->data, &output->size);
	char chunk[65536];
	ssize_t got;

	check_allocation(stream);
	while (ftell(stream) <= PACUNWIND_MAX_TABLE_SIZE &&
	       (got = read(fd, chunk, sizeof(chunk))) > 0)
		fwrite(chunk, 1, got, stream);
	fclose(stream);
}

/* As compile_table(). */
int compile_isolated(struct table *table, int fd, struct error *error)
{
	int pipe_fds[2], status = -1;
	pid_t pid;

	if (pipe2(pipe_fds, O_CLOEXEC))
		return fail(error, "cannot make a pipe: %s", strerror(errno));

	pid = fork();
	if (!pid)
		_exit(run_child(fd, pipe_fds[1]));

	close(pipe_fds[1]);
	read_output(table, pipe_fds[0]);
	close(pipe_fds[0]);
	if (pid > 0)
		waitpid(pid, &status, 0);

	if (WIFEXITED(status) && WEXITSTATUS(status) == WROTE_TABLE)
		return 0;

	if (pid < 0)
		set_error(error, "cannot start a process to read it");
	else if (WIFEXITED(status) && WEXITSTATUS(status) == WROTE_ERROR && table->size)
		set_error(error, "%s", (char *)table->data);
	else
		set_error(error, "the process that read it crashed, or passed %d seconds or %d GiB",
			  MAX_CPU_SECONDS, (int)(MAX_MEMORY >> 30));
	free(table->data);
	return -1;
}
