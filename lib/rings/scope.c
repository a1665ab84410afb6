// SPDX-License-Identifier: MIT
/* Scopes, and allocation from the ring of the innermost. */
#include <stdalign.h>

#include "../base/util.h"
#include "rings.h"

#define NS_PER_SECOND 1000000000

/* A longer timeout could overflow a 32-bit time_t, and is 34 years. */
#define MAX_TIMEOUT_SECONDS ((uint64_t)1 << 30)

enum patience { WAIT_NEVER, WAIT_TIMED, WAIT_FOREVER };

static void set_depth(struct memid_rings *rings, uint64_t depth)
{
	rings->depth = depth;
	if (depth <= rings->nr_levels)
		rings->current = depth ? &rings->levels[depth - 1] : NULL;
}

int memid_scope_begin(struct memid_rings *rings)
{
	if (!rings)
		return fail_no_rings();

	set_depth(rings, rings->depth + 1);
	return 0;
}

int memid_scope_end(struct memid_rings *rings)
{
	struct ring *ring;

	if (!rings)
		return fail_no_rings();
	if (!rings->depth)
		return fail(EINVAL, "there is no open scope to end");

	/* Whatever followed this scope's first allocation came from it, or from within it. */
	ring = &rings->current->ring;
	if (ring->hold.depth == rings->depth)
		ring->hold = (struct hold){ .first = ring->next };
	set_depth(rings, rings->depth - 1);
	return 0;
}

static size_t current_number(const struct memid_rings *rings)
{
	return (size_t)(rings->current - rings->levels);
}

static __attribute__((cold)) int open_current(struct memid_rings *rings)
{
	if (ring_open(&rings->current->ring))
		return -1;
	rings->nr_open = max_size(rings->nr_open, current_number(rings) + 1);
	return 0;
}

static bool is_alignment(const struct ring *ring, size_t align)
{
	return !(align & (align - 1)) && align <= ring->region.align;
}

/* Checks a request, and reserves the addresses of the current ring if it has none. */
static inline int prepare(struct memid_rings *rings, size_t align)
{
	struct ring *ring;

	if (!rings)
		return fail_no_rings();
	if (!rings->current)
		return fail(EINVAL, "no scope is open; call memid_scope_begin() first");

	ring = &rings->current->ring;
	if (!is_alignment(ring, align))
		return fail(EINVAL, "an alignment in ring %zu is a power of two up to %zu, not %zu",
			    current_number(rings), ring->region.align, align);

	return ring->region.base ? 0 : open_current(rings);
}

static struct timespec deadline_after(uint64_t ns)
{
	uint64_t seconds = ns / NS_PER_SECOND;
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	time.tv_nsec += (long)(ns % NS_PER_SECOND);
	time.tv_sec += (time_t)(seconds < MAX_TIMEOUT_SECONDS ? seconds : MAX_TIMEOUT_SECONDS);
	time.tv_sec += time.tv_nsec / NS_PER_SECOND;
	time.tv_nsec %= NS_PER_SECOND;
	return time;
}

static __attribute__((cold)) void *allocate_when_full(struct memid_rings *rings, size_t size,
						      size_t align, enum patience patience,
						      uint64_t timeout_ns)
{
	struct timespec deadline = deadline_after(timeout_ns);
	struct level *level = rings->current;
	size_t needed = ring_size_needed(&level->ring, size, align);
	bool in_time = patience != WAIT_NEVER;

	if (needed > level->ring.size) {
		level->needed = needed;
		set_error(EDEADLK, "%zu bytes can never fit in ring %zu with what open scopes hold there; it has %zu bytes, and %zu would serve",
			  size, current_number(rings), level->ring.size, needed);
		return NULL;
	}

	level->stalls++;
	while (in_time) {
		bool full;
		void *addr;

		in_time = tasks_await(&rings->tasks, level->pins.blocker,
				      patience == WAIT_TIMED ? &deadline : NULL);
		level_reclaim(level, &rings->tasks);
		addr = ring_alloc(&level->ring, size, align, rings->depth, &full);
		if (!full)
			return addr;
	}
	set_error(patience == WAIT_NEVER ? EAGAIN : ETIMEDOUT,
		  "ring %zu has no space for %zu bytes until more tasks complete",
		  current_number(rings), size);
	return NULL;
}

static noinline void *allocate_slow(struct memid_rings *rings, size_t size, size_t align,
				    enum patience patience, uint64_t timeout_ns)
{
	void *addr;
	bool full;

	if (prepare(rings, align))
		return NULL;
	if (!size)
		return rings->current->ring.region.base;

	level_reclaim(rings->current, &rings->tasks);
	addr = ring_alloc(&rings->current->ring, size, align, rings->depth, &full);
	return full ? allocate_when_full(rings, size, align, patience, timeout_ns) : addr;
}

static __always_inline void *allocate(struct memid_rings *rings, size_t size, size_t align,
				      enum patience patience, uint64_t timeout_ns)
{
	struct level *level = rings ? rings->current : NULL;

	if (unlikely(!align))
		align = alignof(max_align_t);
	if (unlikely(!level || !is_alignment(&level->ring, align) ||
		     level_can_reclaim(level, &rings->tasks) ||
		     !ring_fits_at_head(&level->ring, size, align)))
		return allocate_slow(rings, size, align, patience, timeout_ns);
	return ring_add(&level->ring, level->ring.head, size, align, rings->depth);
}

void *memid_scope_alloc(struct memid_rings *rings, size_t size, size_t align)
{
	return allocate(rings, size, align, WAIT_FOREVER, 0);
}

void *memid_scope_try_alloc(struct memid_rings *rings, size_t size, size_t align)
{
	return allocate(rings, size, align, WAIT_NEVER, 0);
}

void *memid_scope_timed_alloc(struct memid_rings *rings, size_t size, size_t align,
			      uint64_t timeout_ns)
{
	return allocate(rings, size, align, WAIT_TIMED, timeout_ns);
}
