// SPDX-License-Identifier: MIT
/* Thread caches, which trade small blocks with the slabs in batches. */
#include <string.h>

#include "../base/util.h"
#include "fail.h"
#include "slab.h"
#include "tcache.h"

#define MAX_BIN_BLOCKS	256
#define MAX_BIN_BYTES	((size_t)64 << 10)

static size_t capacity_of(unsigned int class)
{
	return min_size(MAX_BIN_BLOCKS, MAX_BIN_BYTES / class_sizes[class]);
}

struct tcache *tcache_new(struct arena *arena)
{
	struct tcache *tcache;
	size_t count = 0;
	void **slot;

	for (unsigned int class = 1; class < NR_CLASSES; class++)
		count += capacity_of(class);
	tcache = metadata_new(sizeof(*tcache) + count * sizeof(void *));
	if (!tcache)
		return NULL;

	tcache->arena = arena;
	slot = tcache->slots;
	for (unsigned int class = 1; class < NR_CLASSES; class++) {
		tcache->bins[class] = (struct bin){ slot, slot, slot + capacity_of(class), 0 };
		slot = tcache->bins[class].limit;
	}
	return tcache;
}

/* Batches start at one block and double, so that a thread that needs few holds few. */
void *tcache_alloc(struct tcache *tcache, unsigned int shard_nr, unsigned int class)
{
	struct bin *bin = &tcache->bins[class];

	if (bin_is_empty(bin)) {
		bin->batch = min_size(2 * bin->batch ?: 1, capacity_of(class) / 2);
		bin->top += slabs_take(tcache->arena, shard_nr, class, bin->bottom, bin->batch);
	}
	return bin_is_empty(bin) ? NULL : bin_pop(bin);
}

static void flush_oldest(struct bin *bin, size_t count)
{
	slabs_give(bin->bottom, count);
	bin->top -= count;
	memmove(bin->bottom, bin->bottom + count, (size_t)(bin->top - bin->bottom) * sizeof(void *));
}

void tcache_free(struct tcache *tcache, unsigned int class, void *block)
{
	struct bin *bin = &tcache->bins[class];

	if (bin_is_full(bin))
		flush_oldest(bin, capacity_of(class) / 2);
	bin_push(bin, block);
}

void tcache_flush(struct tcache *tcache)
{
	for (struct bin *bin = &tcache->bins[1]; bin < &tcache->bins[NR_CLASSES]; bin++) {
		flush_oldest(bin, (size_t)(bin->top - bin->bottom));
		bin->batch = 0;
	}
}
