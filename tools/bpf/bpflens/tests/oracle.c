// SPDX-License-Identifier: GPL-2.0-only
/*
 * oracle TARGET OBJECT...
 *
 * Print what libbpf's own code makes of each relocation. Only libbpf.a has the functions.
 */

#include <bpf/libbpf.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "../file.h"
#include "../object.h"
#include "../target.h"
#include "oracle.h"

#define POISON	0xbad2310

static void relocate(const struct object *object, const struct bpf_core_relo *relocation,
		     struct bpf_core_cand_list *candidates)
{
	const struct site *site = &object->sites[relocation->insn_off];
	struct bpf_insn insns[2] = { site->insn };
	struct bpf_core_relo_res result = {};
	struct bpf_core_spec scratch[3];

	if (is_wide(insns))
		insns[1] = site[1].insn;

	if (bpf_core_calc_relo_insn("", relocation, 0, object->btf, candidates, scratch, &result) ||
	    bpf_core_patch_insn("", insns, 0, relocation, 0, &result))
		puts("refused");
	else if (insns->code == (BPF_JMP | BPF_CALL) && insns->imm == POISON)
		puts("poisoned");
	else
		printf("%llu\n", result.new_val);
}

static void relocate_all(const struct object *object, const struct btf *target)
{
	struct bpf_core_cand_list *lists = calloc(btf__type_cnt(object->btf), sizeof(*lists));
	bool *has_list = calloc(btf__type_cnt(object->btf), sizeof(bool));

	for (size_t i = 0; i < object->nr_relocations; i++) {
		u32 id = object->relocations[i].type_id;
		const char *name = type_name((struct type){ object->btf, id });

		if (!has_list[id] && *name)
			bpf_core_add_cands(&(struct bpf_core_cand){ object->btf, id },
					   bpf_core_essential_name_len(name), target, "", 1,
					   &lists[id]);
		has_list[id] = true;
		relocate(object, &object->relocations[i], &lists[id]);
	}
}

int main(int argc, char **argv)
{
	struct target target;

	libbpf_set_print(NULL);
	target_open(&target, xasprintf("target=%s", argv[1]));
	for (int i = 2; i < argc; i++) {
		struct object object;
		struct error error;
		struct bytes bytes;

		if (file_read(&bytes, argv[i], &error) || object_open(&object, &bytes, &error))
			errx(1, "%s: %s", argv[i], error.text);
		relocate_all(&object, target.btfs[0]);
	}
	return 0;
}
