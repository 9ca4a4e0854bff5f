/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef _MLX5SIM_QP_H
#define _MLX5SIM_QP_H

#include "mlx5sim.h"
#include "pin.h"
#include "rq.h"
#include "uar.h"
#include "wqe.h"

struct mlx5sim_completion;

/* How many packets or completions a QP makes each time that it runs. */
#define MLX5SIM_BURST		32

/**
 * struct mlx5sim_sq - Where a QP's send requests come from
 * @blocks: User: the ring.
 * @size: User: how many basic blocks it has: zero or a power of two.
 * @consumed: User: how many have been copied.
 * @post_lock: Kernel: protects @posted. Taken in any context.
 * @posted: Kernel: the requests that are yet to start.
 * @outstanding: Kernel: how many are yet to complete.
 */
struct mlx5sim_sq {
	void *blocks;
	u32 size;
	u16 consumed;

	spinlock_t post_lock; /* see above */
	struct list_head posted;
	atomic_t outstanding;
};

/**
 * struct mlx5sim_requester - The sending half of a QP
 * @started: The WQEs that have been taken and have not completed, in order.
 * @cursor: The one of them that is being sent, or NULL if they all have been.
 * @psn: The next packet to send. It goes back for a retry.
 * @unacked: The oldest packet that has not been acknowledged.
 * @unsent: The first that has never been sent.
 * @nr_awaited: How many reads and atomics before @cursor are yet to be answered.
 * @retries: How often it has gone back since it last made progress.
 * @rnr_retries: Likewise, for a receiver that was not ready.
 * @is_recovering: It has gone back, so further signs of loss are of the same one.
 * @timeout_at: When to go back for want of an answer. Zero restarts the clock.
 * @resume_at: When the receiver should be ready, or zero.
 */
struct mlx5sim_requester {
	struct list_head started;
	struct mlx5sim_wqe *cursor;
	u32 psn;
	u32 unacked;
	u32 unsent;
	u8 nr_awaited;
	u8 retries;
	u8 rnr_retries;
	bool is_recovering;
	ktime_t timeout_at;
	ktime_t resume_at;
};

/**
 * struct mlx5sim_reply - What is yet to be sent in answer to a read or an atomic
 * @source: A read's remaining bytes.
 * @original: What an atomic found.
 * @psn: The next packet.
 * @is_atomic: It is not a read.
 * @is_duplicate: The request was.
 * @is_started: A packet has been sent.
 */
struct mlx5sim_reply {
	struct mlx5sim_sge source;
	u64 original;
	u32 psn;
	bool is_atomic;
	bool is_duplicate;
	bool is_started;
};

/**
 * struct mlx5sim_responder - The receiving half of a QP
 * @psn: The packet that it expects.
 * @ack_psn: The last packet of a send or a write that it has had. An ACK names this
 *	and not a later read, which rxe would take for answered though its data was lost.
 * @msn: How many messages it has had.
 * @message: PKT_SEND or PKT_WRITE in the middle of one, and otherwise zero.
 * @offset: How much of that has arrived.
 * @target: Where a write goes.
 * @has_receive: @receive has been taken, and has not completed.
 * @has_heard: A packet has arrived.
 * @has_complained: It has sent a NAK for @psn, and ignores what comes after that.
 * @owed: The syndrome of an acknowledgment to send after @replies, or zero.
 * @first_reply: The index in @replies of the oldest.
 * @nr_replies: How many there are.
 * @replies: A ring, in order of PSN. Stale duplicates can take up half of it.
 * @nr_atomics: How many atomics it has done.
 * @atomics: The latest, in case their answers were lost: they must not be done twice.
 * @atomics.psn: The request.
 * @atomics.original: The answer.
 * @receive: The WQE that a message is going to.
 */
struct mlx5sim_responder {
	u32 psn;
	u32 ack_psn;
	u32 msn;
	u16 message;
	u64 offset;
	struct mlx5sim_sge target;
	bool has_receive;
	bool has_heard;
	bool has_complained;
	u8 owed;
	u8 first_reply;
	u8 nr_replies;
	struct mlx5sim_reply replies[2 * MLX5SIM_MAX_RD_ATOMIC];
	u64 nr_atomics;
	struct {
		u32 psn;
		u64 original;
	} atomics[MLX5SIM_MAX_RD_ATOMIC];
	struct mlx5sim_receive receive;
};

/**
 * struct mlx5sim_qp - A queue pair. Under the engine's lock, unless it says otherwise.
 * @ibqp: The core's part.
 * @dev: Its device.
 * @task: Sends its requests, its replies and its acknowledgments.
 * @attr: Its attributes, but for the address. Kernel posters also read the state.
 * @av: A connected QP's address.
 * @path: Where that leads, or where the datagram that is being sent goes.
 * @gids_version: The version of the GID table that a connected QP's @path is from.
 * @mtu: A connected QP's, in bytes, once it has an address.
 * @signals_all: Every request of a kernel QP has a completion.
 * @ignores_own: It does not receive what it sends to a group.
 * @is_paced: It has had something to send ever since it last waited for @send_at.
 * @send_at: When its static rate allows the next packet.
 * @failed_node: In the device's list of failed QPs, or empty.
 * @ring: User: the receive queue, and then the send queue.
 * @record: User: their counts.
 * @bell: User: for the send queue.
 * @uidx: User: the library's number for it.
 * @sq: The send queue.
 * @rq: The receive queue, which is empty if there is an SRQ.
 * @requester: The sending half.
 * @responder: The receiving half.
 */
struct mlx5sim_qp {
	struct ib_qp ibqp;
	struct mlx5sim_dev *dev;
	struct mlx5sim_task task;
	struct ib_qp_attr attr;
	struct mlx5_av av;
	struct mlx5sim_path path;
	unsigned int gids_version;
	u32 mtu;
	bool signals_all;
	bool ignores_own;
	bool is_paced;
	ktime_t send_at;
	struct list_head failed_node;

	struct mlx5sim_ring ring;
	struct mlx5sim_record record;
	struct mlx5sim_bell bell;
	u32 uidx;

	struct mlx5sim_sq sq;
	struct mlx5sim_rq rq;
	struct mlx5sim_requester requester;
	struct mlx5sim_responder responder;
};

static inline struct mlx5sim_qp *to_sim_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct mlx5sim_qp, ibqp);
}

static inline bool mlx5sim_qp_is_user(const struct mlx5sim_qp *qp)
{
	return qp->ibqp.uobject;
}

static inline bool mlx5sim_qp_is_reliable(const struct mlx5sim_qp *qp)
{
	return qp->ibqp.qp_type == IB_QPT_RC;
}

static inline bool mlx5sim_qp_is_connected(const struct mlx5sim_qp *qp)
{
	return mlx5sim_qp_is_reliable(qp) || qp->ibqp.qp_type == IB_QPT_UC;
}

/* The high bits of its packets' opcodes. */
static inline u8 mlx5sim_qp_transport(const struct mlx5sim_qp *qp)
{
	if (mlx5sim_qp_is_reliable(qp))
		return IB_OPCODE_RC;
	return mlx5sim_qp_is_connected(qp) ? IB_OPCODE_UC : IB_OPCODE_UD;
}

static inline bool mlx5sim_qp_can_send(const struct mlx5sim_qp *qp)
{
	return qp->attr.qp_state == IB_QPS_RTS;
}

/* completer.c */
void mlx5sim_completer_receive(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet);
void mlx5sim_completer_check_timeout(struct mlx5sim_qp *qp);
void mlx5sim_completer_set_timer(struct mlx5sim_qp *qp);
void mlx5sim_complete_send(struct mlx5sim_qp *qp, enum ib_wc_status status);

/* datagram.c */
void mlx5sim_datagram_receive(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet);

/* qp_run.c */
void mlx5sim_qp_run(struct mlx5sim_task *task);
void mlx5sim_qp_find_path(struct mlx5sim_qp *qp);
void mlx5sim_qp_receive(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet);
bool mlx5sim_qp_pace(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet);
void mlx5sim_qp_event(struct mlx5sim_qp *qp, enum ib_event_type type);
void mlx5sim_qp_fail(struct mlx5sim_qp *qp);
void mlx5sim_qp_complete(struct mlx5sim_qp *qp, struct mlx5sim_completion *completion);
void mlx5sim_watch_failed_qps(struct mlx5sim_task *task);

/* qp_state.c */
void mlx5sim_qp_reset(struct mlx5sim_qp *qp);

/* receive.c */
bool mlx5sim_receive_take(struct mlx5sim_qp *qp);
enum ib_wc_status mlx5sim_receive_find(struct mlx5sim_qp *qp, u64 offset, u32 length);
void mlx5sim_receive_complete(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet,
			      struct mlx5sim_completion *completion);
void mlx5sim_receive_abort(struct mlx5sim_qp *qp, enum ib_wc_status status);
bool mlx5sim_receive_flush(struct mlx5sim_qp *qp);

/* reply.c */
unsigned int mlx5sim_reply_count_new(struct mlx5sim_qp *qp);
void mlx5sim_reply_queue(struct mlx5sim_qp *qp, const struct mlx5sim_reply *reply);
void mlx5sim_reply_acknowledge(struct mlx5sim_qp *qp, u8 syndrome);
bool mlx5sim_reply_run(struct mlx5sim_qp *qp);

/* requester.c */
bool mlx5sim_requester_run(struct mlx5sim_qp *qp);

/* responder.c */
void mlx5sim_responder_receive(struct mlx5sim_qp *qp, const struct mlx5sim_packet *packet);

/* sq.c */
struct mlx5sim_wqe *mlx5sim_sq_take(struct mlx5sim_qp *qp);
void mlx5sim_sq_reset(struct mlx5sim_qp *qp);

#endif /* _MLX5SIM_QP_H */
