/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_OBJECT_H
#define BPFLENS_OBJECT_H

#include <linux/bpf.h>

#include "types.h"

/* An object can have instructions that are newer than this machine's <linux/bpf.h>. */
#ifndef BPF_MEMSX
#define BPF_MEMSX	0x80
#endif
#ifndef BPF_JCOND
#define BPF_JCOND	0xe0
#endif

#define NONE	UINT32_MAX

/**
 * struct function - A program or a sub-program
 * @name: Its name.
 * @section: Its section's.
 * @start: Its first instruction.
 * @end: The one after its last.
 * @is_program: It is loaded in its own right.
 * @is_global: The verifier checks it by itself, knowing nothing of its arguments.
 */
struct function {
	const char *name;
	const char *section;
	u32 start;
	u32 end;
	bool is_program;
	bool is_global;
};

/* Something that is set when the object is loaded: in .rodata, or an extern. */
struct setting {
	const char *name;
	u64 offset;
	u64 size;
};

/* A section that the verifier takes for constant. */
struct constants {
	struct bytes bytes;
	struct setting *settings;
	size_t nr_settings;
};

enum reference { REFERS_TO_NOTHING, REFERS_TO_CODE, REFERS_TO_CONSTANTS, REFERS_TO_KCONFIG,
		 REFERS_TO_KSYM, REFERS_TO_OTHER };

/**
 * struct site - An instruction, and all that the object says of it
 * @insn: In the host's byte order.
 * @function: The index of its function, or NONE.
 * @relocation: That of its CO-RE relocation, or NONE.
 * @reference: What its ELF relocation is to.
 * @index: The instruction or the constants that it refers to.
 * @offset: The offset in those constants.
 * @symbol: The name of the extern.
 * @line: Its place in the source, or NULL.
 * @is_target: A jump leads here.
 */
struct site {
	struct bpf_insn insn;
	u32 function;
	u32 relocation;
	enum reference reference;
	u32 index;
	u64 offset;
	const char *symbol;
	const struct bpf_line_info *line;
	bool is_target;
};

/* The instructions of all its sections are numbered as one. So is a relocation's insn_off. */
struct object {
	struct Elf *elf;
	struct btf *btf;
	u32 *btf_ext;
	bool is_big_endian;
	struct site *sites;
	size_t nr_sites;
	struct function *functions;
	size_t nr_functions;
	struct bpf_core_relo *relocations;
	size_t nr_relocations;
	struct constants *constants;
	size_t nr_constants;
};

static inline bool is_wide(const struct bpf_insn *insn)
{
	return insn->code == (BPF_LD | BPF_IMM | BPF_DW);
}

static inline bool is_jump(const struct bpf_insn *insn)
{
	u8 class = BPF_CLASS(insn->code), op = BPF_OP(insn->code);

	return (class == BPF_JMP || class == BPF_JMP32) && op != BPF_CALL && op != BPF_EXIT;
}

static inline s64 jump_distance(const struct bpf_insn *insn)
{
	return 1LL + (insn->code == (BPF_JMP32 | BPF_JA) ? insn->imm : insn->off);
}

static inline u32 access_size(const struct bpf_insn *insn)
{
	static const u8 sizes[] = { 4, 2, 1, 8 };

	return sizes[BPF_SIZE(insn->code) >> 3];
}

size_t object_size_at(const u8 *data, size_t room);
int object_open(struct object *object, const struct bytes *bytes, struct error *error);
void object_close(struct object *object);

/* btf_ext.c */
struct section {
	const char *name;
	u32 first_site;
	u32 nr_sites;
	u32 constants;
};

int btf_ext_read(struct object *object, const struct bytes *bytes, const struct section *sections,
		 size_t nr_sections, struct error *error);

#endif /* BPFLENS_OBJECT_H */
