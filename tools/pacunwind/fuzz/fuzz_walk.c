// SPDX-License-Identifier: GPL-2.0-only
/*
 * Whatever table passes validation, a walk of any stack stays within the table,
 * ends, and gives only addresses that are mapped.
 *
 * An input is the size of a table, the table, and then the registers and the
 * stack. Those take two bytes a word, so that most words point at something.
 */

#include <stdlib.h>

#include "entry.h"
#include "mapping.h"
#include "walk.h"

/* The stack is region 1, and code is in the regions above. The last has no table. */
#define REGION		0x10000UL
#define NR_REGIONS	8
#define NR_REGISTERS	(sizeof(struct pt_regs) / sizeof(u64))
#define MAX_FRAMES	1000

static struct pacunwind_entry entry;
static const u8 *words;
static size_t nr_words;

static u64 word(size_t i)
{
	u64 code = words[2 * i] | words[2 * i + 1] << 8;
	u64 region = code >> 10 & 7, offset = (code & 0x3ff) * (region == 1 ? 8 : 4);

	/* The top bits make a PAC, a tag or a kernel address. */
	return (code >> 13) << 54 | (region * REGION + offset);
}

bool read_user(unsigned long addr, unsigned long *value)
{
	size_t i = (addr % TASK_SIZE_MAX - REGION) / 8;

	if (i >= nr_words - NR_REGISTERS)
		return false;
	*value = word(NR_REGISTERS + i);
	return true;
}

static bool is_code(unsigned long addr)
{
	return addr >= 2 * REGION && addr < NR_REGIONS * REGION;
}

bool pacunwind_mapping_find(struct pacunwind_mapping *mapping, unsigned long addr)
{
	unsigned long start = addr - addr % REGION;

	if (is_code(addr))
		*mapping = (struct pacunwind_mapping){
			.start = start,
			.size = REGION,
			.bias = start,
			.entry = addr / REGION < NR_REGIONS - 1 ? &entry : NULL,
		};
	return is_code(addr);
}

static bool consume(void *cookie, unsigned long pc)
{
	unsigned int *frames = cookie;

	assert(!*frames || is_code(pc) || is_code(pc - 1));

	/* A rule can climb for ever without reading the stack. Then the consumer ends it. */
	return ++*frames < MAX_FRAMES;
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	size_t table_size = size > 1 ? data[0] * 4 : size;
	struct pacunwind_outcome outcome;
	unsigned int frames = 0;
	struct pt_regs regs;
	void *table;

	if (size < 1 + table_size + 2 * NR_REGISTERS)
		return 0;

	/* A copy of just the table, so that ASan sees any read past it. */
	table = memcpy(malloc(table_size), data + 1, table_size);
	if (!pacunwind_table_init(&entry.table, table, table_size)) {
		words = data + 1 + table_size;
		nr_words = (size - 1 - table_size) / 2;
		for (size_t i = 0; i < ARRAY_SIZE(regs.regs); i++)
			regs.regs[i] = word(i);
		regs.sp = word(31);
		regs.pc = word(32);

		outcome = pacunwind_walk(consume, &frames, &regs);
		assert(outcome.stop < PACUNWIND_NR_STOPS);
		assert(outcome.table_steps + outcome.fp_steps + 1 +
		       (outcome.stop == PACUNWIND_STOP_DEPTH) == frames);
	}
	free(table);
	return 0;
}
