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
#include <unistd.h>

#include "commands.h"
#include "confine.h"
#include "sandbox.h"
#include "survey.h"

static const char *const kinds[] = {
	[PACUNWIND_KIND_NONE] = "no rule: a walk tries the frame pointer",
	[PACUNWIND_KIND_UNSUPPORTED] =
		"inexpressible CFI: the rule is unknown, so a walk tries the frame pointer",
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

/*
 * These commands also run where there is no sandbox to be had, as under qemu-user.
 * That is left to ordinary users, who choose the files and risk only their own account.
 */
static bool choose_sandbox(void)
{
	struct error error;

	if (!sandbox_check(&error))
		return true;
	if (!getuid() || !geteuid())
		errx(EXIT_FAILURE, "%s. An ordinary user can run this command without it",
		     error.text);

	warnx("%s. Going on without it", error.text);
	if (drop_capabilities(&error))
		errx(EXIT_FAILURE, "%s", error.text);
	return false;
}

/* To be freed by the caller. NULL has been explained to the user. */
static struct survey *survey_or_warn(const char *path, const struct questions *questions,
				     bool use_sandbox)
{
	struct error error;
	struct survey *survey = survey_file(path, questions, use_sandbox, &error);

	if (survey)
		loss_report(&survey->loss, path);
	else
		warn_printable("%s: %s", path, error.text);
	return survey;
}

static void describe(const char *path, const struct survey *s)
{
	printf("%s:\n", path);
	printf("  CFI    %" PRIu64 " bytes, for %zu functions\n", s->cfi_size, s->nr_functions);
	printf("  table  %zu bytes: %u rules, %u rows\n", s->table_size, s->header.nr_rules,
	       s->header.nr_rows);
	printf("  code   %" PRIu64 " bytes: %" PRIu64 " by CFI, %" PRIu64 " inferred, %" PRIu64
	       " left to the frame pointer\n", s->code_size, s->with_cfi, s->inferred,
	       s->code_size - s->with_cfi - s->inferred);
	printf("  PAC    %" PRIu64 " bytes of code run with a signed return address\n",
	       s->with_pac);
}

int cmd_check(char **argv)
{
	int status = EXIT_SUCCESS;
	bool use_sandbox;

	argv = operands(argv);
	if (!*argv)
		return usage_error("no file to check");

	for (use_sandbox = choose_sandbox(); *argv; argv++) {
		struct survey *survey = survey_or_warn(*argv, &(struct questions){}, use_sandbox);

		if (survey)
			describe(*argv, survey);
		if (!survey || survey->loss.worst == CFI_CORRUPT)
			status = EXIT_FAILURE;
		free(survey);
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

static void print_rule(const char *path, u64 offset, const struct answer *answer)
{
	const struct pacunwind_rule *rule = &answer->rule;

	printf("%s+0x%" PRIx64 ": %s\n", path, offset, kinds[rule->kind]);
	if (rule->kind != PACUNWIND_KIND_CFI && rule->kind != PACUNWIND_KIND_INFERRED)
		return;

	print_value("CFA", &rule->cfa);
	print_value("RA", &rule->ra);
	print_value("x29", &rule->fp);
	if (rule->kind == PACUNWIND_KIND_CFI)
		printf("  RA_STATE = %u (%s)\n", answer->ra_state, ra_states[answer->ra_state]);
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

static int explain(const char *path, const struct questions *questions)
{
	struct survey *survey = survey_or_warn(path, questions, choose_sandbox());
	int status;

	if (!survey)
		return EXIT_FAILURE;

	status = survey->loss.worst == CFI_CORRUPT ? EXIT_FAILURE : EXIT_SUCCESS;
	for (size_t i = 0; i < questions->count; i++) {
		u64 offset = questions->offsets[i];

		if (offset >= survey->code_start && offset < survey->code_end) {
			print_rule(path, offset, &survey->answers[i]);
			continue;
		}
		warnx("%s: offset 0x%" PRIx64 " is outside its code, 0x%" PRIx64 " to 0x%" PRIx64,
		      path, offset, survey->code_start, survey->code_end);
		status = EXIT_FAILURE;
	}
	free(survey);
	return status;
}

int cmd_explain(char **argv)
{
	struct questions questions = {};
	int status;

	argv = operands(argv);
	if (!argv[0] || !argv[1])
		return usage_error("a file and an offset are needed");

	for (char **arg = argv + 1; *arg; arg++) {
		questions.offsets = xgrow(questions.offsets, questions.count, sizeof(u64));
		if (!parse_offset(*arg, &questions.offsets[questions.count++])) {
			free(questions.offsets);
			return usage_error("\"%s\" is not an offset such as 0x1f40 or 8000", *arg);
		}
	}

	status = explain(argv[0], &questions);
	free(questions.offsets);
	return status;
}
