// SPDX-License-Identifier: GPL-2.0-only
/*
 * A perf that only parses the command line of `perf record`, and prints what it found.
 * The parser is the kernel tree's tools/lib/subcmd. perf_test.py makes options.inc from
 * the tree's table of options, and MODIFIERS from its lexer.
 */

#include <stdio.h>
#include <string.h>

#include <subcmd/parse-options.h>

#undef check_vtype
#define check_vtype(...)	NULL

#define EXIT_BAD_OPTION	129

static struct option options[] = {
#include "options.inc"
};

static const char * const usage[] = { "perf record [<options>] [<command>]", NULL };
static bool is_dry_run;

/* Each letter may come once, and p three times. */
static bool is_modifiers(const char *word)
{
	unsigned char seen[256] = {};

	for (; *word; word++) {
		unsigned char letter = *word;

		if (!strchr(MODIFIERS, letter) || ++seen[letter] > (letter == 'p' ? 3 : 1))
			return false;
	}
	return true;
}

static int print_option(const struct option *option, const char *value, int unset)
{
	if (option->long_name)
		printf("%s%s", unset ? "!" : "", option->long_name);
	else
		putchar(option->short_name);
	printf("%s%s\n", value ? "=" : "", value ?: "");

	is_dry_run |= option->long_name && !strcmp(option->long_name, "dry-run");
	if (is_dry_run && option->short_name == 'e' && !is_modifiers(strchr(value, ':') + 1))
		return -1;
	return 0;
}

/* Have each option printed instead of stored. It takes its value as before. */
static void divert(struct option *option)
{
	if (option->type == OPTION_BOOLEAN || option->type == OPTION_INCR)
		option->flags |= PARSE_OPT_NOARG;
	option->type = OPTION_CALLBACK;
	option->callback = print_option;
}

int main(int argc, const char **argv)
{
	if (argc < 2 || strcmp(argv[1], "record"))
		return EXIT_BAD_OPTION;

	if (argc != 3 || strcmp(argv[2], "--help-all")) {
		for (struct option *option = options; option->type != OPTION_END; option++)
			divert(option);
	}

	argc = parse_options(argc - 1, argv + 1, options, usage, PARSE_OPT_STOP_AT_NON_OPTION);
	puts("--");
	for (int i = 0; i < argc; i++)
		puts(argv[i + 1]);
	return 0;
}
