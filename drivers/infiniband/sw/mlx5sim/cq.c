// SPDX-License-Identifier: GPL-2.0-only
/*
 * Completion queues. A user's is a ring of CQEs in its own memory, and the kernel's a
 * ring of struct ib_wc.
 */

#include <linux/cleanup.h>
#include <linux/mlx5/cq.h>
#include <rdma/mlx5-abi.h>

#include "context.h"
#include "cq.h"

/* The words of the doorbell record. Both have a count in their low bits. */
#define RECORD_CONSUMED	0
#define RECORD_ARM	1
#define COUNT_MASK	GENMASK(23, 0)

/*
 * What the arm word holds while no event is wanted. It cannot be zero, which is the
 * library's first request, so the device writes this there each time it takes one.
 */
#define UNARMED		cpu_to_be32(U32_MAX)

static struct mlx5sim_dev *dev_of(const struct mlx5sim_cq *cq)
{
	return to_sim_dev(cq->ibcq.device);
}

/* Handlers are written for an interrupt, and count on a softirq running after it. */
static void raise_event(struct mlx5sim_cq *cq)
{
	if (!cq->ibcq.comp_handler)
		return;

	local_bh_disable();
	cq->ibcq.comp_handler(&cq->ibcq, cq->ibcq.cq_context);
	local_bh_enable();
}

static u32 read_consumed(const struct mlx5sim_cq *cq)
{
	return be32_to_cpu(READ_ONCE(cq->record.words[RECORD_CONSUMED]));
}

static u32 unpolled(const struct mlx5sim_cq *cq)
{
	return (cq->produced - read_consumed(cq)) & COUNT_MASK;
}

/* Move the program's request out of the record. The wider of two requests holds. */
static void take_arm(struct mlx5sim_bell *bell)
{
	struct mlx5sim_cq *cq = container_of(bell, struct mlx5sim_cq, bell);
	__be32 *word = &cq->record.words[RECORD_ARM];
	u32 arm;

	if (READ_ONCE(*word) == UNARMED)
		return;

	arm = be32_to_cpu((__force __be32)atomic_xchg((atomic_t *)word, (__force int)UNARMED));
	bell->seen = UNARMED;
	cq->armed_at = arm;
	if (cq->notify != IB_CQ_NEXT_COMP)
		cq->notify = arm & MLX5_CQ_DB_REQ_NOT_SOL ? IB_CQ_SOLICITED : IB_CQ_NEXT_COMP;
}

/*
 * A completion from before the request also answers it, unless it had been polled by
 * then or is from before the last event. Programs written for a card count on both.
 */
static bool is_event_due(const struct mlx5sim_cq *cq)
{
	if (cq->notify == IB_CQ_SOLICITED)
		return cq->has_urgent_news && sign_extend32(cq->solicited - cq->armed_at, 23) > 0;
	return cq->notify && cq->has_news && sign_extend32(cq->produced - cq->armed_at, 23) > 0;
}

static void answer_arm(struct mlx5sim_cq *cq)
{
	take_arm(&cq->bell);
	if (!is_event_due(cq))
		return;

	cq->notify = 0;
	cq->has_news = false;
	cq->has_urgent_news = false;

	/* The next request must fault, or a second could overwrite it before it is taken. */
	mlx5sim_bell_trap(&cq->bell);
	raise_event(cq);
}

static void cq_run(struct mlx5sim_task *task)
{
	answer_arm(container_of(task, struct mlx5sim_cq, task));
}

static void put_cqe(struct mlx5sim_cq *cq, const struct mlx5_cqe64 *cqe)
{
	void *end = cq->ring.base + ((cq->produced & (cq->size - 1)) + 1) * cq->cqe_size;
	u8 owner = cq->produced & cq->size ? MLX5_CQE_OWNER_MASK : 0;
	struct mlx5_cqe64 *slot = end - sizeof(*slot);

	memcpy(slot, cqe, offsetof(struct mlx5_cqe64, op_own));
	/* The library reads the rest, and the data, once it has seen the owner bit. */
	smp_store_release(&slot->op_own, cqe->op_own | owner);
	cq->produced++;
}

static bool is_urgent(const struct mlx5sim_completion *completion)
{
	return completion->is_solicited || completion->wc.status != IB_WC_SUCCESS;
}

static bool add_for_user(struct mlx5sim_cq *cq, const struct mlx5sim_completion *completion)
{
	struct mlx5_cqe64 cqe;

	if (unpolled(cq) >= cq->size && !cq->ignores_overrun)
		return false;

	mlx5sim_cqe_encode(&cqe, completion);
	put_cqe(cq, &cqe);

	cq->has_news = true;
	if (is_urgent(completion)) {
		cq->solicited = cq->produced;
		cq->has_urgent_news = true;
	} else if (cq->produced - cq->solicited > cq->size) {
		/* It has been polled, and must not fall so far behind that it seems ahead. */
		cq->has_urgent_news = false;
	}

	/* The program arms and then polls. Either it sees the CQE or this sees that. */
	smp_mb();
	answer_arm(cq);
	return true;
}

static bool add_for_kernel(struct mlx5sim_cq *cq, const struct mlx5sim_completion *completion)
{
	bool has_room, notifies;

	spin_lock_irq(&cq->lock);
	has_room = cq->produced - cq->consumed < cq->size;
	if (has_room)
		cq->wcs[cq->produced++ & (cq->size - 1)] = completion->wc;
	notifies = cq->notify == IB_CQ_NEXT_COMP || (cq->notify && is_urgent(completion));
	if (notifies)
		cq->notify = 0;
	spin_unlock_irq(&cq->lock);

	if (notifies)
		raise_event(cq);
	return has_room;
}

/* Returns false if the completion is lost, because the CQ has overrun. */
bool mlx5sim_cq_add(struct mlx5sim_cq *cq, const struct mlx5sim_completion *completion)
{
	struct ib_cq *ibcq = &cq->ibcq;

	lockdep_assert_held(&dev_of(cq)->engine.lock);

	if (cq->has_overrun)
		return false;
	if (cq->wcs ? add_for_kernel(cq, completion) : add_for_user(cq, completion))
		return true;

	cq->has_overrun = true;
	if (ibcq->event_handler)
		ibcq->event_handler(&(struct ib_event){ .device = ibcq->device, .element.cq = ibcq,
							.event = IB_EVENT_CQ_ERR },
				    ibcq->cq_context);
	return false;
}

/* Remove the completions of a QP. For a user's CQ, the library does. */
void mlx5sim_cq_forget(struct mlx5sim_cq *cq, const struct ib_qp *ibqp)
{
	u32 mask = cq->size - 1, kept;

	if (!cq->wcs)
		return;

	spin_lock_irq(&cq->lock);
	kept = cq->consumed;
	for (u32 i = cq->consumed; i != cq->produced; i++) {
		if (cq->wcs[i & mask].qp != ibqp)
			cq->wcs[kept++ & mask] = cq->wcs[i & mask];
	}
	cq->produced = kept;
	spin_unlock_irq(&cq->lock);
}

int mlx5sim_poll_cq(struct ib_cq *ibcq, int room, struct ib_wc *wcs)
{
	struct mlx5sim_cq *cq = to_sim_cq(ibcq);
	unsigned long flags;
	int count = 0;

	spin_lock_irqsave(&cq->lock, flags);
	while (count < room && cq->consumed != cq->produced)
		wcs[count++] = cq->wcs[cq->consumed++ & (cq->size - 1)];
	spin_unlock_irqrestore(&cq->lock, flags);
	return count;
}

int mlx5sim_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	struct mlx5sim_cq *cq = to_sim_cq(ibcq);
	unsigned long irq_flags;
	bool has_missed;

	spin_lock_irqsave(&cq->lock, irq_flags);
	if (cq->notify != IB_CQ_NEXT_COMP)
		cq->notify = flags & IB_CQ_SOLICITED_MASK;
	has_missed = cq->consumed != cq->produced;
	spin_unlock_irqrestore(&cq->lock, irq_flags);
	return flags & IB_CQ_REPORT_MISSED_EVENTS && has_missed;
}

static bool is_cqe_size(u32 size)
{
	return size == sizeof(struct mlx5_cqe64) || size == 2 * sizeof(struct mlx5_cqe64);
}

static int set_up_for_user(struct mlx5sim_cq *cq, struct ib_udata *udata)
{
	struct mlx5sim_ucontext *ucontext = mlx5sim_ucontext_of(udata);
	struct mlx5_ib_create_cq req;
	__be32 *arm;
	int err;

	err = mlx5sim_read_request(&req, sizeof(req), udata);
	if (err)
		return err;
	if (req.cqe_comp_en || req.flags != MLX5_IB_CREATE_CQ_FLAGS_UAR_PAGE_INDEX)
		return -EOPNOTSUPP;
	if (!is_cqe_size(req.cqe_size) || req.reserved0 || req.reserved1)
		return -EINVAL;

	cq->cqe_size = req.cqe_size;
	err = mlx5sim_ring_pin(&cq->ring, cq->ibcq.device, req.buf_addr,
			       (size_t)cq->size * cq->cqe_size) ?:
	      mlx5sim_record_pin(&cq->record, ucontext, req.db_addr);
	if (err)
		return err;

	arm = &cq->record.words[RECORD_ARM];
	WRITE_ONCE(*arm, UNARMED);
	cq->bell.latch = take_arm;
	return mlx5sim_bell_attach(&cq->bell, ucontext, req.uar_page_index, arm, &cq->task);
}

int mlx5sim_destroy_cq(struct ib_cq *ibcq, struct ib_udata *udata)
{
	struct mlx5sim_cq *cq = to_sim_cq(ibcq);
	struct mlx5sim_dev *dev = dev_of(cq);

	scoped_guard(mutex, &dev->engine.lock) {
		xa_erase(&dev->cqs, cq->cqn);
		mlx5sim_bell_detach(&cq->bell);
		mlx5sim_task_cancel(&cq->task);
	}
	mlx5sim_record_unpin(&cq->record);
	mlx5sim_ring_unpin(&cq->ring);
	kvfree(cq->wcs);
	return 0;
}

int mlx5sim_create_cq(struct ib_cq *ibcq, const struct ib_cq_init_attr *attr,
		      struct uverbs_attr_bundle *attrs)
{
	struct ib_udata *udata = attrs ? &attrs->driver_udata : NULL;
	struct mlx5sim_cq *cq = to_sim_cq(ibcq);
	struct mlx5_ib_create_cq_resp resp = {};
	struct mlx5sim_dev *dev = dev_of(cq);
	int err;

	if (attr->flags & ~(IB_UVERBS_CQ_FLAGS_TIMESTAMP_COMPLETION |
			    IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN))
		return -EOPNOTSUPP;
	if (attr->cqe > MLX5SIM_MAX_CQE)
		return -EINVAL;

	cq->size = roundup_pow_of_two(attr->cqe + 1);
	cq->ignores_overrun = attr->flags & IB_UVERBS_CQ_FLAGS_IGNORE_OVERRUN;
	ibcq->cqe = cq->size - 1;
	spin_lock_init(&cq->lock);
	mlx5sim_task_init(&cq->task, &dev->engine, cq_run);
	if (xa_alloc(&dev->cqs, &cq->cqn, cq, XA_LIMIT(1, MLX5SIM_MAX_CQ), GFP_KERNEL_ACCOUNT))
		return -ENOMEM;

	if (udata) {
		resp.cqn = cq->cqn;
		err = set_up_for_user(cq, udata) ?: mlx5sim_reply(udata, &resp, sizeof(resp));
	} else {
		cq->wcs = kvmalloc_array(cq->size, sizeof(*cq->wcs), GFP_KERNEL);
		err = cq->wcs ? 0 : -ENOMEM;
	}
	if (err)
		mlx5sim_destroy_cq(ibcq, udata);
	return err;
}

/*
 * The old ring ends with a marker. The library moves what is before it to the new
 * ring, one place on, and counts the marker as polled.
 */
static int switch_ring(struct mlx5sim_cq *cq, struct mlx5sim_ring *ring, u32 size, u32 cqe_size)
{
	if (cq->has_overrun || unpolled(cq) >= min(size, cq->size))
		return -EINVAL;

	put_cqe(cq, &(struct mlx5_cqe64){ .op_own = MLX5_CQE_RESIZE_CQ << 4 });
	swap(cq->ring, *ring);
	cq->size = size;
	cq->cqe_size = cqe_size;
	cq->ibcq.cqe = size - 1;

	/* It would not say so until its next poll, and holds the CQ's lock meanwhile. */
	WRITE_ONCE(cq->record.words[RECORD_CONSUMED],
		   cpu_to_be32((read_consumed(cq) + 1) & COUNT_MASK));
	return 0;
}

int mlx5sim_resize_cq(struct ib_cq *ibcq, unsigned int entries, struct ib_udata *udata)
{
	struct mlx5sim_cq *cq = to_sim_cq(ibcq);
	struct mlx5_ib_resize_cq req;
	struct mlx5sim_ring ring;
	u32 size;
	int err;

	if (!udata)
		return -EOPNOTSUPP;
	err = mlx5sim_read_request(&req, sizeof(req), udata);
	if (err)
		return err;
	if (entries < 1 || entries > MLX5SIM_MAX_CQE || !is_cqe_size(req.cqe_size) ||
	    req.reserved0 || req.reserved1)
		return -EINVAL;

	size = roundup_pow_of_two(entries + 1);
	err = mlx5sim_ring_pin(&ring, ibcq->device, req.buf_addr, (size_t)size * req.cqe_size);
	if (err)
		return err;

	/* A card would have finished what was just posted, and so refuse too small a ring. */
	scoped_guard(mutex, &dev_of(cq)->engine.lock) {
		mlx5sim_answer_bells(rdma_udata_to_drv_context(udata, struct mlx5sim_ucontext,
							       ibucontext));
		mlx5sim_engine_catch_up(&dev_of(cq)->engine);
		err = switch_ring(cq, &ring, size, req.cqe_size);
	}
	mlx5sim_ring_unpin(&ring);
	return err;
}
