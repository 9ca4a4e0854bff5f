// SPDX-License-Identifier: GPL-2.0-only
/*
 * The input is an object. It is checked against itself, and against a target that stays.
 */

#include <bpf/libbpf.h>
#include <stdlib.h>
#include <string.h>

#include "../walk.h"

#define BUDGET	20000

static void check(const struct object *object, const struct target *target)
{
	struct resolution *resolutions = resolve_all(object, target);
	struct findings findings = {};

	walk_object(&(struct job){ object, resolutions, .budget = BUDGET }, &findings);
	for (size_t i = 0; i < findings.count; i++)
		json_decref(check_allocation(finding_json(&findings.all[i], object)));
	free(findings.all);
	resolutions_free(resolutions, object);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	struct bytes copy = { memcpy(malloc(size), data, size), size };
	static struct target target;
	struct object object;
	struct error error;

	if (!target.name) {
		libbpf_set_print(NULL);
		target_open(&target, getenv("TARGET"));
	}

	if (!object_open(&object, &copy, &error)) {
		check(&object, NULL);
		check(&object, &target);
		object_close(&object);
	}
	free(copy.data);
	return 0;
}
