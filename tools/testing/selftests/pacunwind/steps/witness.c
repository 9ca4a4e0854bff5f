// SPDX-License-Identifier: GPL-2.0-only
/*
 * A second opinion on a wrong stack, from libdw's own unwinder. If that follows
 * the file's CFI to the same wrong answer, the fault is the CFI's.
 */

#include <elfutils/libdwfl.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "stepper.h"

static Dwfl *session(pid_t pid)
{
	static const Dwfl_Callbacks callbacks = {
		.find_elf = dwfl_linux_proc_find_elf,
		.find_debuginfo = dwfl_build_id_find_debuginfo,
	};
	static Dwfl *dwfl;

	if (!dwfl) {
		dwfl = dwfl_begin(&callbacks);
		if (dwfl_linux_proc_report(dwfl, pid) || dwfl_report_end(dwfl, NULL, NULL) ||
		    dwfl_linux_proc_attach(dwfl, pid, true))
			errx(1, "libdw: %s", dwfl_errmsg(-1));
	}
	return dwfl;
}

static bool has_cfi(Dwfl *dwfl, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(dwfl, address);

	for (int i = 0; module && i < 2; i++) {
		Dwarf_Frame *frame;
		Dwarf_Addr bias;
		Dwarf_CFI *cfi = (i ? dwfl_module_dwarf_cfi : dwfl_module_eh_cfi)(module, &bias);

		if (cfi && !dwarf_cfi_addrframe(cfi, address - bias, &frame)) {
			free(frame);
			return true;
		}
	}
	return false;
}

static int collect(Dwfl_Frame *frame, void *arg)
{
	struct stack *stack = arg;
	Dwarf_Addr pc;

	if (stack->depth == MAX_DEPTH || !dwfl_frame_pc(frame, &pc, NULL))
		return DWARF_CB_ABORT;
	stack->pcs[stack->depth++] = pc & ((1ULL << 48) - 1);
	return DWARF_CB_OK;
}

/*
 * Whether CFI is to blame for @ours first parting from @truth at @index. It has to
 * give the same frames up to there, and then a wrong one: ours, if we gave one.
 */
bool cfi_is_wrong(pid_t pid, pid_t tid, const struct stack *ours, const struct stack *truth,
		  int index)
{
	Dwfl *dwfl = session(pid);
	struct stack theirs = {};

	dwfl_getthread_frames(dwfl, tid, collect, &theirs);
	if (!index || theirs.depth < index || memcmp(theirs.pcs, ours->pcs, 8 * index))
		return false;

	/* With no CFI libdw guesses, and for two guesses to agree proves nothing. */
	if (!has_cfi(dwfl, index > 1 ? ours->pcs[index - 1] - 1 : ours->pcs[0]))
		return false;

	if (index < ours->depth)
		return theirs.pcs[index] == ours->pcs[index];

	/* The kernel stops at a wrong CFA. libdw takes one more step, by a register. */
	return memcmp(&theirs.pcs[index], &truth->pcs[index], 2 * sizeof(*truth->pcs));
}

void print_address(pid_t pid, uint64_t address)
{
	Dwfl_Module *module = dwfl_addrmodule(session(pid), address);
	const char *file = "?", *function = NULL;
	Dwarf_Addr start = 0;

	if (module) {
		file = dwfl_module_info(module, NULL, &start, NULL, NULL, NULL, NULL, NULL);
		function = dwfl_module_addrname(module, address);
	}
	printf(" %s+0x%lx(%s)", basename(file), address - start, function ?: "");
}
