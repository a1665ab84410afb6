// SPDX-License-Identifier: GPL-2.0
/*
 * Migration workers: kernel threads that migrate a range of pages ahead of the calling thread.
 *
 * They go only as far as everything is sure to fit on its first choice, so the order in which
 * their batches end does not matter. Their counts are thrown away: the caller follows, moves
 * what they missed, and reports what it finds.
 *
 * migrate_vma flushes the TLB page by page. Threads of the process would send each other
 * an IPI every time, but kernel threads do not run in its address space. The caller
 * sleeps meanwhile for the same reason.
 *
 * Each worker first joins the caller's cgroups, which so pay for its time and can throttle it.
 */
#include <linux/cgroup.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/sizes.h>
#include <linux/workqueue.h>

#include "../source/source.h"
#include "workers.h"

static unsigned int max_threads = PMBIND_MAX_THREADS;
module_param(max_threads, uint, 0644);
MODULE_PARM_DESC(max_threads, "The most kernel threads that one bind may start; below 2, none");

/* Joining a cgroup waits for an RCU grace period, in which one thread moves about this much. */
#define JOIN_BYTES	SZ_64M

/* It also holds cgroup_mutex meanwhile, so all binds together begin to join only this often. */
#define JOIN_PAUSE	(HZ / 4)

/* No pids controller can refuse these threads, so the machine never has more of them than CPUs. */
static atomic_t nr_workers;

/**
 * struct worker - one thread
 * @job: what it works on
 * @task: a reference to it
 * @placement: its own, with its own request
 * @attach: moves the thread into the caller's cgroups
 * @has_joined: whether that has succeeded
 */
struct worker {
	struct job *job;
	struct task_struct *task;
	struct memid_placement *placement;
	struct work_struct attach;
	bool has_joined;
};

/**
 * struct job - what the workers of one call share
 * @caller: whose cgroups, affinity and priority they take
 * @must_join: whether those cgroups are others than a kernel thread starts in
 * @has_begun: whether any worker is ready to move pages
 * @next: the first batch that none has taken
 * @start: where the range starts
 * @end: where it ends
 * @done: the first to run out of work completes this
 * @workers: the threads
 */
struct job {
	struct task_struct *caller;
	bool must_join;
	bool has_begun;
	atomic_long_t next;
	unsigned long start;
	unsigned long end;
	struct completion done;
	struct worker workers[];
};

static bool memid_workers_must_join(void)
{
#ifdef CONFIG_CGROUPS
	return rcu_access_pointer(current->cgroups) != rcu_access_pointer(init_task.cgroups);
#else
	return false;
#endif
}

static bool memid_workers_may_join(void)
{
	static unsigned long latest;
	unsigned long before = READ_ONCE(latest), now = jiffies;

	return now - before >= JOIN_PAUSE && cmpxchg(&latest, before, now) == before;
}

/* The least room among the first choices, or 0 unless those are all open and whole nodes. */
static unsigned long memid_workers_room(const struct memid_order *order)
{
	unsigned long room = ULONG_MAX;
	unsigned int entry;

	for (entry = 0; entry < order->policy->nr_ids; entry++) {
		const struct memid *id = order->policy->ids[entry];

		if (!memid_order_is_first_choice(order, entry))
			continue;
		if (test_bit(entry, order->full) || !memid_is_node(id))
			return 0;
		room = min(room, memid_node_levels(id->nid).room);
	}
	return room == ULONG_MAX ? 0 : room;
}

/* How many workers should start at the batch that has been begun. They are to stop at *@end. */
unsigned int memid_workers_wanted(struct memid_placement *p, unsigned long *end)
{
	const struct memid_request *request = p->request;
	unsigned long least = memid_workers_must_join() ? JOIN_BYTES : 2 * PMBIND_THREAD_BYTES;
	unsigned long count, len = request->end - request->addr;

	count = min3(request->threads, READ_ONCE(max_threads), (u32)current->nr_cpus_allowed);
	if (count < 2 || len < least || !memid_asked(p, PMBIND_F_MOVE) ||
	    memid_vma_skip_reason(p->scan.vma) != MEMID_MOVABLE ||
	    (p->scan.huge && !MEMID_MOVES_HUGE_PAGES) || !memid_batch_has_misplaced(p))
		return 0;

	/* Room is an estimate, and others use it too. */
	len = min_t(u64, len, PFN_PHYS(memid_workers_room(&p->order) / 4 * 3));
	if (len < least || (memid_workers_must_join() && !memid_workers_may_join()))
		return 0;

	/* A huge page that lay across the end would be split. */
	*end = request->addr + len;
	if (*end < request->end)
		*end = ALIGN_DOWN(*end, PMD_SIZE);
	if (*end <= request->addr)
		return 0;
	return min(count, len / PMBIND_THREAD_BYTES);
}

/* A batch may span several mappings. Returns false if it timed out on mmap_lock. */
static bool memid_worker_move_batch(struct memid_placement *p, unsigned long addr,
				    unsigned long end)
{
	int err = 0;

	while (addr < end && !err)
		err = memid_batch_begin(p, addr, end) ?: memid_batch_place(p, &addr);
	return err != -ETIMEDOUT;
}

/* Takes the next batch of @job. Returns false if there is no more to do. */
static bool memid_worker_step(struct job *job, struct memid_placement *p)
{
	unsigned long addr;

	cond_resched();
	if (memid_order_first_open(&p->order) > p->order.fallback)
		return false;
	addr = atomic_long_fetch_add(MEMID_BATCH_SIZE, &job->next);
	return addr < job->end && memid_worker_move_batch(p, max(addr, job->start),
							  min(addr + MEMID_BATCH_SIZE, job->end));
}

static void memid_worker_attach(struct work_struct *work)
{
	struct worker *worker = container_of(work, struct worker, attach);

	worker->has_joined = !cgroup_attach_task_all(worker->job->caller, worker->task);
}

/* A task that attached itself could be throttled by its new cgroup while it holds the locks. */
static bool memid_worker_join(struct worker *worker)
{
	INIT_WORK(&worker->attach, memid_worker_attach);
	schedule_work(&worker->attach);
	flush_work(&worker->attach);
	return worker->has_joined;
}

static int memid_worker_fn(void *data)
{
	struct worker *worker = data;
	struct job *job = worker->job;

	/* A cpuset replaces the affinity of a task that joins it, so this comes first. */
	if (job->must_join && !memid_worker_join(worker))
		goto end;
	if (set_cpus_allowed_ptr(current, &job->caller->cpus_mask))
		goto end;
	set_user_nice(current, task_nice(job->caller));

	WRITE_ONCE(job->has_begun, true);
	while (memid_worker_step(job, worker->placement))
		continue;
end:
	complete(&job->done);
	return 0;
}

/* A placement with a request of its own, whose counts nobody reads; or NULL. */
static struct memid_placement *memid_worker_placement_new(const struct job *job,
							  const struct memid_placement *caller)
{
	unsigned int flags = caller->request->flags & (PMBIND_F_MOVE | PMBIND_F_MOVE_ALL);
	struct memid_request *request;
	struct memid_placement *p;

	/* Whether to split a huge page is for the caller to say. */
	request = memid_request_new(caller->request->target, caller->request->policy, job->start,
				    job->end, flags | PMBIND_F_NO_SPLIT);
	if (!request)
		return NULL;
	/* Nothing can kill a worker, and the caller waits for it. */
	request->nowait = true;

	p = memid_placement_new(request);
	if (!p) {
		kfree(request);
		return NULL;
	}
	p->order = caller->order;
	memid_order_keep_first(&p->order);
	return p;
}

static void memid_worker_placement_free(struct memid_placement *p)
{
	kfree(p->request);
	memid_placement_free(p);
}

static bool memid_worker_create(struct worker *worker, struct job *job,
				const struct memid_placement *caller)
{
	if (atomic_inc_return(&nr_workers) > num_online_cpus())
		goto uncount;

	worker->job = job;
	worker->placement = memid_worker_placement_new(job, caller);
	if (!worker->placement)
		goto uncount;

	worker->task = kthread_create(memid_worker_fn, worker, "memid/%d", task_pid_nr(current));
	if (IS_ERR(worker->task))
		goto free_placement;
	get_task_struct(worker->task);
	return true;

free_placement:
	memid_worker_placement_free(worker->placement);
uncount:
	atomic_dec(&nr_workers);
	return false;
}

/*
 * Left to the scheduler, two workers often share a CPU until the next tick. So the first
 * starts on the one that the caller is about to leave, and the others elsewhere.
 */
static void memid_workers_start(struct job *job, unsigned int count)
{
	unsigned int i, here = raw_smp_processor_id();
	cpumask_var_t others;

	if (alloc_cpumask_var(&others, GFP_KERNEL | __GFP_NOWARN)) {
		cpumask_andnot(others, &current->cpus_mask, cpumask_of(here));
		for (i = 0; i < count; i++)
			set_cpus_allowed_ptr(job->workers[i].task, i ? others : cpumask_of(here));
		free_cpumask_var(others);
	}
	while (count--)
		wake_up_process(job->workers[count].task);
}

static void memid_worker_stop(struct worker *worker)
{
	kthread_stop(worker->task);

	/* A cgroup does not count as frozen if a kernel thread is the last to leave it running. */
	while (worker->has_joined && !READ_ONCE(worker->task->exit_state))
		fsleep(100);
	put_task_struct(worker->task);
	memid_worker_placement_free(worker->placement);
	atomic_dec(&nr_workers);
}

/* The caller does the workers' job for as long as they wait to join its cgroups. */
static void memid_workers_stand_in(struct job *job, const struct memid_placement *caller)
{
	struct memid_placement *p = memid_worker_placement_new(job, caller);

	if (!p)
		return;
	while (!READ_ONCE(job->has_begun) && !signal_pending(current) && memid_worker_step(job, p))
		continue;
	memid_worker_placement_free(p);
}

/*
 * Has @count threads move the pages of @p's request up to @end, or until a signal.
 * It cannot fail: what it leaves, the caller moves alone.
 */
void memid_workers_run(struct memid_placement *p, unsigned int count, unsigned long end)
{
	struct job *job = kzalloc(struct_size(job, workers, count), GFP_KERNEL_ACCOUNT);
	unsigned int i, created = 0;

	if (!job)
		return;
	job->caller = current;
	job->must_join = memid_workers_must_join();
	job->start = p->request->addr;
	job->end = end;
	atomic_long_set(&job->next, ALIGN_DOWN(job->start, MEMID_BATCH_SIZE));
	init_completion(&job->done);

	while (created < count && !signal_pending(current) &&
	       memid_worker_create(&job->workers[created], job, p))
		created++;
	memid_workers_start(job, created);
	if (created && job->must_join)
		memid_workers_stand_in(job, p);
	if (created)
		wait_for_completion_interruptible(&job->done);

	/* No new batch may begin while the others are waited for, one after another. */
	atomic_long_set(&job->next, end);
	for (i = 0; i < created; i++)
		memid_worker_stop(&job->workers[i]);
	kfree(job);
}
