/* SPDX-License-Identifier: MIT */
/*
 * One freed block of each tiny size. NumPy has a cache for these too, which relies on the GIL
 * and so is faster than a tcache of the heap. Only handler.c includes this.
 */
#ifndef MEMID_PYTHON_TINY_H
#define MEMID_PYTHON_TINY_H

#include <memoryids/heap.h>
#include <sched.h>

#include "../../lib/base/util.h"
#include "../../lib/heap/classes.h"
#include "../../lib/heap/registry.h"
#include "../../lib/heap/segment.h"

#define TINY_MAX 1024

struct tiny {
	void *block;
	unsigned int arena_number;
};

static struct tiny tinies[TINY_MAX / QUANTUM + 1];

static inline struct tiny *tiny_of(size_t size)
{
	return size <= TINY_MAX ? &tinies[(size + QUANTUM - 1) / QUANTUM] : NULL;
}

/* Returns whether @block has been kept. NumPy's @size can be less than it asked for, but never more. */
static inline bool tiny_keep(void *block, size_t size)
{
	struct tiny *tiny = tiny_of(size);
	struct owner *owner = tiny && !tiny->block ? owner_of(block) : NULL;

	if (!owner || owner->arena_number == NO_ARENA || to_segment(owner)->classes[page_index(block)] == NO_CLASS)
		return false;
	*tiny = (struct tiny){ block, owner->arena_number };
	return true;
}

static inline void *tiny_reuse(struct memid_heap *heap, size_t size)
{
	struct tiny *tiny = tiny_of(size);
	void *block = tiny ? tiny->block : NULL;

	if (!block || tiny->arena_number != heap->arenas[(unsigned int)sched_getcpu() % CPU_SLOTS])
		return NULL;
	tiny->block = NULL;
	return block;
}

static inline void tiny_flush(void)
{
	for (struct tiny *tiny = tinies; tiny < tinies + ARRAY_SIZE(tinies); tiny++) {
		if (tiny->block)
			memid_heap_free(tiny->block);
		tiny->block = NULL;
	}
}

#endif
