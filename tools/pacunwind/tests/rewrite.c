// SPDX-License-Identifier: GPL-2.0-only
/*
 * rewrite MAX-DEPTH ARG...: do as `pacunwind record ARG...`, but with no module. It
 * prints what it would watch and preload, and then becomes perf.
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../perf_args.h"

/* The rewriter's memory lasts as long as the process, so skip the search for leaks. */
static void refuse(int status, const struct error *error)
{
	warnx("%s", error->text);
	_exit(status);
}

int main(int argc, char **argv)
{
	struct perf_options options;
	struct perf_args args;
	struct error error;

	if (argc < 2)
		errx(EXIT_FAILURE, "no depth given");
	if (perf_options_read(&options, &error))
		refuse(EXIT_FAILURE, &error);
	if (perf_args_rewrite(&args, argv + 2, &options, atoi(argv[1]), &error))
		refuse(EXIT_USAGE, &error);

	printf("%s\n%s\n", args.is_system_wide ? "all" : args.pids ?: "descendants",
	       args.command ? args.command[0] : "");
	fflush(stdout);
	execvp(args.argv[0], (char **)args.argv);
	err(EXIT_FAILURE, "%s", args.argv[0]);
}
