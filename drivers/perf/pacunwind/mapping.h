/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _PACUNWIND_MAPPING_H
#define _PACUNWIND_MAPPING_H

#include <linux/types.h>

struct file;
struct pacunwind_entry;

/**
 * struct pacunwind_mapping - What a walk knows of one VMA
 * @start: Its first address.
 * @size: Its length.
 * @bias: An address in it, less that address's offset in the file.
 * @entry: The file's table, or NULL.
 * @is_xol: It is the page in which uprobes runs instructions out of line.
 */
struct pacunwind_mapping {
	unsigned long start;
	unsigned long size;
	unsigned long bias;
	struct pacunwind_entry *entry;
	bool is_xol;
};

bool pacunwind_mapping_find(struct pacunwind_mapping *mapping,
			    unsigned long addr);
bool pacunwind_exec_has_replaced_mm(void);
struct file *pacunwind_mapping_get_file(unsigned long addr);

#endif /* _PACUNWIND_MAPPING_H */
