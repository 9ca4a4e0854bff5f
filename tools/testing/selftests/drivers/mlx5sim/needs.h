/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Skipping what cannot run here. needs.sh says what a test can ask for.
 */
#ifndef MLX5SIM_NEEDS_H
#define MLX5SIM_NEEDS_H

#include "kselftest_harness.h"

/* Returns what is missing, or NULL. A module that fails to load ends the process. */
static inline const char *missing(const char *needs)
{
	static char why[256];
	char command[256];
	FILE *output;
	int status;

	snprintf(command, sizeof(command), "./needs.sh %s", needs);
	output = popen(command, "r");
	if (!output)
		ksft_exit_fail_perror(command);
	if (fgets(why, sizeof(why), output))
		why[strcspn(why, "\n")] = 0;

	status = pclose(output);
	if (status && WEXITSTATUS(status) != KSFT_SKIP)
		ksft_exit_fail_msg("%s failed\n", command);
	return status ? why : NULL;
}

/* Skip the test at hand. Only a FIXTURE_TEARDOWN_PARENT() runs afterwards. */
#define NEEDS(needs) do {					\
	const char *why = missing(needs);			\
								\
	if (why)						\
		SKIP(exit(KSFT_SKIP), "%s", why);		\
} while (0)

static inline void program_needs(const char *needs)
{
	const char *why = missing(needs);

	if (why)
		ksft_exit_skip("%s\n", why);
}

/* In place of TEST_HARNESS_MAIN. */
#define MAIN_THAT_NEEDS(needs)				\
int main(int argc, char **argv)				\
{							\
	program_needs(needs);				\
	exit(test_harness_run(argc, argv));		\
}

#endif /* MLX5SIM_NEEDS_H */
