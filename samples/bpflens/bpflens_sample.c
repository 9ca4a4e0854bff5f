// SPDX-License-Identifier: GPL-2.0-only
/*
 * Structures for BPF programs to read, rightly and wrongly. They get at them by kfuncs.
 */

#include <linux/bpf.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/module.h>

#include "bitfields.h"

/* misreads.bpf.c was compiled for an older form of this. */
struct bpflens_changed {
	u16 length;
	u16 checksum;
	u8 state:3;
	u8 owner:5;
	s32 error;
	u32 class:4;
	u32 mode:3;
};

/* And for this just as it is. */
struct bpflens_same {
	int number;
	char letter;
	unsigned int first:1;
	unsigned int middle:7;
	unsigned int last:1;
};

#define INITIALIZE(name, field, value)	.field = (value),

static struct bpflens_bitfields bitfields = { BPFLENS_FOR_EACH_BITFIELD(INITIALIZE) };

static struct bpflens_changed changed = {
	.length = 1500, .checksum = 0xbeef, .state = 2, .owner = 17, .error = -EIO,
	.class = 9, .mode = 5,
};

static struct bpflens_same same = {
	.number = 1, .letter = 'b', .first = 1, .middle = 42, .last = 1,
};

/* No C calls these. The prototypes are for sparse. */
struct bpflens_bitfields *bpflens_get_bitfields(void);
struct bpflens_changed *bpflens_get_changed(void);
struct bpflens_same *bpflens_get_same(void);

__bpf_kfunc struct bpflens_bitfields *bpflens_get_bitfields(void)
{
	return &bitfields;
}

__bpf_kfunc struct bpflens_changed *bpflens_get_changed(void)
{
	return &changed;
}

__bpf_kfunc struct bpflens_same *bpflens_get_same(void)
{
	return &same;
}

BTF_KFUNCS_START(bpflens_kfunc_ids)
BTF_ID_FLAGS(func, bpflens_get_bitfields)
BTF_ID_FLAGS(func, bpflens_get_changed)
BTF_ID_FLAGS(func, bpflens_get_same)
BTF_KFUNCS_END(bpflens_kfunc_ids)

static const struct btf_kfunc_id_set bpflens_kfuncs = {
	.owner = THIS_MODULE,
	.set = &bpflens_kfunc_ids,
};

/* The set goes with the module's BTF, so there is nothing to undo. */
static int __init bpflens_sample_init(void)
{
	return register_btf_kfunc_id_set(BPF_PROG_TYPE_SYSCALL, &bpflens_kfuncs);
}
module_init(bpflens_sample_init);

static void __exit bpflens_sample_exit(void)
{
}
module_exit(bpflens_sample_exit);

MODULE_DESCRIPTION("Awkward structures for BPF programs to read");
MODULE_LICENSE("GPL");
