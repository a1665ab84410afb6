// SPDX-License-Identifier: MIT
/*
 * The latest few blocks that are too large for the heap's tcaches. A loop over arrays frees and
 * asks for the same sizes again and again, and gets these back without a lock or a bind.
 */
#include "native.h"

#include <sys/mman.h>

#include "../../lib/base/clock.h"
#include "../../lib/base/util.h"
#include "../../lib/heap/arena.h"
#include "../../lib/heap/huge.h"
#include "../../lib/heap/registry.h"
#include "../../lib/vm/vm.h"

#define NR_RECENT	4

/* The largest block that is kept with its pages. */
#define MAX_FILLED	((size_t)256 << 20)

/* A huge block is left to faults if there is room for it. That finding is trusted for this long. */
#define ROOM_LASTS	(SECOND / 10)

/**
 * struct recent - a block
 * @block: its address, or NULL once the heap has it back
 * @size: the bytes that were asked for
 * @heap: where it came from
 * @arena: what that meant on the CPU that asked
 * @made: when that was, if the block is huge
 * @is_repeat: whether one of its size had been freed shortly before
 * @has_pages: whether it can be kept with its pages
 * @is_kept: whether its array is gone
 */
struct recent {
	void *block;
	size_t size;
	const struct memid_heap *heap;
	const struct arena *arena;
	uint64_t made;
	bool is_repeat;
	bool has_pages;
	bool is_kept;
};

static struct recent recents[NR_RECENT];

static void drop(struct recent *recent)
{
	if (recent->is_kept)
		memid_heap_free(recent->block);
	*recent = (struct recent){ .size = recent->size };
}

void recent_add(void *block, size_t size, struct memid_heap *heap)
{
	static unsigned int next;
	struct recent *oldest = &recents[next++ % NR_RECENT];
	bool is_repeat = false;

	for (struct recent *recent = recents; recent < recents + NR_RECENT; recent++)
		is_repeat |= !recent->block && recent->size == size;
	drop(oldest);
	*oldest = (struct recent){
		.block = block,
		.size = size,
		.heap = heap,
		.arena = heap_arena(heap),
		.made = size >= HUGE_MIN ? nanoseconds(CLOCK_MONOTONIC) : 0,
		.is_repeat = is_repeat,
		.has_pages = size < HUGE_MIN,
	};
}

static bool is_untouched(void *page)
{
	unsigned char state;

	return !mincore(page, 1, &state) && !(state & 1);
}

static bool lies_on_first_id(const struct recent *recent)
{
	const struct memid_policy *policy = &recent->arena->policy;
	struct memid_extent extent;

	return (policy->mode == PMBIND_PREFERRED || policy->mode == PMBIND_BIND) &&
	       memid_where(recent->block, recent->size, &extent, 1) == 1 && extent.id == (int)policy->ids[0];
}

/*
 * A huge block is kept only if a new one would be no better. If it was neither populated nor
 * filled, it is kept without any page. Otherwise only a loop makes it worth its memory.
 */
static bool prepare_huge(struct recent *recent)
{
	if (is_untouched(recent->block)) {
		vm_purge(recent->block, round_up(recent->size, page_size()));
		return true;
	}
	recent->has_pages = recent->is_repeat && recent->size <= MAX_FILLED && lies_on_first_id(recent);
	return recent->has_pages;
}

/* Returns whether the freed @block has been kept. */
bool recent_keep(void *block)
{
	for (struct recent *recent = recents; recent < recents + NR_RECENT; recent++) {
		if (recent->block != block)
			continue;
		recent->is_kept = recent->has_pages || prepare_huge(recent);
		if (!recent->is_kept)
			drop(recent);
		return recent->is_kept;
	}
	return false;
}

static bool suits(const struct recent *recent, struct memid_heap *heap, size_t size)
{
	return recent->is_kept && recent->size == size && recent->heap == heap && recent->arena == heap_arena(heap) &&
	       (recent->has_pages || nanoseconds(CLOCK_MONOTONIC) - recent->made < ROOM_LASTS);
}

/* Returns a kept block. If none suits, it gives them all to the heap, which will need their room. */
void *recent_reuse(struct memid_heap *heap, size_t size, bool *is_zero)
{
	for (struct recent *recent = recents; recent < recents + NR_RECENT; recent++) {
		if (suits(recent, heap, size)) {
			recent->is_kept = false;
			*is_zero = !recent->has_pages;
			return recent->block;
		}
	}
	for (struct recent *recent = recents; recent < recents + NR_RECENT; recent++)
		if (recent->is_kept)
			drop(recent);
	return NULL;
}

/* Frees the kept blocks. Those that are in use will not be kept. */
void recent_flush(void)
{
	for (struct recent *recent = recents; recent < recents + NR_RECENT; recent++)
		drop(recent);
	memset(recents, 0, sizeof(recents));
}
