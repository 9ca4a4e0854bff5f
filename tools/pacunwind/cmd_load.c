// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind load, pacunwind unload: tables that outlive the tool.
 */

#include <err.h>
#include <stdlib.h>

#include "commands.h"
#include "device.h"

typedef int action_fn(int device, const struct source *source, u32 flags, struct error *error);

static int load(int device, const struct source *source, u32 flags, struct error *error)
{
	struct table table;
	int ret = compile_table(&table, source->fd, error);

	if (!ret) {
		ret = device_load(device, source, &table, flags, error);
		free(table.data);
	}
	return ret;
}

static int apply(enum device_use use, action_fn *action, char **files)
{
	int status = EXIT_SUCCESS, device;
	struct error error;

	device = device_open(use, &error);
	if (device < 0 || (!*files && action(device, NULL, PACUNWIND_PERSIST, &error)))
		errx(EXIT_FAILURE, "%s", error.text);

	for (; *files; files++) {
		struct source source;
		int ret = source_open(&source, *files, &error);

		if (!ret) {
			ret = action(device, &source, PACUNWIND_PERSIST, &error);
			source_close(&source);
		}
		if (ret) {
			warnx("%s: %s", *files, error.text);
			status = EXIT_FAILURE;
		}
	}
	return status;
}

int cmd_load(char **argv)
{
	argv = operands(argv);
	if (!*argv)
		return usage_error("no file to load");
	return apply(DEVICE_LOAD, load, argv);
}

int cmd_unload(char **argv)
{
	return apply(DEVICE_UNLOAD, device_unload, operands(argv));
}
