// SPDX-License-Identifier: GPL-2.0-only
/*
 * The report of "check" for a person, from the one for a program.
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report.h"

#define VERDICT_WIDTH	11

static const char *text_of(json_t *json, const char *key)
{
	return json_string_value(json_object_get(json, key));
}

static void print_finding(json_t *finding, json_t *object, json_t *result)
{
	const char *program = text_of(finding, "program"), *subject = text_of(finding, "subject");
	const char *setting = text_of(finding, "depends_on");
	json_t *source = json_object_get(finding, "source");

	print_text("%s: %s%s%s on %s", text_of(finding, "verdict"), text_of(object, "name"),
		   program ? ", " : "", program ?: "", text_of(result, "target"));
	if (source) {
		print_text("  %s:%d: %s", text_of(source, "file"),
			   (int)json_integer_value(json_object_get(source, "line")),
			   text_of(source, "text"));
	}
	print_text("  %s%s%s", subject ?: "", subject ? ": " : "", text_of(finding, "what"));

	for (const char * const *side = (const char *[]){ "compiled", "target", NULL }; *side;
	     side++) {
		if (json_object_get(finding, *side))
			print_text("    %-9s %s", *side,
				   text_of(json_object_get(finding, *side), "text"));
	}
	if (setting)
		print_text("  Whether it is reached depends on %s: try --set %s=N.", setting,
			   setting);
	print_text("  Fix: %s.", text_of(finding, "fix"));
	putchar('\n');
}

static void print_row(const char *name, int width, json_t *results, const char *key)
{
	char *row = xasprintf("%-*s", width, name);

	for (size_t i = 0; i < json_array_size(results); i++) {
		json_t *result = json_array_get(results, i);
		int column = MAX(strlen(text_of(result, "target")), VERDICT_WIDTH);
		char *longer = xasprintf("%s  %-*s", row,
					 i + 1 < json_array_size(results) ? column : 0,
					 text_of(result, key));

		free(row);
		row = longer;
	}
	print_text("%s", row);
	free(row);
}

void report_print(json_t *report)
{
	size_t width = strlen("object");

	for (size_t i = 0; i < json_array_size(report); i++) {
		json_t *object = json_array_get(report, i);
		json_t *results = json_object_get(object, "results");

		width = MAX(width, strlen(text_of(object, "name")));
		for (size_t j = 0; j < json_array_size(results); j++) {
			json_t *result = json_array_get(results, j);
			json_t *findings = json_object_get(result, "findings");

			for (size_t k = 0; k < json_array_size(findings); k++)
				print_finding(json_array_get(findings, k), object, result);
		}
	}

	for (size_t i = 0; i < json_array_size(report); i++) {
		json_t *object = json_array_get(report, i);
		json_t *results = json_object_get(object, "results");

		if (!i)
			print_row("object", width, results, "target");
		print_row(text_of(object, "name"), width, results, "verdict");
	}
}
