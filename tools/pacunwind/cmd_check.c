// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind check, pacunwind explain: look at tables without loading them.
 */

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "compile.h"
#include "source.h"

static const char *const kinds[] = {
	[PACUNWIND_KIND_NONE] = "no rule: a walk tries the frame pointer",
	[PACUNWIND_KIND_UNSUPPORTED] = "inexpressible CFI: the rule is unknown, "
				       "so a walk tries the frame pointer",
	[PACUNWIND_KIND_OUTERMOST] = "outermost frame: a walk ends here",
	[PACUNWIND_KIND_SIGRETURN] = "signal trampoline: a walk reads the signal frame at sp",
	[PACUNWIND_KIND_CFI] = "from CFI",
	[PACUNWIND_KIND_INFERRED] = "inferred from the instructions: CFI is missing or wrong",
};

static const char *const ra_states[] = {
	[RA_UNSIGNED] = "unsigned",
	[RA_SIGNED] = "signed",
	[RA_SIGNED_WITH_PC] = "signed with pc",
};

static int compile_path(struct compiled *compiled, const char *path)
{
	struct source source;
	struct error error;
	int ret = source_open(&source, path, &error);

	if (!ret) {
		ret = compile(compiled, source.fd, &error);
		source_close(&source);
	}
	if (ret)
		warnx("%s: %s", path, error.text);
	else
		loss_report(&compiled->loss, path);
	return ret;
}

static void describe(const char *path, const struct compiled *compiled)
{
	const struct pacunwind_header *header = compiled->table.data;
	const struct rows *rows = &compiled->rows;
	u64 bytes[ARRAY_SIZE(kinds)] = {}, with_cfi, inferred, with_pac = 0;

	/* The last row only marks the end of the code. */
	for (size_t i = 0; i + 1 < rows->nr_rows; i++) {
		const struct row *row = &rows->rows[i];
		u64 size = row[1].offset - row->offset;

		bytes[rows->rules[row->rule].kind] += size;
		with_pac += row->ra_state == RA_UNSIGNED ? 0 : size;
	}
	with_cfi = bytes[PACUNWIND_KIND_CFI] + bytes[PACUNWIND_KIND_OUTERMOST];
	inferred = bytes[PACUNWIND_KIND_INFERRED] + bytes[PACUNWIND_KIND_SIGRETURN];

	printf("%s:\n", path);
	printf("  CFI    %" PRIu64 " bytes, for %zu functions\n", compiled->cfi_size,
	       compiled->nr_functions);
	printf("  table  %zu bytes: %u rules, %u rows\n", compiled->table.size, header->nr_rules,
	       header->nr_rows);
	printf("  code   %" PRIu64 " bytes: %" PRIu64 " by CFI, %" PRIu64 " inferred, %" PRIu64
	       " left to the frame pointer\n", compiled->code_size, with_cfi, inferred,
	       compiled->code_size - with_cfi - inferred);
	printf("  PAC    %" PRIu64 " bytes of code run with a signed return address\n", with_pac);
}

int cmd_check(char **argv)
{
	int status = EXIT_SUCCESS;

	argv = operands(argv);
	if (!*argv)
		return usage_error("no file to check");

	for (; *argv; argv++) {
		struct compiled compiled;

		if (compile_path(&compiled, *argv)) {
			status = EXIT_FAILURE;
			continue;
		}
		describe(*argv, &compiled);
		if (compiled.loss.worst == CFI_CORRUPT)
			status = EXIT_FAILURE;
		compiled_free(&compiled);
	}
	return status;
}

static void print_value(const char *name, const struct pacunwind_value *value)
{
	printf("  %-8s = %s", name, value->load ? "[" : "");

	if (value->base == PACUNWIND_BASE_LOST)
		fputs("lost", stdout);
	else if (value->base == PACUNWIND_BASE_CFA)
		fputs("CFA", stdout);
	else if (value->base == PACUNWIND_BASE_SP)
		fputs("sp", stdout);
	else
		printf("x%u", value->base);

	if (value->offset)
		printf("%+d", value->offset);
	if (value->vg)
		printf("%+d*VG", value->vg);
	puts(value->load ? "]" : "");
}

static void print_rule(const char *path, u64 offset, const struct rows *rows)
{
	size_t count = rows_find(rows, offset);

	/* Before the first row there is no rule, just as after the last. */
	const struct row row = count ? rows->rows[count - 1] : rows->rows[rows->nr_rows - 1];
	const struct pacunwind_rule *rule = &rows->rules[row.rule];

	printf("%s+0x%" PRIx64 ": %s\n", path, offset, kinds[rule->kind]);
	if (rule->kind != PACUNWIND_KIND_CFI && rule->kind != PACUNWIND_KIND_INFERRED)
		return;

	print_value("CFA", &rule->cfa);
	print_value("RA", &rule->ra);
	print_value("x29", &rule->fp);
	if (rule->kind == PACUNWIND_KIND_CFI)
		printf("  RA_STATE = %u (%s)\n", row.ra_state, ra_states[row.ra_state]);
}

/* Leading zeros are refused: to nm they pad a hexadecimal, and to C they mean octal. */
static bool parse_offset(const char *text, u64 *offset)
{
	char *end;

	if (*text < '0' || *text > '9' || (*text == '0' && text[1] && !strchr("xX", text[1])))
		return false;

	errno = 0;
	*offset = strtoull(text, &end, 0);
	return !*end && !errno;
}

int cmd_explain(char **argv)
{
	int status = EXIT_SUCCESS;
	struct compiled compiled;
	u64 offset;

	argv = operands(argv);
	if (!argv[0] || !argv[1])
		return usage_error("a file and an offset are needed");
	for (char **arg = argv + 1; *arg; arg++) {
		if (!parse_offset(*arg, &offset))
			return usage_error("\"%s\" is not an offset such as 0x1f40 or 8000", *arg);
	}

	if (compile_path(&compiled, argv[0]))
		return EXIT_FAILURE;

	for (char **arg = argv + 1; *arg && parse_offset(*arg, &offset); arg++) {
		if (offset >= compiled.code_start && offset < compiled.code_end) {
			print_rule(argv[0], offset, &compiled.rows);
			continue;
		}
		warnx("%s: offset 0x%" PRIx64 " is outside its code, 0x%" PRIx64 " to 0x%" PRIx64,
		      argv[0], offset, compiled.code_start, compiled.code_end);
		status = EXIT_FAILURE;
	}
	compiled_free(&compiled);
	return status;
}
