// SPDX-License-Identifier: MIT
/*
 * The STREAM triad in OpenMP, as HPC codes are written: the main thread allocates, and
 * each thread fills and uses its own part. It knows nothing of memoryids, and asks the
 * kernel where each thread's pages lie. Run it under memid-run.
 */
#include <err.h>
#include <numaif.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define ARRAYS		3
#define MAX_NODES	64
#define MIB		((size_t)1 << 20)
#define SAMPLE		(MIB / 16)

static void count_by_node(const double *part, size_t count, size_t bytes[MAX_NODES])
{
	for (size_t i = 0; i < count; i += SAMPLE / sizeof(*part)) {
		void *page = (void *)&part[i];
		int node;

		if (!move_pages(0, 1, &page, NULL, &node, 0) && node >= 0 && node < MAX_NODES)
			bytes[node] += SAMPLE;
	}
}

static void print_place(double *const parts[ARRAYS], size_t count)
{
	size_t bytes[MAX_NODES] = {};

	for (int i = 0; i < ARRAYS; i++)
		count_by_node(parts[i], count, bytes);
	printf("thread %d on CPU %d:", omp_get_thread_num(), sched_getcpu());
	for (int node = 0; node < MAX_NODES; node++)
		if (bytes[node] >= MIB / 2)
			printf(" %zu MiB on node %d", (bytes[node] + MIB / 2) / MIB, node);
	putchar('\n');
}

int main(int argc, char **argv)
{
	size_t mib = argc == 2 ? strtoul(argv[1], NULL, 10) : 0, count = mib * MIB / ARRAYS / sizeof(double);
	size_t threads = (size_t)omp_get_max_threads();
	double *arrays[ARRAYS];

	if (!mib || mib > MIB)
		errx(2, "usage: triad MIB-PER-THREAD");
	for (int i = 0; i < ARRAYS; i++) {
		arrays[i] = malloc(threads * count * sizeof(double));
		if (!arrays[i])
			err(3, "cannot allocate array %d", i);
	}

#pragma omp parallel for schedule(static, 1)
	for (size_t thread = 0; thread < threads; thread++) {
		for (size_t i = thread * count; i < (thread + 1) * count; i++) {
			arrays[1][i] = 1;
			arrays[2][i] = 2;
			arrays[0][i] = arrays[1][i] + 3 * arrays[2][i];
		}
	}

#pragma omp parallel for schedule(static, 1) ordered
	for (size_t thread = 0; thread < threads; thread++) {
		size_t first = thread * count;

#pragma omp ordered
		print_place((double *[]){ arrays[0] + first, arrays[1] + first, arrays[2] + first }, count);
	}

	for (int i = 0; i < ARRAYS; i++)
		free(arrays[i]);
	return 0;
}
