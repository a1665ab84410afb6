/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_RING_H
#define MEMID_RINGS_RING_H

#include "../vm/region.h"
#include "tasks.h"

#define HINT_BITS	10

/* This many low bits of an allocation's number are unique within its ring. */
#define ALLOC_BITS	30

/**
 * struct allocation - one allocation from a ring
 * @start: its offset in the ring
 * @end: the offset just past it
 * @writer: the latest task of its own depth to write all of it, or NO_TASK
 * @pins: the number of its newest pin. Each task that uses it, except @writer, has a pin.
 * @own_modes: the modes of the accesses to it in its ring's map
 * @foreign_modes: the same for the fallback map
 *
 * Most accesses are to a whole allocation. For those, this record is the bucket.
 */
struct allocation {
	size_t start;
	size_t end;
	int64_t writer;
	uint32_t pins;
	uint8_t own_modes;
	uint8_t foreign_modes;
};

/**
 * struct hold - the allocations that no completion can free
 * @depth: that of the open scope that made the first of them; 0 if there are none
 * @first: its number. In a shared ring, deeper scopes' allocations are held behind it.
 * @total: where they would end if the first began at offset 0; 0 if there are none
 */
struct hold {
	uint64_t depth;
	size_t first;
	size_t total;
};

/**
 * struct ring - memory that is reclaimed in the order in which it was allocated
 * @allocs: a circular queue, indexed by the low bits of an allocation's number
 * @mask: its length, less 1
 * @oldest: the number of the oldest allocation
 * @next: the number of the next; the same as @oldest in an empty ring
 * @head: the end of the newest allocation
 * @size: the bytes that it holds
 * @span: the bytes of its addresses. Those from @size on are for an overflow.
 * @peak: the most that have been in use
 * @hold: the allocations of open scopes
 * @overflowed: whether it has overflowed, and not started over since
 * @released: the bytes below @size that it gave back for that
 * @region: the memory, which has no address until ring_open()
 * @hints: by a hash of an offset, the low bits of the number of its allocation when last seen
 */
struct ring {
	struct allocation *allocs;
	size_t mask;
	size_t oldest;
	size_t next;
	size_t head;
	size_t size;
	size_t span;
	size_t peak;
	struct hold hold;
	bool overflowed;
	size_t released;
	struct region region;
	uint32_t hints[1 << HINT_BITS];
};

int ring_init(struct ring *ring, const struct memid_policy *policy, size_t size);
int ring_open(struct ring *ring);
void ring_destroy(struct ring *ring);
void *ring_alloc(struct ring *ring, size_t size, size_t align, uint64_t depth, bool *full);
size_t ring_size_needed(const struct ring *ring, size_t size, size_t align);
size_t ring_used(const struct ring *ring);
size_t ring_search(const struct ring *ring, size_t offset);

static inline struct allocation *ring_at(const struct ring *ring, size_t number)
{
	return &ring->allocs[number & ring->mask];
}

/* The allocations before this one wait only for tasks. */
static inline size_t ring_first_held(const struct ring *ring)
{
	return ring->hold.depth ? ring->hold.first : ring->next;
}

/* Whether any of the addresses from @first to @last lies in @ring. */
static inline bool ring_meets(const struct ring *ring, uint64_t first, uint64_t last)
{
	uint64_t base = (uintptr_t)ring->region.base;

	return base && last >= base && first < base + ring->span;
}

static inline uint32_t *ring_hint(struct ring *ring, uint64_t offset)
{
	return &ring->hints[offset * 0x9e3779b97f4a7c15ULL >> (64 - HINT_BITS)];
}

/* Finds the allocation that holds the byte at @offset, and the low bits of its number. */
static inline struct allocation *ring_find(struct ring *ring, uint64_t offset, uint32_t *number)
{
	uint32_t *hint = ring_hint(ring, offset);
	struct allocation *alloc;

	if (*hint - (uint32_t)ring->oldest < ring->next - ring->oldest) {
		alloc = ring_at(ring, *hint);
		*number = *hint;
		if (offset >= alloc->start && offset < alloc->end)
			return alloc;
	}
	if (offset >= ring->span || ring->oldest == ring->next)
		return NULL;

	*number = ring_search(ring, offset);
	*hint = *number;
	alloc = ring_at(ring, *number);
	return offset >= alloc->start && offset < alloc->end ? alloc : NULL;
}

#endif
