/* SPDX-License-Identifier: MIT */
/* The blocks of a heap. The fast paths are inline, and reach no further than a tcache. */
#ifndef MEMID_HEAP_BLOCKS_H
#define MEMID_HEAP_BLOCKS_H

#include <string.h>

#include "registry.h"
#include "segment.h"
#include "thread.h"

#define likely(condition) __builtin_expect(!!(condition), 1)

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

/* The bin that has a block for the request, or NULL. */
static inline struct bin *fast_bin(struct memid_heap *heap, size_t size)
{
	uint32_t cpu = __atomic_load_n(this_thread.cpu, __ATOMIC_RELAXED) % CPU_SLOTS;
	unsigned int number = atomic_load_explicit(&heap->arenas[cpu], memory_order_relaxed);
	struct tcache *tcache = this_thread.tcaches[number];

	if (likely(tcache) && likely(size <= SMALL_MAX)) {
		struct bin *bin = &tcache->bins[class_of_size(size)];

		if (likely(!bin_is_empty(bin)))
			return bin;
	}
	return NULL;
}

static inline void *blocks_malloc(struct memid_heap *heap, size_t size)
{
	struct bin *bin = fast_bin(heap, size);

	return likely(bin) ? bin_pop(bin) : blocks_alloc(heap, size, 0, 0);
}

static inline void *blocks_calloc(struct memid_heap *heap, size_t size)
{
	struct bin *bin = fast_bin(heap, size);

	return likely(bin) ? memset(bin_pop(bin), 0, size) : blocks_alloc(heap, size, 0, BLOCK_ZERO);
}

/* Huge and large blocks take the slow path: one has no tcache, the other's bin is always full. */
static inline void blocks_free(void *ptr)
{
	struct owner *owner = owner_of(ptr);
	struct tcache *tcache = likely(owner) ? this_thread.tcaches[owner->arena_number] : NULL;

	if (likely(tcache) && likely(--this_thread.fast_frees >= 0)) {
		struct bin *bin = &tcache->bins[to_segment(owner)->classes[page_index(ptr)]];

		if (likely(!bin_is_full(bin))) {
			bin_push(bin, ptr);
			return;
		}
	}
	blocks_free_slow(ptr);
}

#endif
