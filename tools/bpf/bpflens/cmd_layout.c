// SPDX-License-Identifier: GPL-2.0-only
/*
 * bpflens layout
 */

#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "field.h"
#include "target.h"

#define HEADINGS	"%-*s  exists  offset    size  signed  lshift  rshift"
#define ROW		"%-*s  %6d  %6u  %6u  %6d  %6d  %6d"

/* @path is any number of .MEMBER and [INDEX]. */
static bool follow(struct field *field, const char *path, const char *argument)
{
	bool exists = true;

	while (*path) {
		size_t length = strcspn(path + 1, ".[]");
		char *word = check_allocation(strndup(path + 1, length)), *end;
		unsigned long index = strtoul(word, &end, 0);

		if (*path == '.' && length)
			exists = exists && field_enter_member(field, word) > 0;
		else if (*path == '[' && length && !*end && index <= INT32_MAX &&
			 path[++length] == ']')
			exists = exists && field_enter_element(field, index);
		else
			errx(EXIT_BAD_INPUT, "%s: it should be like type.a[1].b", argument);
		path += 1 + length;
		free(word);
	}
	return exists;
}

/* As for a relocation, modules count only if the kernel has no such type. */
static struct layout find_layout(const struct target *target, const char *argument,
				 bool is_big_endian)
{
	char *name = check_allocation(strndup(argument, strcspn(argument, ".[")));
	const char *path = argument + strlen(name);
	struct layout first = {}, layout;
	const struct named_type *named;
	bool is_in_kernel = false;
	size_t count;

	named = target_find(target, name, &count);
	free(name);

	for (size_t i = 0; i < count; i++) {
		struct field field = field_of_root(named[i].type, 0);

		if (!btf_is_composite(info_of(field.type)) ||
		    (is_in_kernel && named[i].type.btf != target->btfs[0]))
			continue;
		is_in_kernel = named[i].type.btf == target->btfs[0];
		if (!follow(&field, path, argument))
			continue;

		if (!field_layout(&field, is_big_endian, &layout))
			errx(EXIT_BAD_INPUT, "%s: no aligned eight bytes hold all of it on %s",
			     argument, target->name);
		if (first.exists &&
		    (layout.bit_offset != first.bit_offset || layout.bits != first.bits))
			errx(EXIT_BAD_INPUT, "%s: the types of that name on %s disagree", argument,
			     target->name);
		first = layout;
	}
	return first;
}

int cmd_layout(int argc, char **argv)
{
	static const struct option options[] = {
		{ "target", required_argument, NULL, 't' },
		{ "endian", required_argument, NULL, 'e' },
		{ "json", no_argument, NULL, 'j' },
		{}
	};
	int width = strlen("target"), status = 0;
	struct target *targets = NULL;
	const char *endian = NULL;
	json_t *json = NULL;
	size_t count = 0;

	for (int option; (option = next_option(argc, argv, options)) != -1;) {
		if (option == 't')
			target_open(APPEND(targets, count), optarg);
		else if (option == 'e')
			endian = optarg;
		else
			json = json ?: json_array();
	}
	if (optind + 1 != argc || !count || !strchr(argv[optind], '.') ||
	    (endian && strcmp(endian, "big") && strcmp(endian, "little")))
		usage_error();

	for (size_t i = 0; i < count; i++)
		width = MAX(width, (int)strlen(targets[i].name));
	if (!json)
		print_text(HEADINGS, width, "target");

	for (struct target *target = targets; target < targets + count; target++) {
		bool is_big = endian ? *endian == 'b' :
				       btf__endianness(target->btfs[0]) == BTF_BIG_ENDIAN;
		struct layout l = find_layout(target, argv[optind], is_big);

		if (json)
			json_array_append_new(json, json_pack("{so so}", "target",
							      json_text(target->name), "layout",
							      layout_json(&l)));
		else if (l.exists)
			print_text(ROW, width, target->name, 1, l.offset, l.size, l.is_signed,
				   (int)l.left_shift, (int)l.right_shift);
		else
			print_text("%-*s  %6d", width, target->name, 0);
		status |= l.exists ? 0 : EXIT_FINDINGS;
		target_close(target);
	}

	if (json)
		print_json(json, JSON_INDENT(2));
	free(targets);
	return status;
}
