/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the samples share: their arguments, DEVICE [GID-INDEX].
 */
#ifndef SAMPLES_MLX5SIM_DEVICE_H
#define SAMPLES_MLX5SIM_DEVICE_H

#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdlib.h>
#include <string.h>

#define PORT	1

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context;
	int i = 0;

	while (devices && devices[i] && strcmp(ibv_get_device_name(devices[i]), name))
		i++;
	if (!devices || !devices[i])
		errx(1, "%s: no such RDMA device; see `rdma link`", name);

	context = ibv_open_device(devices[i]);
	if (!context)
		err(1, "%s", name);
	ibv_free_device_list(devices);
	return context;
}

/* @own is the address from the port to itself. */
static struct ibv_context *open_from_arguments(int argc, char **argv, struct ibv_ah_attr *own)
{
	struct ibv_context *context;
	struct ibv_gid_entry entry;

	if (argc < 2 || argc > 3)
		errx(2, "usage: %s DEVICE [GID-INDEX]", program_invocation_short_name);

	*own = (struct ibv_ah_attr){ .is_global = 1, .port_num = PORT, .grh.hop_limit = 64 };
	own->grh.sgid_index = argc > 2 ? atoi(argv[2]) : 1;

	context = open_device(argv[1]);
	if (ibv_query_gid_ex(context, PORT, own->grh.sgid_index, &entry, 0))
		errx(1, "%s has no GID %d: is its netdev up, with an IPv4 address?", argv[1],
		     own->grh.sgid_index);
	own->grh.dgid = entry.gid;
	return context;
}

#endif /* SAMPLES_MLX5SIM_DEVICE_H */
