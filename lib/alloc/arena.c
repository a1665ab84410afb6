// SPDX-License-Identifier: MIT
/*
 * The arena. A position is an offset into its region, which grows in place for as
 * long as its reservation lasts. Then the arena spills: the region moves to a
 * larger reservation, and the pages in use stay behind as an old range.
 *
 *	old range	[ in use ]
 *	region		 - - - - -[ in use | idle ] - - - reserved - - -
 *			0       start    cursor  committed
 *
 * A reset into an old range moves the pages that it frees to the same offsets in the
 * region. So one pass leaves everything above the outermost mark in one piece and
 * as large as the peak, whatever lives below that mark. No page is held twice or
 * faulted in again, and those that the policy placed first stay the lowest.
 */
#include <pthread.h>
#include <stdlib.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../vm/region.h"
#include "marks.h"
#include "poison.h"

#undef memid_arena_alloc

#define DEFAULT_SIZE ((size_t)64 << 10)

_Static_assert(_Alignof(max_align_t) <= MEMID_DEFAULT_ALIGN, "as aligned as malloc()");

/**
 * struct memid_arena - a bump allocator
 * @window: all that the inline path sees
 * @used_below: the position while the region is empty. The bytes from there to
 *	the region's start become padding with the next allocation.
 * @peak: the highest position as of the latest reset
 * @limit: the highest position allowed
 * @spills: the allocations that made it grow
 * @marks: tells which marks are live
 * @old_ranges: by rising offset, each ending where the next one or the region starts
 * @nr_old_ranges: how many
 * @region: where it allocates
 */
struct memid_arena {
	struct memid_arena_window window;
	size_t used_below;
	size_t peak;
	size_t limit;
	uint64_t spills;
	struct marks marks;
	struct old_range *old_ranges;
	size_t nr_old_ranges;
	struct region region;
};

static size_t cursor_of(const struct memid_arena *arena)
{
	return arena->window.cursor - (uintptr_t)arena->region.base;
}

static size_t used_by(const struct memid_arena *arena)
{
	size_t cursor = cursor_of(arena);

	return cursor == arena->region.start ? arena->used_below : cursor;
}

static size_t end_of(const struct memid_arena *arena)
{
	return min_size(arena->region.committed, arena->limit);
}

/* Under ASan, disable the inline path so that every allocation is unpoisoned here. */
static void set_window(struct memid_arena *arena, size_t cursor)
{
	uintptr_t base = (uintptr_t)arena->region.base;

	arena->window.cursor = base + cursor;
	arena->window.end = can_poison() ? 0 : base + end_of(arena);
}

/* These two go around any change to the region's idle pages. The first returns the cursor. */
static size_t begin_change(const struct memid_arena *arena)
{
	size_t cursor = cursor_of(arena);

	unpoison(arena->region.base + cursor, arena->region.committed - cursor);
	return cursor;
}

static void end_change(struct memid_arena *arena, size_t cursor)
{
	poison(arena->region.base + cursor, arena->region.committed - cursor);
	set_window(arena, cursor);
}

struct memid_arena *memid_arena_new(const struct memid_policy *policy, size_t size_hint)
{
	struct memid_arena *arena = calloc(1, sizeof(*arena));

	if (!arena) {
		set_system_error("cannot allocate an arena");
		return NULL;
	}

	/* Align every base alike, so that a repeated workload needs the same padding. */
	if (region_init(&arena->region, policy, BLOCK_BYTES) ||
	    region_commit(&arena->region, size_hint ?: DEFAULT_SIZE)) {
		free(arena);
		return NULL;
	}
	arena->limit = SIZE_MAX;
	marks_init(&arena->marks);
	end_change(arena, 0);
	return arena;
}

/* The offset at which an allocation would begin in the present region. */
static size_t next_offset(const struct memid_arena *arena, size_t align)
{
	return cursor_of(arena) + (-arena->window.cursor & (align - 1));
}

static int check_limit(const struct memid_arena *arena, size_t end, size_t size)
{
	if (end > arena->limit)
		return fail(ENOMEM, "%zu more bytes would take the arena to %zu, past its limit of %zu",
			    size, end, arena->limit);
	return 0;
}

static int spill(struct memid_arena *arena, size_t size, size_t align)
{
	size_t used = used_by(arena), keep = round_up(cursor_of(arena), page_size());
	/* The new base will have @align, whatever padding the old one would have needed. */
	size_t end = round_up(keep, align) + size;
	struct old_range *old;

	if (check_limit(arena, end, size))
		return -1;

	old = reallocarray(arena->old_ranges, arena->nr_old_ranges + 1, sizeof(*old));
	if (!old)
		return fail_system("cannot allocate an arena's list of regions");
	arena->old_ranges = old;
	old += arena->nr_old_ranges;

	if (region_spill(&arena->region, keep, end, align, old))
		return -1;
	if (old->start < keep) {
		poison(old->base + used, keep - used);
		arena->nr_old_ranges++;
	}
	arena->used_below = used;
	return 0;
}

static int grow(struct memid_arena *arena, size_t size, size_t align)
{
	size_t end = next_offset(arena, align) + size, cursor;
	struct region *region = &arena->region;
	int err;

	if (end <= region->reserved && check_limit(arena, end, size))
		return -1;

	cursor = begin_change(arena);
	if (end <= region->reserved) {
		err = region_grow(region, end, arena->limit);
	} else {
		err = spill(arena, size, align);
		if (!err)
			cursor = region->start;
	}
	end_change(arena, cursor);

	arena->spills += !err;
	return err;
}

void *memid_arena_alloc(struct memid_arena *arena, size_t size, size_t align)
{
	char *addr;

	if (check_alignment(align) || check_size(size))
		return NULL;
	align = align ?: MEMID_DEFAULT_ALIGN;

	if (next_offset(arena, align) + size > end_of(arena) && grow(arena, size, align))
		return NULL;

	addr = arena->region.base + next_offset(arena, align);
	arena->window.cursor = (uintptr_t)addr + size;
	unpoison(addr, size);
	return addr;
}

struct memid_mark memid_arena_checkpoint(struct memid_arena *arena)
{
	return marks_issue(&arena->marks, used_by(arena));
}

/*
 * Moves the pages above @position from the old ranges to the region. Any that cannot
 * be moved count as padding, and the next reset tries again.
 */
static void gather(struct memid_arena *arena, size_t position)
{
	struct region *region = &arena->region;
	int saved = errno, err = 0;

	for (size_t i = arena->nr_old_ranges; i-- && arena->old_ranges[i].end > position;) {
		struct old_range *old = &arena->old_ranges[i];
		size_t dead = max_size(position, old->start), end = old->end;
		size_t keep = round_up(dead, page_size());

		if (keep < end && !err) {
			unpoison(old->base + keep, end - keep);
			err = region_absorb(region, old, keep);
			poison(region->base + old->end, end - old->end);
		}
		poison(old->base + dead, old->end - dead);
		if (old->start == old->end)
			arena->nr_old_ranges--;
	}
	errno = saved;
}

int memid_arena_reset(struct memid_arena *arena, struct memid_mark mark)
{
	size_t used = used_by(arena), position, cursor;
	struct region *region = &arena->region;

	if (marks_reset_to(&arena->marks, &mark, used, &position))
		return -1;
	arena->peak = max_size(arena->peak, used);

	cursor = max_size(position, region->start);
	poison(region->base + cursor, cursor_of(arena) - cursor);
	if (position <= region->start) {
		gather(arena, position);
		arena->used_below = position;
		cursor = region->start;
	}
	set_window(arena, cursor);
	return 0;
}

static void shrink(struct memid_arena *arena, size_t size)
{
	size_t cursor = begin_change(arena);

	region_shrink(&arena->region, max_size(size, cursor));
	end_change(arena, cursor);
}

void memid_arena_trim(struct memid_arena *arena)
{
	shrink(arena, 0);
}

int memid_arena_set_limit(struct memid_arena *arena, size_t limit)
{
	if (limit < used_by(arena))
		return fail(EBUSY, "the arena uses %zu bytes; reset it before limiting it to %zu",
			    used_by(arena), limit);
	arena->limit = limit;
	shrink(arena, limit);
	return 0;
}

int memid_arena_rebind(struct memid_arena *arena, const struct memid_policy *policy,
		       unsigned int flags)
{
	int code = 0;

	/* By rising offset, as the order rule has it. A full list must not stop the rest. */
	for (size_t i = 0; i < arena->nr_old_ranges; i++) {
		const struct old_range *old = &arena->old_ranges[i];

		if (!memid_bind(old->base + old->start, old->end - old->start, policy, flags))
			continue;
		code = errno;
		if (!binding_stands(code))
			return -1;
	}

	if (region_rebind(&arena->region, policy, flags))
		return -1;
	if (!code)
		return 0;
	errno = code;
	return -1;
}

void memid_arena_get_stats(const struct memid_arena *arena, struct memid_arena_stats *stats)
{
	*stats = (struct memid_arena_stats){
		.used = used_by(arena),
		.peak = max_size(arena->peak, used_by(arena)),
		.capacity = arena->region.committed,
		.limit = arena->limit,
		.spills = arena->spills,
		.regions = arena->nr_old_ranges + 1,
	};
}

/* Adds to @bytes what lies on @id, of the pages between two offsets from @base. */
static int count_on(const char *base, size_t start, size_t end, unsigned long id, ssize_t *bytes)
{
	struct memid_extent *extents = NULL;
	ssize_t count = 16, max;

	do {
		max = 2 * count;
		free(extents);
		extents = calloc((size_t)max, sizeof(*extents));
		if (!extents)
			return fail_system("cannot allocate %zd extents", max);
		count = memid_where(base + start, end - start, extents, (size_t)max);
	} while (count > max);

	for (ssize_t i = 0; i < count; i++)
		if (extents[i].state == MEMID_RESIDENT && (unsigned long)extents[i].id == id)
			*bytes += (ssize_t)extents[i].len;
	free(extents);
	return count < 0 ? -1 : 0;
}

ssize_t memid_arena_bytes_on(const struct memid_arena *arena, unsigned long id)
{
	const struct region *region = &arena->region;
	ssize_t bytes = 0;

	for (size_t i = 0; i < arena->nr_old_ranges; i++) {
		const struct old_range *old = &arena->old_ranges[i];

		if (count_on(old->base, old->start, old->end, id, &bytes))
			return -1;
	}
	return count_on(region->base, region->start, region->committed, id, &bytes) ?: bytes;
}

/* The key is only there to free a thread's arena when it exits. */
static _Thread_local struct memid_arena *thread_arena;
static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

static void free_thread_arena(void *unused)
{
	(void)unused;
	memid_arena_free(thread_arena);
}

static void create_key(void)
{
	has_key = !pthread_key_create(&key, free_thread_arena);
}

/* After dlclose(), a thread that exits must not call into the library. */
static __attribute__((destructor)) void delete_key(void)
{
	if (has_key)
		pthread_key_delete(key);
}

struct memid_arena *memid_arena_default(void)
{
	if (thread_arena)
		return thread_arena;

	pthread_once(&key_once, create_key);
	if (!has_key || pthread_setspecific(key, &key)) {
		set_error(EAGAIN, "no thread-specific key for the default arena; use memid_arena_new()");
		return NULL;
	}
	thread_arena = memid_arena_new(NULL, 0);
	return thread_arena;
}

void memid_arena_free(struct memid_arena *arena)
{
	struct region *region;

	if (!arena)
		return;
	if (arena == thread_arena)
		thread_arena = NULL;

	for (size_t i = 0; i < arena->nr_old_ranges; i++) {
		const struct old_range *old = &arena->old_ranges[i];

		unpoison(old->base + old->start, old->end - old->start);
		old_range_destroy(old);
	}
	region = &arena->region;
	unpoison(region->base + region->start, region->committed - region->start);
	region_destroy(region);

	marks_destroy(&arena->marks);
	free(arena->old_ranges);
	free(arena);
}
