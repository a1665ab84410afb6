/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_RING_H
#define MEMID_RINGS_RING_H

#include "../region.h"

/**
 * struct block - one allocation
 * @start: its offset in the ring
 * @end: the offset just past it
 * @pins: how many accesses to it belong to tasks that have not been collected
 * @own_modes: the modes of the accesses to it in its ring's map
 * @foreign_modes: the same for the fallback map
 */
struct block {
	size_t start;
	size_t end;
	size_t pins;
	unsigned int own_modes;
	unsigned int foreign_modes;
};

/**
 * struct hold - the blocks that no completion can free
 * @depth: that of the open scope that made the first of them; 0 if there are none
 * @first: its number. In a shared ring, deeper scopes' blocks are held behind it.
 * @from_empty: whether the ring was empty before it
 * @packed: the bytes that they would take in an empty ring
 * @max_size: the largest of their sizes
 * @max_align: the largest of their alignments
 */
struct hold {
	uint64_t depth;
	size_t first;
	bool from_empty;
	size_t packed;
	size_t max_size;
	size_t max_align;
};

/**
 * struct ring - memory that is reclaimed in the order in which it was allocated
 * @blocks: a circular queue, indexed by the low bits of a block's number
 * @mask: its length, less 1
 * @oldest: the number of the oldest block
 * @next: the number of the next; the same as @oldest in an empty ring
 * @size: the bytes that it holds
 * @peak: the most that have been in use
 * @hold: what open scopes keep
 * @region: the memory, which has no address until ring_open()
 */
struct ring {
	struct block *blocks;
	size_t mask;
	size_t oldest;
	size_t next;
	size_t size;
	size_t peak;
	struct hold hold;
	struct region region;
};

int ring_init(struct ring *ring, const struct memid_policy *policy, size_t size);
int ring_open(struct ring *ring);
void ring_destroy(struct ring *ring);
void *ring_alloc(struct ring *ring, size_t size, size_t align, uint64_t depth, bool *full);
bool ring_can_ever_fit(const struct ring *ring, size_t size, size_t align);
size_t ring_size_needed(const struct ring *ring, size_t size, size_t align);
size_t ring_used(const struct ring *ring);
size_t ring_search(const struct ring *ring, size_t offset);

static inline struct block *ring_block(const struct ring *ring, size_t number)
{
	return &ring->blocks[number & ring->mask];
}

static inline void ring_reclaim(struct ring *ring)
{
	size_t limit = ring->hold.depth ? ring->hold.first : ring->next;

	while (ring->oldest != limit && !ring_block(ring, ring->oldest)->pins)
		ring->oldest++;
}

/* Whether any of the addresses from @first to @last lies in @ring. */
static inline bool ring_meets(const struct ring *ring, uint64_t first, uint64_t last)
{
	uint64_t base = (uintptr_t)ring->region.base;

	return base && last >= base && first < base + ring->size;
}

/* Finds the block that holds all the addresses from @first to @last. */
static inline bool ring_find(const struct ring *ring, uint64_t first, uint64_t last, size_t *number)
{
	uint64_t base = (uintptr_t)ring->region.base;
	const struct block *block;

	if (first < base || ring->oldest == ring->next)
		return false;

	/* Most tasks use what has just been allocated. */
	*number = ring->next - 1;
	block = ring_block(ring, *number);
	if (first - base >= block->start && last - base < block->end)
		return true;

	*number = ring_search(ring, first - base);
	block = ring_block(ring, *number);
	return first - base >= block->start && last - base < block->end;
}

#endif
