// SPDX-License-Identifier: GPL-2.0-only
/*
 * rdma_cost idle | message NR-IDLE-QPS | paced LINK RATE SCALE
 *
 * What perftest cannot measure of mlx5sim. Each prints one number.
 */

#include <err.h>
#include <stdio.h>
#include <string.h>

#include "ends.h"

#define IDLE_SECONDS	10
#define PACED_SECONDS	4
#define NR_MESSAGES	2000
#define PACED_SIZE	(64 << 10)

static struct end a, b;

static void wait_for_send(void)
{
	if (completion(a.send_cq).status != IBV_WC_SUCCESS)
		errx(1, "a request failed");
}

/* They share the context, and so the doorbell pages, of the QP that is in use. */
static void add_idle_qps(int count)
{
	while (count--)
		connect_qp(&a, new_qp(&a), b.qp->qp_num);
}

/* Seconds that the CPUs have not been idle. Idle time is measured, and the rest sampled. */
static double busy_time(void)
{
	FILE *file = fopen("/proc/stat", "r");
	double idle;

	if (!file || fscanf(file, "cpu %*f %*f %*f %lf", &idle) != 1)
		errx(1, "cannot read /proc/stat");
	fclose(file);
	return sysconf(_SC_NPROCESSORS_ONLN) * seconds() - idle / sysconf(_SC_CLK_TCK);
}

/* In percent of one CPU, just after traffic, with the QPs left open and a CQ armed. */
static double idle_load(void)
{
	double before;

	open_ends(&a, &b, (struct wishes){});
	add_idle_qps(1000);
	ibv_req_notify_cq(b.recv_cq, false);
	post_send(&a, IBV_WR_RDMA_WRITE, 0, MTU);
	wait_for_send();

	before = busy_time();
	sleep(IDLE_SECONDS);
	return 100 * (busy_time() - before) / IDLE_SECONDS;
}

/* In nanoseconds, from the post of a short write to its completion. */
static double message_time(int nr_idle_qps)
{
	double start;

	open_ends(&a, &b, (struct wishes){});
	add_idle_qps(nr_idle_qps);

	start = seconds();
	for (int i = 0; i < NR_MESSAGES; i++) {
		post_send(&a, IBV_WR_RDMA_WRITE, 0, 8);
		wait_for_send();
	}
	return 1e9 * (seconds() - start) / NR_MESSAGES;
}

/* The payload's share of the scaled rate, in percent. */
static double paced_share(const char *link, enum ibv_rate rate, int scale)
{
	double start, bits = 0;

	open_ends(&a, &b, (struct wishes){ { "near", link }, .static_rate = rate });
	set_knob("near", "time_scale", scale);

	start = seconds();
	for (int i = 0; i < 4; i++)
		post_send(&a, IBV_WR_RDMA_WRITE, 0, PACED_SIZE);
	do {
		wait_for_send();
		post_send(&a, IBV_WR_RDMA_WRITE, 0, PACED_SIZE);
		bits += 8 * PACED_SIZE;
	} while (seconds() < start + PACED_SECONDS);
	return 100 * bits / (seconds() - start) / (1e6 * ibv_rate_to_mbps(rate) / scale);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], "idle"))
		printf("%f\n", idle_load());
	else if (argc == 3 && !strcmp(argv[1], "message"))
		printf("%f\n", message_time(atoi(argv[2])));
	else if (argc == 5 && !strcmp(argv[1], "paced"))
		printf("%f\n", paced_share(argv[2], atoi(argv[3]), atoi(argv[4])));
	else
		errx(2, "usage: rdma_cost idle | message NR-IDLE-QPS | paced LINK RATE SCALE");
	return 0;
}
