// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind load, pacunwind unload: tables that outlive the tool.
 */

#include <err.h>
#include <stdlib.h>

#include "commands.h"
#include "device.h"
#include "isolate.h"
#include "sandbox.h"

/* Returns an exit status, and has said why if that is not zero. */
typedef int action_fn(int device, const struct source *source, const char *name);

static int refuse(const char *name, const struct error *error)
{
	warn_printable("%s: %s", name, error->text);
	return EXIT_FAILURE;
}

static int load(int device, const struct source *source, const char *name)
{
	struct error error;
	struct table table;
	struct loss loss;
	int ret;

	if (compile_isolated(&table, &loss, source->fd, &error))
		return refuse(name, &error);

	ret = device_load(device, source, &table, PACUNWIND_PERSIST, &error);
	free(table.data);
	if (ret)
		return refuse(name, &error);

	loss_report(&loss, name);
	return loss.worst == CFI_CORRUPT ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int unload(int device, const struct source *source, const char *name)
{
	struct error error;

	if (device_unload(device, source, PACUNWIND_PERSIST, &error))
		return refuse(name, &error);
	return EXIT_SUCCESS;
}

static int apply(int device, action_fn *action, char **files)
{
	int status = EXIT_SUCCESS;

	for (; *files; files++) {
		struct source source;
		struct error error;

		if (source_open(&source, *files, &error)) {
			status = refuse(*files, &error);
			continue;
		}
		status |= action(device, &source, *files);
		source_close(&source);
	}
	return status;
}

int cmd_load(char **argv)
{
	struct error error;
	int device;

	argv = operands(argv);
	if (!*argv)
		return usage_error("no file to load");

	device = device_open(DEVICE_LOAD, &error);
	if (device < 0 || sandbox_check(&error))
		errx(EXIT_FAILURE, "%s", error.text);
	return apply(device, load, argv);
}

int cmd_unload(char **argv)
{
	struct error error;
	int device;

	argv = operands(argv);
	device = device_open(DEVICE_UNLOAD, &error);
	if (device < 0 || (!*argv && device_unload(device, NULL, PACUNWIND_PERSIST, &error)))
		errx(EXIT_FAILURE, "%s", error.text);
	return apply(device, unload, argv);
}
