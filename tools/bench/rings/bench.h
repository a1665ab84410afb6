/* SPDX-License-Identifier: MIT */
#ifndef BENCH_RINGS_H
#define BENCH_RINGS_H

#include <stddef.h>

#define TENSOR_BYTES 64

/* libgomp runs a task at once, instead of deferring it, beyond this many for each thread. */
#define BATCH 64

/* The tensors that exist before a batch. */
#define INPUTS 2

/* Task i of a batch writes tensor INPUTS + i, and reads two earlier ones. */
struct graph {
	size_t left[BATCH];
	size_t right[BATCH];
};

void run_openmp(const struct graph *graph, size_t batches);

#endif
