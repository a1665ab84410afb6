// SPDX-License-Identifier: MIT
/*
 * An array from OpenMP's allocator for high bandwidth. The main thread allocates it, and each
 * thread fills its own part and asks the kernel where that lies. It knows nothing of memoryids.
 */
#include <err.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PART ((size_t)16 << 20)

static int node_of(void *addr)
{
	int node = -1;

	syscall(SYS_move_pages, 0, 1UL, &addr, NULL, &node, 0);
	return node;
}

int main(void)
{
	int threads = omp_get_max_threads();
	char *array = omp_alloc((size_t)threads * PART, omp_high_bw_mem_alloc);

	if (!array)
		errx(1, "out of memory");

#pragma omp parallel for schedule(static, 1) ordered
	for (int thread = 0; thread < threads; thread++) {
		char *part = memset(array + (size_t)thread * PART, 1, PART);

#pragma omp ordered
		printf("thread %d: node %d\n", thread, node_of(part + PART / 2));
	}

	omp_free(array, omp_high_bw_mem_alloc);
	return 0;
}
