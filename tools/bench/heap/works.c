// SPDX-License-Identifier: MIT
/* The works of the heap's benchmark, which are the same code for every allocator. */
#include <dlfcn.h>
#include <err.h>
#include <memkind.h>
#include <memoryids/heap.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "works.h"

#define MAX_THREADS	200
#define MAX_HEAPS	4
#define BATCH		1000

const struct work works[] = {
	{ "batch", "batches of 1,000 blocks of 8 to 256 bytes", BATCHES, 1, 1, BATCH, 10000000, 0, 0 },
	{ "batch-threads", "those in two threads", BATCHES, 2, 1, BATCH, 10000000, 0, 0 },
	{ "batch-heaps", "those on four heaps in turn", BATCHES, 1, 4, BATCH, 10000000, 0, 0 },
	{ "random", "10,000 blocks of 8 to 1,024 bytes, replaced at random",
	  OWN_BLOCKS, 1, 1, 10000, 10000000, 8, 7 },
	{ "random-heaps", "those on four heaps in turn", OWN_BLOCKS, 1, 4, 10000, 10000000, 8, 7 },
	{ "crowd", "200 threads replace their own blocks of 8 to 1,024 bytes, with 20 MB live",
	  OWN_BLOCKS, 200, 1, 460, 50000, 8, 7 },
	{ "crowd-8k", "those of 64 bytes to 8 KiB", OWN_BLOCKS, 200, 1, 57, 50000, 64, 7 },
	{ "crowd-64k", "those of 16 bytes to 64 KiB", OWN_BLOCKS, 200, 1, 12, 50000, 16, 12 },
	{ "crowd-shared", "200 threads replace each other's blocks of 64 bytes to 8 KiB, with 20 MB live",
	  ANY_BLOCKS, 200, 1, 57, 50000, 64, 7 },
	{ "crowd-brief", "200 threads replace their own of that size only 1,000 times each",
	  OWN_BLOCKS, 200, 1, 57, 1000, 64, 7 },
	{},
};

enum allocator { HEAP, MEMKIND, MALLOC };

static struct work work;
static struct memid_heap *heaps[MAX_HEAPS];
static char **slots;
static pthread_barrier_t barrier;

/* All this is inlined, so that each allocator is called as a program would call it. */
static __always_inline char *allocate(enum allocator allocator, struct memid_heap *heap, size_t size)
{
	char *block = allocator == HEAP ? memid_heap_malloc(heap, size) :
		      allocator == MEMKIND ? memkind_malloc(MEMKIND_REGULAR, size) : malloc(size);

	if (!block)
		errx(1, "cannot allocate %zu bytes", size);
	*block = 1;
	return block;
}

static __always_inline void release(enum allocator allocator, char *block)
{
	if (allocator == HEAP)
		memid_heap_free(block);
	else if (allocator == MEMKIND)
		memkind_free(MEMKIND_REGULAR, block);
	else
		free(block);
}

static __always_inline void make_batches(enum allocator allocator)
{
	char *blocks[BATCH];

	for (size_t pass = 0; pass < work.steps / BATCH; pass++) {
		for (size_t i = 0; i < BATCH; i++)
			blocks[i] = allocate(allocator, heaps[i % MAX_HEAPS], 8 + i * 97 % 249);
		__asm__ volatile("" : : "r"(blocks) : "memory");
		for (size_t i = 0; i < BATCH; i++)
			release(allocator, blocks[i]);
	}
}

/* A linear congruential generator, of which only the high bits are used. */
static __always_inline size_t below(uint64_t *state, size_t limit)
{
	*state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
	return (*state >> 32) * limit >> 32;
}

/* Every page is written, so that the block is resident under any allocator. */
static __always_inline char *random_block(enum allocator allocator, uint64_t *state, size_t step)
{
	size_t least = (size_t)work.least << below(state, work.doublings);
	size_t size = least + 1 + below(state, least);
	char *block = allocate(allocator, heaps[step % MAX_HEAPS], size);

	for (size_t at = 4096; at < size; at += 4096)
		block[at] = 1;
	block[size - 1] = 1;
	return block;
}

/* No thread starts to replace before all have their blocks, or frees them before all are done. */
static __always_inline void replace_blocks(enum allocator allocator, size_t thread)
{
	char **own = slots + thread * work.blocks;
	uint64_t state = thread;

	for (size_t i = 0; i < work.blocks; i++)
		own[i] = random_block(allocator, &state, i);
	pthread_barrier_wait(&barrier);
	for (size_t step = 0; step < work.steps; step++) {
		char *new = random_block(allocator, &state, step), *old;

		if (work.pattern == ANY_BLOCKS) {
			char **slot = &slots[below(&state, (size_t)work.threads * work.blocks)];

			old = __atomic_exchange_n(slot, new, __ATOMIC_ACQ_REL);
		} else {
			char **slot = &own[below(&state, work.blocks)];

			old = *slot;
			*slot = new;
		}
		release(allocator, old);
	}
	pthread_barrier_wait(&barrier);
	for (size_t i = 0; i < work.blocks; i++)
		release(allocator, own[i]);
}

static __always_inline void *run_thread(enum allocator allocator, void *number)
{
	if (work.pattern == BATCHES)
		make_batches(allocator);
	else
		replace_blocks(allocator, *(size_t *)number);
	return NULL;
}

static void *on_heap(void *number)
{
	return run_thread(HEAP, number);
}

static void *on_memkind(void *number)
{
	return run_thread(MEMKIND, number);
}

static void *on_malloc(void *number)
{
	return run_thread(MALLOC, number);
}

/* The policies differ, so that no two heaps share an arena, and any machine can serve them. */
static void get_heaps(void)
{
	for (size_t i = 0; i < MAX_HEAPS; i++) {
		size_t nth = i % work.heaps;

		heaps[i] = memid_heap_get(nth % 2 ? "ddr" : "bind:ddr", nth / 2 ? MEMID_POLICY_LAZY : 0);
		if (!heaps[i])
			errx(1, "%s", memid_heap_last_error());
	}
}

void work_run(const struct work *chosen, const char *allocator)
{
	void *(*worker)(void *) = strcmp(allocator, "memkind") ? on_malloc : on_memkind;
	pthread_t threads[MAX_THREADS];
	size_t numbers[MAX_THREADS];

	work = *chosen;
	if (!strcmp(allocator, "heap")) {
		worker = on_heap;
		get_heaps();
	} else if (!strcmp(allocator, "jemalloc") && !dlsym(RTLD_DEFAULT, "mallocx")) {
		errx(1, "malloc() does not come from jemalloc; is that installed?");
	}

	slots = calloc((size_t)work.threads * work.blocks, sizeof(*slots));
	if (!slots || pthread_barrier_init(&barrier, NULL, work.threads))
		errx(1, "cannot set up the threads");
	for (size_t i = 0; i < chosen->threads; i++) {
		numbers[i] = i;
		if (pthread_create(&threads[i], NULL, worker, &numbers[i]))
			errx(1, "cannot start a thread");
	}
	for (size_t i = 0; i < chosen->threads; i++)
		pthread_join(threads[i], NULL);
}
