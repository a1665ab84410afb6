// SPDX-License-Identifier: MIT
/*
 * One ring of memory. Its allocations are described outside it, so all of it can be
 * handed out, and their count tells a full ring from an empty one.
 *
 * Where a scope begins depends on which tasks had completed by then. Whether it fits
 * must not depend on that, so only the scope's total size decides it. If the wrap then leaves
 * no piece large enough for an allocation, the ring overflows: it gives back its free
 * pages, and the scope goes on in addresses past its end.
 */
#include <stdlib.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../os/mapping.h"
#include "cacheline.h"
#include "ring.h"

#define MIN_ALLOCS	64

/* Steps end where huge pages of this size do. Larger ones would take too much fast memory. */
#define COMMIT_STEP	((size_t)2 << 20)

#define NO_SPACE	SIZE_MAX

/* @ring is all zeroes. */
int ring_init(struct ring *ring, const struct memid_policy *policy, size_t size)
{
	size_t align = huge_page_size();

	if (!size)
		return fail(EINVAL, "a ring cannot have a size of 0");
	if (size > REGION_MAX_SIZE)
		return fail(ENOMEM, "a ring of %zu bytes is more than an address space holds", size);

	/* Then an aligned offset is an aligned address. */
	while (align <= size / 2)
		align *= 2;
	ring->size = size;
	/* Numbers start from 1, so that 0 is a hint that was never set, or no allocation. */
	ring->oldest = 1;
	ring->next = 1;
	ring->hold.first = 1;
	/* Leave space for a whole scope to overflow, at an offset that suits every alignment. */
	ring->span = round_up(size, align) + size;
	return region_init(&ring->region, policy, align);
}

/* Reserves the ring's final addresses, and commits no memory yet. */
int ring_open(struct ring *ring)
{
	return region_pin(&ring->region, ring->span);
}

void ring_destroy(struct ring *ring)
{
	region_destroy(&ring->region);
	free(ring->allocs);
}

static __attribute__((cold)) int grow_allocs(struct ring *ring)
{
	size_t length = ring->allocs ? 2 * (ring->mask + 1) : MIN_ALLOCS;
	struct allocation *allocs = NULL;

	if (length <= (size_t)1 << ALLOC_BITS)
		allocs = cacheline_alloc(length, sizeof(*allocs));
	if (!allocs)
		return fail(ENOMEM, "no memory to track %zu allocations",
			    (size_t)(ring->next - ring->oldest) + 1);

	for (uint64_t i = ring->oldest; i != ring->next; i++)
		allocs[i & (length - 1)] = *ring_at(ring, i);
	free(ring->allocs);
	ring->allocs = allocs;
	ring->mask = length - 1;
	return 0;
}

static __attribute__((cold)) int commit(struct ring *ring, size_t end)
{
	size_t ample = min_size(round_up(end, COMMIT_STEP), ring->size);

	/* What is asked for may still fit where the step does not. */
	if (end < ample && !region_commit(&ring->region, ample))
		return 0;
	return region_commit(&ring->region, end);
}

/* Where a new allocation goes in a ring that has not overflowed, or NO_SPACE. */
static size_t place(const struct ring *ring, size_t size, size_t align)
{
	size_t tail, start;

	if (ring->oldest == ring->next)
		return 0;

	tail = ring_at(ring, ring->oldest)->start;
	start = round_up(ring->head, align);
	if (ring->head <= tail)
		return start + size <= tail ? start : NO_SPACE;
	if (start + size <= ring->size)
		return start;
	return size <= tail ? 0 : NO_SPACE;
}

/* The least size of a ring that has space for the held allocations and this one. */
size_t ring_size_needed(const struct ring *ring, size_t size, size_t align)
{
	size_t start = round_up(ring->hold.total, align);

	return start + min_size(size, SIZE_MAX - start);
}

/* Gives back the whole pages between two offsets. */
static void release(struct ring *ring, size_t start, size_t end)
{
	start = round_up(start, page_size());
	end -= end % page_size();
	if (start < end && !drop_pages(ring->region.base + start, end - start))
		ring->released += end - start;
}

/* Frees the unused pages, so that an overflow takes no more memory than the ring's size. */
static void release_gaps(struct ring *ring)
{
	size_t end = ring->head;

	for (uint64_t number = ring->oldest; number != ring->next; number++) {
		const struct allocation *alloc = ring_at(ring, number);

		if (alloc->start < end) {
			release(ring, end, ring->size);
			end = 0;
		}
		release(ring, end, alloc->start);
		end = alloc->start + alloc->size;
	}
}

/* Where an allocation goes that place() cannot serve. NO_SPACE comes with @full or an error. */
static size_t place_overflow(struct ring *ring, size_t align, bool *full)
{
	if (ring->oldest == ring->next) {
		/* Its pages have gaps, and a region commits only at its end. */
		region_shrink(&ring->region, 0);
		ring->overflowed = false;
		ring->released = 0;
		return 0;
	}

	*full = ring->oldest != ring->hold.first;
	if (*full)
		return NO_SPACE;

	if (!ring->overflowed) {
		if (region_commit(&ring->region, ring->size))
			return NO_SPACE;
		release_gaps(ring);
		ring->overflowed = true;
	}
	return round_up(max_size(ring->head, ring->size), align);
}

/* How far the allocations can go on from one that is about to begin at @start. */
static size_t limit_from(const struct ring *ring, size_t start)
{
	size_t tail = ring->oldest == ring->next ? 0 : ring_at(ring, ring->oldest)->start;

	if (ring->overflowed)
		return 0;
	return min_size(start < tail ? tail : ring->size, ring->region.committed);
}

/*
 * Allocates @size bytes, not 0, for the scope at @depth. Returns NULL with @full or an
 * error. If ring_size_needed() is within its size, a full ring has space once tasks complete.
 */
void *ring_alloc(struct ring *ring, size_t size, size_t align, uint64_t depth, bool *full)
{
	size_t start;

	*full = ring_size_needed(ring, size, align) > ring->size;
	if (*full)
		return NULL;

	/* What follows may give pages back, and then fail. */
	ring->limit = 0;
	start = ring->overflowed ? NO_SPACE : place(ring, size, align);
	if (start == NO_SPACE)
		start = place_overflow(ring, align, full);
	if (start == NO_SPACE)
		return NULL;
	if (!ring_has_free_record(ring) && grow_allocs(ring))
		return NULL;
	if (start + size > ring->region.committed && commit(ring, start + size))
		return NULL;

	ring->limit = limit_from(ring, start);
	return ring_add(ring, start, size, align, depth);
}

/* A number that rises from the oldest allocation to the newest. Those of an overflow come last. */
static size_t rank(const struct ring *ring, size_t tail, size_t offset)
{
	return offset >= ring->size && tail < ring->size ? offset : ring_distance(ring, tail, offset);
}

/*
 * The number of the last allocation that starts at or before @offset, going round
 * from the oldest. The ring is not empty. Bisection alone would take a cache
 * miss for each doubling of the allocations, so guess by proportion and widen.
 */
static uint64_t search(const struct ring *ring, size_t offset)
{
	size_t tail = ring_at(ring, ring->oldest)->start, count = ring->next - ring->oldest;
	size_t wanted = rank(ring, tail, offset), low = 0, high = count;
	double share = (double)wanted * (double)count / (double)ring_used(ring);
	size_t probe = share < (double)count ? (size_t)share : count - 1;

	for (size_t step = 1; high - low > 1; step *= 2) {
		const struct allocation *alloc = ring_at(ring, ring->oldest + probe);

		if (alloc_holds(alloc, offset))
			return ring->oldest + probe;
		if (rank(ring, tail, alloc->start) <= wanted) {
			low = probe;
			probe += min_size(step, (high - low) / 2);
		} else {
			high = probe;
			probe -= min_size(step, (high - low) / 2);
		}
		step = min_size(step, count);
	}
	return ring->oldest + low;
}

/* The number of the allocation that holds the byte at @offset, or 0. */
uint64_t ring_find(struct ring *ring, uint64_t offset)
{
	uint64_t *hint = ring_hint(ring, offset);

	if (*hint >= ring->oldest && alloc_holds(ring_at(ring, *hint), offset))
		return *hint;
	if (offset >= ring->span || ring->oldest == ring->next)
		return 0;

	*hint = search(ring, offset);
	return alloc_holds(ring_at(ring, *hint), offset) ? *hint : 0;
}
