// SPDX-License-Identifier: GPL-2.0-only
/*
 * The walls of the sandbox. A confined process has no privilege, and can do little
 * but allocate memory and use the descriptors that it already has.
 */

#include <errno.h>
#include <grp.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "confine.h"

#define NOBODY		65534

#if defined(__aarch64__) && defined(__AARCH64EL__)
#define NATIVE_ARCH	AUDIT_ARCH_AARCH64
#elif defined(__x86_64__)
#define NATIVE_ARCH	AUDIT_ARCH_X86_64
#endif

/* Root could raise a limit, but one that is lower already is somebody's choice. */
static void lower_limit(int resource, rlim_t soft, rlim_t hard)
{
	struct rlimit limit;

	getrlimit(resource, &limit);
	limit.rlim_cur = MIN(limit.rlim_cur, soft);
	limit.rlim_max = MIN(limit.rlim_max, hard);
	setrlimit(resource, &limit);
}

static void limit_resources(void)
{
	sigset_t set;

	/* The soft limit comes first, since its signal says why the process ended. */
	lower_limit(RLIMIT_CPU, MAX_CPU_SECONDS, MAX_CPU_SECONDS + 1);
	signal(SIGXCPU, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, SIGXCPU);
	sigprocmask(SIG_UNBLOCK, &set, NULL);

#ifndef __SANITIZE_ADDRESS__	/* which has reserved terabytes by now */
	lower_limit(RLIMIT_AS, (u64)MAX_MEMORY_GIB << 30, (u64)MAX_MEMORY_GIB << 30);
#endif
}

static int leave_root(struct error *error)
{
	if (getuid() && geteuid())
		return 0;

	/* EINVAL: this is root only in a user namespace, which has no other user. */
	if (setresgid(NOBODY, NOBODY, NOBODY) && errno == EINVAL)
		return 0;

	if (getegid() != NOBODY || setgroups(0, NULL) || setresuid(NOBODY, NOBODY, NOBODY))
		return fail(error, "cannot become nobody (%s): root needs %s", strerror(errno),
			    "CAP_SETUID and CAP_SETGID for that");
	return 0;
}

int drop_capabilities(struct error *error)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};

	if (syscall(SYS_capset, &header, none) || prctl(PR_SET_DUMPABLE, 0) ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		return fail(error, "cannot drop capabilities: %s", strerror(errno));
	return 0;
}

#ifdef NATIVE_ARCH
static int filter_system_calls(struct error *error)
{
	/* Some versions of glibc use newfstatat for fstat(), and sysinfo in qsort(). */
	static const int allowed[] = {
		SYS_brk, SYS_exit_group, SYS_fstat, SYS_lseek, SYS_madvise, SYS_mmap,
		SYS_mremap, SYS_munmap, SYS_newfstatat, SYS_pread64, SYS_sysinfo, SYS_write,
#ifdef __SANITIZE_ADDRESS__
		SYS_sigaltstack,
#endif
	};
	struct sock_filter filter[ARRAY_SIZE(allowed) + 5] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, NATIVE_ARCH, 0, ARRAY_SIZE(allowed) + 1),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		[ARRAY_SIZE(allowed) + 3] = BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	for (size_t i = 0; i < ARRAY_SIZE(allowed); i++) {
		filter[3 + i] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, allowed[i],
							     ARRAY_SIZE(allowed) - i, 0);
	}

	if (!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		return 0;
	if (errno == EINVAL)
		return fail(error, "seccomp is missing: the kernel needs CONFIG_SECCOMP_FILTER");
	return fail(error, "cannot install a seccomp filter: %s", strerror(errno));
}
#else
static int filter_system_calls(struct error *error)
{
	return fail(error, "there is a seccomp filter only for arm64 and x86-64");
}
#endif

/* After a failure the process is half confined, and is fit only to say so and exit. */
int confine_self(struct error *error)
{
	limit_resources();
	if (leave_root(error) || drop_capabilities(error))
		return -1;

	/* An orphan would keep its file's mount busy. A change of user clears this. */
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return filter_system_calls(error);
}
