// SPDX-License-Identifier: MIT
/* The peer: the same graph as OpenMP tasks. It does not have to allocate its tensors. */
#include <err.h>
#include <omp.h>
#include <semaphore.h>
#include <stdbool.h>

#include "bench.h"
#include "graph.h"

/* libgomp runs a task at once, instead of deferring it, beyond this many for each thread. */
#define DEFERRED_PER_THREAD 64

char openmp_tensors[INPUTS + MAX_BATCH][TENSOR_BYTES];

/* All that a body does is to show when it ran. Each waits for the one before, so none race. */
static size_t bodies_run;

static void run_batch(const struct graph *graph, bool alone)
{
	bodies_run = 0;
	for (size_t i = 0; i < graph->tasks; i++) {
#pragma omp task depend(out : openmp_tensors[INPUTS + i]) \
	depend(in : openmp_tensors[graph->left[i]], openmp_tensors[graph->right[i]])
		bodies_run++;
	}
	if (alone && bodies_run)
		errx(1, "OpenMP did not defer %zu of its tasks", bodies_run);

#pragma omp taskwait
	if (bodies_run != graph->tasks)
		errx(1, "OpenMP ran %zu of %zu tasks", bodies_run, graph->tasks);
}

/* One thread does all the work, so that no lock is ever contended. */
void run_openmp(const struct graph *graph, size_t batches)
{
	static _Thread_local bool is_caller;
	sem_t done;

	is_caller = true;
	sem_init(&done, 0, 0);

	/* The rest of the team sleeps, and is there only to raise that limit. */
#pragma omp parallel num_threads(graph->tasks / DEFERRED_PER_THREAD)
	{
		if (is_caller) {
			for (size_t i = 0; i < batches; i++)
				run_batch(graph, true);
		} else {
			sem_wait(&done);
		}
		sem_post(&done);
	}
	sem_destroy(&done);
}

/* One thread submits, and both run tasks. */
void run_openmp_on_two(const struct graph *graph, size_t batches)
{
	if (graph->tasks > (size_t)2 * DEFERRED_PER_THREAD)
		errx(1, "two threads cannot defer %zu tasks", graph->tasks);

#pragma omp parallel num_threads(2)
#pragma omp single
	for (size_t i = 0; i < batches; i++)
		run_batch(graph, false);

	/* Otherwise the second thread would spin on a core that the next measurement needs. */
	omp_pause_resource_all(omp_pause_soft);
}
