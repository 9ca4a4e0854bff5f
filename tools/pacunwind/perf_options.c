// SPDX-License-Identifier: GPL-2.0-only
/*
 * The options of `perf record`, according to the perf that will be run.
 *
 * Where the command starts depends on which options take a value, and what an
 * abbreviation means depends on all the other names. Both change with perf's version
 * and with how it was built, so no list is kept here. perf prints its help from the
 * table by which it parses, and this reads the table back from that.
 */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "child.h"
#include "perf_options.h"

#define NEGATION	"no-"

static const char *skip_prefix(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/*
 * print_option_help() in tools/lib/subcmd writes an option in one of these ways. The
 * help that may follow comes after two spaces or more.
 *
 *	"    -g"
 *	"    -c, --count <n>"
 *	"    -z, --compression-level[=<n>]"
 *	"        --all-user"
 */
static void add_help_line(struct perf_options *options, const char *line)
{
	struct perf_option option = {};
	const char *rest, *name = NULL;
	size_t length = 0;

	rest = skip_prefix(line, "    -");
	if (rest && isalnum((unsigned char)*rest)) {
		option.letter = *rest++;
		name = skip_prefix(rest, ", --");
	} else {
		name = skip_prefix(line, "        --");
		if (!name)
			return;
	}

	if (name) {
		length = strcspn(name, " [");
		rest = name + length;
	}
	option.name = xasprintf("%.*s", (int)length, name ?: "");

	if (*rest == '[')
		option.value = VALUE_OPTIONAL;
	else if (skip_prefix(rest, " <") || skip_prefix(rest, " ..."))
		option.value = VALUE_REQUIRED;

	options->list = xgrow(options->list, options->count, sizeof(option));
	options->list[options->count++] = option;
}

/* The result lasts as long as the process. */
int perf_options_read(struct perf_options *options, struct error *error)
{
	static const char *const argv[] = { "perf", "record", "--help-all", NULL };
	char *help, *next, *line;
	int status, ret = 0;

	*options = (struct perf_options){};
	help = child_capture(argv, &status, error);
	if (!help)
		return -1;

	for (next = help + strspn(help, "\n"); (line = strsep(&next, "\n"));)
		add_help_line(options, line);

	/* Some distributions' perf is a script, which may have something to say instead. */
	if (!perf_option_by_letter(options, 'e'))
		ret = fail(error, "`perf record --help-all` lists no options, but says: %s",
			   help + strspn(help, "\n"));
	free(help);
	return ret;
}

const struct perf_option *perf_option_by_letter(const struct perf_options *options, char letter)
{
	for (size_t i = 0; i < options->count; i++) {
		if (options->list[i].letter == letter)
			return &options->list[i];
	}
	return NULL;
}

enum fit { FITS_NOT, FITS_ABBREVIATED, FITS_EXACTLY };

static enum fit fit_of(const char *given, const char *name)
{
	const char *rest = skip_prefix(name, given);

	if (!rest || !*name)
		return FITS_NOT;
	return *rest ? FITS_ABBREVIATED : FITS_EXACTLY;
}

/* An option is negated by adding "no-", or by leaving that off if its name has it. */
static enum fit fit_of_negation(const char *given, const char *name)
{
	const char *bare_given = skip_prefix(given, NEGATION);
	const char *bare_name = skip_prefix(name, NEGATION);
	enum fit added = bare_given ? fit_of(bare_given, name) : FITS_NOT;
	enum fit left_off = bare_name ? fit_of(given, bare_name) : FITS_NOT;

	return MAX(added, left_off);
}

/* As parse_long_opt() in tools/lib/subcmd. @word is "--NAME" or "--NAME=VALUE". */
int perf_option_by_name(const struct perf_options *options, const char *word,
			struct perf_match *match, struct error *error)
{
	char *given = xasprintf("%.*s", (int)strcspn(word + 2, "="), word + 2);
	enum fit best = FITS_NOT;
	size_t nr_best = 0;

	for (size_t i = 0; i < options->count; i++) {
		const struct perf_option *option = &options->list[i];
		enum fit plain = fit_of(given, option->name);
		enum fit negated = strchr(word, '=') ? FITS_NOT :
						       fit_of_negation(given, option->name);
		enum fit fit = MAX(plain, negated);

		if (fit > best) {
			*match = (struct perf_match){ option, negated > plain };
			best = fit;
			nr_best = 0;
		}
		nr_best += fit == best;
	}
	free(given);

	if (best == FITS_NOT)
		return fail(error, "unknown option %s: see `perf record -h`", word);
	if (best == FITS_ABBREVIATED && nr_best > 1)
		return fail(error, "%s is short for more than one of perf's options", word);
	return 0;
}
