// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the commands that hold privilege want to know of an ELF file, found out in
 * the sandbox. They call nothing else that parses one.
 */

#include <stdlib.h>
#include <string.h>

#include "image.h"
#include "isolate.h"
#include "sandbox.h"

/* The output is the table, and then a struct loss. */
static int compile_job(struct output *output, int fd, const void *arg __always_unused,
		       struct error *error)
{
	struct compiled compiled;

	if (compile(&compiled, fd, error))
		return -1;

	output->size = compiled.table.size + sizeof(compiled.loss);
	output->data = check_allocation(realloc(compiled.table.data, output->size));
	memcpy(output->data + compiled.table.size, &compiled.loss, sizeof(compiled.loss));
	rows_free(&compiled.rows);
	return 0;
}

/* The caller frees the table's data. It is the kernel that validates it. */
int compile_isolated(struct table *table, struct loss *loss, int fd, struct error *error)
{
	struct output output;

	if (sandbox_run(compile_job, &output, fd, NULL, error))
		return -1;
	if (output.size <= sizeof(*loss)) {
		free(output.data);
		return fail(error, "the process that read it wrote no table");
	}

	*table = (struct table){ output.data, output.size - sizeof(*loss) };
	memcpy(loss, output.data + table->size, sizeof(*loss));
	return 0;
}

static int interpreter_job(struct output *output, int fd, const void *arg __always_unused,
			   struct error *error)
{
	struct image image;

	if (image_open(&image, fd, error))
		return -1;

	output->data = xasprintf("%s", image_interpreter(&image) ?: "");
	output->size = strlen(output->data);
	image_close(&image);
	return 0;
}

/* A program's dynamic loader, to be freed by the caller, or NULL. */
char *interpreter_isolated(int fd)
{
	struct output output;
	struct error error;
	char *path = NULL;

	if (sandbox_run(interpreter_job, &output, fd, NULL, &error))
		return NULL;

	if (output.size)
		path = check_allocation(strndup(output.data, output.size));
	free(output.data);
	return path;
}
