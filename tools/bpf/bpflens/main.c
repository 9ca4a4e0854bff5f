// SPDX-License-Identifier: GPL-2.0-only
/*
 * bpflens: finds wrong CO-RE reads and bad context accesses offline, and names
 * JIT-compiled BPF code. See Documentation/bpf/bpflens.rst.
 */

#include <bpf/libbpf.h>
#include <err.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "util.h"

static const char usage[] =
	"usage: bpflens check OBJECT|BINARY... [--target NAME=KERNEL[,MODULE...]]...\n"
	"                     [--set VAR=N]... [--budget N] [--json [--relocations]]\n"
	"       bpflens layout TYPE.FIELD --target NAME=KERNEL[,MODULE...]...\n"
	"                     [--endian big|little] [--json]\n"
	"       bpflens syms [--follow] [--records FILE] [--resolve ADDRESS] [--json]\n"
	"\n"
	"A KERNEL is raw BTF, an ELF file that has BTF, or a boot image.\n"
	"The status is 0 if all is well, 1 for a finding, and 2 for bad input.\n";

void usage_error(void)
{
	fputs(usage, stderr);
	exit(EXIT_BAD_INPUT);
}

int next_option(int argc, char **argv, const struct option *options)
{
	int option = getopt_long(argc, argv, "", options, NULL);

	if (option == '?')
		usage_error();
	return option;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(int argc, char **argv);
	} commands[] = { { "check", cmd_check }, { "layout", cmd_layout }, { "syms", cmd_syms } };

	setlocale(LC_CTYPE, "C.UTF-8");
	libbpf_set_print(NULL);

	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))
			return fputs(usage, stdout) < 0;
	}

	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++) {
		int status;

		if (strcmp(argv[1], commands[i].name))
			continue;
		status = commands[i].run(argc - 1, argv + 1);
		if (fclose(stdout))
			err(EXIT_BAD_INPUT, "standard output");
		return status;
	}
	usage_error();
}
