// SPDX-License-Identifier: GPL-2.0-only
/*
 * Any file either is refused, or gets a table that the kernel accepts and in which
 * the kernel finds the rules that `explain` shows.
 */

#include <sys/mman.h>
#include <unistd.h>

#include "../compile.h"
#include "table.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	int fd = memfd_create("input", 0);
	struct pacunwind_table table;
	struct compiled compiled;
	struct error error;

	assert(write(fd, data, size) == (ssize_t)size);
	if (!compile(&compiled, fd, &error)) {
		const struct rows *rows = &compiled.rows;

		assert(!pacunwind_table_init(&table, compiled.table.data, compiled.table.size));
		for (const struct row *row = rows->rows; row < rows->rows + rows->nr_rows; row++)
			assert(&table.rules[row->rule] ==
			       pacunwind_table_find(&table, row->offset));
		compiled_free(&compiled);
	}
	close(fd);
	return 0;
}
