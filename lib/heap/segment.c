// SPDX-License-Identifier: MIT
/* Segments, and which of their chunks have pages. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../base/util.h"
#include "../vm/vm.h"
#include "arena.h"
#include "fail.h"
#include "segment.h"

/*
 * Fault in one page first, so that the mapping has an anon_vma. Otherwise each chunk that a bind
 * splits off gets its own, and the chunks never merge into one mapping again.
 */
static int open_segment(char *base)
{
	if (vm_commit(base, page_size()))
		return fail_as_library();
	*base = 0;
	vm_purge(base, page_size());
	if (arenas_want_thp)
		madvise(base, SEGMENT_SIZE, MADV_HUGEPAGE);
	return vm_commit(base, SEGMENT_SIZE) ? fail_as_library() : 0;
}

struct segment *segment_new(struct arena *arena)
{
	size_t count = SEGMENT_SIZE / arena->chunk_size;
	struct segment *segment = metadata_new(sizeof(*segment) + count * sizeof(struct chunk));

	if (!segment)
		return NULL;
	segment->owner.arena_number = arena->number;
	segment->arena = arena;
	segment->base = vm_reserve(SEGMENT_SIZE, SEGMENT_SIZE, MAP_NORESERVE);
	if (!segment->base) {
		fail_as_library();
		goto free_record;
	}

	if (open_segment(segment->base) ||
	    (arena->lazy && arena_bind(arena, segment->base, SEGMENT_SIZE)) ||
	    owner_add(segment->base, SEGMENT_SIZE, &segment->owner))
		goto release;
	return segment;

release:
	vm_release(segment->base, SEGMENT_SIZE);
free_record:
	free(segment);
	return NULL;
}

void segment_free(struct segment *segment)
{
	owner_remove(segment->base);
	vm_release(segment->base, SEGMENT_SIZE);
	free(segment);
}

/* The chunks that @extent touches are those from the first up to, but without, the end. */
static size_t first_chunk(const struct segment *segment, struct extent extent)
{
	return extent.start / segment->arena->chunk_size;
}

static size_t end_chunk(const struct segment *segment, struct extent extent)
{
	return (extent.end - 1) / segment->arena->chunk_size + 1;
}

bool segment_is_committed(const struct segment *segment, struct extent extent)
{
	size_t end = end_chunk(segment, extent);

	for (size_t i = first_chunk(segment, extent); i < end; i++)
		if (!segment->chunks[i].committed)
			return false;
	return true;
}

/* Adds to @extent the rest of the chunks that segment_commit() would commit for it. */
struct extent segment_widen(const struct segment *segment, struct extent extent)
{
	size_t first = first_chunk(segment, extent), end = end_chunk(segment, extent);

	if (!segment->chunks[first].committed)
		extent.start = first * segment->arena->chunk_size;
	if (!segment->chunks[end - 1].committed)
		extent.end = end * segment->arena->chunk_size;
	return extent;
}

static int commit_chunks(struct segment *segment, size_t first, size_t end)
{
	const struct arena *arena = segment->arena;
	char *addr = segment->base + first * arena->chunk_size;
	size_t len = (end - first) * arena->chunk_size;

	if (!arena->lazy && arena_populate(arena, addr, len)) {
		vm_purge(addr, len);
		return -1;
	}
	for (size_t i = first; i < end; i++)
		segment->chunks[i].committed = true;
	return 0;
}

/*
 * Makes @extent usable, and with @zero all zeroes. The caller has taken all of the
 * widened extent, so this needs no lock.
 */
int segment_commit(struct segment *segment, struct extent extent, bool zero)
{
	size_t end = end_chunk(segment, extent), chunk_size = segment->arena->chunk_size;

	for (size_t i = first_chunk(segment, extent), next; i < end; i = next) {
		bool committed = segment->chunks[i].committed;
		size_t from = max_size(extent.start, i * chunk_size);

		next = i + 1;
		while (next < end && segment->chunks[next].committed == committed)
			next++;
		if (!committed && commit_chunks(segment, i, next))
			return -1;
		if (committed && zero)
			memset(segment->base + from, 0, min_size(extent.end, next * chunk_size) - from);
	}
	return 0;
}

void segment_note_free(struct segment *segment, struct extent extent)
{
	size_t end = end_chunk(segment, extent);
	uint32_t now = this_second();

	for (size_t i = first_chunk(segment, extent); i < end; i++)
		segment->chunks[i].freed = now;
}

static bool is_young(const struct chunk *chunk, uint32_t freed_before)
{
	return chunk->committed && chunk->freed >= freed_before;
}

/*
 * Gives back the old chunks that lie wholly in @extent, and returns whether that is all.
 * Uncommitted neighbours go along, as the fault of a huge page may have filled them.
 */
bool segment_purge(struct segment *segment, struct extent extent, uint32_t freed_before)
{
	size_t chunk_size = segment->arena->chunk_size, end = extent.end / chunk_size;
	bool all = true;

	for (size_t i = round_up(extent.start, chunk_size) / chunk_size; i < end; i++) {
		size_t first = i;
		bool any = false;

		for (; i < end && !is_young(&segment->chunks[i], freed_before); i++) {
			any |= segment->chunks[i].committed;
			segment->chunks[i].committed = false;
		}
		if (any)
			vm_purge(segment->base + first * chunk_size, (i - first) * chunk_size);
		all &= i == end;
	}
	return all;
}
