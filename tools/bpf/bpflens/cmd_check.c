// SPDX-License-Identifier: GPL-2.0-only
/*
 * bpflens check
 */

#include <elf.h>
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "file.h"
#include "report.h"
#include "walk.h"

/* The verifier's own limit is a million, and keeping states is charged here as well. */
#define DEFAULT_BUDGET	2000000

struct checker {
	struct target *targets;
	size_t nr_targets;
	struct choice *choices;
	size_t nr_choices;
	bool *choice_is_used;
	u64 budget;
	bool lists_relocations;
	json_t *report;
	int status;
};

static json_t *relocations_json(const struct object *object, const struct resolution *resolutions)
{
	static const char * const outcomes[] = { "resolved", "poisoned", "refused" };
	json_t *list = json_array();

	for (const struct resolution *r = resolutions; r < resolutions + object->nr_relocations;
	     r++) {
		char *value = xasprintf("%" PRIu64, r->value);

		/* A string, since not every reader of JSON keeps 64 bits of a number. */
		json_array_append_new(list, json_pack("{so so ss ss}", "subject",
						      json_text(r->subject), "kind",
						      json_text(relocation_kind_name(r->kind)),
						      "outcome", outcomes[r->outcome], "value",
						      value));
		free(value);
	}
	return list;
}

static json_t *check_on(struct checker *c, const struct object *object, const struct target *target)
{
	struct resolution *resolutions = resolve_all(object, target);
	const struct job job = { object, resolutions, target && target->relaxes_context,
				 c->choices, c->nr_choices, c->budget };
	json_t *list = json_array(), *result;
	struct findings findings = {};
	enum verdict worst = CLEAN;

	walk_object(&job, &findings);
	for (size_t i = 0; i < findings.count; i++) {
		worst = MAX(worst, findings.all[i].verdict);
		json_array_append_new(list, finding_json(&findings.all[i], object));
	}
	if (worst)
		c->status = MAX(c->status, EXIT_FINDINGS);

	result = json_pack("{so ss so}", "target", json_text(target ? target->name : "any kernel"),
			   "verdict", verdict_name(worst), "findings", list);
	if (c->lists_relocations)
		json_object_set_new(result, "relocations", relocations_json(object, resolutions));
	free(findings.all);
	resolutions_free(resolutions, object);
	return result;
}

static bool has_setting(const struct object *object, const char *name)
{
	return btf__find_by_name_kind(object->btf, name, BTF_KIND_VAR) > 0 ||
	       btf__find_by_name_kind(object->btf, name, BTF_KIND_FUNC) > 0;
}

static void refuse(struct checker *c, const char *name, const char *cause)
{
	warnx("%s: %s", name, cause);
	c->status = EXIT_BAD_INPUT;
}

static void check_object(struct checker *c, const char *name, const u8 *data, size_t size)
{
	struct bytes copy = { memcpy(check_allocation(malloc(size)), data, size), size };
	json_t *results, *programs;
	struct object object;
	struct error error;

	if (object_open(&object, &copy, &error)) {
		refuse(c, name, error.text);
		free(copy.data);
		return;
	}

	results = json_array();
	for (size_t i = 0; i < MAX(c->nr_targets, 1); i++)
		json_array_append_new(results, check_on(c, &object,
							c->nr_targets ? &c->targets[i] : NULL));

	programs = json_array();
	for (size_t i = 0; i < object.nr_functions; i++) {
		if (object.functions[i].is_program)
			json_array_append_new(programs, json_text(object.functions[i].name));
	}
	json_array_append_new(c->report, json_pack("{so so so}", "name", json_text(name),
						   "programs", programs, "results", results));

	for (size_t i = 0; i < c->nr_choices; i++)
		c->choice_is_used[i] |= has_setting(&object, c->choices[i].name);
	object_close(&object);
	free(copy.data);
}

/* A skeleton holds its object as it was, at any alignment. */
static void check_embedded(struct checker *c, const char *path, const struct bytes *bytes)
{
	const u8 *at = bytes->data, *end = at + bytes->size;
	int count = 0;

	while ((at = memmem(at, end - at, ELFMAG, SELFMAG))) {
		size_t size = object_size_at(at, end - at);

		if (size) {
			char *name = count++ ? xasprintf("%s#%d", path, count) :
					       xasprintf("%s", path);

			check_object(c, name, at, size);
			free(name);
		}
		at += size ?: SELFMAG;
	}
	if (!count)
		refuse(c, path, "it is not a BPF object, and holds none");
}

static u64 parse_number(const char *text, const char *argument)
{
	char *end;
	u64 value;

	errno = 0;
	value = strtoull(text, &end, 0);
	if (errno || end == text || *end)
		errx(EXIT_BAD_INPUT, "%s: \"%s\" is not a number", argument, text);
	return value;
}

static void add_choice(struct checker *c, char *argument)
{
	const char *name = strsep(&argument, "=");

	if (!argument)
		errx(EXIT_BAD_INPUT, "--set %s: it should be VAR=N", name);
	*APPEND(c->choices, c->nr_choices) = (struct choice){ name, parse_number(argument, name) };
}

static bool parse_options(struct checker *c, int argc, char **argv)
{
	static const struct option options[] = {
		{ "target", required_argument, NULL, 't' },
		{ "set", required_argument, NULL, 's' },
		{ "budget", required_argument, NULL, 'b' },
		{ "relocations", no_argument, NULL, 'r' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	bool wants_json = false;

	for (int option; (option = next_option(argc, argv, options)) != -1;) {
		if (option == 't')
			target_open(APPEND(c->targets, c->nr_targets), optarg);
		else if (option == 's')
			add_choice(c, optarg);
		else if (option == 'b')
			c->budget = parse_number(optarg, "--budget");
		c->lists_relocations |= option == 'r';
		wants_json |= option == 'j';
	}
	if (optind == argc || (c->lists_relocations && !wants_json))
		usage_error();
	return wants_json;
}

int cmd_check(int argc, char **argv)
{
	struct checker c = { .budget = DEFAULT_BUDGET, .report = json_array() };
	bool wants_json = parse_options(&c, argc, argv);

	c.choice_is_used = check_allocation(calloc(c.nr_choices + 1, sizeof(bool)));
	for (char **path = argv + optind; *path; path++) {
		struct error error;
		struct bytes bytes;

		if (file_read(&bytes, *path, &error)) {
			refuse(&c, *path, error.text);
			continue;
		}
		check_embedded(&c, *path, &bytes);
		free(bytes.data);
	}

	for (size_t i = 0; i < c.nr_choices; i++) {
		if (!c.choice_is_used[i])
			refuse(&c, c.choices[i].name, "no object has a variable of that name");
	}

	if (wants_json)
		print_json(json_incref(c.report), JSON_INDENT(2));
	else
		report_print(c.report);

	while (c.nr_targets)
		target_close(&c.targets[--c.nr_targets]);
	json_decref(c.report);
	free(c.choice_is_used);
	free(c.choices);
	free(c.targets);
	return c.status;
}
