// SPDX-License-Identifier: GPL-2.0-only
/*
 * rate_sweep DEVICE [GID-INDEX]: which static rates does an RDMA device accept?
 *
 * It asks for an address handle to the port's own address with each of the 256
 * values of static_rate, which is what an uninitialised field may hold. It uses
 * plain libibverbs, so it works as well on rxe or on a card.
 */

#include <stdbool.h>
#include <stdio.h>

#include "device.h"

#define NR_RATES	256

/* Returns 0 or an errno. */
static int try_rate(struct ibv_pd *pd, struct ibv_ah_attr *attr, int rate)
{
	struct ibv_ah *ah;

	attr->static_rate = rate;
	ah = ibv_create_ah(pd, attr);
	return ah ? ibv_destroy_ah(ah) : errno;
}

/* Print the rates that had the same result as @first, as ranges. */
static void print_group(const int *results, int first)
{
	int result = results[first];

	printf("%s:", result ? strerrorname_np(result) : "accepted");
	for (int low = first, high; low < NR_RATES; low = high + 1) {
		for (high = low; high + 1 < NR_RATES && results[high + 1] == results[low];)
			high++;
		if (results[low] != result)
			continue;

		printf("%s %d", low == first ? "" : ",", low);
		if (high > low)
			printf("-%d", high);
	}
	putchar('\n');
}

int main(int argc, char **argv)
{
	struct ibv_context *context;
	struct ibv_ah_attr attr;
	int results[NR_RATES];
	struct ibv_pd *pd;

	context = open_from_arguments(argc, argv, &attr);
	pd = ibv_alloc_pd(context);
	if (!pd)
		err(1, "ibv_alloc_pd");

	for (int rate = 0; rate < NR_RATES; rate++)
		results[rate] = try_rate(pd, &attr, rate);

	for (int rate = 0; rate < NR_RATES; rate++) {
		bool is_new = true;

		for (int earlier = 0; earlier < rate; earlier++)
			is_new &= results[earlier] != results[rate];
		if (is_new)
			print_group(results, rate);
	}

	ibv_dealloc_pd(pd);
	ibv_close_device(context);
	return 0;
}
