/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_TCACHE_H
#define MEMID_HEAP_TCACHE_H

#include <stdbool.h>

#include "../base/util.h"
#include "classes.h"

struct arena;

/* What a push adds to the high bits of a bin's state, which therefore overflow at every 256th. */
#define ONE_PUSH ((uint32_t)1 << 24)

/**
 * struct bin - a stack of free blocks of one size class, in a range of its tcache's slots
 * @state: in the low 16 bits the slot above the latest block, and in the high ones a count
 *	of pushes. A counter of its own would cost a tenth of the speed.
 * @bottom: the first slot
 * @limit: the slot above the last
 */
struct bin {
	uint32_t state;
	uint16_t bottom;
	uint16_t limit;
};

/**
 * struct tcache - one thread's free small blocks of one arena
 * @bins: by class. That of NO_CLASS has no slots.
 * @arena_number: that of @arena
 * @arena: where the blocks come from
 * @next: the thread's next tcache
 * @taken: how many blocks the refills of each bin have brought since the latest flush, up to a cap
 * @slots: those of all bins
 */
struct tcache {
	struct bin bins[NR_CLASSES];
	unsigned int arena_number;
	struct arena *arena;
	struct tcache *next;
	uint16_t taken[NR_CLASSES];
	void *slots[];
};

static inline uint16_t bin_top(const struct bin *bin)
{
	return (uint16_t)bin->state;
}

/* Returns false if the bin is empty. */
static inline bool tcache_pop(struct tcache *tcache, size_t class, void **block)
{
	struct bin *bin = &tcache->bins[class];

	if (unlikely(bin_top(bin) == bin->bottom))
		return false;
	bin->state--;
	*block = tcache->slots[bin_top(bin)];
	return true;
}

/* Returns false if the bin is full, and at every 256th push, so that the thread reads the clock. */
static inline bool tcache_push(struct tcache *tcache, size_t class, void *block)
{
	struct bin *bin = &tcache->bins[class];
	uint16_t top = bin_top(bin);
	uint32_t state;

	if (unlikely(top == bin->limit) || unlikely(__builtin_add_overflow(bin->state, ONE_PUSH + 1, &state)))
		return false;
	bin->state = state;
	tcache->slots[top] = block;
	return true;
}

/* It has no slots and no arena, and nothing writes to it. */
extern struct tcache empty_tcache __attribute__((visibility("hidden")));

struct tcache *tcache_new(struct arena *arena);
void *tcache_alloc(struct tcache *tcache, unsigned int shard_nr, unsigned int class);
void tcache_free(struct tcache *tcache, unsigned int class, void *block);
void tcache_flush(struct tcache *tcache);

#endif
