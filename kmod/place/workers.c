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
 */
#include <linux/kthread.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/sched/task.h>

#include "../source/source.h"
#include "workers.h"

static unsigned int max_threads = PMBIND_MAX_THREADS;
module_param(max_threads, uint, 0644);
MODULE_PARM_DESC(max_threads, "The most kernel threads that one bind may start; below 2, none");

/* No cgroup counts these threads, so the machine never has more of them than CPUs. */
static atomic_t nr_workers;

/**
 * struct worker - one thread
 * @job: what it works on
 * @task: a reference to it
 * @placement: its own, with its own request
 */
struct worker {
	struct job *job;
	struct task_struct *task;
	struct memid_placement *placement;
};

/**
 * struct job - what the workers of one call share
 * @caller: whose affinity and priority they take
 * @next: the first batch that none has taken
 * @start: where the range starts
 * @end: where it ends
 * @done: the first to run out of work completes this
 * @workers: the threads
 */
struct job {
	struct task_struct *caller;
	atomic_long_t next;
	unsigned long start;
	unsigned long end;
	struct completion done;
	struct worker workers[];
};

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
	unsigned long count, len = request->end - request->addr;

	count = min3(request->threads, READ_ONCE(max_threads), (u32)current->nr_cpus_allowed);
	if (count < 2 || len < 2 * PMBIND_THREAD_BYTES || !memid_asked(p, PMBIND_F_MOVE) ||
	    memid_vma_skip_reason(p->scan.vma) != MEMID_MOVABLE ||
	    (p->scan.huge && !MEMID_MOVES_HUGE_PAGES) || !memid_batch_has_misplaced(p))
		return 0;

	/* Room is an estimate, and others use it too. */
	len = min_t(u64, len, PFN_PHYS(memid_workers_room(&p->order) / 4 * 3));
	if (len < 2 * PMBIND_THREAD_BYTES)
		return 0;

	/* A huge page that lay across the end would be split. */
	*end = request->addr + len;
	if (*end < request->end)
		*end &= PMD_MASK;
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

static int memid_worker_fn(void *data)
{
	struct worker *worker = data;
	struct memid_placement *p = worker->placement;
	struct job *job = worker->job;
	unsigned long addr;

	if (set_cpus_allowed_ptr(current, &job->caller->cpus_mask))
		goto end;
	set_user_nice(current, task_nice(job->caller));

	while (memid_order_first_open(&p->order) <= p->order.fallback) {
		addr = atomic_long_fetch_add(MEMID_BATCH_SIZE, &job->next);
		if (addr >= job->end ||
		    !memid_worker_move_batch(p, max(addr, job->start),
					     min(addr + MEMID_BATCH_SIZE, job->end)))
			break;
		cond_resched();
	}
end:
	complete(&job->done);
	return 0;
}

static bool memid_worker_create(struct worker *worker, struct job *job,
				const struct memid_placement *caller)
{
	unsigned int flags = caller->request->flags & (PMBIND_F_MOVE | PMBIND_F_MOVE_ALL);
	struct memid_request *request;

	if (atomic_inc_return(&nr_workers) > num_online_cpus())
		goto uncount;

	/* Whether to split a huge page is for the caller to say. */
	request = memid_request_new(caller->request->target, caller->request->policy, job->start,
				    job->end, flags | PMBIND_F_NO_SPLIT);
	if (!request)
		goto uncount;
	/* Nothing can kill the thread, and the caller waits for it. */
	request->nowait = true;

	worker->job = job;
	worker->placement = memid_placement_new(request);
	if (!worker->placement)
		goto free_request;
	worker->placement->order = caller->order;
	memid_order_keep_first(&worker->placement->order);

	worker->task = kthread_create(memid_worker_fn, worker, "memid/%d", task_pid_nr(current));
	if (IS_ERR(worker->task))
		goto free_placement;
	get_task_struct(worker->task);
	return true;

free_placement:
	memid_placement_free(worker->placement);
free_request:
	kfree(request);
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
	put_task_struct(worker->task);
	kfree(worker->placement->request);
	memid_placement_free(worker->placement);
	atomic_dec(&nr_workers);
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
	job->start = p->request->addr;
	job->end = end;
	atomic_long_set(&job->next, ALIGN_DOWN(job->start, MEMID_BATCH_SIZE));
	init_completion(&job->done);

	while (created < count && !signal_pending(current) &&
	       memid_worker_create(&job->workers[created], job, p))
		created++;
	memid_workers_start(job, created);
	if (created)
		wait_for_completion_interruptible(&job->done);

	/* No new batch may begin while the others are waited for, one after another. */
	atomic_long_set(&job->next, end);
	for (i = 0; i < created; i++)
		memid_worker_stop(&job->workers[i]);
	kfree(job);
}
