/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_RUN_H
#define MEMID_HEAP_RUN_H

#include <sys/queue.h>

#include "segment.h"

/* Four lists to each doubling, up to a whole segment. */
#define NR_RUN_LISTS 53

struct slab;

/**
 * struct run - neighbouring pages of a segment: a large block, a slab, or free
 * @link: in a list of free runs
 * @segment: where it lies
 * @extent: its offsets there, which are multiples of RUN_PAGE
 * @is_free: whether it is in such a list. No two free runs are neighbours.
 * @slab: the slab that it holds, or NULL
 */
struct run {
	LIST_ENTRY(run) link;
	struct segment *segment;
	struct extent extent;
	bool is_free;
	struct slab *slab;
};

LIST_HEAD(run_list, run);

static inline char *run_address(const struct run *run)
{
	return run->segment->base + run->extent.start;
}

static inline size_t run_size(const struct run *run)
{
	return run->extent.end - run->extent.start;
}

/* Sizes and alignments are multiples of RUN_PAGE, and their sum is at most SEGMENT_SIZE. */
struct run *run_alloc(struct arena *arena, size_t size, size_t align, bool zero);
bool run_resize(struct run *run, size_t size);
void run_free(struct run *run);
void runs_purge(struct arena *arena, uint32_t freed_before);

#endif
