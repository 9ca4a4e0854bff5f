// SPDX-License-Identifier: GPL-2.0-only
/*
 * Doorbell pages (UARs).
 *
 * To ring, the library writes a queue's record in its own memory and then stores to a
 * UAR, which here is RAM. An idle UAR is unmapped, so that store faults. The fault
 * does the work there and then, as a system call would, and opens the page so that
 * the store can go through. While the page is open, rings cost the program nothing,
 * and a timer looks for them. When they stop, it closes the page again.
 *
 * No ring is lost: every fault is followed by a close, every close by a look at the
 * records, and a store that did not fault came before the close.
 *
 * A fault does not tell which queue rang, and to look at them all would make idle
 * ones cost something. So a look takes in those that rang lately, and those that the
 * page's registers name. A register can be overwritten before it is read, and for
 * that there is a sweep of all the rest, at a rate that falls as their number grows.
 */

#include <linux/anon_inodes.h>
#include <linux/cleanup.h>
#include <linux/file.h>
#include <linux/io.h>
#include <linux/mlx5/doorbell.h>
#include <linux/mm.h>
#include <rdma/mlx5_user_ioctl_cmds.h>
#include <rdma/mlx5_user_ioctl_verbs.h>

#define UVERBS_MODULE_NAME mlx5sim
#include <rdma/uverbs_named_ioctl.h>

#include "context.h"
#include "cq.h"
#include "qp.h"

/* Two BlueFlame registers of two halves each, or four plain ones. */
#define NR_SEND_REGISTERS	4
#define SEND_REGISTER_SIZE	256

/* A look ends after this many silent bells in a row. */
#define LOOK_AHEAD		16
#define SWEEP_DELAY_PER_BELL_NS	(10 * NSEC_PER_USEC)

/* How long a page stays open for the store that faulted. It adapts to the machine. */
#define MIN_LINGER_NS		(5 * NSEC_PER_USEC)
#define MAX_LINGER_NS		(500 * NSEC_PER_USEC)
/* How often that is doubled for a store that does not come. */
#define MAX_WAITS		6

#define MAX_STREAM_WAIT_NS	NSEC_PER_MSEC

/**
 * struct mlx5sim_uar - One doorbell page
 * @ucontext: Its owner.
 * @index: Its number there.
 * @page: The page.
 * @file: What mappings of @page are of. The last reference frees all this.
 * @fault_lock: Protects @dev against faults.
 * @dev: The device, or NULL once only mappings are left.
 * @has_faulted: A fault has opened the page since @watch last ran.
 * @linger_ns: How long after a fault @watch runs.
 * @ring: Runs at a fault. It and what follows are under the engine's lock.
 * @watch: Runs while the page is open or a sweep is due.
 * @bells: The queues that ring here, the latest to do so first.
 * @nr_bells: How many.
 * @sweep_at: When all of them must be looked at, or zero.
 * @is_open: The page may be mapped.
 * @waits: One more than the times that the faulting store was missed, or zero.
 * @busy_since: When @watch started to take turns with the work that it found, or zero.
 * @qp_runs: The device's count at its last turn.
 */
struct mlx5sim_uar {
	struct mlx5sim_ucontext *ucontext;
	u32 index;
	struct page *page;
	struct file *file;
	struct mutex fault_lock; /* see above */
	struct mlx5sim_dev *dev;
	int has_faulted;
	u32 linger_ns;
	struct mlx5sim_task ring;
	struct mlx5sim_task watch;
	struct list_head bells;
	unsigned int nr_bells;
	ktime_t sweep_at;
	bool is_open;
	unsigned int waits;
	ktime_t busy_since;
	u32 qp_runs;
};

static struct mlx5sim_dev *dev_of(const struct mlx5sim_uar *uar)
{
	return to_sim_dev(uar->ucontext->ibucontext.device);
}

static bool answer(struct mlx5sim_bell *bell)
{
	__be32 now = READ_ONCE(*bell->record);

	if (now == bell->seen)
		return false;

	bell->seen = now;
	bell->has_rung = true;
	if (bell->latch)
		bell->latch(bell);
	list_move(&bell->node, &bell->uar->bells);
	mlx5sim_task_wake(bell->task);
	return true;
}

/* Returns whether any bell had rung. */
static bool look(struct mlx5sim_uar *uar, unsigned int look_ahead)
{
	struct mlx5sim_bell *bell, *next;
	unsigned int silent = 0;
	bool found = false;

	list_for_each_entry_safe(bell, next, &uar->bells, node) {
		if (answer(bell)) {
			found = true;
			silent = 0;
		} else if (++silent > look_ahead) {
			if (!uar->sweep_at)
				uar->sweep_at = ktime_add_ns(ktime_get(), (u64)uar->nr_bells *
							     SWEEP_DELAY_PER_BELL_NS);
			return found;
		}
	}
	uar->sweep_at = 0;
	return found;
}

/* The second word of a doorbell names its queue, and is never zero. */
static u32 take_register(struct mlx5sim_uar *uar, size_t offset)
{
	u32 *word = page_address(uar->page) + offset + sizeof(*word);

	return READ_ONCE(*word) ? be32_to_cpu((__force __be32)xchg(word, 0)) : 0;
}

static void bring_forward(struct mlx5sim_uar *uar, struct mlx5sim_bell *bell)
{
	if (bell->uar == uar)
		list_move(&bell->node, &uar->bells);
}

/* Returns whether anything has been stored since the last call. */
static bool read_registers(struct mlx5sim_uar *uar)
{
	u32 word = take_register(uar, MLX5_CQ_DOORBELL), any = word;
	struct mlx5sim_dev *dev = dev_of(uar);
	struct mlx5sim_cq *cq = word ? xa_load(&dev->cqs, word) : NULL;

	if (cq)
		bring_forward(uar, &cq->bell);

	for (int i = 0; i < NR_SEND_REGISTERS; i++) {
		struct mlx5sim_qp *qp;

		word = take_register(uar, MLX5_BF_OFFSET + i * SEND_REGISTER_SIZE);
		qp = word ? xa_load(&dev->qps, word >> MLX5_WQE_CTRL_QPN_SHIFT) : NULL;
		if (qp)
			bring_forward(uar, &qp->bell);
		any |= word;
	}
	return any;
}

/* To close before the store that faulted would only make it fault again. */
static u64 time_for_store(struct mlx5sim_uar *uar, bool stored)
{
	u32 linger = uar->linger_ns;

	if (uar->waits == 1) {
		linger = stored ? linger - linger / 32 : linger + linger / 4;
		WRITE_ONCE(uar->linger_ns, clamp_t(u32, linger, MIN_LINGER_NS, MAX_LINGER_NS));
	}
	if (uar->waits && !stored && uar->waits <= MAX_WAITS)
		return (u64)linger << uar->waits++;

	uar->waits = 0;
	return 0;
}

/*
 * A program that waits for each request is served soonest by a fault. One that gave
 * the engine a long spell of work is streaming, and may not have had a CPU meanwhile,
 * so it gets as long again to fill its queue.
 */
static u64 time_for_stream(struct mlx5sim_uar *uar)
{
	u64 spell = uar->busy_since ? ktime_get() - uar->busy_since : 0;

	uar->busy_since = 0;
	return spell > 2 * uar->linger_ns ? min_t(u64, spell, MAX_STREAM_WAIT_NS) : 0;
}

static void watch_open_page(struct mlx5sim_uar *uar)
{
	u64 delay = time_for_store(uar, read_registers(uar));
	u32 qp_runs = dev_of(uar)->qp_runs;

	/* While there is work, take turns with it, which costs less than a timer. */
	if (look(uar, LOOK_AHEAD) || (uar->busy_since && uar->qp_runs != qp_runs)) {
		uar->busy_since = uar->busy_since ?: ktime_get();
		uar->qp_runs = qp_runs;
		mlx5sim_task_wake(&uar->watch);
		return;
	}

	delay = time_for_stream(uar) ?: delay;
	if (delay) {
		mlx5sim_task_wake_at(&uar->watch, ktime_add_ns(ktime_get(), delay));
		return;
	}

	uar->is_open = false;
	unmap_mapping_range(uar->file->f_mapping, 0, 0, true);
	read_registers(uar);
	look(uar, LOOK_AHEAD);
}

static void watch(struct mlx5sim_task *task)
{
	struct mlx5sim_uar *uar = container_of(task, struct mlx5sim_uar, watch);

	if (xchg(&uar->has_faulted, false)) {
		uar->is_open = true;
		uar->waits = 1;
	}
	if (uar->is_open)
		watch_open_page(uar);

	if (uar->sweep_at && ktime_get() >= uar->sweep_at)
		look(uar, UINT_MAX);
	else if (uar->sweep_at)
		mlx5sim_task_wake_at(task, uar->sweep_at);
}

static void ring(struct mlx5sim_task *task)
{
	struct mlx5sim_uar *uar = container_of(task, struct mlx5sim_uar, ring);

	look(uar, LOOK_AHEAD);
	if (uar->sweep_at)
		mlx5sim_task_wake_at(&uar->watch, uar->sweep_at);
}

static vm_fault_t uar_fault(struct vm_fault *vmf)
{
	struct mlx5sim_uar *uar = vmf->vma->vm_file->private_data;
	vm_fault_t ret;

	guard(mutex)(&uar->fault_lock);
	if (uar->dev) {
		mlx5sim_count(uar->dev, MLX5SIM_CNT_DOORBELL_FAULTS);

		/* Once this returns, a second request for a CQ's event can overwrite the first. */
		if (offset_in_page(vmf->real_address) == MLX5_CQ_DOORBELL) {
			guard(mutex)(&uar->dev->engine.lock);
			if (!look(uar, LOOK_AHEAD))
				look(uar, UINT_MAX);
		}
		mlx5sim_task_run_here(&uar->ring);
	}

	ret = vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(uar->page));
	if (uar->dev) {
		/* The entry must be there before watch() can decide to remove it. */
		smp_store_release(&uar->has_faulted, true);
		mlx5sim_task_wake_at(&uar->watch,
				     ktime_add_ns(ktime_get(), READ_ONCE(uar->linger_ns)));
	}
	return ret;
}

static const struct vm_operations_struct uar_vm_ops = {
	.fault = uar_fault,
};

/*
 * The core's vm_ops cannot tell the driver of a fault, and its file would not keep
 * this module loaded for ours. The UAR's own file does, and lists just its mappings.
 */
int mlx5sim_uar_mmap(struct mlx5sim_ucontext *ucontext, u32 index, struct vm_area_struct *vma)
{
	struct mlx5sim_uar *uar = xa_load(&ucontext->uars, index);

	if (!uar || vma_pages(vma) != 1)
		return -EINVAL;

	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma_set_file(vma, uar->file);
	vma->vm_ops = &uar_vm_ops;
	return 0;
}

int mlx5sim_bell_attach(struct mlx5sim_bell *bell, struct mlx5sim_ucontext *ucontext, u32 index,
			const __be32 *record, struct mlx5sim_task *task)
{
	struct mlx5sim_uar *uar;

	guard(mutex)(&task->engine->lock);
	uar = xa_load(&ucontext->uars, index);
	if (!uar)
		return -EINVAL;

	bell->uar = uar;
	bell->record = record;
	bell->seen = READ_ONCE(*record);
	bell->task = task;
	list_add(&bell->node, &uar->bells);
	uar->nr_bells++;
	return 0;
}

void mlx5sim_bell_detach(struct mlx5sim_bell *bell)
{
	if (!bell->uar)
		return;

	lockdep_assert_held(&bell->task->engine->lock);
	list_del(&bell->node);
	bell->uar->nr_bells--;
	bell->uar = NULL;
}

static bool may_be_mapped(const struct mlx5sim_uar *uar)
{
	return uar->is_open || READ_ONCE(uar->has_faulted);
}

/* Whether a doorbell may have been stored and not yet answered. */
static bool may_have_pending_doorbell(const struct mlx5sim_uar *uar)
{
	return may_be_mapped(uar) || uar->sweep_at;
}

/* Wake the queue if it has rung, without waiting for a timer. */
void mlx5sim_bell_catch_up(struct mlx5sim_bell *bell)
{
	if (bell->uar && may_have_pending_doorbell(bell->uar))
		answer(bell);
}

/* Have the queue's next ring fault. The timer of an open page still runs afterwards. */
void mlx5sim_bell_trap(struct mlx5sim_bell *bell)
{
	struct mlx5sim_uar *uar = bell->uar;

	if (uar && may_be_mapped(uar))
		unmap_mapping_range(uar->file->f_mapping, 0, 0, true);
}

/* Wake every queue of the context that has rung, without waiting for a timer. */
void mlx5sim_answer_bells(struct mlx5sim_ucontext *ucontext)
{
	struct mlx5sim_uar *uar;
	unsigned long index;

	lockdep_assert_held(&to_sim_dev(ucontext->ibucontext.device)->engine.lock);
	xa_for_each(&ucontext->uars, index, uar) {
		if (may_have_pending_doorbell(uar))
			look(uar, UINT_MAX);
	}
}

static void free_uar(struct mlx5sim_uar *uar)
{
	if (uar->page)
		__free_page(uar->page);
	kfree(uar);
}

static int uar_release(struct inode *inode, struct file *file)
{
	free_uar(file->private_data);
	return 0;
}

static const struct file_operations uar_fops = {
	.owner = THIS_MODULE,
	.release = uar_release,
};

static struct mlx5sim_uar *create_uar(struct mlx5sim_ucontext *ucontext)
{
	struct mlx5sim_uar *uar = kzalloc_obj(*uar, GFP_KERNEL_ACCOUNT);
	int err;

	if (!uar)
		return ERR_PTR(-ENOMEM);

	uar->ucontext = ucontext;
	uar->dev = dev_of(uar);
	uar->linger_ns = MIN_LINGER_NS;
	mutex_init(&uar->fault_lock);
	INIT_LIST_HEAD(&uar->bells);
	mlx5sim_task_init(&uar->ring, &uar->dev->engine, ring);
	mlx5sim_task_init(&uar->watch, &uar->dev->engine, watch);

	uar->page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	uar->file = !uar->page ? ERR_PTR(-ENOMEM) :
		    anon_inode_create_getfile("[mlx5sim-uar]", &uar_fops, uar, O_RDWR, NULL);
	if (IS_ERR(uar->file)) {
		err = PTR_ERR(uar->file);
		free_uar(uar);
		return ERR_PTR(err);
	}

	err = xa_alloc(&ucontext->uars, &uar->index, uar, XA_LIMIT(0, MLX5SIM_MAX_UAR - 1),
		       GFP_KERNEL_ACCOUNT);
	if (err) {
		fput(uar->file);
		return ERR_PTR(-ENOMEM);
	}
	return uar;
}

/* The library does not let this fail, even with queues left. Those go deaf. */
static int destroy_uar(struct ib_uobject *uobject, enum rdma_remove_reason why,
		       struct uverbs_attr_bundle *attrs)
{
	struct mlx5sim_uar *uar = uobject->object;
	struct mlx5sim_bell *bell, *next;

	scoped_guard(mutex, &uar->ucontext->mmap_lock)
		xa_erase(&uar->ucontext->uars, uar->index);
	scoped_guard(mutex, &uar->fault_lock)
		uar->dev = NULL;

	scoped_guard(mutex, &dev_of(uar)->engine.lock) {
		mlx5sim_task_cancel(&uar->ring);
		mlx5sim_task_cancel(&uar->watch);
		list_for_each_entry_safe(bell, next, &uar->bells, node)
			mlx5sim_bell_detach(bell);
	}
	fput(uar->file);
	return 0;
}

static int UVERBS_HANDLER(MLX5_IB_METHOD_UAR_OBJ_ALLOC)(struct uverbs_attr_bundle *attrs)
{
	struct ib_ucontext *ibucontext = ib_uverbs_get_ucontext(attrs);
	enum mlx5_ib_uapi_uar_alloc_type type;
	struct mlx5sim_uar *uar;
	u32 length = PAGE_SIZE;
	u64 offset;
	int err;

	if (IS_ERR(ibucontext))
		return PTR_ERR(ibucontext);

	/* Whichever it is, RAM has to be mapped cacheable. */
	err = uverbs_get_const(&type, attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE);
	if (err)
		return err;
	if (type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF && type != MLX5_IB_UAPI_UAR_ALLOC_TYPE_NC)
		return -EOPNOTSUPP;
	if (type == MLX5_IB_UAPI_UAR_ALLOC_TYPE_BF && !mlx5sim_has_blueflame())
		return -EOPNOTSUPP;

	uar = create_uar(to_sim_ucontext(ibucontext));
	if (IS_ERR(uar))
		return PTR_ERR(uar);
	uverbs_attr_get_uobject(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE)->object = uar;
	uverbs_finalize_uobj_create(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE);

	offset = FIELD_PREP(MLX5SIM_MMAP_INDEX_HIGH, uar->index >> 8) |
		 FIELD_PREP(MLX5SIM_MMAP_COMMAND, MLX5SIM_MMAP_UAR) |
		 FIELD_PREP(MLX5SIM_MMAP_INDEX_LOW, uar->index);
	offset <<= PAGE_SHIFT;
	return uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, &offset,
			      sizeof(offset)) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, &length,
			      sizeof(length)) ?:
	       uverbs_copy_to(attrs, MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, &uar->index,
			      sizeof(uar->index));
}

DECLARE_UVERBS_NAMED_METHOD(MLX5_IB_METHOD_UAR_OBJ_ALLOC,
			    UVERBS_ATTR_IDR(MLX5_IB_ATTR_UAR_OBJ_ALLOC_HANDLE, MLX5_IB_OBJECT_UAR,
					    UVERBS_ACCESS_NEW, UA_MANDATORY),
			    UVERBS_ATTR_CONST_IN(MLX5_IB_ATTR_UAR_OBJ_ALLOC_TYPE,
						 enum mlx5_ib_uapi_uar_alloc_type, UA_MANDATORY),
			    MLX5SIM_ATTR_OUT(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_OFFSET, u64),
			    MLX5SIM_ATTR_OUT(MLX5_IB_ATTR_UAR_OBJ_ALLOC_MMAP_LENGTH, u32),
			    MLX5SIM_ATTR_OUT(MLX5_IB_ATTR_UAR_OBJ_ALLOC_PAGE_ID, u32));

DECLARE_UVERBS_NAMED_METHOD_DESTROY(MLX5_IB_METHOD_UAR_OBJ_DESTROY,
				    UVERBS_ATTR_IDR(MLX5_IB_ATTR_UAR_OBJ_DESTROY_HANDLE,
						    MLX5_IB_OBJECT_UAR, UVERBS_ACCESS_DESTROY,
						    UA_MANDATORY));

DECLARE_UVERBS_NAMED_OBJECT(MLX5_IB_OBJECT_UAR, UVERBS_TYPE_ALLOC_IDR(destroy_uar),
			    &UVERBS_METHOD(MLX5_IB_METHOD_UAR_OBJ_ALLOC),
			    &UVERBS_METHOD(MLX5_IB_METHOD_UAR_OBJ_DESTROY));

const struct uapi_definition mlx5sim_uar_defs[] = {
	UAPI_DEF_CHAIN_OBJ_TREE_NAMED(MLX5_IB_OBJECT_UAR),
	{}
};
