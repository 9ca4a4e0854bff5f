// SPDX-License-Identifier: GPL-2.0-only
/*
 * pacunwind: compiles unwind tables and gives them to the pacunwind module.
 * See Documentation/admin-guide/perf/pacunwind.rst.
 */

#include <err.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"

struct command {
	const char *name;
	int (*run)(char **argv);
	const char *synopsis;
	const char *purpose;
};

static const struct command commands[] = {
	{ "record", cmd_record, "[PERF-RECORD-OPTION...] -- COMMAND [ARG...]",
	  "perf record, with exact stacks" },
	{ "run", cmd_run, "-- COMMAND [ARG...]",
	  "keep tables loaded for COMMAND and its children" },
	{ "daemon", cmd_daemon, "[--max-mib N]", "keep tables loaded for every process" },
	{ "load", cmd_load, "FILE...", "load tables that stay until they are unloaded" },
	{ "unload", cmd_unload, "[FILE...]", "unload some of those, or all" },
	{ "stats", cmd_stats, "[--json]", "show the tables' memory, and how walks have ended" },
	{ "doctor", cmd_doctor, "", "check the kernel, PAC, the hook and perf's limits" },
	{ "check", cmd_check, "FILE...", "compile tables and describe them; needs no module" },
	{ "explain", cmd_explain, "FILE OFFSET...",
	  "show the rule at each offset in a file; needs no module" },
};

/* The command that is running. */
static const struct command *current;

static void print_usage(FILE *out)
{
	fputs("Usage:\n", out);
	for (const struct command *c = commands; c < commands + ARRAY_SIZE(commands); c++) {
		if (!current || c == current)
			fprintf(out, "  pacunwind %s%s%s\n      %s\n", c->name,
				*c->synopsis ? " " : "", c->synopsis, c->purpose);
	}
}

int usage_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vwarnx(format, args);
	va_end(args);
	print_usage(stderr);
	return EXIT_USAGE;
}

/* The arguments of a command that has no options. Exits if there is one. */
char **operands(char **argv)
{
	if (*argv && !strcmp(*argv, "--"))
		return argv + 1;
	if (*argv && **argv == '-')
		exit(usage_error("unknown option %s", *argv));
	return argv;
}

static bool asks_for_help(const char *arg)
{
	return arg && (!strcmp(arg, "-h") || !strcmp(arg, "--help"));
}

int main(int argc, char **argv)
{
	int status = EXIT_SUCCESS;

	/* If this were ignored, the kernel would discard our children's statuses. */
	signal(SIGCHLD, SIG_DFL);

	if (argc < 2)
		return usage_error("no command given");

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(argv[1], commands[i].name))
			current = &commands[i];
	}

	if (asks_for_help(argv[current ? 2 : 1]) || !strcmp(argv[1], "help"))
		print_usage(stdout);
	else if (current)
		status = current->run(argv + 2);
	else
		return usage_error("unknown command \"%s\"", argv[1]);

	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "standard output");
	return status;
}
