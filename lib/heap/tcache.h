/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_TCACHE_H
#define MEMID_HEAP_TCACHE_H

#include <stdbool.h>

#include "classes.h"

struct arena;

/**
 * struct bin - a stack of free blocks of one size class
 * @top: the slot above the latest block
 * @bottom: the first slot
 * @limit: the slot above the last
 * @batch: how many blocks the latest refill asked for
 */
struct bin {
	void **top;
	void **bottom;
	void **limit;
	size_t batch;
};

/**
 * struct tcache - one thread's free small blocks of one arena
 * @bins: by class. That of NO_CLASS has no slots.
 * @arena: where the blocks come from
 * @next: the thread's next tcache
 * @slots: those of all bins
 */
struct tcache {
	struct bin bins[NR_CLASSES];
	struct arena *arena;
	struct tcache *next;
	void *slots[];
};

static inline bool bin_is_empty(const struct bin *bin)
{
	return bin->top == bin->bottom;
}

static inline bool bin_is_full(const struct bin *bin)
{
	return bin->top == bin->limit;
}

static inline void *bin_pop(struct bin *bin)
{
	return *--bin->top;
}

static inline void bin_push(struct bin *bin, void *block)
{
	*bin->top++ = block;
}

struct tcache *tcache_new(struct arena *arena);
void *tcache_alloc(struct tcache *tcache, unsigned int shard_nr, unsigned int class);
void tcache_free(struct tcache *tcache, unsigned int class, void *block);
void tcache_flush(struct tcache *tcache);

#endif
