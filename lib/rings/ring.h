/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_RING_H
#define MEMID_RINGS_RING_H

#include "../base/util.h"
#include "../vm/region.h"
#include "tasks.h"

/* There is a hint for each remainder by the largest prime below 2^HINT_BITS. */
#define HINT_BITS	12
#define HINT_PRIME	4093

/* This many low bits of an allocation's number are unique within its ring. */
#define ALLOC_BITS	30

/**
 * struct allocation - one allocation from a ring
 * @start: its offset in the ring
 * @size: its bytes
 * @writer: the latest task of its own depth to write all of it, or NO_TASK
 * @pins: the number of its newest pin. Each task that uses it, except @writer, has a pin.
 * @own_modes: the modes of the accesses to it in its ring's map
 * @foreign_modes: the same for the fallback map
 *
 * Most accesses are to a whole allocation. For those, this record is the bucket.
 */
struct allocation {
	size_t start;
	size_t size;
	int64_t writer;
	uint32_t pins;
	uint8_t own_modes;
	uint8_t foreign_modes;
};

/**
 * struct hold - the allocations that no completion can free
 * @first: the number of the first, or of the ring's next if there are none. In a shared
 *	ring, deeper scopes' allocations are held behind it.
 * @depth: that of the open scope that made it; 0 if there are none
 * @total: where they would end if the first began at offset 0; 0 if there are none
 */
struct hold {
	uint64_t first;
	uint64_t depth;
	size_t total;
};

/**
 * struct ring - memory that is reclaimed in the order in which it was allocated
 * @allocs: a circular queue, indexed by the low bits of an allocation's number
 * @mask: its length, less 1
 * @oldest: the number of the oldest allocation
 * @next: the number of the next; the same as @oldest in an empty ring
 * @head: the end of the newest allocation; 0 in an empty ring
 * @limit: the bytes from @head up to here are known to be free and committed
 * @size: the bytes that it holds
 * @span: the bytes of its addresses. Those from @size on are for an overflow.
 * @peak: the most that were in use before a reclaim
 * @hold: the allocations of open scopes
 * @overflowed: whether it has overflowed, and not started over since
 * @released: the bytes below @size that it gave back for that
 * @region: the memory, which has no address until ring_open()
 * @hints: by a hash of an offset, the number of its allocation when last seen
 */
struct ring {
	struct allocation *allocs;
	size_t mask;
	uint64_t oldest;
	uint64_t next;
	size_t head;
	size_t limit;
	size_t size;
	size_t span;
	size_t peak;
	struct hold hold;
	bool overflowed;
	size_t released;
	struct region region;
	uint64_t hints[1 << HINT_BITS];
};

int ring_init(struct ring *ring, const struct memid_policy *policy, size_t size);
int ring_open(struct ring *ring);
void ring_destroy(struct ring *ring);
void *ring_alloc(struct ring *ring, size_t size, size_t align, uint64_t depth, bool *full);
size_t ring_size_needed(const struct ring *ring, size_t size, size_t align);
uint64_t ring_find(struct ring *ring, uint64_t offset);

static inline struct allocation *ring_at(const struct ring *ring, uint64_t number)
{
	return &ring->allocs[number & ring->mask];
}

/* How far @offset lies ahead of the oldest allocation, which starts at @tail. */
static inline size_t ring_distance(const struct ring *ring, size_t tail, size_t offset)
{
	return offset >= tail ? offset - tail : offset + ring->size - tail;
}

static inline size_t ring_used(const struct ring *ring)
{
	if (ring->oldest == ring->next)
		return 0;
	if (ring->overflowed)
		return ring->size;
	return ring_distance(ring, ring_at(ring, ring->oldest)->start, ring->head - 1) + 1;
}

static inline size_t ring_peak(const struct ring *ring)
{
	return max_size(ring->peak, ring_used(ring));
}

/* Frees the allocations before number @oldest. An empty ring starts over. */
static inline void ring_reclaim(struct ring *ring, uint64_t oldest)
{
	ring->peak = ring_peak(ring);
	ring->oldest = oldest;
	if (oldest == ring->next)
		ring->head = 0;
}

/* Whether any of the addresses from @first to @last lies in @ring. */
static inline bool ring_meets(const struct ring *ring, uint64_t first, uint64_t last)
{
	uint64_t base = (uintptr_t)ring->region.base;

	return base && last >= base && first < base + ring->span;
}

/*
 * The top bits of the product follow the remainder of @offset by the prime. So
 * allocations of one size have a hint each, until there are as many as that.
 */
static inline uint64_t *ring_hint(struct ring *ring, uint64_t offset)
{
	return &ring->hints[offset * (UINT64_MAX / HINT_PRIME + 1) >> (64 - HINT_BITS)];
}

static inline bool ring_has_free_record(const struct ring *ring)
{
	return ring->next - ring->oldest < ring->mask;
}

/* Whether an allocation can simply follow the newest. One of 0 bytes cannot. */
static inline bool ring_fits_at_head(const struct ring *ring, size_t size, size_t align)
{
	return size - 1 < ring->limit && round_up(ring->head, align) + size <= ring->limit &&
	       round_up(ring->hold.total, align) + size <= ring->size && ring_has_free_record(ring);
}

/* Allocates at the first aligned offset from @from, where the caller has found space. */
static inline void *ring_add(struct ring *ring, size_t from, size_t size, size_t align,
			     uint64_t depth)
{
	size_t start = round_up(from, align);
	uint64_t number = ring->next;

	ring->hold.total = round_up(ring->hold.total, align) + size;
	if (!ring->hold.depth)
		ring->hold.depth = depth;
	ring->next++;
	ring->head = start + size;
	*ring_hint(ring, start) = number;
	*ring_at(ring, number) = (struct allocation){ .start = start, .size = size,
						      .writer = NO_TASK };
	return ring->region.base + start;
}

static inline bool alloc_holds(const struct allocation *alloc, uint64_t offset)
{
	return offset - alloc->start < alloc->size;
}

#endif
