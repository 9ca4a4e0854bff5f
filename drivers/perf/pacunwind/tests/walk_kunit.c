// SPDX-License-Identifier: GPL-2.0-only
/*
 * KUnit tests for the walk.
 *
 * Each case has a real address space: a mapped file that stands for code, with a
 * table in the registry, and a stack that the case lays out word by word.
 */

#include <kunit/test.h>
#include <linux/file.h>
#include <linux/mman.h>
#include <linux/prandom.h>
#include <linux/sched/signal.h>
#include <linux/shmem_fs.h>
#include <linux/uaccess.h>

#include "../entry.h"
#include "../registry.h"
#include "../walk.h"

#define FUNCTION_SIZE	64
#define STACK_SIZE	SZ_64K
#define MAX_FRAMES	80

/* The functions of the file. Each has one rule. */
enum function {
	NO_RULE, UNSUPPORTED, START, TRAMPOLINE, LEAF, NO_RECORD, RECORD,
	ALLOCA, RA_IN_X15, SVE, LOSES_FP, NR_FUNCTIONS
};

#define REG(reg, off)	{ .base = (reg), .offset = (off) }
#define SP(off)		REG(PACUNWIND_BASE_SP, off)
#define SAVED(off)	{ .base = PACUNWIND_BASE_CFA, .offset = (off), .load = 1 }
#define CFI(...)	{ PACUNWIND_KIND_CFI, {}, __VA_ARGS__ }

static const struct pacunwind_rule rules[NR_FUNCTIONS] = {
	[NO_RULE]	= { PACUNWIND_KIND_NONE },
	[UNSUPPORTED]	= { PACUNWIND_KIND_UNSUPPORTED },
	[START]		= { PACUNWIND_KIND_OUTERMOST },
	[TRAMPOLINE]	= { PACUNWIND_KIND_SIGRETURN },
	[LEAF]		= CFI(SP(0), REG(30, 0), REG(29, 0)),
	[NO_RECORD]	= CFI(SP(32), SAVED(-32), REG(29, 0)),
	[RECORD]	= CFI(SP(64), SAVED(-56), SAVED(-64)),
	[ALLOCA]	= CFI(REG(29, 16), SAVED(-8), SAVED(-16)),
	[RA_IN_X15]	= CFI(SP(0), REG(15, 0), REG(29, 0)),
	[SVE]		= CFI({ .base = PACUNWIND_BASE_SP, .offset = 16, .vg = 8 },
			      SAVED(-8), REG(29, 0)),
	[LOSES_FP]	= CFI(SP(16), SAVED(-8), REG(PACUNWIND_BASE_LOST, 0)),
};

struct fixture {
	struct pacunwind_owner owner;
	struct file *file;
	unsigned long code;
	unsigned long stack;
	struct pt_regs regs;

	unsigned long frames[MAX_FRAMES];
	unsigned int nr_frames;
	unsigned int max_frames;
	struct pacunwind_outcome outcome;
};

/* An address in the middle of a function. */
static unsigned long in(struct kunit *test, enum function function)
{
	struct fixture *f = test->priv;

	return f->code + function * FUNCTION_SIZE + 16;
}

static unsigned long stack(struct kunit *test, long offset)
{
	struct fixture *f = test->priv;

	return f->stack + STACK_SIZE / 2 + offset;
}

static void put(struct kunit *test, long offset, unsigned long value)
{
	KUNIT_ASSERT_EQ(test, put_user(value, (unsigned long __user *)stack(test, offset)), 0);
}

static struct pt_regs *stop_in(struct kunit *test, enum function function)
{
	struct fixture *f = test->priv;

	f->regs = (struct pt_regs){};
	f->regs.pc = in(test, function);
	f->regs.sp = stack(test, 0);
	return &f->regs;
}

/* Sign with the CPU. One modifier in 128 or so gives a PAC of zero. */
static unsigned long sign(struct kunit *test, unsigned long address)
{
	for (unsigned long modifier = 0; modifier < 64; modifier++) {
		register unsigned long x16 asm("x16") = modifier;
		register unsigned long x17 asm("x17") = address;

		asm volatile("hint #8" : "+r"(x17) : "r"(x16));	/* pacia1716 */
		if (x17 != address)
			return x17;
	}
	kunit_skip(test, "needs a CPU and a kernel with pointer authentication");
}

static bool collect(void *cookie, unsigned long pc)
{
	struct fixture *f = cookie;

	if (f->nr_frames == f->max_frames)
		return false;
	f->frames[f->nr_frames++] = pc;
	return true;
}

static void walk(struct fixture *f)
{
	f->nr_frames = 0;
	f->outcome = pacunwind_walk(collect, f, &f->regs);
}

static void expect_walk(struct kunit *test, enum pacunwind_stop stop,
			const unsigned long *callers, unsigned int count)
{
	struct fixture *f = test->priv;

	walk(f);
	KUNIT_EXPECT_EQ(test, f->outcome.stop, stop);
	KUNIT_ASSERT_EQ(test, f->nr_frames, count + 1);
	KUNIT_EXPECT_EQ(test, f->frames[0], f->regs.pc);
	for (unsigned int i = 0; i < count; i++)
		KUNIT_EXPECT_EQ_MSG(test, f->frames[i + 1], callers[i], "caller %u", i);
	KUNIT_EXPECT_EQ(test, f->outcome.table_steps + f->outcome.fp_steps, count);
}

/* Walk, and expect the PC, then these callers, then this reason to stop. */
#define EXPECT_WALK(test, stop, ...) do {					\
	const unsigned long callers[] = { 0, ##__VA_ARGS__ };			\
										\
	expect_walk(test, PACUNWIND_STOP_##stop, callers + 1, ARRAY_SIZE(callers) - 1); \
} while (0)

static void follows_rules_without_frame_pointers(struct kunit *test)
{
	struct fixture *f = test->priv;

	stop_in(test, NO_RECORD)->regs[29] = 0xdead;
	put(test, 0, in(test, NO_RECORD));
	put(test, 32, in(test, RECORD));
	put(test, 72, in(test, START));

	EXPECT_WALK(test, OUTERMOST, in(test, NO_RECORD), in(test, RECORD), in(test, START));
	KUNIT_EXPECT_EQ(test, f->outcome.fp_steps, 0);
	KUNIT_EXPECT_EQ(test, f->outcome.stripped, 0);
}

static void gives_a_caller_from_lr_as_perf_expects(struct kunit *test)
{
	stop_in(test, LEAF)->regs[30] = in(test, NO_RECORD);
	put(test, 0, in(test, NO_RECORD));
	put(test, 32, in(test, START));

	EXPECT_WALK(test, OUTERMOST, in(test, NO_RECORD) - 1, in(test, NO_RECORD),
		    in(test, START));
}

static void strips_saved_return_addresses(struct kunit *test)
{
	struct fixture *f = test->priv;

	stop_in(test, NO_RECORD);
	put(test, 0, sign(test, in(test, NO_RECORD)));
	put(test, 32, in(test, NO_RECORD));
	put(test, 64, sign(test, in(test, START)));

	EXPECT_WALK(test, OUTERMOST, in(test, NO_RECORD), in(test, NO_RECORD), in(test, START));
	KUNIT_EXPECT_EQ(test, f->outcome.stripped, 2);
}

static void strips_lr(struct kunit *test)
{
	unsigned long lr = sign(test, in(test, START));

	stop_in(test, LEAF)->regs[30] = lr;
	EXPECT_WALK(test, OUTERMOST, in(test, START) - 1);
}

static void strips_frame_records(struct kunit *test)
{
	stop_in(test, NO_RULE)->regs[29] = stack(test, 16);
	put(test, 24, sign(test, in(test, START)));

	EXPECT_WALK(test, OUTERMOST, in(test, START));
}

static void looks_up_the_call_and_not_the_return_address(struct kunit *test)
{
	unsigned long past_start = in(test, START + 1) - 16;

	stop_in(test, NO_RECORD);
	put(test, 0, past_start);
	EXPECT_WALK(test, OUTERMOST, past_start);
}

static void restores_the_frame_pointer(struct kunit *test)
{
	stop_in(test, RECORD);
	put(test, 0, stack(test, 512));
	put(test, 8, in(test, ALLOCA));
	put(test, 520, in(test, START));

	EXPECT_WALK(test, OUTERMOST, in(test, ALLOCA), in(test, START));
}

static unsigned long tagged(unsigned long address, u8 tag)
{
	return address | (unsigned long)tag << 56;
}

/* The top frame is taken by step(), the next by gather(), and the third by a guess. */
static void compares_stack_pointers_without_their_tags(struct kunit *test)
{
	static const u8 tags[][4] = { { 5, 5, 5, 5 }, { 9, 7, 5, 0 }, { 0, 5, 7, 0xa5 } };
	struct pt_regs *regs = stop_in(test, ALLOCA);

	put(test, 72, in(test, ALLOCA));
	put(test, 136, in(test, NO_RULE));
	put(test, 200, in(test, START));

	for (int i = 0; i < ARRAY_SIZE(tags); i++) {
		regs->sp = tagged(stack(test, 0), tags[i][0]);
		regs->regs[29] = tagged(stack(test, 64), tags[i][1]);
		put(test, 64, tagged(stack(test, 128), tags[i][2]));
		put(test, 128, tagged(stack(test, 192), tags[i][3]));
		EXPECT_WALK(test, OUTERMOST, in(test, ALLOCA), in(test, NO_RULE), in(test, START));

		/* A higher tag is no way up the stack. */
		put(test, 64, tagged(stack(test, -64), tags[i][2]));
		EXPECT_WALK(test, NO_PROGRESS, in(test, ALLOCA));
	}
}

static void drops_the_tags_of_return_addresses(struct kunit *test)
{
	stop_in(test, NO_RECORD);
	put(test, 0, tagged(in(test, NO_RECORD), 5));
	put(test, 32, tagged(in(test, START), 0xa5));

	EXPECT_WALK(test, OUTERMOST, in(test, NO_RECORD), in(test, START));
}

static void keeps_registers_across_a_leaf(struct kunit *test)
{
	struct pt_regs *regs = stop_in(test, LEAF);

	regs->regs[30] = in(test, RA_IN_X15);
	regs->regs[15] = in(test, START);
	EXPECT_WALK(test, OUTERMOST, in(test, RA_IN_X15) - 1, in(test, START));
}

static void scales_sve_frames_by_the_vector_length(struct kunit *test)
{
	unsigned int *vl = &current->thread.vl[ARM64_VEC_SVE], saved = *vl;

	stop_in(test, SVE);
	put(test, 8 + 32, in(test, START));
	put(test, 8 + 256, in(test, START) + 4);

	/* A kernel thread has no SVE state for this to disturb. */
	*vl = 32;
	EXPECT_WALK(test, OUTERMOST, in(test, START));
	*vl = 256;
	EXPECT_WALK(test, OUTERMOST, in(test, START) + 4);
	*vl = saved;
}

/* RECORD's frame record is at its bottom, so its CFA is not the record's end. */
static void returns_to_the_tables_after_a_guess(struct kunit *test)
{
	static const enum function without_rule[] = { NO_RULE, UNSUPPORTED };
	struct fixture *f = test->priv;

	put(test, 16, stack(test, 128));
	put(test, 24, in(test, RECORD));
	put(test, 136, in(test, NO_RECORD));
	put(test, 192, in(test, START));

	for (int i = 0; i < ARRAY_SIZE(without_rule); i++) {
		stop_in(test, without_rule[i])->regs[29] = stack(test, 16);
		EXPECT_WALK(test, OUTERMOST, in(test, RECORD), in(test, NO_RECORD),
			    in(test, START));
		KUNIT_EXPECT_EQ(test, f->outcome.fp_steps, 1);
	}
}

/* The offsets are those of the ABI: siginfo is 128 bytes, and x0 is at 184 of a ucontext. */
static void put_signal_frame(struct kunit *test, long offset, unsigned long lr,
			     unsigned long sp, unsigned long pc)
{
	put(test, offset + 312 + 30 * 8, lr);
	put(test, offset + 312 + 31 * 8, sp);
	put(test, offset + 312 + 32 * 8, pc);
}

static void crosses_a_signal_frame_on_another_stack(struct kunit *test)
{
	unsigned long leaf_entry = in(test, LEAF) - 16;

	stop_in(test, NO_RECORD);
	put(test, 0, in(test, TRAMPOLINE));
	put_signal_frame(test, 32, in(test, NO_RECORD), stack(test, -4096), leaf_entry);
	put(test, -4096, in(test, START));

	EXPECT_WALK(test, OUTERMOST, in(test, TRAMPOLINE), leaf_entry, in(test, NO_RECORD),
		    in(test, START));
}

static void ignores_the_table_of_a_rewritten_file(struct kunit *test)
{
	struct fixture *f = test->priv;

	stop_in(test, START);
	EXPECT_WALK(test, OUTERMOST);

	inode_set_mtime(file_inode(f->file), 1, 0);
	EXPECT_WALK(test, CHAIN_END);
}

/* A split shortens the VMA before it changes the tree. */
static void guesses_in_a_vma_that_is_being_split(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct vm_area_struct *vma;

	stop_in(test, RECORD)->regs[29] = stack(test, 0);
	put(test, 0, stack(test, 64));
	put(test, 8, in(test, RECORD));
	put(test, 72, in(test, START));

	mmap_write_lock(current->mm);
	vma = vma_lookup(current->mm, f->code);
	vma->vm_end -= PAGE_SIZE;
	walk(f);
	vma->vm_end += PAGE_SIZE;
	mmap_write_unlock(current->mm);

	KUNIT_EXPECT_EQ(test, f->outcome.fp_steps, 2);
	KUNIT_EXPECT_EQ(test, f->frames[1], in(test, RECORD));
	KUNIT_EXPECT_EQ(test, f->frames[2], in(test, START));
}

/* Long enough to be walked in several batches, whatever their size. */
static void follows_a_long_stack_and_cuts_it_anywhere(struct kunit *test)
{
	unsigned long callers[MAX_FRAMES - 1];
	struct fixture *f = test->priv;

	stop_in(test, NO_RECORD);
	for (int i = 0; i < ARRAY_SIZE(callers); i++) {
		callers[i] = in(test, i + 1 < ARRAY_SIZE(callers) ? NO_RECORD : START) + i % 8 * 4;
		put(test, 32 * i, callers[i]);
	}

	for (f->max_frames = 1; f->max_frames < MAX_FRAMES; f->max_frames++)
		expect_walk(test, PACUNWIND_STOP_DEPTH, callers, f->max_frames - 1);
	expect_walk(test, PACUNWIND_STOP_OUTERMOST, callers, ARRAY_SIZE(callers));
}

/* More mappings than a walk remembers, so that it replaces some that it is using. */
static void crosses_many_mappings_in_any_order(struct kunit *test)
{
	unsigned long callers[MAX_FRAMES - 1], maps[9];
	struct fixture *f = test->priv;
	struct rnd_state rng;

	for (int i = 0; i < ARRAY_SIZE(maps); i++) {
		maps[i] = kunit_vm_mmap(test, f->file, 0, PAGE_SIZE, PROT_READ, MAP_PRIVATE,
					PAGE_SIZE);
		KUNIT_ASSERT_NE(test, maps[i], 0);
	}

	prandom_seed_state(&rng, 1);
	for (int round = 0; round < 50; round++) {
		long sp = 0;

		stop_in(test, NO_RECORD);
		for (int i = 0, function = NO_RECORD; i < ARRAY_SIZE(callers); i++) {
			u32 random = prandom_u32_state(&rng);
			const struct pacunwind_rule *rule = &rules[function];

			function = random >> 31 ? RECORD : NO_RECORD;
			if (i + 1 == ARRAY_SIZE(callers))
				function = START;
			callers[i] = in(test, function) - f->code + maps[random % (round % 9 + 1)];
			sp += rule->cfa.offset;
			put(test, sp + rule->ra.offset, callers[i]);
		}
		expect_walk(test, PACUNWIND_STOP_OUTERMOST, callers, ARRAY_SIZE(callers));
	}
}

static void blames_the_file_and_the_offset(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct pacunwind_entry *entry;

	stop_in(test, NO_RULE)->regs[29] = stack(test, 0);
	put(test, 0, stack(test, 64));
	put(test, 8, in(test, RECORD));
	put(test, 72, SZ_1M);
	EXPECT_WALK(test, BAD_ADDRESS, in(test, RECORD));

	/* The fixture holds the table, so it outlives the RCU section. */
	rcu_read_lock();
	entry = pacunwind_registry_find(file_inode(f->file));
	rcu_read_unlock();

	KUNIT_EXPECT_EQ(test, atomic_long_read(&entry->guess.count), 1);
	KUNIT_EXPECT_EQ(test, entry->guess.offset, PAGE_SIZE + in(test, NO_RULE) - f->code);
	KUNIT_EXPECT_EQ(test, atomic_long_read(&entry->stops[PACUNWIND_STOP_BAD_ADDRESS].count), 1);
	KUNIT_EXPECT_EQ(test, entry->stops[PACUNWIND_STOP_BAD_ADDRESS].offset,
			PAGE_SIZE + in(test, RECORD) - 1 - f->code);
	KUNIT_EXPECT_FALSE(test, f->outcome.no_table);
}

static void stops_at_a_null(struct kunit *test)
{
	stop_in(test, NO_RULE)->regs[29] = stack(test, 0);
	put(test, 8, in(test, NO_RULE));
	EXPECT_WALK(test, CHAIN_END, in(test, NO_RULE));

	stop_in(test, NO_RECORD);
	EXPECT_WALK(test, CHAIN_END);
}

static void stops_when_the_consumer_is_full(struct kunit *test)
{
	struct fixture *f = test->priv;

	stop_in(test, NO_RECORD);
	put(test, 0, in(test, NO_RECORD));
	put(test, 32, in(test, START));

	f->max_frames = 2;
	EXPECT_WALK(test, DEPTH, in(test, NO_RECORD));
	f->max_frames = 3;
	EXPECT_WALK(test, OUTERMOST, in(test, NO_RECORD), in(test, START));
}

static void stops_at_an_unreadable_stack(struct kunit *test)
{
	struct fixture *f = test->priv;

	/* The file's page is mapped but was never touched, and must not be faulted in. */
	stop_in(test, NO_RECORD)->sp = f->code;
	EXPECT_WALK(test, UNREADABLE);

	stop_in(test, NO_RECORD)->sp = (unsigned long)f;
	EXPECT_WALK(test, UNREADABLE);

	stop_in(test, NO_RULE)->regs[29] = stack(test, 4);
	EXPECT_WALK(test, UNREADABLE);
}

static void stops_at_an_impossible_return_address(struct kunit *test)
{
	const unsigned long addresses[] = {
		-512UL,			/* PERF_CONTEXT_USER */
		(unsigned long)walk,
		in(test, START) + 2,
		SZ_1M,			/* not mapped */
	};

	stop_in(test, NO_RECORD);
	for (int i = 0; i < ARRAY_SIZE(addresses); i++) {
		put(test, 0, addresses[i]);
		EXPECT_WALK(test, BAD_ADDRESS);
	}
}

static void stops_without_progress(struct kunit *test)
{
	unsigned long trampoline = in(test, TRAMPOLINE);

	stop_in(test, ALLOCA)->regs[29] = stack(test, -64);
	EXPECT_WALK(test, NO_PROGRESS);

	stop_in(test, NO_RULE)->regs[29] = stack(test, 0);
	put(test, 0, stack(test, 0));
	put(test, 8, in(test, NO_RULE));
	EXPECT_WALK(test, NO_PROGRESS, in(test, NO_RULE));

	stop_in(test, TRAMPOLINE);
	put_signal_frame(test, 0, 0, stack(test, 0), trampoline);
	EXPECT_WALK(test, NO_PROGRESS, trampoline, trampoline, trampoline, trampoline);
}

static void stops_at_a_lost_register(struct kunit *test)
{
	/* Above the top frame, neither LR nor x15 is the function's own. */
	static const enum function callers_of_loser[] = { ALLOCA, LEAF, RA_IN_X15, NO_RULE };
	struct pt_regs *regs = stop_in(test, LOSES_FP);

	regs->regs[15] = in(test, START);
	regs->regs[29] = stack(test, 64);
	regs->regs[30] = in(test, START);
	for (int i = 0; i < ARRAY_SIZE(callers_of_loser); i++) {
		put(test, 8, in(test, callers_of_loser[i]));
		EXPECT_WALK(test, LOST_REGISTER, in(test, callers_of_loser[i]));
	}
}

static void stops_once_execve_has_replaced_the_mm(struct kunit *test)
{
	struct fixture *f = test->priv;

	stop_in(test, LEAF)->regs[30] = in(test, START);

	/* The stages of execve(): the old mm, a new and empty one, and a full one. */
	mutex_lock(&current->signal->cred_guard_mutex);
	current->in_execve = 1;
	current->mm->end_code = in(test, NR_FUNCTIONS);
	walk(f);
	KUNIT_EXPECT_EQ(test, f->outcome.stop, PACUNWIND_STOP_OUTERMOST);

	current->mm->end_code = 0;
	walk(f);
	KUNIT_EXPECT_EQ(test, f->outcome.stop, PACUNWIND_STOP_NO_IMAGE);

	mutex_unlock(&current->signal->cred_guard_mutex);
	current->mm->end_code = in(test, NR_FUNCTIONS);
	EXPECT_WALK(test, NO_IMAGE);
	current->in_execve = 0;
}

static unsigned long garbage(struct kunit *test, struct rnd_state *rng)
{
	u32 random = prandom_u32_state(rng);

	if (random % 8 == 0)
		return (unsigned long)random << 32 | prandom_u32_state(rng);
	if (random % 8 < 4)
		return stack(test, (random >> 8) % 512 * 8);
	return in(test, (random >> 8) % NR_FUNCTIONS);
}

static void gives_only_user_addresses_from_garbage(struct kunit *test)
{
	struct fixture *f = test->priv;
	unsigned int callers = 0;
	struct rnd_state rng;

	prandom_seed_state(&rng, 1);
	for (int round = 0; round < 2000; round++) {
		for (int i = 0; i < (round % 100 ? 0 : 1024); i++)
			put(test, i * 8, garbage(test, &rng));
		stop_in(test, round % NR_FUNCTIONS)->sp += round % 256 * 16;
		for (int i = 0; i < ARRAY_SIZE(f->regs.regs); i++)
			f->regs.regs[i] = garbage(test, &rng);

		walk(f);
		KUNIT_ASSERT_LT(test, f->outcome.stop, PACUNWIND_NR_STOPS);
		for (int i = 1; i < f->nr_frames; i++, callers++)
			KUNIT_ASSERT_LT(test, f->frames[i], TASK_SIZE);
	}
	KUNIT_EXPECT_GT(test, callers, 1000);
}

struct whole_table {
	struct pacunwind_header header;
	struct pacunwind_rule rules[NR_FUNCTIONS];
	u32 index[2];
	struct pacunwind_row rows[NR_FUNCTIONS];
} __packed;

static void load_table(struct kunit *test, struct fixture *f)
{
	struct whole_table *table = kvzalloc(sizeof(*table), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, table);
	table->header = (struct pacunwind_header){
		.version = PACUNWIND_VERSION,
		.nr_rules = NR_FUNCTIONS,
		.nr_buckets = 1,
		.nr_rows = NR_FUNCTIONS,
		.start = PAGE_SIZE,
	};
	memcpy(table->rules, rules, sizeof(rules));
	table->index[1] = NR_FUNCTIONS;
	for (int i = 0; i < NR_FUNCTIONS; i++)
		table->rows[i] = (struct pacunwind_row){ i * FUNCTION_SIZE, i };

	KUNIT_ASSERT_EQ(test, pacunwind_registry_add(&f->owner, f->file, table, sizeof(*table)), 0);
}

KUNIT_DEFINE_ACTION_WRAPPER(put_file, fput, struct file *);
KUNIT_DEFINE_ACTION_WRAPPER(unload, pacunwind_registry_clear, struct pacunwind_owner *);

static int pacunwind_walk_init(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, f);
	test->priv = f;
	f->max_frames = MAX_FRAMES;

	f->file = shmem_file_setup("pacunwind_kunit", 2 * PAGE_SIZE, EMPTY_VMA_FLAGS);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, f->file);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, put_file, f->file), 0);

	/* Not from offset zero, so that the walk has to allow for vm_pgoff. */
	f->code = kunit_vm_mmap(test, f->file, 0, PAGE_SIZE, PROT_READ, MAP_PRIVATE, PAGE_SIZE);
	f->stack = kunit_vm_mmap(test, NULL, 0, STACK_SIZE, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, 0);
	KUNIT_ASSERT_TRUE(test, f->code && f->stack);

	INIT_LIST_HEAD(&f->owner.holds);
	load_table(test, f);
	return kunit_add_action_or_reset(test, unload, &f->owner);
}

static struct kunit_case pacunwind_walk_cases[] = {
	KUNIT_CASE(follows_rules_without_frame_pointers),
	KUNIT_CASE(gives_a_caller_from_lr_as_perf_expects),
	KUNIT_CASE(strips_saved_return_addresses),
	KUNIT_CASE(strips_lr),
	KUNIT_CASE(strips_frame_records),
	KUNIT_CASE(looks_up_the_call_and_not_the_return_address),
	KUNIT_CASE(restores_the_frame_pointer),
	KUNIT_CASE(compares_stack_pointers_without_their_tags),
	KUNIT_CASE(drops_the_tags_of_return_addresses),
	KUNIT_CASE(keeps_registers_across_a_leaf),
	KUNIT_CASE(scales_sve_frames_by_the_vector_length),
	KUNIT_CASE(returns_to_the_tables_after_a_guess),
	KUNIT_CASE(crosses_a_signal_frame_on_another_stack),
	KUNIT_CASE(ignores_the_table_of_a_rewritten_file),
	KUNIT_CASE(guesses_in_a_vma_that_is_being_split),
	KUNIT_CASE(follows_a_long_stack_and_cuts_it_anywhere),
	KUNIT_CASE(crosses_many_mappings_in_any_order),
	KUNIT_CASE(blames_the_file_and_the_offset),
	KUNIT_CASE(stops_at_a_null),
	KUNIT_CASE(stops_when_the_consumer_is_full),
	KUNIT_CASE(stops_at_an_unreadable_stack),
	KUNIT_CASE(stops_at_an_impossible_return_address),
	KUNIT_CASE(stops_without_progress),
	KUNIT_CASE(stops_at_a_lost_register),
	KUNIT_CASE(stops_once_execve_has_replaced_the_mm),
	KUNIT_CASE(gives_only_user_addresses_from_garbage),
	{}
};

static struct kunit_suite pacunwind_walk_suite = {
	.name = "pacunwind_walk",
	.init = pacunwind_walk_init,
	.test_cases = pacunwind_walk_cases,
};

/* A case runs in a kernel thread, which has no mm unless the case gives it one. */
static void stops_without_an_mm(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, f);
	f->max_frames = MAX_FRAMES;
	f->regs.pc = SZ_1M;
	test->priv = f;
	KUNIT_ASSERT_NULL(test, current->mm);
	EXPECT_WALK(test, NO_IMAGE);
}

static struct kunit_case pacunwind_exit_cases[] = {
	KUNIT_CASE(stops_without_an_mm),
	{}
};

static struct kunit_suite pacunwind_exit_suite = {
	.name = "pacunwind_exit",
	.test_cases = pacunwind_exit_cases,
};

kunit_test_suites(&pacunwind_walk_suite, &pacunwind_exit_suite);
