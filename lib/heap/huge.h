/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_HUGE_H
#define MEMID_HEAP_HUGE_H

#include "owners.h"

/* Where glibc, too, stops keeping freed blocks. */
#define HUGE_MIN ((size_t)32 << 20)

struct arena;
struct memid_heap;

/* The pages of a bare block are neither bound nor populated: whoever asked for it places them. */
enum huge_mode { HUGE_PLACED, HUGE_PLACED_WITH_THP, HUGE_BARE };

/**
 * struct huge - a block that has a mapping of its own
 * @owner: first, as owner_of() leads here
 * @heap: where it came from
 * @arena: whose policy its pages follow
 * @base: the start of the mapping. The rest are offsets from here.
 * @start: where the block begins
 * @end: where the block and the pages end
 * @reserved: where the mapping ends
 * @mode: how it gets its pages
 */
struct huge {
	struct owner owner;
	const struct memid_heap *heap;
	const struct arena *arena;
	char *base;
	size_t start;
	size_t end;
	size_t reserved;
	enum huge_mode mode;
};

static inline struct huge *to_huge(struct owner *owner)
{
	return (struct huge *)owner;
}

static inline char *huge_address(const struct huge *huge)
{
	return huge->base + huge->start;
}

static inline size_t huge_size(const struct huge *huge)
{
	return huge->end - huge->start;
}

void *huge_alloc(struct memid_heap *heap, size_t size, size_t align, enum huge_mode mode);
void *huge_resize(struct huge *huge, size_t size);
void huge_free(struct huge *huge);

#endif
