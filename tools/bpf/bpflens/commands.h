/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef BPFLENS_COMMANDS_H
#define BPFLENS_COMMANDS_H

#include <getopt.h>

int cmd_check(int argc, char **argv);
int cmd_layout(int argc, char **argv);
int cmd_syms(int argc, char **argv);

int next_option(int argc, char **argv, const struct option *options);
_Noreturn void usage_error(void);

#endif /* BPFLENS_COMMANDS_H */
