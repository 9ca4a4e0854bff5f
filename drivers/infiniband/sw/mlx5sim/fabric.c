// SPDX-License-Identifier: GPL-2.0-only
/*
 * Between a sender and a receiver: the injected faults, and the choice of the wire or
 * a direct copy.
 *
 * A packet for the same port and namespace is never built. The receiver gets the sender's
 * own description of it, and copies from the sender's memory. No receiver transmits: it
 * wakes its QP's task to do that, so calls go only one level deep.
 */

#include <linux/cleanup.h>
#include <linux/slab.h>

#include "copy.h"
#include "mcast.h"
#include "qp.h"
#include "trace.h"

/* How long a packet waits for another to overtake it. */
#define MAX_DELAY_US	1000

struct delayed {
	struct list_head node;
	struct mlx5sim_packet packet;
	struct mlx5sim_path path;
	struct kvec payload;
	u8 data[];
};

void mlx5sim_drop(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet,
		  enum mlx5sim_counter counter, const char *why)
{
	mlx5sim_count(dev, counter);
	trace_mlx5sim_packet_refused(&dev->ibdev, packet->opcode, packet->qpn, packet->psn, why);
}

/* A packet that is for this port, and is well formed. */
void mlx5sim_deliver(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_qp *qp;

	if (packet->path->route == MLX5SIM_ROUTE_MULTICAST) {
		mlx5sim_mcast_deliver(dev, packet);
		return;
	}

	qp = xa_load(&dev->qps, packet->qpn);
	if (qp)
		mlx5sim_qp_receive(qp, packet);
	else
		mlx5sim_drop(dev, packet, MLX5SIM_CNT_RX_UNWANTED, "there is no such QP");
}

static void forward(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet)
{
	enum mlx5sim_route route = packet->path->route;
	const char *why = mlx5sim_wire_check(dev, packet);

	/* A direct copy too, or what fails between two machines would pass on one. */
	if (why) {
		mlx5sim_drop(dev, packet, MLX5SIM_CNT_TX_DROPPED, why);
		return;
	}

	if (route == MLX5SIM_ROUTE_DIRECT || route == MLX5SIM_ROUTE_MULTICAST) {
		mlx5sim_count(dev, MLX5SIM_CNT_DIRECT_PACKETS);
		mlx5sim_deliver(dev, packet);
	}
	if (route != MLX5SIM_ROUTE_DIRECT)
		mlx5sim_wire_send(dev, packet);
}

static bool delay(struct mlx5sim_fabric *fabric, const struct mlx5sim_packet *packet)
{
	struct delayed *copy = kmalloc(struct_size(copy, data, packet->length), GFP_NOWAIT);

	if (!copy)
		return false;

	mlx5sim_gather(copy->data, packet->payload, packet->length);
	copy->payload = (struct kvec){ copy->data, packet->length };
	copy->path = *packet->path;
	copy->packet = *packet;
	copy->packet.payload = &copy->payload;
	copy->packet.path = &copy->path;
	list_add_tail(&copy->node, &fabric->delayed);
	mlx5sim_task_wake_at(&fabric->task, ktime_add_us(ktime_get(), MAX_DELAY_US));
	return true;
}

static void send_delayed(struct mlx5sim_task *task)
{
	struct mlx5sim_dev *dev = container_of(task, struct mlx5sim_dev, fabric.task);
	struct delayed *copy, *next;

	list_for_each_entry_safe(copy, next, &dev->fabric.delayed, node) {
		forward(dev, &copy->packet);
		list_del(&copy->node);
		kfree(copy);
	}
}

static bool strikes(struct mlx5sim_fabric *fabric, const u32 *setting)
{
	u32 ppm = READ_ONCE(*setting);

	return ppm && reciprocal_scale(prandom_u32_state(&fabric->random), MLX5SIM_PPM) < ppm;
}

void mlx5sim_transmit(struct mlx5sim_dev *dev, const struct mlx5sim_packet *packet)
{
	struct mlx5sim_fabric *fabric = &dev->fabric;

	lockdep_assert_held(&dev->engine.lock);

	if (!packet->path->is_valid) {
		mlx5sim_drop(dev, packet, MLX5SIM_CNT_TX_DROPPED, "its source GID is gone");
		return;
	}
	if (strikes(fabric, &fabric->drop_ppm)) {
		mlx5sim_count(dev, MLX5SIM_CNT_INJECTED_DROPS);
		return;
	}
	if (strikes(fabric, &fabric->duplicate_ppm)) {
		mlx5sim_count(dev, MLX5SIM_CNT_INJECTED_DUPLICATES);
		forward(dev, packet);
	}
	if (strikes(fabric, &fabric->reorder_ppm) && delay(fabric, packet)) {
		mlx5sim_count(dev, MLX5SIM_CNT_INJECTED_REORDERS);
		return;
	}

	forward(dev, packet);
	if (!list_empty(&fabric->delayed))
		mlx5sim_task_wake(&fabric->task);
}

void mlx5sim_fabric_seed(struct mlx5sim_fabric *fabric, u64 seed)
{
	fabric->seed = seed;
	prandom_seed_state(&fabric->random, seed);
}

void mlx5sim_fabric_init(struct mlx5sim_dev *dev)
{
	struct mlx5sim_fabric *fabric = &dev->fabric;

	fabric->time_scale = 1;
	mlx5sim_fabric_seed(fabric, 0);
	INIT_LIST_HEAD(&fabric->delayed);
	mlx5sim_task_init(&fabric->task, &dev->engine, send_delayed);
}

/* No QP is left. */
void mlx5sim_fabric_stop(struct mlx5sim_dev *dev)
{
	guard(mutex)(&dev->engine.lock);
	mlx5sim_task_cancel(&dev->fabric.task);
	send_delayed(&dev->fabric.task);
}
