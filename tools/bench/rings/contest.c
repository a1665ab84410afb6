// SPDX-License-Identifier: MIT
/* The cost of a task against OpenMP's, on one thread and on two. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>

#include "../../common/clock.h"
#include "bench.h"
#include "graph.h"

#define TASKS 131072

/* A second thread, which completes @total tasks in order as they are submitted. */
struct worker {
	atomic_size_t submitted;
	int64_t tasks[MAX_BATCH];
	/* Far from @submitted, so that each thread writes a cache line of its own. */
	struct memid_rings *rings;
	size_t total;
	atomic_size_t completed;
};

static void wait_until(atomic_size_t *count, size_t wanted)
{
	while (atomic_load_explicit(count, memory_order_acquire) < wanted)
		sched_yield();
}

static void *work(void *arg)
{
	struct worker *worker = arg;

	for (size_t i = 0; i < worker->total; i++) {
		wait_until(&worker->submitted, i + 1);
		check(!memid_task_complete(worker->rings, worker->tasks[i % MAX_BATCH]));
		atomic_store_explicit(&worker->completed, i + 1, memory_order_release);
	}
	return NULL;
}

static void hand_over(struct worker *worker, size_t number, int64_t task)
{
	worker->tasks[number % MAX_BATCH] = task;
	atomic_store_explicit(&worker->submitted, number + 1, memory_order_release);
}

/* Without a @worker, the tasks of a batch complete after the last has been submitted. */
static void run_rings(struct memid_rings *rings, const struct graph *graph, size_t batches,
		      struct worker *worker)
{
	static char inputs[INPUTS][TENSOR_BYTES];
	struct memid_access accesses[ACCESSES] = {
		{ .len = TENSOR_BYTES, .mode = MEMID_WRITE },
		{ .len = TENSOR_BYTES, .mode = MEMID_READ },
		{ .len = TENSOR_BYTES, .mode = MEMID_READ },
	};
	void *tensors[INPUTS + MAX_BATCH] = { inputs[0], inputs[1] };
	size_t waits = 0, edges = 0;
	int64_t tasks[MAX_BATCH];

	for (size_t batch = 0; batch < batches; batch++) {
		check(!memid_scope_begin(rings));
		for (size_t i = 0; i < graph->tasks; i++) {
			tensors[INPUTS + i] = memid_scope_alloc(rings, TENSOR_BYTES, 64);
			accesses[0].addr = tensors[INPUTS + i];
			accesses[1].addr = tensors[graph->left[i]];
			accesses[2].addr = tensors[graph->right[i]];
			tasks[i] = memid_task_submit(rings, accesses, ACCESSES, count_wait, &waits);
			check(tasks[i] >= 0);
			if (worker)
				hand_over(worker, batch * graph->tasks + i, tasks[i]);
		}
		check(!memid_scope_end(rings));
		if (worker)
			wait_until(&worker->completed, (batch + 1) * graph->tasks);
		else
			for (size_t i = 0; i < graph->tasks; i++)
				check(!memid_task_complete(rings, tasks[i]));
	}

	for (size_t i = 0; i < graph->tasks; i++)
		edges += (graph->left[i] >= INPUTS) + (graph->right[i] >= INPUTS);
	/* What a worker has completed already is not reported. */
	if (!worker || waits > edges * batches)
		check_waits(waits, edges * batches);
}

static void run_rings_alone(struct memid_rings *rings, const struct graph *graph, size_t batches)
{
	run_rings(rings, graph, batches, NULL);
}

static void run_rings_on_two(struct memid_rings *rings, const struct graph *graph, size_t batches)
{
	struct worker worker = { .rings = rings, .total = batches * graph->tasks };
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, &worker))
		errx(1, "cannot run a thread");
	run_rings(rings, graph, batches, &worker);
	pthread_join(thread, NULL);
}

struct contest {
	const char *suffix;
	clockid_t clock;
	void (*ours)(struct memid_rings *rings, const struct graph *graph, size_t batches);
	void (*theirs)(const struct graph *graph, size_t batches);
};

static const struct contest alone = { "", CLOCK_THREAD_CPUTIME_ID, run_rings_alone, run_openmp };
static const struct contest on_two = { ", 2 threads", CLOCK_MONOTONIC, run_rings_on_two,
				       run_openmp_on_two };

static void run_contest(const struct contest *contest, size_t batch)
{
	struct memid_rings *rings = memid_rings_new(NULL, MIB);
	double ours[PAIRS], theirs[PAIRS];
	struct graph graph = { .tasks = batch };
	char name[64];

	check(rings);
	for (size_t i = 0; i < batch; i++) {
		graph.left[i] = INPUTS + i - 1;
		graph.right[i] = pick(INPUTS + i - 1);
	}
	contest->ours(rings, &graph, TASKS / batch);
	contest->theirs(&graph, TASKS / batch);

	for (int i = 0; i < PAIRS; i++) {
		double start = seconds_on(contest->clock), middle;

		contest->ours(rings, &graph, TASKS / batch);
		middle = seconds_on(contest->clock);
		contest->theirs(&graph, TASKS / batch);
		theirs[i] = (seconds_on(contest->clock) - middle) / TASKS;
		ours[i] = (middle - start) / TASKS;
	}

	snprintf(name, sizeof(name), "%zu deferred at a time%s", batch, contest->suffix);
	puts(print_pairs(name, ours, theirs) >= 5 ?
	     "  at least 5: met" : "  at least 5: MISSED");
	memid_rings_free(rings);
}

void against_openmp(void)
{
	printf("%-36s %8s %8s  %5s\n", "A task with three accesses", "rings", "OpenMP", "ratio");
	for (size_t batch = 64; batch <= MAX_BATCH; batch *= 8)
		run_contest(&alone, batch);
	run_contest(&on_two, 64);
}
