/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_SEGMENT_H
#define MEMID_HEAP_SEGMENT_H

#include <stdbool.h>

#include "../base/clock.h"
#include "owners.h"

/* The unit of runs. It need not be the kernel's page, as only chunks reach the kernel. */
#define RUN_PAGE		((size_t)4 << 10)
#define SEGMENT_PAGES		(SEGMENT_SIZE / RUN_PAGE)

/*
 * A bind costs as much as many faults, so populate in large chunks. A lazy chunk is the largest
 * base page of any kernel.
 */
#define POPULATED_CHUNK	((size_t)2 << 20)
#define LAZY_CHUNK	((size_t)64 << 10)

struct arena;
struct run;

/**
 * struct chunk - a commit chunk: the unit in which a segment is populated and purged
 * @freed: the second in which a part of it was last freed
 * @committed: whether it may be used. If not, it lies within one run and reads as zeroes.
 */
struct chunk {
	uint32_t freed;
	bool committed;
};

/**
 * struct segment - SEGMENT_SIZE bytes of address space, which runs cover without a gap
 * @owner: first, as owner_of() leads here
 * @arena: whose it is
 * @base: its start
 * @classes: the size class of each page of a slab, and NO_CLASS for the others
 * @runs: the run of each page that is a run's first or last or lies in a slab, or else NULL
 * @chunks: SEGMENT_SIZE divided by the chunk size of the arena
 */
struct segment {
	struct owner owner;
	struct arena *arena;
	char *base;
	uint8_t classes[SEGMENT_PAGES];
	struct run *runs[SEGMENT_PAGES];
	struct chunk chunks[];
};

/* The offsets [@start, @end) of a segment. */
struct extent {
	size_t start;
	size_t end;
};

static inline struct segment *to_segment(struct owner *owner)
{
	return (struct segment *)owner;
}

static inline size_t page_index(const void *ptr)
{
	return (uintptr_t)ptr % SEGMENT_SIZE / RUN_PAGE;
}

static inline uint32_t this_second(void)
{
	return (uint32_t)(nanoseconds(CLOCK_MONOTONIC_COARSE) / SECOND);
}

struct segment *segment_new(struct arena *arena);
void segment_free(struct segment *segment);
int segment_commit(struct segment *segment, struct extent extent, bool zero);

/* The caller holds the arena's lock, and @extent is free. */
bool segment_is_committed(const struct segment *segment, struct extent extent);
struct extent segment_widen(const struct segment *segment, struct extent extent);
void segment_note_free(struct segment *segment, struct extent extent);
bool segment_purge(struct segment *segment, struct extent extent, uint32_t freed_before);

#endif
