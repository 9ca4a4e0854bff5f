/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * In place of TEST_HARNESS_MAIN: the links are slow to make, so the tests share them.
 */
#ifndef MLX5SIM_LINKED_H
#define MLX5SIM_LINKED_H

#include "ends.h"
#include "needs.h"

#ifndef NEAR_DRIVER
#define NEAR_DRIVER "mlx5sim"
#define NEAR_MODULE "mlx5sim.ko"
#endif

int main(int argc, char **argv)
{
	int status;

	program_needs("basics " NEAR_MODULE);
	if (!sh("./links.sh up " NEAR_DRIVER))
		ksft_exit_fail_msg("cannot make the links\n");
	if (!fork())
		exit(test_harness_run(argc, argv));
	wait(&status);
	return !sh("./links.sh down") || status;
}

#endif /* MLX5SIM_LINKED_H */
