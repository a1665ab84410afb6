// SPDX-License-Identifier: MIT
/* Thread caches, which trade small blocks with the slabs in batches. */
#include <string.h>

#include "../base/util.h"
#include "arena.h"
#include "fail.h"
#include "slab.h"
#include "tcache.h"

/* With a power of two, the slots in use of all bins would compete for the same sets of the cache. */
#define MAX_BIN_BLOCKS	200
#define MAX_BIN_BYTES	((size_t)64 << 10)

_Static_assert(NR_CLASSES * MAX_BIN_BLOCKS <= UINT16_MAX, "a bin has 16 bits for the number of a slot");

struct tcache empty_tcache;

static size_t capacity_of(unsigned int class)
{
	return min_size(MAX_BIN_BLOCKS, MAX_BIN_BYTES / class_sizes[class]);
}

struct tcache *tcache_new(struct arena *arena)
{
	struct tcache *tcache;
	size_t count = 0;

	for (unsigned int class = 1; class < NR_CLASSES; class++)
		count += capacity_of(class);
	tcache = metadata_new(sizeof(*tcache) + count * sizeof(void *));
	if (!tcache)
		return NULL;

	tcache->arena = arena;
	tcache->arena_number = arena->number;
	for (unsigned int class = 1; class < NR_CLASSES; class++) {
		uint16_t bottom = tcache->bins[class - 1].limit;

		tcache->bins[class] = (struct bin){ bottom, bottom, (uint16_t)(bottom + capacity_of(class)) };
	}
	return tcache;
}

/* A refill adds a quarter to those before it, so that a thread holds little more than it has needed. */
static void refill(struct tcache *tcache, unsigned int shard_nr, unsigned int class)
{
	struct bin *bin = &tcache->bins[class];
	size_t batch = min_size(tcache->taken[class] / 4 + 1, capacity_of(class) / 2);
	size_t count = slabs_take(tcache->arena, shard_nr, class, &tcache->slots[bin->bottom], batch);

	bin->state += (uint32_t)count;
	tcache->taken[class] = (uint16_t)min_size(tcache->taken[class] + count, UINT16_MAX);
}

void *tcache_alloc(struct tcache *tcache, unsigned int shard_nr, unsigned int class)
{
	void *block = NULL;

	if (!tcache_pop(tcache, class, &block)) {
		refill(tcache, shard_nr, class);
		tcache_pop(tcache, class, &block);
	}
	return block;
}

static void flush_oldest(struct tcache *tcache, struct bin *bin, size_t count)
{
	void **bottom = &tcache->slots[bin->bottom];

	slabs_give(bottom, count);
	bin->state -= (uint32_t)count;
	memmove(bottom, bottom + count, (size_t)(bin_top(bin) - bin->bottom) * sizeof(void *));
}

void tcache_free(struct tcache *tcache, unsigned int class, void *block)
{
	struct bin *bin = &tcache->bins[class];

	if (bin_top(bin) == bin->limit)
		flush_oldest(tcache, bin, capacity_of(class) / 2);
	tcache->slots[bin_top(bin)] = block;
	bin->state += ONE_PUSH + 1;
}

void tcache_flush(struct tcache *tcache)
{
	for (struct bin *bin = &tcache->bins[1]; bin < &tcache->bins[NR_CLASSES]; bin++)
		flush_oldest(tcache, bin, (size_t)(bin_top(bin) - bin->bottom));
	memset(tcache->taken, 0, sizeof(tcache->taken));
}
