/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A pair of QPs on the links that links.sh makes, with all that they need. Whatever
 * goes wrong in here ends the process, and so fails the test.
 */
#ifndef MLX5SIM_ENDS_H
#define MLX5SIM_ENDS_H

#include <infiniband/mlx5dv.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#define BUFFER_SIZE	(256 << 10)
#define DEPTH		64
#define MAX_SGE		4
#define MAX_INLINE	200
#define MTU		1024
#define GRH_SIZE	40
#define QKEY		0x1234abcd

/* What a buffer holds until something is written to it. */
#define UNTOUCHED	0xee

#define ALL_ACCESS	(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ | \
			 IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)

/* Zero is the usual choice for each. */
struct wishes {
	const char *links[2];
	enum ibv_qp_type type;
	bool ipv6;
	bool srq;
	bool no_rnr_retry;
	bool no_remote_access;
	bool no_responder_resources;
	uint8_t static_rate;
	uint8_t timeout;
	enum ibv_mtu path_mtu;
	const char *addresses[2];
};

struct end {
	struct wishes wishes;
	const char *link;
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_comp_channel *channel;
	struct ibv_cq *send_cq, *recv_cq;
	struct ibv_srq *srq;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	uint8_t *buffer;
	struct ibv_gid_entry gid;

	const struct end *peer;
	struct ibv_ah_attr address;
	struct ibv_ah *ah;
};

struct ibv_context *open_link(const char *name);
void open_ends(struct end *a, struct end *b, struct wishes wishes);
struct ibv_qp *new_qp(struct end *end);
void connect_qp(const struct end *end, struct ibv_qp *qp, uint32_t remote_qpn);
void reconnect(struct end *a, struct end *b);
void set_state(struct ibv_qp *qp, enum ibv_qp_state state);
enum ibv_qp_state state_of(struct ibv_qp *qp);

/* A request for @length bytes at @offset of both buffers, which is also its ID. */
struct request {
	struct ibv_send_wr wr;
	struct ibv_sge sges[MAX_SGE];
};

void prepare(struct request *request, const struct end *end, enum ibv_wr_opcode opcode,
	     uint32_t offset, uint32_t length);
void post(const struct end *end, struct request *request);
void post_send(const struct end *end, enum ibv_wr_opcode opcode, uint32_t offset, uint32_t length);
void post_recv(const struct end *end, uint32_t offset, uint32_t length);
struct ibv_wc completion(struct ibv_cq *cq);
bool is_empty(struct ibv_cq *cq);
int next_event(struct ibv_context *context);
bool gets_event(struct ibv_context *context, enum ibv_event_type type);

void fill(uint8_t *bytes, size_t length, uint32_t seed);
bool is_untouched(const uint8_t *bytes, size_t length);
long counter(const char *link, const char *name);
void set_knob(const char *link, const char *name, long value);
double seconds(void);

/* Whether a shell command succeeds. */
static inline bool sh(const char *command)
{
	return !system(command);
}

/* Evaluates to whether it came true within a minute. */
#define EVENTUALLY(condition) ({					\
	double deadline = seconds() + 60;				\
	bool is_true;							\
									\
	while (!(is_true = (condition)) && seconds() < deadline)	\
		usleep(10000);						\
	is_true;							\
})

#endif /* MLX5SIM_ENDS_H */
