// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the files behind processes' code, and seeing that each has a table.
 *
 * Nothing here is fatal. A file that gets no table is reported, and its frames
 * are then walked by frame pointer, as they would be without the module. If the
 * cause was a shortage and not the file, the process is looked at again later.
 */

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "child.h"
#include "device.h"
#include "isolate.h"
#include "loader.h"
#include "sandbox.h"

/* The kernel follows no more than this many "#!" lines either. */
#define MAX_SCRIPT_DEPTH	5

/* The cache of compiled tables gets this share of the cap on the kernel's. */
#define CACHE_SHARE		4

/* More than the kernel charges for a table, beside its own size. */
#define TABLE_OVERHEAD		1024

/* How often transient failures are tried again. */
#define RETRY_MS		500

/* After a try that took long to fail, wait this many times as long. */
#define RETRY_BACKOFF		4

/* In place of a process ID. */
#define EVERY_PROCESS		(-1)
#define NO_PROCESS		0

static u64 now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000ULL + now.tv_nsec / 1000000;
}

static void report(const char *name, const struct error *error)
{
	warn_printable("%s: %s; using frame pointers for it%s", name, error->text,
		       error->is_transient ? " until another try succeeds" : "");
}

static void defer(struct loader *loader, pid_t pid)
{
	for (size_t i = 0; i < loader->nr_deferred; i++) {
		if (loader->deferred[i] == pid)
			return;
	}

	if (!loader->nr_deferred)
		loader->retry_time = now_ms() + RETRY_MS;
	loader->deferred = xgrow(loader->deferred, loader->nr_deferred, sizeof(pid));
	loader->deferred[loader->nr_deferred++] = pid;
}

/* @name could not be opened for @pid. No cache entry recalls that this was reported. */
static void fail_to_open(struct loader *loader, pid_t pid, const char *name,
			 const struct error *error)
{
	if (!loader->is_retrying)
		report(name, error);
	if (error->is_transient)
		defer(loader, pid);
}

/* @was_reported is whether the last try failed, for a reason that was transient. */
static struct cached *compile_source(struct loader *loader, const struct source *source,
				     const char *name, bool was_reported)
{
	u64 start = now_ms(), end;
	struct cached *cached;
	struct error error;
	struct table table;
	struct loss loss;

	if (!compile_isolated(&table, &loss, source->fd, &error)) {
		loss_report(&loss, name);
		return cache_add(&loader->cache, &source->stat, table);
	}

	if (!error.is_transient || !was_reported)
		report(name, &error);
	cached = cache_add(&loader->cache, &source->stat, (struct table){});
	if (error.is_transient) {
		end = now_ms();
		cached->retry_time = end + RETRY_BACKOFF * (end - start);
	}
	return cached;
}

static struct cached *get_table(struct loader *loader, const struct source *source,
				const char *name)
{
	struct cached *cached = cache_find(&loader->cache, &source->stat);

	if (!cached)
		return compile_source(loader, source, name, false);
	if (!cached->retry_time || now_ms() < cached->retry_time)
		return cached;

	cache_remove(&loader->cache, cached);
	return compile_source(loader, source, name, true);
}

static int check_room(struct loader *loader, size_t size, struct error *error)
{
	struct pacunwind_stats stats;

	if (device_stats(loader->device, &stats, error))
		return -1;
	if (stats.bytes + size + TABLE_OVERHEAD <= MIN(loader->max_bytes, stats.max_bytes))
		return 0;

	loader->was_full = true;
	return fail(error, "the tables are at their cap: raise %s",
		    loader->max_bytes < stats.max_bytes ? "--max-mib" : CAP_PARAMETER);
}

/* See that @source, which @pid maps and users know as @name, has a table. Closes it. */
static void add_source(struct loader *loader, pid_t pid, struct source *source, const char *name)
{
	struct cached *cached;
	struct error error;

	if (device_hold(loader->device, source))
		goto out;

	cached = get_table(loader, source, name);
	if (cached->retry_time)
		defer(loader, pid);
	if (!cached->table.data)
		goto out;

	if (check_room(loader, cached->table.size, &error) ||
	    device_load(loader->device, source, &cached->table, 0, &error)) {
		if (!cached->was_reported)
			report(name, &error);
		cached->was_reported = true;
		if (error.is_transient)
			defer(loader, pid);
	}
out:
	source_close(source);
}

/* Open @path as @pid sees it or, if @pid is gone, as we do. */
static int open_for(struct source *source, pid_t pid, const char *path, struct error *error)
{
	char *rooted = xasprintf("/proc/%d/root%s", pid, path);
	int ret = source_open(source, rooted, error);

	free(rooted);
	if (!ret || error->is_transient)
		return ret;
	return source_open(source, path, error);
}

static void add_range(struct loader *loader, pid_t pid, u64 start, u64 end, const char *name)
{
	struct source source;
	struct error error;
	char path[64];
	int ret;

	/* map_files leads even to a deleted file, but needs CAP_SYS_ADMIN. */
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);
	ret = source_open(&source, path, &error);
	if (ret && !error.is_transient)
		ret = open_for(&source, pid, name, &error);

	if (!ret)
		add_source(loader, pid, &source, name);
	else if (error.is_transient || !access(path, F_OK))
		fail_to_open(loader, pid, name, &error);
}

/* A process may have ended, or be hidden from us, and that is not worth a word. */
static void fail_to_list(struct loader *loader, pid_t pid, const char *path)
{
	if (!is_transient_errno(errno))
		return;

	if (!loader->is_retrying)
		warn_printable("%s: %s; trying again later", path, strerror(errno));
	defer(loader, pid);
}

/* Load every file that @pid has mapped executable. */
void loader_add_process(struct loader *loader, pid_t pid)
{
	char path[64], *line = NULL;
	size_t capacity;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps) {
		fail_to_list(loader, pid, path);
		return;
	}

	while (getline(&line, &capacity, maps) > 0) {
		char *name = strchr(line, '/'), permissions[5];
		u64 start, end;

		if (!name ||
		    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s", &start, &end, permissions) != 3 ||
		    permissions[2] != 'x')
			continue;
		name[strcspn(name, "\n")] = '\0';
		add_range(loader, pid, start, end, name);
	}
	if (!feof(maps))
		fail_to_list(loader, pid, path);
	free(line);
	fclose(maps);
}

void loader_add_all_processes(struct loader *loader)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;

	if (!proc) {
		fail_to_list(loader, EVERY_PROCESS, "/proc");
		return;
	}

	while ((entry = readdir(proc))) {
		if (atoi(entry->d_name) > 0)
			loader_add_process(loader, atoi(entry->d_name));
	}
	closedir(proc);
}

/* Load a file that @pid has just mapped. */
void loader_add_mapping(struct loader *loader, pid_t pid, const char *path, u64 inode)
{
	bool is_same_file = false;
	struct source source;
	struct error error;

	/* perf names what is not a file "//anon", "[vdso]" and the like. */
	if (!inode)
		return;

	if (!open_for(&source, pid, path, &error)) {
		is_same_file = source.stat.st_ino == inode;
		add_source(loader, pid, &source, path);
	}

	/* It was deleted or replaced, never had a name, or could not be opened just now. */
	if (!is_same_file)
		loader_add_process(loader, pid);
}

/*
 * The dynamic loader is the only thing that knows which libraries a program will
 * get. Asked to list them, it maps each one and runs none. Whoever watches our
 * children's mappings then learns of them, so its output is not needed.
 */
static void map_libraries(const struct source *source, const char *path)
{
	char *interpreter = interpreter_isolated(source->fd);

	if (interpreter)
		child_run_quietly((const char *[]){ interpreter, "--list", path, NULL });
	free(interpreter);
}

static void add_program(struct loader *loader, const char *path, int depth)
{
	char head[256] = "", interpreter[sizeof(head)];
	struct source source;
	struct error error;
	char *real;

	/* If it cannot be run, the attempt to run it will say why. */
	if (depth > MAX_SCRIPT_DEPTH || access(path, X_OK) || source_open(&source, path, &error))
		return;

	if (pread(source.fd, head, sizeof(head) - 1, 0) > 0 &&
	    sscanf(head, "#!%255s", interpreter) == 1) {
		source_close(&source);
		add_program(loader, interpreter, depth + 1);
		return;
	}

	/* $ORIGIN is where the file itself is, and not a link to it. */
	real = realpath(path, NULL);
	map_libraries(&source, real ?: path);
	free(real);

	/* The process does not exist yet. If this fails, its mapping prompts another try. */
	add_source(loader, NO_PROCESS, &source, path);
}

/* Have tables ready for a command that is about to start. */
void loader_add_program(struct loader *loader, const char *command)
{
	char *path = find_in_path(command);

	if (path)
		add_program(loader, path, 0);
	free(path);
}

static void add_vdso(struct loader *loader)
{
	struct source vdso;
	struct error error;

	if (source_open(&vdso, VDSO_NAME, &error))
		fail_to_open(loader, NO_PROCESS, VDSO_NAME, &error);
	else
		add_source(loader, NO_PROCESS, &vdso, VDSO_NAME);
}

static void retry_deferred(struct loader *loader)
{
	size_t count = loader->nr_deferred;
	pid_t *pids = loader->deferred;

	loader->deferred = NULL;
	loader->nr_deferred = 0;
	loader->is_retrying = true;

	for (size_t i = 0; i < count; i++) {
		if (pids[i] == EVERY_PROCESS)
			loader_add_all_processes(loader);
		else if (pids[i] == NO_PROCESS)
			add_vdso(loader);
		else
			loader_add_process(loader, pids[i]);
	}

	loader->is_retrying = false;
	free(pids);
}

/*
 * Go back to what failed for a transient reason, if it is time to. Returns how soon
 * to call this again, as a time-out for poll().
 */
int loader_retry(struct loader *loader)
{
	if (loader->nr_deferred && now_ms() >= loader->retry_time)
		retry_deferred(loader);
	return loader->nr_deferred ? RETRY_MS : -1;
}

/* A @max_bytes of zero leaves the cap to the module. */
int loader_open(struct loader *loader, enum scope scope, u64 max_bytes, struct error *error)
{
	struct pacunwind_stats stats;

	*loader = (struct loader){
		.device = device_open(DEVICE_LOAD, error),
		.scope = scope,
		.max_bytes = max_bytes ?: UINT64_MAX,
	};
	if (loader->device < 0 || device_stats(loader->device, &stats, error) ||
	    sandbox_check(error))
		return -1;

	cache_init(&loader->cache, MIN(loader->max_bytes, stats.max_bytes) / CACHE_SHARE);
	add_vdso(loader);
	return 0;
}

/* When this returns, the kernel has let go of the loader's files. */
void loader_close(struct loader *loader)
{
	close(loader->device);
}
