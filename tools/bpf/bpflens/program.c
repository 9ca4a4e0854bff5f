// SPDX-License-Identifier: GPL-2.0-only
/*
 * What the kernel tells of a loaded program, and the names that it gives its code.
 *
 * bpf_prog_info has pointers as 64 bits, so they go through uintptr_t. The kernel's
 * addresses stay 64 bits, whatever this is built for.
 */

#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "program.h"

static const void *array(u64 pointer)
{
	return (const void *)(uintptr_t)pointer;
}

/* Give each array its place from @start on, and return where they end. */
static u64 lay_out(struct bpf_prog_info *info, u64 start)
{
	const struct {
		__u64 *pointer;
		u64 size;
	} arrays[] = {
		{ &info->jited_ksyms, (u64)info->nr_jited_ksyms * sizeof(u64) },
		{ &info->jited_func_lens, (u64)info->nr_jited_func_lens * sizeof(u32) },
		{ &info->prog_tags, (u64)info->nr_prog_tags * BPF_TAG_SIZE },
		{ &info->func_info, (u64)info->nr_func_info * info->func_info_rec_size },
		{ &info->line_info, (u64)info->nr_line_info * info->line_info_rec_size },
		{ &info->jited_line_info, (u64)info->nr_jited_line_info * sizeof(u64) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		*arrays[i].pointer = start;
		start += roundup(arrays[i].size, sizeof(u64));
	}
	return start;
}

static struct program *read_from(int fd)
{
	struct bpf_prog_info sizes = {}, wanted;
	u32 length = sizeof(sizes);
	struct program *program;

	if (bpf_obj_get_info_by_fd(fd, &sizes, &length))
		return NULL;

	wanted = (struct bpf_prog_info){
		.nr_jited_ksyms = sizes.nr_jited_ksyms,
		.nr_jited_func_lens = sizes.nr_jited_func_lens,
		.nr_prog_tags = sizes.nr_prog_tags,
		.nr_func_info = sizes.nr_func_info,
		.func_info_rec_size = sizes.func_info_rec_size,
		.nr_line_info = sizes.nr_line_info,
		.line_info_rec_size = sizes.line_info_rec_size,
		.nr_jited_line_info = sizes.nr_jited_line_info,
		.jited_line_info_rec_size = sizes.jited_line_info_rec_size,
	};
	program = check_allocation(calloc(1, sizeof(*program) + lay_out(&wanted, 0)));
	program->info = wanted;
	lay_out(&program->info, (uintptr_t)program->arrays);

	if (bpf_obj_get_info_by_fd(fd, &program->info, &length))
		goto fail;
	if (!program->info.jited_ksyms) {
		errno = EACCES;
		goto fail;
	}
	if (program->info.btf_id) {
		program->btf = btf__load_from_kernel_by_id(program->info.btf_id);
		if (!program->btf)
			goto fail;
	}
	return program;

fail:
	free(program);
	return NULL;
}

/* Returns NULL with ENOENT if it has gone, or with EACCES if its addresses are hidden. */
struct program *program_read(u32 id)
{
	int fd = bpf_prog_get_fd_by_id(id), saved;
	struct program *program;

	if (fd < 0)
		return NULL;

	program = read_from(fd);
	saved = errno;
	close(fd);
	errno = saved;
	return program;
}

void program_free(struct program *program)
{
	if (program)
		btf__free(program->btf);
	free(program);
}

static const char *function_name(const struct program *program, u32 index)
{
	const struct bpf_prog_info *info = &program->info;
	const struct bpf_func_info *function;

	if (index >= info->nr_func_info)
		return index ? "F" : info->name;

	function = array(info->func_info) + index * info->func_info_rec_size;
	return btf__name_by_offset(program->btf,
				   btf__type_by_id(program->btf, function->type_id)->name_off);
}

/*
 * The first function is named for the whole program, and so does not have its own tag.
 * Returns false past the last one, and for a program that is interpreted.
 */
bool program_symbol(const struct program *program, u32 index, struct symbol *symbol)
{
	const struct bpf_prog_info *info = &program->info;
	const char *name;
	const u8 *tag;
	char *end;

	if (index >= info->nr_jited_ksyms || !info->jited_prog_len)
		return false;

	*symbol = (struct symbol){
		.address = ((const u64 *)array(info->jited_ksyms))[index],
		.length = ((const u32 *)array(info->jited_func_lens))[index],
	};
	tag = index ? array(info->prog_tags) + index * BPF_TAG_SIZE : info->tag;
	name = function_name(program, index);

	end = stpcpy(symbol->name, "bpf_prog_");
	for (int i = 0; i < BPF_TAG_SIZE; i++)
		end += sprintf(end, "%02x", tag[i]);
	if (*name)
		snprintf(end, symbol->name + sizeof(symbol->name) - end, "_%s", name);
	return true;
}

/* @address is in the function that begins at @start. Functions are in no order in memory. */
bool program_line(const struct program *program, u64 start, u64 address, struct source_line *line)
{
	const struct bpf_prog_info *info = &program->info;
	const u64 *addresses = array(info->jited_line_info);
	const struct bpf_line_info *best = NULL;

	for (u32 i = 0; i < info->nr_jited_line_info; i++) {
		const struct bpf_line_info *record = array(info->line_info) +
						     i * info->line_info_rec_size;

		if (addresses[i] >= start && addresses[i] <= address &&
		    BPF_LINE_INFO_LINE_NUM(record->line_col)) {
			start = addresses[i];
			best = record;
		}
	}
	if (!best)
		return false;

	line->file = btf__name_by_offset(program->btf, best->file_name_off);
	line->text = btf__name_by_offset(program->btf, best->line_off);
	line->text += strspn(line->text, " \t");
	line->number = BPF_LINE_INFO_LINE_NUM(best->line_col);
	return true;
}
