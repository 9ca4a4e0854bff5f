// SPDX-License-Identifier: GPL-2.0-only

#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "ends.h"

/* So that the numbers wrap early in every test. */
#define FIRST_PSN	0xffffe0
#define PATIENCE	60

static void *need(void *object, const char *what)
{
	if (!object)
		err(1, "%s", what);
	return object;
}

static void check(int error, const char *what)
{
	if (error)
		errx(1, "%s: %s", what, strerror(error));
}

struct ibv_context *open_link(const char *name)
{
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_context *context = NULL;

	for (int i = 0; devices && devices[i]; i++) {
		if (!strcmp(ibv_get_device_name(devices[i]), name))
			context = ibv_open_device(devices[i]);
	}
	ibv_free_device_list(devices);
	return context;
}

struct ibv_qp *new_qp(struct end *end)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = end->wishes.type,
		.send_cq = end->send_cq,
		.recv_cq = end->recv_cq,
		.srq = end->srq,
		.cap = { DEPTH, DEPTH, MAX_SGE, MAX_SGE, MAX_INLINE },
	};

	return need(ibv_create_qp(end->pd, &attr), "QP");
}

/* @address, or if that is NULL the latest one of the family that is not link-local. */
static bool find_gid(struct end *end, const char *address)
{
	struct ibv_gid_entry entry;
	char text[INET6_ADDRSTRLEN];

	for (int i = 1; i < 16; i++) {
		if (ibv_query_gid_ex(end->context, 1, i, &entry, 0))
			continue;
		inet_ntop(AF_INET6, &entry.gid, text, sizeof(text));
		if (address ? !strcmp(text, address) :
			      entry.gid.raw[0] == (end->wishes.ipv6 ? 0x20 : 0))
			end->gid = entry;
	}
	return end->gid.gid_index;
}

static void open_end(struct end *end, int side, struct wishes wishes)
{
	struct ibv_srq_init_attr srq = { .attr = { DEPTH, MAX_SGE } };

	*end = (struct end){ .wishes = wishes, .link = wishes.links[side] ?: "near" };
	end->context = need(open_link(end->link), end->link);
	end->pd = need(ibv_alloc_pd(end->context), "PD");
	end->channel = need(ibv_create_comp_channel(end->context), "channel");
	end->send_cq = need(ibv_create_cq(end->context, 4 * DEPTH, NULL, end->channel, 0), "CQ");
	end->recv_cq = need(ibv_create_cq(end->context, 4 * DEPTH, NULL, end->channel, 0), "CQ");
	if (wishes.srq)
		end->srq = need(ibv_create_srq(end->pd, &srq), "SRQ");
	end->qp = new_qp(end);

	end->buffer = need(aligned_alloc(getpagesize(), BUFFER_SIZE), "buffer");
	memset(end->buffer, UNTOUCHED, BUFFER_SIZE);
	end->mr = need(ibv_reg_mr(end->pd, end->buffer, BUFFER_SIZE,
				  ALL_ACCESS | IBV_ACCESS_MW_BIND), "MR");
	if (!EVENTUALLY(find_gid(end, wishes.addresses[side])))
		errx(1, "%s has no address", end->link);
}

void connect_qp(const struct end *end, struct ibv_qp *qp, uint32_t remote_qpn)
{
	bool is_ud = qp->qp_type == IBV_QPT_UD, is_rc = qp->qp_type == IBV_QPT_RC;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qkey = QKEY,
		.qp_access_flags = end->wishes.no_remote_access ? 0 : ALL_ACCESS,
		.ah_attr = end->address,
		.path_mtu = end->wishes.path_mtu ?: IBV_MTU_1024,
		.dest_qp_num = remote_qpn,
		.rq_psn = FIRST_PSN,
		.sq_psn = FIRST_PSN,
		.max_rd_atomic = 4,
		.max_dest_rd_atomic = end->wishes.no_responder_resources ? 0 : 4,
		.min_rnr_timer = 12,
		.timeout = end->wishes.timeout ?: 18,
		.retry_cnt = 7,
		.rnr_retry = end->wishes.no_rnr_retry ? 0 : 7,
	};
	int error;

	check(ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			    (is_ud ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS)), "INIT");
	attr.qp_state = IBV_QPS_RTR;
	check(ibv_modify_qp(qp, &attr, IBV_QP_STATE |
			    (is_ud ? 0 : IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN |
					 IBV_QP_RQ_PSN) |
			    (is_rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0)), "RTR");
	attr.qp_state = IBV_QPS_RTS;
	error = ibv_modify_qp(qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN |
			      (is_rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				       IBV_QP_MAX_QP_RD_ATOMIC : 0));

	/* A bad request of an earlier connection may still have been on its way. */
	if (error && state_of(qp) == IBV_QPS_ERR) {
		set_state(qp, IBV_QPS_RESET);
		connect_qp(end, qp, remote_qpn);
	} else {
		check(error, "RTS");
	}
}

static void introduce(struct end *end, const struct end *peer)
{
	end->peer = peer;
	end->address = (struct ibv_ah_attr){
		.is_global = 1,
		.port_num = 1,
		.static_rate = end->wishes.static_rate,
		.grh = { .dgid = peer->gid.gid, .sgid_index = end->gid.gid_index, .hop_limit = 64 },
	};
	if (end->wishes.type == IBV_QPT_UD)
		end->ah = need(ibv_create_ah(end->pd, &end->address), "AH");
	connect_qp(end, end->qp, peer->qp->qp_num);
}

void open_ends(struct end *a, struct end *b, struct wishes wishes)
{
	wishes.type = wishes.type ?: IBV_QPT_RC;
	open_end(a, 0, wishes);
	open_end(b, 1, wishes);
	introduce(a, b);
	introduce(b, a);
}

void set_state(struct ibv_qp *qp, enum ibv_qp_state state)
{
	check(ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE), "state");
}

enum ibv_qp_state state_of(struct ibv_qp *qp)
{
	struct ibv_qp_init_attr init_attr;
	struct ibv_qp_attr attr;

	check(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init_attr), "query");
	return attr.qp_state;
}

void reconnect(struct end *a, struct end *b)
{
	set_state(a->qp, IBV_QPS_RESET);
	set_state(b->qp, IBV_QPS_RESET);
	connect_qp(a, a->qp, b->qp->qp_num);
	connect_qp(b, b->qp, a->qp->qp_num);
}

/* Uneven pieces, so that their edges fall anywhere in a packet and in a page. */
static int split(struct ibv_sge *sges, const struct end *end, uint32_t offset, uint32_t length)
{
	int count = 0;

	while (length) {
		uint32_t part = length > 8 && count < MAX_SGE - 1 ? length * 2 / 7 : length;

		sges[count++] = (struct ibv_sge){ (uintptr_t)end->buffer + offset, part,
						  end->mr->lkey };
		offset += part;
		length -= part;
	}
	return count;
}

void prepare(struct request *request, const struct end *end, enum ibv_wr_opcode opcode,
	     uint32_t offset, uint32_t length)
{
	uint64_t remote = (uintptr_t)end->peer->buffer + offset;
	struct ibv_send_wr *wr = &request->wr;

	*wr = (struct ibv_send_wr){
		.wr_id = offset,
		.sg_list = request->sges,
		.num_sge = split(request->sges, end, offset, length),
		.opcode = opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = ~length,
	};
	if (end->ah) {
		wr->wr.ud.ah = end->ah;
		wr->wr.ud.remote_qpn = end->peer->qp->qp_num;
		wr->wr.ud.remote_qkey = QKEY;
	} else if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP) {
		wr->wr.atomic.remote_addr = remote;
		wr->wr.atomic.rkey = end->peer->mr->rkey;
		wr->wr.atomic.compare_add = 1;
	} else {
		wr->wr.rdma.remote_addr = remote;
		wr->wr.rdma.rkey = end->peer->mr->rkey;
	}
}

void post(const struct end *end, struct request *request)
{
	struct ibv_send_wr *bad;

	check(ibv_post_send(end->qp, &request->wr, &bad), "ibv_post_send");
}

void post_send(const struct end *end, enum ibv_wr_opcode opcode, uint32_t offset, uint32_t length)
{
	struct request request;

	prepare(&request, end, opcode, offset, length);
	post(end, &request);
}

void post_recv(const struct end *end, uint32_t offset, uint32_t length)
{
	struct ibv_sge sges[MAX_SGE];
	struct ibv_recv_wr *bad, wr = {
		.wr_id = offset,
		.sg_list = sges,
		.num_sge = split(sges, end, offset, length),
	};

	check(end->srq ? ibv_post_srq_recv(end->srq, &wr, &bad) : ibv_post_recv(end->qp, &wr, &bad),
	      "ibv_post_recv");
}

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

struct ibv_wc completion(struct ibv_cq *cq)
{
	double deadline = 0;
	struct ibv_wc wc;
	int count;

	for (int spins = 1; !(count = ibv_poll_cq(cq, 1, &wc)); spins++) {
		if (spins % 256)
			continue;
		deadline = deadline ?: seconds() + PATIENCE;
		if (seconds() > deadline)
			errx(1, "nothing has completed after %d seconds", PATIENCE);
		sched_yield();
	}
	if (count < 0)
		errx(1, "the library cannot make sense of a CQE");
	return wc;
}

/* This proves something only after an event that a completion would have come before. */
bool is_empty(struct ibv_cq *cq)
{
	struct ibv_wc wc;

	return !ibv_poll_cq(cq, 1, &wc);
}

/* Returns its type, or -1 if none comes. */
int next_event(struct ibv_context *context)
{
	struct pollfd fd = { .fd = context->async_fd, .events = POLLIN };
	struct ibv_async_event event;

	if (poll(&fd, 1, PATIENCE * 1000) != 1 || ibv_get_async_event(context, &event))
		return -1;
	ibv_ack_async_event(&event);
	return event.event_type;
}

bool gets_event(struct ibv_context *context, enum ibv_event_type type)
{
	int next;

	do {
		next = next_event(context);
	} while (next >= 0 && next != (int)type);
	return next >= 0;
}

/* No two places hold the same few bytes, so data that lands in the wrong one shows. */
void fill(uint8_t *bytes, size_t length, uint32_t seed)
{
	for (size_t i = 0; i < length; i++) {
		seed = seed * 1664525 + 1013904223;
		bytes[i] = seed >> 24;
	}
}

bool is_untouched(const uint8_t *bytes, size_t length)
{
	return !length || (*bytes == UNTOUCHED && !memcmp(bytes, bytes + 1, length - 1));
}

static FILE *open_file(const char *folder, const char *link, const char *below, const char *name,
		       const char *mode)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/%s/%s%s", folder, link, below, name);
	return need(fopen(path, mode), path);
}

long counter(const char *link, const char *name)
{
	FILE *file = open_file("/sys/class/infiniband", link, "ports/1/hw_counters/", name, "r");
	long value;

	if (fscanf(file, "%ld", &value) != 1)
		errx(1, "%s is not a number", name);
	fclose(file);
	return value;
}

void set_knob(const char *link, const char *name, long value)
{
	FILE *file = open_file("/sys/kernel/debug/mlx5sim", link, "", name, "w");

	fprintf(file, "%ld\n", value);
	if (fclose(file))
		err(1, "%s", name);
}
