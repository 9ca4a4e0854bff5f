// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the files behind processes' code, and seeing that each has a table.
 *
 * Nothing here is fatal. A file that gets no table is reported, and its frames
 * are then walked by frame pointer, as they would be without the module.
 */

#include <dirent.h>
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "device.h"
#include "image.h"
#include "isolate.h"
#include "loader.h"

/* The kernel follows no more than this many "#!" lines either. */
#define MAX_SCRIPT_DEPTH	5

/* The cache of compiled tables gets this share of the cap on the kernel's. */
#define CACHE_SHARE		4

/* More than the kernel charges for a table, beside its own size. */
#define TABLE_OVERHEAD		1024

static void report(const char *name, const struct error *error)
{
	char *line = xasprintf("%s: %s", name, error->text), *safe = printable(line);

	warnx("%s; using frame pointers for it", safe);
	free(safe);
	free(line);
}

static struct cached *get_table(struct loader *loader, const struct source *source,
				const char *name)
{
	struct cached *cached = cache_find(&loader->cache, &source->stat);
	struct error error;
	struct table table;

	if (cached)
		return cached;

	if (loader->scope == SCOPE_SYSTEM ? compile_isolated(&table, source->fd, &error) :
					    compile_table(&table, source->fd, &error)) {
		report(name, &error);
		table = (struct table){};
	}
	return cache_add(&loader->cache, &source->stat, table);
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

/* See that @source, which users know as @name, has a table. Closes it. */
static void add_source(struct loader *loader, struct source *source, const char *name)
{
	struct cached *cached;
	struct error error;

	if (device_hold(loader->device, source))
		goto out;

	cached = get_table(loader, source, name);
	if (!cached->table.data)
		goto out;

	if (check_room(loader, cached->table.size, &error) ||
	    device_load(loader->device, source, &cached->table, 0, &error)) {
		if (!cached->was_reported)
			report(name, &error);
		cached->was_reported = true;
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
	return ret ? source_open(source, path, error) : 0;
}

/* Load every file that @pid has mapped executable. */
void loader_add_process(struct loader *loader, pid_t pid)
{
	char path[64], *line = NULL;
	size_t capacity;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	if (!maps)
		return;

	while (getline(&line, &capacity, maps) > 0) {
		char *name = strchr(line, '/'), permissions[5];
		struct source source;
		struct error error;
		u64 start, end;

		if (!name ||
		    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s", &start, &end, permissions) != 3 ||
		    permissions[2] != 'x')
			continue;
		name[strcspn(name, "\n")] = '\0';

		/* map_files leads even to a deleted file, but needs CAP_SYS_ADMIN. */
		snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
			 pid, start, end);
		if (!source_open(&source, path, &error) || !open_for(&source, pid, name, &error))
			add_source(loader, &source, name);
		else if (!access(path, F_OK))
			report(name, &error);
	}
	free(line);
	fclose(maps);
}

void loader_add_all_processes(struct loader *loader)
{
	DIR *proc = opendir("/proc");
	struct dirent *entry;

	if (!proc)
		return;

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
		add_source(loader, &source, path);
	}

	/* It was deleted or replaced, or never had a name. */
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
	const char *interpreter;
	struct error error;
	struct image image;

	if (image_open(&image, source->fd, &error))
		return;

	interpreter = image_interpreter(&image);
	if (interpreter)
		child_run_quietly((const char *[]){ interpreter, "--list", path, NULL });
	image_close(&image);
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
	add_source(loader, &source, path);
}

/* Have tables ready for a command that is about to start. */
void loader_add_program(struct loader *loader, const char *command)
{
	char *path = find_in_path(command);

	if (path)
		add_program(loader, path, 0);
	free(path);
}

/* A @max_bytes of zero leaves the cap to the module. */
int loader_open(struct loader *loader, enum scope scope, u64 max_bytes, struct error *error)
{
	struct pacunwind_stats stats;
	struct source vdso;

	*loader = (struct loader){
		.device = device_open(DEVICE_LOAD, error),
		.scope = scope,
		.max_bytes = max_bytes ?: UINT64_MAX,
	};
	if (loader->device < 0 || device_stats(loader->device, &stats, error))
		return -1;
	cache_init(&loader->cache, MIN(loader->max_bytes, stats.max_bytes) / CACHE_SHARE);

	/* If this were ignored, the kernel would discard our children's statuses. */
	signal(SIGCHLD, SIG_DFL);

	if (source_open(&vdso, VDSO_NAME, error))
		report(VDSO_NAME, error);
	else
		add_source(loader, &vdso, VDSO_NAME);
	return 0;
}

/* When this returns, the kernel has let go of the loader's files. */
void loader_close(struct loader *loader)
{
	close(loader->device);
}
