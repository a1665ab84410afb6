// SPDX-License-Identifier: MIT
/*
 * The peer: the same graph as OpenMP tasks. It gets its tensors for nothing, and
 * a team of one thread, whose locks are never contended.
 */
#include <err.h>

#include "bench.h"

char openmp_tensors[INPUTS + BATCH][TENSOR_BYTES];

/* All that a body does is to show when it ran. */
static size_t bodies_run;

static void run_batch(const struct graph *graph)
{
	(void)graph;
	bodies_run = 0;
	for (size_t i = 0; i < BATCH; i++) {
#pragma omp task depend(out : openmp_tensors[INPUTS + i]) \
	depend(in : openmp_tensors[graph->left[i]], openmp_tensors[graph->right[i]])
		bodies_run++;
	}
	if (bodies_run)
		errx(1, "OpenMP did not defer %zu of its tasks", bodies_run);

#pragma omp taskwait
	if (bodies_run != BATCH)
		errx(1, "OpenMP ran %zu of %d tasks", bodies_run, BATCH);
}

void run_openmp(const struct graph *graph, size_t batches)
{
#pragma omp parallel num_threads(1)
	for (size_t i = 0; i < batches; i++)
		run_batch(graph);
}
