// SPDX-License-Identifier: GPL-2.0-only
/*
 * raw_wqe DEVICE [GID-INDEX]: an RDMA write with no help from the library.
 *
 * It connects a QP to itself, and then does what UCX or a GPU would: it writes a WQE
 * into the send queue, rings the doorbell, and reads the CQE. It is as good for a card.
 */

#include <endian.h>
#include <infiniband/mlx5dv.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>

#include "device.h"

#define TIMEOUT_SECONDS	10

static struct {
	char source[64];
	char target[64];
} memory = { .source = "written by a WQE of our own" };

static void *need(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

static void move_to(struct ibv_qp *qp, struct ibv_qp_attr *attr, enum ibv_qp_state state, int mask)
{
	attr->qp_state = state;
	errno = ibv_modify_qp(qp, attr, IBV_QP_STATE | mask);
	if (errno)
		err(1, "ibv_modify_qp");
}

static void connect_to_itself(struct ibv_qp *qp, struct ibv_ah_attr address)
{
	struct ibv_qp_attr attr = {
		.port_num = PORT,
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = address,
		.path_mtu = IBV_MTU_1024,
		.dest_qp_num = qp->qp_num,
		.timeout = 14,
		.retry_cnt = 7,
	};

	move_to(qp, &attr, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
	move_to(qp, &attr, IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
		IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
	move_to(qp, &attr, IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT |
		IBV_QP_RNR_RETRY | IBV_QP_MAX_QP_RD_ATOMIC);
}

/* The first WQE of the queue: three segments of 16 bytes, in one block of 64. */
static void post_write(const struct mlx5dv_qp *qp, uint32_t qpn, const struct ibv_mr *mr)
{
	struct mlx5_wqe_ctrl_seg *control = qp->sq.buf;
	struct mlx5_wqe_raddr_seg *remote = (void *)(control + 1);
	struct mlx5_wqe_data_seg *data = (void *)(remote + 1);
	uint64_t doorbell;

	mlx5dv_set_ctrl_seg(control, 0, MLX5_OPCODE_RDMA_WRITE, 0, qpn, MLX5_WQE_CTRL_CQ_UPDATE,
			    3, 0, 0);
	remote->raddr = htobe64((uintptr_t)memory.target);
	remote->rkey = htobe32(mr->rkey);
	mlx5dv_set_data_seg(data, sizeof(memory.source), mr->lkey, (uintptr_t)memory.source);

	/* The WQE, then the count of blocks, and then its first eight bytes to the device. */
	atomic_thread_fence(memory_order_seq_cst);
	qp->dbrec[MLX5_SND_DBR] = htobe32(1);
	atomic_thread_fence(memory_order_seq_cst);
	memcpy(&doorbell, control, sizeof(doorbell));
	__atomic_store_n((uint64_t *)qp->bf.reg, doorbell, __ATOMIC_RELAXED);
}

/* The first CQE. Until the device writes it, its opcode is the invalid one. */
static struct mlx5_cqe64 *wait_for_cqe(const struct mlx5dv_cq *cq)
{
	struct mlx5_cqe64 *cqe = cq->buf + cq->cqe_size - sizeof(*cqe);
	time_t deadline = time(NULL) + TIMEOUT_SECONDS;

	while (__atomic_load_n(&cqe->op_own, __ATOMIC_ACQUIRE) >> 4 == MLX5_CQE_INVALID) {
		if (time(NULL) > deadline)
			errx(1, "no completion after %d seconds", TIMEOUT_SECONDS);
	}
	return cqe;
}

int main(int argc, char **argv)
{
	struct ibv_qp_init_attr attr = { .qp_type = IBV_QPT_RC, .cap = { 1, 0, 1, 0, 0 } };
	struct ibv_context *context;
	struct ibv_ah_attr address;
	struct mlx5dv_qp raw_qp = {};
	struct mlx5dv_cq raw_cq = {};
	struct mlx5dv_obj queues;
	struct mlx5_cqe64 *cqe;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	struct ibv_qp *qp;

	context = open_from_arguments(argc, argv, &address);
	if (!mlx5dv_is_supported(context->device))
		errx(1, "%s is not an mlx5 device", argv[1]);

	pd = need(ibv_alloc_pd(context), "ibv_alloc_pd");
	mr = need(ibv_reg_mr(pd, &memory, sizeof(memory),
			     IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE), "ibv_reg_mr");
	attr.send_cq = need(ibv_create_cq(context, 1, NULL, NULL, 0), "ibv_create_cq");
	attr.recv_cq = attr.send_cq;
	qp = need(ibv_create_qp(pd, &attr), "ibv_create_qp");
	connect_to_itself(qp, address);

	queues = (struct mlx5dv_obj){ .qp = { qp, &raw_qp }, .cq = { attr.send_cq, &raw_cq } };
	errno = mlx5dv_init_obj(&queues, MLX5DV_OBJ_QP | MLX5DV_OBJ_CQ);
	if (errno)
		err(1, "mlx5dv_init_obj");

	post_write(&raw_qp, qp->qp_num, mr);
	cqe = wait_for_cqe(&raw_cq);
	if (mlx5dv_get_cqe_opcode(cqe) != MLX5_CQE_REQ)
		errx(1, "it failed with syndrome %#x", ((struct mlx5_err_cqe *)cqe)->syndrome);

	printf("WQE %d completed, and the target holds \"%s\"\n", be16toh(cqe->wqe_counter),
	       memory.target);
	return 0;
}
