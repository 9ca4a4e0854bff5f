// SPDX-License-Identifier: GPL-2.0-only
/*
 * Compiling a file to describe its table. `stats` leads root to look at other users'
 * files, so this too is a job for the sandbox.
 */

#include <stdlib.h>

#include "compile.h"
#include "sandbox.h"
#include "source.h"
#include "survey.h"

static size_t survey_size(const struct questions *questions)
{
	return sizeof(struct survey) + questions->count * sizeof(struct answer);
}

static void measure(struct survey *survey, const struct rows *rows)
{
	/* The last row only marks the end of the code. */
	for (size_t i = 0; i + 1 < rows->nr_rows; i++) {
		const struct row *row = &rows->rows[i];
		u64 size = row[1].offset - row->offset;
		u8 kind = rows->rules[row->rule].kind;

		if (kind == PACUNWIND_KIND_CFI || kind == PACUNWIND_KIND_OUTERMOST)
			survey->with_cfi += size;
		if (kind == PACUNWIND_KIND_INFERRED || kind == PACUNWIND_KIND_SIGRETURN)
			survey->inferred += size;
		if (row->ra_state != RA_UNSIGNED)
			survey->with_pac += size;
	}
}

static struct answer answer_at(const struct rows *rows, u64 offset)
{
	size_t count = rows_find(rows, offset);

	return (struct answer){
		.rule = rows_rule_at(rows, offset),
		.ra_state = count ? rows->rows[count - 1].ra_state : RA_UNSIGNED,
	};
}

static int survey_job(struct output *output, int fd, const void *arg, struct error *error)
{
	const struct questions *questions = arg;
	struct compiled compiled;
	struct survey *survey;

	if (compile(&compiled, fd, error))
		return -1;

	survey = xcalloc(1, survey_size(questions));
	*survey = (struct survey){
		.loss = compiled.loss,
		.header = *(struct pacunwind_header *)compiled.table.data,
		.table_size = compiled.table.size,
		.nr_functions = compiled.nr_functions,
		.cfi_size = compiled.cfi_size,
		.code_start = compiled.code_start,
		.code_end = compiled.code_end,
		.code_size = compiled.code_size,
	};
	measure(survey, &compiled.rows);
	for (size_t i = 0; i < questions->count; i++)
		survey->answers[i] = answer_at(&compiled.rows, questions->offsets[i]);

	compiled_free(&compiled);
	*output = (struct output){ survey, survey_size(questions) };
	return 0;
}

/* Whether it is safe to index by. */
static bool is_valid(const struct output *output, const struct questions *questions)
{
	const struct survey *survey = output->data;

	if (output->size != survey_size(questions))
		return false;

	for (size_t i = 0; i < questions->count; i++) {
		if (survey->answers[i].rule.kind > PACUNWIND_KIND_INFERRED ||
		    survey->answers[i].ra_state > RA_SIGNED_WITH_PC)
			return false;
	}
	return true;
}

/* Returns what the caller must free, or NULL. */
struct survey *survey_file(const char *path, const struct questions *questions,
			   bool use_sandbox, struct error *error)
{
	struct source source;
	struct output output;
	int ret;

	if (source_open(&source, path, error))
		return NULL;

	if (use_sandbox)
		ret = sandbox_run(survey_job, &output, source.fd, questions, error);
	else
		ret = survey_job(&output, source.fd, questions, error);
	source_close(&source);
	if (ret)
		return NULL;

	if (!is_valid(&output, questions)) {
		set_error(error, "the process that read it gave an invalid answer");
		free(output.data);
		return NULL;
	}
	return output.data;
}
