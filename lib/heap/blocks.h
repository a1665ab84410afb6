/* SPDX-License-Identifier: MIT */
/* The blocks of a heap. The fast paths are inline, and reach no further than a tcache. */
#ifndef MEMID_HEAP_BLOCKS_H
#define MEMID_HEAP_BLOCKS_H

#include <string.h>

#include "registry.h"
#include "segment.h"
#include "thread.h"

/* The block is all zeroes. */
#define BLOCK_ZERO	(1U << 0)

/* It asks for transparent huge pages. So that the advice ends with it, it is a huge allocation. */
#define BLOCK_THP	(1U << 1)

void *blocks_alloc(struct memid_heap *heap, size_t size, size_t align, unsigned int flags);
void *blocks_realloc(struct memid_heap *heap, void *ptr, size_t size);
void blocks_free_slow(void *ptr);
size_t blocks_size(const void *ptr);
const struct heap_tag *blocks_tag(const void *ptr);
void blocks_trim(void);

/*
 * The thread's tcache of the arena that @heap means on this CPU, or one that is empty. The way
 * from the CPU to its arena only confirms the latest answer, so the processor need not wait for it.
 */
static inline struct tcache *fast_tcache(const struct memid_heap *heap)
{
	uint32_t cpu = __atomic_load_n(this_thread.cpu, __ATOMIC_RELAXED) % CPU_SLOTS;
	unsigned int number = atomic_load_explicit(&heap->arenas[cpu], memory_order_relaxed);
	struct tcache **latest = &this_thread.latest[heap->slot];

	if (unlikely((*latest)->arena_number != number))
		*latest = this_thread.tcaches[number] ?: &empty_tcache;
	return *latest;
}

static inline bool fast_alloc(const struct memid_heap *heap, size_t size, void **block)
{
	return likely(size <= SMALL_MAX) && tcache_pop(fast_tcache(heap), class_of_size(size), block);
}

static inline void *blocks_malloc(struct memid_heap *heap, size_t size)
{
	void *block;

	return fast_alloc(heap, size, &block) ? block : blocks_alloc(heap, size, 0, 0);
}

static inline void *blocks_calloc(struct memid_heap *heap, size_t size)
{
	void *block;

	return fast_alloc(heap, size, &block) ? memset(block, 0, size) : blocks_alloc(heap, size, 0, BLOCK_ZERO);
}

/* Only a segment leads to a tcache, and there the bin of a large block is always full. */
static inline bool fast_free(void *ptr)
{
	struct owners_leaf *leaf = leaf_of(ptr);
	size_t index = index_in_leaf(ptr);
	struct tcache *tcache;

	if (unlikely(!leaf))
		return false;
	tcache = this_thread.tcaches[atomic_load_explicit(&leaf->arena_numbers[index], memory_order_relaxed)];
	return likely(tcache) && tcache_push(tcache, to_segment(leaf->owners[index])->classes[page_index(ptr)], ptr);
}

static inline void blocks_free(void *ptr)
{
	if (!fast_free(ptr))
		blocks_free_slow(ptr);
}

#endif
