// SPDX-License-Identifier: MIT
/*
 * An arena's runs of pages: good fit from segregated lists, with coalescing.
 * The static functions that take no lock run under the arena's.
 */
#include <stdlib.h>

#include "../base/util.h"
#include "arena.h"
#include "fail.h"
#include "run.h"

/* How far a search goes into each list. */
#define MAX_CANDIDATES 16

struct request {
	size_t size;
	size_t align;
	bool zero;
};

static size_t list_index(size_t size)
{
	size_t pages = size / RUN_PAGE, order = 63 - (size_t)__builtin_clzl(pages);

	return order < 2 ? pages : 4 * (order - 1) + (pages >> (order - 2)) % 4;
}

static void set_bounds(struct run *run, struct run *value)
{
	run->segment->runs[run->extent.start / RUN_PAGE] = value;
	run->segment->runs[run->extent.end / RUN_PAGE - 1] = value;
}

static struct run *free_run_before(const struct run *run)
{
	size_t page = run->extent.start / RUN_PAGE;

	return page && run->segment->runs[page - 1]->is_free ? run->segment->runs[page - 1] : NULL;
}

static struct run *free_run_after(const struct run *run)
{
	size_t page = run->extent.end / RUN_PAGE;

	if (page == SEGMENT_PAGES || !run->segment->runs[page]->is_free)
		return NULL;
	return run->segment->runs[page];
}

static struct run *remove_free(struct run *run)
{
	LIST_REMOVE(run, link);
	run->is_free = false;
	return run;
}

/* Makes @other, a neighbour that is in no list, a part of @run. */
static void absorb(struct run *run, struct run *other)
{
	set_bounds(run, NULL);
	set_bounds(other, NULL);
	run->extent.start = min_size(run->extent.start, other->extent.start);
	run->extent.end = max_size(run->extent.end, other->extent.end);
	set_bounds(run, run);
	free(other);
}

static void release(struct run *run)
{
	struct run *before = free_run_before(run), *after = free_run_after(run);

	if (before)
		absorb(run, remove_free(before));
	if (after)
		absorb(run, remove_free(after));
	run->is_free = true;
	LIST_INSERT_HEAD(&run->segment->arena->free_runs[list_index(run_size(run))], run, link);
}

/* Releases @part, which lies at one end of @run and leaves @rest. */
static int split_off(struct run *run, struct extent part, struct extent rest)
{
	struct run *other;

	if (part.start == part.end)
		return 0;
	other = metadata_new(sizeof(*other));
	if (!other)
		return -1;

	other->segment = run->segment;
	other->extent = part;
	run->extent = rest;
	set_bounds(other, other);
	set_bounds(run, run);
	release(other);
	return 0;
}

/* Releases all of @run but @kept. After a failure it is longer than that. */
static int narrow(struct run *run, struct extent kept)
{
	struct extent head = { run->extent.start, kept.start }, tail = { kept.end, run->extent.end };

	return split_off(run, head, (struct extent){ kept.start, tail.end }) ?:
	       split_off(run, tail, kept);
}

/* Populating takes long, so other threads go on meanwhile. */
static int commit_unlocked(struct segment *segment, struct extent extent, bool zero)
{
	int err;

	pthread_mutex_unlock(&segment->arena->lock);
	err = segment_commit(segment, extent, zero);
	pthread_mutex_lock(&segment->arena->lock);
	return err;
}

/* Takes @extent out of the free @run, and commits it. This may drop the lock for a while. */
static struct run *claim(struct run *run, struct extent extent, bool zero)
{
	struct segment *segment = run->segment;
	bool ready = !zero && segment_is_committed(segment, extent);

	if (narrow(remove_free(run), segment_widen(segment, extent)) ||
	    (!ready && commit_unlocked(segment, extent, zero)) || narrow(run, extent)) {
		release(run);
		return NULL;
	}
	return run;
}

static struct extent place_in(const struct run *run, const struct request *request)
{
	size_t start = round_up(run->extent.start, request->align);

	return (struct extent){ start, start + request->size };
}

static struct run *find_fit(struct arena *arena, const struct request *request, bool committed)
{
	for (size_t i = list_index(request->size); i < NR_RUN_LISTS; i++) {
		struct run *run = LIST_FIRST(&arena->free_runs[i]);

		for (int tries = 0; run && tries < MAX_CANDIDATES; tries++) {
			struct extent extent = place_in(run, request);

			if (extent.end <= run->extent.end &&
			    (!committed || segment_is_committed(run->segment, extent)))
				return run;
			run = LIST_NEXT(run, link);
		}
	}
	return NULL;
}

static struct run *add_segment(struct arena *arena)
{
	struct run *run = metadata_new(sizeof(*run));

	if (!run)
		return NULL;
	run->segment = segment_new(arena);
	if (!run->segment) {
		free(run);
		return NULL;
	}
	run->extent.end = SEGMENT_SIZE;
	set_bounds(run, run);
	release(run);
	return run;
}

static void remove_segment(struct run *whole)
{
	segment_free(remove_free(whole)->segment);
	free(whole);
}

static struct run *take(struct arena *arena, const struct request *request, bool may_grow)
{
	struct run *run;

	pthread_mutex_lock(&arena->lock);
	run = find_fit(arena, request, true);
	if (!run && may_grow)
		run = find_fit(arena, request, false) ?: add_segment(arena);
	if (run)
		run = claim(run, place_in(run, request), request->zero);
	pthread_mutex_unlock(&arena->lock);
	return run;
}

struct run *run_alloc(struct arena *arena, size_t size, size_t align, bool zero)
{
	const struct request request = { size, align, zero };
	bool fills_chunk = size >= arena->chunk_size;
	struct run *run = take(arena, &request, fills_chunk);

	if (run || fills_chunk)
		return run;

	/* Threads that need a new chunk at the same time share one. */
	pthread_mutex_lock(&arena->grow_lock);
	run = take(arena, &request, true);
	pthread_mutex_unlock(&arena->grow_lock);
	return run;
}

static bool extend(struct run *run, size_t end)
{
	struct run *after = free_run_after(run);

	if (!after || after->extent.end < end ||
	    !claim(after, (struct extent){ run->extent.end, end }, false))
		return false;
	absorb(run, after);
	return true;
}

/* Resizes in place. Returns whether the run now has at least @size bytes. */
bool run_resize(struct run *run, size_t size)
{
	struct extent wanted = { run->extent.start, run->extent.start + size };
	struct arena *arena = run->segment->arena;
	bool fits = true;

	pthread_mutex_lock(&arena->lock);
	if (wanted.end > run->extent.end) {
		fits = extend(run, wanted.end);
	} else if (wanted.end < run->extent.end) {
		segment_note_free(run->segment, (struct extent){ wanted.end, run->extent.end });
		narrow(run, wanted);
	}
	pthread_mutex_unlock(&arena->lock);
	return fits;
}

/* One empty segment is kept for reuse, and any other goes at once. */
void run_free(struct run *run)
{
	struct arena *arena = run->segment->arena;

	pthread_mutex_lock(&arena->lock);
	segment_note_free(run->segment, run->extent);
	release(run);
	if (run_size(run) == SEGMENT_SIZE && LIST_NEXT(run, link))
		remove_segment(run);
	pthread_mutex_unlock(&arena->lock);
}

/* Gives back the free chunks that have not been used since the second @freed_before began. */
void runs_purge(struct arena *arena, uint32_t freed_before)
{
	pthread_mutex_lock(&arena->lock);
	for (size_t i = list_index(arena->chunk_size); i < NR_RUN_LISTS; i++) {
		for (struct run *run = LIST_FIRST(&arena->free_runs[i]), *next; run; run = next) {
			next = LIST_NEXT(run, link);
			if (segment_purge(run->segment, run->extent, freed_before) &&
			    run_size(run) == SEGMENT_SIZE)
				remove_segment(run);
		}
	}
	pthread_mutex_unlock(&arena->lock);
}
