// SPDX-License-Identifier: GPL-2.0-only
/*
 * The engine: a device runs one task at a time, under one mutex.
 *
 * So the data path takes no reference and no other lock. Whatever a task can find
 * stays until the task returns, and a verb that has held the mutex to unlink an
 * object may free it.
 */

#include <linux/cleanup.h>
#include <linux/kthread.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/srcu.h>
#include <uapi/linux/sched/types.h>

#include "engine.h"

/* How many tasks run before the verbs get a turn at the mutex. */
#define THREAD_BUDGET	16
/* Enough for a doorbell, a short message, its acknowledgment and its completion. */
#define CALLER_BUDGET	6
#define CALLER_TURNS	3
#define CATCH_UP_BUDGET	256

#define SLICE_NS	(100 * NSEC_PER_USEC)

/* An offer by @lender to run one more engine. It withdraws that before it returns. */
struct loan {
	struct task_struct *lender;
	struct mlx5sim_engine *borrower;
};

static DEFINE_PER_CPU(struct loan *, cpu_loan);
/* Keeps a borrower from being stopped. */
DEFINE_STATIC_SRCU(loans_srcu);

/* Returns whether there is more to do. */
static bool drain(struct mlx5sim_engine *engine, unsigned int budget)
{
	bool more;

	lockdep_assert_held(&engine->lock);

	spin_lock_irq(&engine->ready_lock);
	engine->draining = true;
	while (budget-- && !list_empty(&engine->ready)) {
		struct mlx5sim_task *task = list_first_entry(&engine->ready, typeof(*task), node);

		list_del_init(&task->node);
		spin_unlock_irq(&engine->ready_lock);
		task->run(task);
		spin_lock_irq(&engine->ready_lock);
	}
	engine->draining = false;
	more = !list_empty(&engine->ready);
	spin_unlock_irq(&engine->ready_lock);
	return more;
}

static int engine_thread(void *data)
{
	struct mlx5sim_engine *engine = data;

	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		if (list_empty_careful(&engine->ready)) {
			schedule();
			continue;
		}

		__set_current_state(TASK_RUNNING);
		scoped_guard(mutex, &engine->lock)
			drain(engine, THREAD_BUDGET);
		cond_resched();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

/* Returns whether the task will run with no further help. */
static bool make_ready(struct mlx5sim_task *task)
{
	struct mlx5sim_engine *engine = task->engine;
	unsigned long flags;
	bool will_run = true;

	spin_lock_irqsave(&engine->ready_lock, flags);
	if (list_empty(&task->node)) {
		list_add_tail(&task->node, &engine->ready);
		will_run = engine->draining;
	}
	spin_unlock_irqrestore(&engine->ready_lock, flags);
	return will_run;
}

/* Any context. */
void mlx5sim_task_wake(struct mlx5sim_task *task)
{
	if (!make_ready(task))
		wake_up_process(task->engine->thread);
}

static enum hrtimer_restart timer_expired(struct hrtimer *timer)
{
	mlx5sim_task_wake(container_of(timer, struct mlx5sim_task, timer));
	return HRTIMER_NORESTART;
}

/* Wake the task at @when or before. A task that runs too early has to ask again. */
void mlx5sim_task_wake_at(struct mlx5sim_task *task, ktime_t when)
{
	if (!hrtimer_is_queued(&task->timer) || when < hrtimer_get_expires(&task->timer))
		hrtimer_start(&task->timer, when, HRTIMER_MODE_ABS);
}

/* For a verb whose answer depends on how far the work has got. It holds the lock. */
void mlx5sim_engine_catch_up(struct mlx5sim_engine *engine)
{
	if (drain(engine, CATCH_UP_BUDGET))
		wake_up_process(engine->thread);
}

static void run_or_wake(struct mlx5sim_engine *engine)
{
	bool more = true;

	/* Any holder but the thread will soon be done. */
	if (!task_is_running(engine->thread)) {
		guard(mutex)(&engine->lock);
		more = drain(engine, CALLER_BUDGET);
	}
	if (more)
		wake_up_process(engine->thread);
}

/*
 * Wake the task, and if the engine is idle, save a switch by running it for a while.
 * Over a veth, what it sends reaches the other link's hook within this call, so that
 * link's engine is lent the CPU too, and then this one again for the answer.
 */
void mlx5sim_task_run_here(struct mlx5sim_task *task)
{
	struct loan loan = { .lender = current };
	struct mlx5sim_engine *engine = task->engine;
	int srcu_index;

	make_ready(task);

	srcu_index = srcu_read_lock(&loans_srcu);
	migrate_disable();
	for (int turn = 1; engine; turn++) {
		this_cpu_write(cpu_loan, turn < CALLER_TURNS ? &loan : NULL);
		run_or_wake(engine);
		this_cpu_write(cpu_loan, NULL);
		engine = xchg(&loan.borrower, NULL);
	}
	migrate_enable();
	srcu_read_unlock(&loans_srcu, srcu_index);
}

/* As mlx5sim_task_wake(), for a frame's arrival. Softirq context. */
void mlx5sim_task_wake_or_borrow(struct mlx5sim_task *task)
{
	struct loan *loan = this_cpu_read(cpu_loan);

	if (make_ready(task))
		return;

	if (loan && loan->lender == current && !loan->borrower)
		loan->borrower = task->engine;
	else
		wake_up_process(task->engine->thread);
}

/* The caller has seen to it that nothing will wake the task again. */
void mlx5sim_task_cancel(struct mlx5sim_task *task)
{
	lockdep_assert_held(&task->engine->lock);

	hrtimer_cancel(&task->timer);
	spin_lock_irq(&task->engine->ready_lock);
	list_del_init(&task->node);
	spin_unlock_irq(&task->engine->ready_lock);
}

void mlx5sim_task_init(struct mlx5sim_task *task, struct mlx5sim_engine *engine,
		       void (*run)(struct mlx5sim_task *task))
{
	task->engine = engine;
	task->run = run;
	INIT_LIST_HEAD(&task->node);
	hrtimer_setup(&task->timer, timer_expired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS);
}

void mlx5sim_engine_init(struct mlx5sim_engine *engine)
{
	mutex_init(&engine->lock);
	spin_lock_init(&engine->ready_lock);
	INIT_LIST_HEAD(&engine->ready);
}

/*
 * RDMA programs spin while they wait, so the thread has to preempt them when it wakes.
 * A high priority is not enough for that: the scheduler lets a running task finish its
 * slice unless the other asks for a shorter one.
 */
int mlx5sim_engine_start(struct mlx5sim_engine *engine, const char *name)
{
	struct task_struct *thread = kthread_run(engine_thread, engine, "mlx5sim/%s", name);
	const struct sched_attr attr = {
		.sched_policy = SCHED_NORMAL,
		.sched_nice = MIN_NICE,
		.sched_runtime = SLICE_NS,
	};

	if (IS_ERR(thread))
		return PTR_ERR(thread);

	engine->thread = thread;
	return sched_setattr_nocheck(thread, &attr);
}

/* Every task has been cancelled. */
void mlx5sim_engine_stop(struct mlx5sim_engine *engine)
{
	synchronize_srcu(&loans_srcu);
	if (engine->thread)
		kthread_stop(engine->thread);
}
