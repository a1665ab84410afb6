// SPDX-License-Identifier: MIT
/* Segments, and which of their granules have pages. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../base/util.h"
#include "arena.h"
#include "fail.h"
#include "pages.h"
#include "segment.h"

/* Granules merge into one mapping only if it has had a page before they are bound apart. */
static int open_segment(char *base)
{
	if (pages_make_writable(base, page_size()))
		return -1;
	*base = 0;
	pages_discard(base, page_size());
	return pages_make_writable(base, SEGMENT_SIZE);
}

struct segment *segment_new(struct arena *arena)
{
	size_t count = SEGMENT_SIZE / arena->granule;
	struct segment *segment = metadata_new(sizeof(*segment) + count * sizeof(struct granule));

	if (!segment)
		return NULL;
	segment->owner.arena_number = arena->number;
	segment->arena = arena;
	segment->base = pages_reserve(SEGMENT_SIZE, SEGMENT_SIZE, MAP_NORESERVE);
	if (!segment->base)
		goto free_record;

	if (open_segment(segment->base) ||
	    (arena->lazy && pages_bind(segment->base, SEGMENT_SIZE, &arena->policy)) ||
	    owner_add(segment->base, &segment->owner))
		goto unmap;
	return segment;

unmap:
	munmap(segment->base, SEGMENT_SIZE);
free_record:
	free(segment);
	return NULL;
}

void segment_free(struct segment *segment)
{
	owner_remove(segment->base);
	munmap(segment->base, SEGMENT_SIZE);
	free(segment);
}

/* The granules that @extent touches are those from the first up to, but without, the end. */
static size_t first_granule(const struct segment *segment, struct extent extent)
{
	return extent.start / segment->arena->granule;
}

static size_t end_granule(const struct segment *segment, struct extent extent)
{
	return (extent.end - 1) / segment->arena->granule + 1;
}

bool segment_is_committed(const struct segment *segment, struct extent extent)
{
	size_t end = end_granule(segment, extent);

	for (size_t i = first_granule(segment, extent); i < end; i++)
		if (!segment->granules[i].committed)
			return false;
	return true;
}

/* Adds to @extent the rest of the granules that segment_commit() would commit for it. */
struct extent segment_widen(const struct segment *segment, struct extent extent)
{
	size_t first = first_granule(segment, extent), end = end_granule(segment, extent);

	if (!segment->granules[first].committed)
		extent.start = first * segment->arena->granule;
	if (!segment->granules[end - 1].committed)
		extent.end = end * segment->arena->granule;
	return extent;
}

static int commit_granules(struct segment *segment, size_t first, size_t end)
{
	const struct arena *arena = segment->arena;
	char *addr = segment->base + first * arena->granule;
	size_t len = (end - first) * arena->granule;

	if (!arena->lazy && pages_populate(addr, len, &arena->policy)) {
		pages_discard(addr, len);
		return -1;
	}
	for (size_t i = first; i < end; i++)
		segment->granules[i].committed = true;
	return 0;
}

/*
 * Makes @extent usable, and with @zero all zeroes. The caller has taken all of the
 * widened extent, so this needs no lock.
 */
int segment_commit(struct segment *segment, struct extent extent, bool zero)
{
	size_t end = end_granule(segment, extent), granule = segment->arena->granule;

	for (size_t i = first_granule(segment, extent), next; i < end; i = next) {
		bool committed = segment->granules[i].committed;
		size_t from = max_size(extent.start, i * granule);

		next = i + 1;
		while (next < end && segment->granules[next].committed == committed)
			next++;
		if (!committed && commit_granules(segment, i, next))
			return -1;
		if (committed && zero)
			memset(segment->base + from, 0, min_size(extent.end, next * granule) - from);
	}
	return 0;
}

void segment_note_free(struct segment *segment, struct extent extent)
{
	size_t end = end_granule(segment, extent);
	uint32_t now = this_second();

	for (size_t i = first_granule(segment, extent); i < end; i++)
		segment->granules[i].freed = now;
}

static bool is_young(const struct granule *granule, uint32_t freed_before)
{
	return granule->committed && granule->freed >= freed_before;
}

/*
 * Gives back the old granules that lie wholly in @extent, and returns whether that is all.
 * Uncommitted neighbours go along, as the fault of a huge page may have filled them.
 */
bool segment_purge(struct segment *segment, struct extent extent, uint32_t freed_before)
{
	size_t granule = segment->arena->granule, end = extent.end / granule;
	bool all = true;

	for (size_t i = round_up(extent.start, granule) / granule; i < end; i++) {
		size_t first = i;
		bool any = false;

		for (; i < end && !is_young(&segment->granules[i], freed_before); i++) {
			any |= segment->granules[i].committed;
			segment->granules[i].committed = false;
		}
		if (any)
			pages_discard(segment->base + first * granule, (i - first) * granule);
		all &= i == end;
	}
	return all;
}
