// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finding the files behind processes' code, and loading the table of each once.
 *
 * Nothing here is fatal. A file that gets no table is reported, and its frames
 * are then walked by frame pointer, as they would be without the module.
 */

#include <dirent.h>
#include <err.h>
#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "child.h"
#include "device.h"
#include "image.h"
#include "loader.h"

/* The kernel follows no more than this many "#!" lines either. */
#define MAX_SCRIPT_DEPTH	5

/* One state of one file. Its ctime moves with any write, and with a copy-up. */
struct file_id {
	u64 dev;
	u64 inode;
	u64 size;
	u64 ctime_sec;
	u64 ctime_nsec;
};

static int compare_ids(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct file_id));
}

static bool is_first_sight(struct loader *loader, const struct stat *st)
{
	struct file_id *id = xcalloc(1, sizeof(*id));
	struct file_id **node;

	*id = (struct file_id){ st->st_dev, st->st_ino, st->st_size,
				st->st_ctim.tv_sec, st->st_ctim.tv_nsec };
	node = tsearch(id, &loader->seen, compare_ids);
	if (node && *node == id)
		return true;

	free(id);
	return !node;
}

static void report(const char *name, const struct error *error)
{
	warnx("%s: %s; using frame pointers for it", name, error->text);
}

/* Load @source, which users know as @name, unless that was tried before. Closes it. */
static void add_source(struct loader *loader, struct source *source, const char *name)
{
	struct error error;

	if (is_first_sight(loader, &source->stat) &&
	    device_load(loader->device, source, 0, &error))
		report(name, &error);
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

int loader_open(struct loader *loader, struct error *error)
{
	struct source vdso;

	*loader = (struct loader){ .device = device_open(DEVICE_LOAD, error) };
	if (loader->device < 0)
		return -1;

	if (source_open(&vdso, VDSO_NAME, error))
		report(VDSO_NAME, error);
	else
		add_source(loader, &vdso, VDSO_NAME);
	return 0;
}

/* When this returns, the kernel has let go of the loader's files. */
void loader_close(struct loader *loader)
{
	tdestroy(loader->seen, free);
	close(loader->device);
}
