/* SPDX-License-Identifier: MIT */
#ifndef BENCH_RINGS_H
#define BENCH_RINGS_H

#include <stddef.h>

#define TENSOR_BYTES 64

#define MAX_BATCH 4096

/* The tensors that exist before a batch. */
#define INPUTS 2

/* Task i of a batch of @tasks writes tensor INPUTS + i, and reads two earlier ones. */
struct graph {
	size_t tasks;
	size_t left[MAX_BATCH];
	size_t right[MAX_BATCH];
};

void run_openmp(const struct graph *graph, size_t batches);
void run_openmp_on_two(const struct graph *graph, size_t batches);

#endif
