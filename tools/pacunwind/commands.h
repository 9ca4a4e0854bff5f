/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PACUNWIND_COMMANDS_H
#define PACUNWIND_COMMANDS_H

#include "util.h"

/* Each takes the arguments after its name, and returns an exit status. */
int cmd_record(char **argv);
int cmd_run(char **argv);
int cmd_daemon(char **argv);
int cmd_load(char **argv);
int cmd_unload(char **argv);
int cmd_stats(char **argv);
int cmd_doctor(char **argv);
int cmd_check(char **argv);
int cmd_explain(char **argv);

/* Say what is wrong with the command line, and return EXIT_USAGE. */
__printf(1, 2) int usage_error(const char *format, ...);
char **operands(char **argv);

struct pacunwind_stats;
unsigned long long count_walks(const struct pacunwind_stats *stats);
void print_summary(int device, const struct pacunwind_stats *before);

#endif /* PACUNWIND_COMMANDS_H */
