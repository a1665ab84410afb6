// SPDX-License-Identifier: MIT
/*
 * Submitting and completing tasks. Submission first checks every access and reserves
 * all that it will need, so that recording the task cannot fail half way.
 *
 * A simple task has a few accesses, each to a whole allocation of its own depth, and
 * can wait only for their writers. It needs neither the maps nor the stack of waits.
 */
#include <stdlib.h>

#include "../base/util.h"
#include "rings.h"

#define MAX_SIMPLE_USES 8
#define MIN_USES 8
#define MAX_USES ((size_t)1 << 24)

/* One for its own task, and one for the writer that it displaces from the allocation. */
#define PINS_PER_USE 2

/**
 * struct use - an access that has been checked
 * @alloc: the allocation that it lies in, or NULL for external memory
 * @number: the number of @alloc
 * @whole: whether the access is to all of it, from its own depth
 * @level: unless @whole, the ring of @alloc, if any
 * @request: its mode and, unless @whole, its bytes
 * @shape: storage for @request
 */
struct use {
	struct allocation *alloc;
	uint64_t number;
	bool whole;
	struct level *level;
	struct map_request request;
	struct shape shape;
};

/* What the accesses of one task add up to: the pins that any ring may need, and map entries. */
struct demand {
	size_t pins;
	size_t own;
	size_t foreign;
	bool strided;
};

static int grow_uses(struct memid_rings *rings, size_t count)
{
	size_t length = max_size(max_size(count, 2 * rings->max_uses), MIN_USES);
	struct use *uses;

	if (count > MAX_USES)
		return fail(E2BIG, "a task can have %zu accesses, not %zu", MAX_USES, count);

	uses = reallocarray(rings->uses, length, sizeof(*uses));
	if (!uses)
		return fail(ENOMEM, "no memory for a task with %zu accesses", count);
	rings->uses = uses;
	rings->max_uses = length;
	return 0;
}

static unsigned int strongest(unsigned int mode)
{
	return mode == MEMID_READ ? MEMID_READ : MEMID_WRITE;
}

static bool is_mode(unsigned int mode)
{
	return mode && mode <= (MEMID_READ | MEMID_WRITE);
}

/* The allocation of which @access is all, as a contiguous range; else NULL. */
static __always_inline struct allocation *find_whole(struct ring *ring,
						     const struct memid_access *access,
						     uint64_t *number)
{
	uint64_t offset = (uintptr_t)access->addr - (uintptr_t)ring->region.base;
	struct allocation *alloc;

	*number = *ring_hint(ring, offset);
	if (unlikely(*number < ring->oldest || ring_at(ring, *number)->start != offset)) {
		*number = offset < ring->span ? ring_find(ring, offset) : 0;
		if (!*number || ring_at(ring, *number)->start != offset)
			return NULL;
	}
	alloc = ring_at(ring, *number);
	if (unlikely(alloc->size != access->len) ||
	    unlikely(access->flags | access->reserved | dims_bits(access)))
		return NULL;
	return alloc;
}

/* A short cut for the commonest access. */
static inline bool check_whole(struct ring *ring, const struct memid_access *access,
			       struct use *use)
{
	use->alloc = find_whole(ring, access, &use->number);
	if (!use->alloc || !is_mode(access->mode))
		return false;
	use->whole = true;
	use->request.mode = strongest(access->mode);
	return true;
}

static inline int reserve_pins(struct memid_rings *rings, struct level *level, size_t count)
{
	if (pins_have_room(&level->pins, count))
		return 0;
	return pins_make_room(&level->pins, &level->ring, &rings->tasks, count);
}

/* Finds the allocation of @use in its level's ring. Returns false if none contains all of it. */
static bool locate(struct memid_rings *rings, struct use *use)
{
	const struct view *view = &use->request.view;
	struct ring *ring = &use->level->ring;
	uint64_t start = view->first - (uintptr_t)ring->region.base;
	uint64_t last = start + (view->last - view->first);

	use->number = ring_find(ring, start);
	if (!use->number)
		return false;
	use->alloc = ring_at(ring, use->number);
	if (!alloc_holds(use->alloc, last))
		return false;

	use->whole = use->level == rings->current && !view->shape && start == use->alloc->start &&
		     last - start + 1 == use->alloc->size;
	return true;
}

/* Checks access number @i, of any kind. Returns 1 if it has become @use, 0 if empty, or -1. */
static noinline int check_access(struct memid_rings *rings, const struct memid_access *access,
				 size_t i, struct use *use, struct demand *demand)
{
	struct view *view = &use->request.view;
	enum view_result result;
	int ring;

	if (!is_mode(access->mode))
		return fail(EINVAL, "access %zu: a mode is MEMID_READ, MEMID_WRITE or both, not %#x",
			    i, access->mode);
	if (access->flags || access->reserved)
		return fail(EINVAL, "access %zu: the flags and the reserved field must be 0", i);

	result = view_init(view, &use->shape, access);
	if (result == VIEW_EMPTY)
		return 0;
	if (!access->addr)
		return fail(EINVAL, "access %zu is at NULL", i);
	if (result == VIEW_OVERFLOWS)
		return fail(EINVAL, "access %zu, at %p, does not fit in the address space", i,
			    access->addr);

	use->request.mode = strongest(access->mode);
	demand->strided |= !!view->shape;

	ring = rings_meeting(rings, view->first, view->last);
	if (ring < 0) {
		use->alloc = NULL;
		use->whole = false;
		demand->foreign++;
		return 1;
	}

	use->level = &rings->levels[ring];
	if (!locate(rings, use))
		return fail(EFAULT,
			    "access %zu, at %p, overruns its allocation in ring %d, or that has been reclaimed",
			    i, access->addr, ring);

	if (use->level != rings->current)
		demand->foreign++;
	else if (!use->whole)
		demand->own++;
	return reserve_pins(rings, use->level, demand->pins) ?: 1;
}

/* Turns the accesses that are not empty into uses. Returns how many, or -1. */
static inline ssize_t check_accesses(struct memid_rings *rings, const struct memid_access *accesses,
				     size_t count, struct demand *demand)
{
	struct level *current = rings->current;
	struct use *use = rings->uses;

	for (size_t i = 0; i < count; i++) {
		int used = 1;

		if (!current || !check_whole(&current->ring, &accesses[i], use))
			used = check_access(rings, &accesses[i], i, use, demand);
		if (used < 0)
			return -1;
		use += used;
	}
	return use - rings->uses;
}

static int reserve(struct memid_rings *rings, const struct demand *demand)
{
	struct tasks *tasks = &rings->tasks;

	if (rings->current && reserve_pins(rings, rings->current, demand->pins))
		return -1;
	if (demand->own &&
	    access_map_reserve(&rings->current->map, tasks, demand->own, demand->strided))
		return -1;
	if (demand->foreign &&
	    access_map_reserve(&rings->fallback, tasks, demand->foreign, demand->strided))
		return -1;
	return tasks_reserve(tasks);
}

static void pin_alloc(const struct use *use, int64_t task, enum pin_role role)
{
	pins_add(&use->level->pins, use->alloc, use->number, task, role);
}

static struct view view_of_alloc(const struct level *level, const struct allocation *alloc)
{
	uint64_t base = (uintptr_t)level->ring.region.base;

	return (struct view){ base + alloc->start, base + alloc->start + alloc->size - 1, NULL };
}

/*
 * Moves what an allocation knows of whole accesses into its ring's map, where a write
 * can take its bytes out of them. Without memory for that they stay, which can
 * add waits but never lose one.
 */
static void spill(struct memid_rings *rings, const struct use *use)
{
	struct access_map *map = &use->level->map;
	struct allocation *alloc = use->alloc;
	struct map_request whole = { .view = view_of_alloc(use->level, alloc) };
	size_t count = alloc->writer != NO_TASK;

	for_each_unsettled_pin(pin, &use->level->pins, alloc)
		count += pin->role == PIN_READER;
	if (count && access_map_reserve(map, &rings->tasks, count + use->request.promised, false))
		return;

	whole.mode = MEMID_READ;
	for_each_unsettled_pin(pin, &use->level->pins, alloc) {
		if (pin->role == PIN_READER) {
			whole.task = pin->task;
			access_map_add(map, &whole);
			alloc->own_modes |= MEMID_READ;
		}
		pin->role = PIN_SETTLED;
	}
	if (task_unfinished(&rings->tasks, alloc->writer)) {
		whole.mode = MEMID_WRITE;
		whole.task = alloc->writer;
		access_map_add(map, &whole);
		alloc->own_modes |= MEMID_WRITE;
		pin_alloc(use, alloc->writer, PIN_SETTLED);
	}
	alloc->writer = NO_TASK;
}

static unsigned int conflicts_of(unsigned int mode)
{
	return mode == MEMID_WRITE ? MEMID_READ | MEMID_WRITE : MEMID_WRITE;
}

/* Only entries for this allocation matter: those for earlier ones at its address have finished. */
static void search_maps(struct memid_rings *rings, const struct use *use)
{
	unsigned int conflicts = conflicts_of(use->request.mode);
	unsigned int own = use->alloc->own_modes & conflicts;
	unsigned int foreign = use->alloc->foreign_modes & conflicts;

	if (own)
		access_map_lookup(&use->level->map, &rings->tasks, &use->request, own);
	if (foreign)
		access_map_lookup(&rings->fallback, &rings->tasks, &use->request, foreign);
}

/* A whole access to an allocation that also has entries in the maps. */
static noinline void search_maps_for_whole(struct memid_rings *rings, struct use *use,
					   int64_t task, size_t promised)
{
	use->level = rings->current;
	use->request.view = view_of_alloc(use->level, use->alloc);
	use->request.task = task;
	use->request.promised = promised;
	search_maps(rings, use);

	if (use->request.mode == MEMID_WRITE) {
		use->alloc->own_modes = 0;
		use->alloc->foreign_modes = 0;
	}
}

static inline void record_whole(struct tasks *tasks, struct pins *pins, const struct use *use,
				int64_t task)
{
	struct allocation *alloc = use->alloc;
	bool being_written = tasks_note_wait(tasks, task, alloc->writer);

	if (use->request.mode == MEMID_READ) {
		pins_add(pins, alloc, use->number, task, PIN_READER);
		return;
	}
	for_each_unsettled_pin(pin, pins, alloc) {
		if (pin->role == PIN_READER)
			tasks_note_wait(tasks, task, pin->task);
		pin->role = PIN_SETTLED;
	}
	if (being_written)
		pins_add(pins, alloc, use->number, alloc->writer, PIN_SETTLED);
	alloc->writer = task;
}

static void record_in_map(struct memid_rings *rings, const struct use *use)
{
	const struct map_request *request = &use->request;
	struct allocation *alloc = use->alloc;

	if (request->mode == MEMID_WRITE) {
		spill(rings, use);
		for_each_unsettled_pin(pin, &use->level->pins, alloc)
			if (pin->role == PIN_READER)
				tasks_note_wait(&rings->tasks, request->task, pin->task);
	}
	pin_alloc(use, request->task, PIN_PLAIN);
	tasks_note_wait(&rings->tasks, request->task, alloc->writer);
	search_maps(rings, use);

	if (use->level == rings->current) {
		access_map_add(&use->level->map, request);
		alloc->own_modes |= request->mode;
	} else {
		access_map_add(&rings->fallback, request);
		alloc->foreign_modes |= request->mode;
	}
}

/* @promised counts this use and those after it. */
static noinline void record_partial(struct memid_rings *rings, struct use *use, int64_t task,
				    size_t promised)
{
	struct map_request *request = &use->request;

	request->task = task;
	request->promised = promised;
	if (use->alloc) {
		record_in_map(rings, use);
		return;
	}
	access_map_lookup(&rings->fallback, &rings->tasks, request, conflicts_of(request->mode));
	access_map_add(&rings->fallback, request);
}

static inline void record(struct memid_rings *rings, size_t nr_uses, int64_t task)
{
	for (struct use *use = rings->uses; nr_uses; use++, nr_uses--) {
		if (!use->whole) {
			record_partial(rings, use, task, nr_uses);
			continue;
		}
		if (use->alloc->own_modes | use->alloc->foreign_modes)
			search_maps_for_whole(rings, use, task, nr_uses);
		record_whole(&rings->tasks, &rings->current->pins, use, task);
	}
}

/* Reports and pops the waits above @base. @waits_for may submit, and so move the stack. */
static void report(struct tasks *tasks, size_t base, void (*waits_for)(int64_t, void *),
		   void *context)
{
	for (size_t i = base; waits_for && i < tasks->nr_waits; i++)
		if (task_unfinished(tasks, tasks->waits[i]))
			waits_for(tasks->waits[i], context);
	tasks->nr_waits = base;
}

static noinline int64_t submit_any(struct memid_rings *rings, const struct memid_access *accesses,
				   size_t count, void (*waits_for)(int64_t, void *), void *context)
{
	struct demand demand = { .pins = PINS_PER_USE * count };
	int64_t task;
	ssize_t nr_uses;
	size_t base;

	if (!rings)
		return fail_no_rings();
	if (count && !accesses)
		return fail(EINVAL, "the %zu accesses are at NULL", count);
	if (count > rings->max_uses && grow_uses(rings, count))
		return -1;

	/* Reclaim first, so that EFAULT does not depend on when a ring last allocated. */
	for (size_t i = 0; i < rings->nr_open; i++)
		level_reclaim(&rings->levels[i], &rings->tasks);

	nr_uses = check_accesses(rings, accesses, count, &demand);
	if (nr_uses < 0 || reserve(rings, &demand))
		return -1;

	task = tasks_add(&rings->tasks);
	base = rings->tasks.nr_waits;
	record(rings, nr_uses, task);
	report(&rings->tasks, base, waits_for, context);
	return task;
}

/* An access of a simple task. @writer is that of @alloc before the task. */
struct simple_use {
	struct allocation *alloc;
	uint64_t number;
	int64_t writer;
};

static __always_inline bool check_simple(struct level *level, const struct memid_access *access,
					 struct simple_use *use)
{
	struct allocation *alloc = find_whole(&level->ring, access, &use->number);

	if (unlikely(!alloc || alloc->own_modes || alloc->foreign_modes))
		return false;
	if (access->mode != MEMID_READ &&
	    unlikely(!is_mode(access->mode) || unsettled_pin(&level->pins, alloc->pins)))
		return false;

	use->alloc = alloc;
	use->writer = alloc->writer;
	return true;
}

static __always_inline void record_simple(struct pins *pins, const struct simple_use *use,
					  unsigned int mode, int64_t task)
{
	if (mode == MEMID_READ) {
		pins_add(pins, use->alloc, use->number, task, PIN_READER);
		return;
	}
	if (use->writer != NO_TASK)
		pins_add(pins, use->alloc, use->number, use->writer, PIN_SETTLED);
	use->alloc->writer = task;
}

static __always_inline bool writer_recurs(const struct simple_use *use, const struct simple_use *end)
{
	for (const struct simple_use *later = use + 1; later != end; later++)
		if (unlikely(later->writer == use->writer))
			return true;
	return false;
}

int64_t memid_task_submit(struct memid_rings *rings, const struct memid_access *accesses,
			  size_t count, void (*waits_for)(int64_t task, void *context),
			  void *context)
{
	struct simple_use uses[MAX_SIMPLE_USES], *end = uses;
	struct level *level;
	int64_t task;

	if (unlikely(!rings || !rings->current || !count || count > MAX_SIMPLE_USES || !accesses))
		goto not_simple;
	level = rings->current;
	level_reclaim(level, &rings->tasks);
	if (unlikely(!pins_have_room(&level->pins, MAX_SIMPLE_USES) ||
		     !tasks_have_slot(&rings->tasks)))
		goto not_simple;
	for (size_t i = 0; i < count; i++)
		if (!check_simple(level, &accesses[i], end++))
			goto not_simple;

	task = tasks_add(&rings->tasks);
	for (const struct simple_use *use = uses; use != end; use++)
		record_simple(&level->pins, use, accesses++->mode, task);

	for (const struct simple_use *use = uses; waits_for && use != end; use++)
		if (task_unfinished(&rings->tasks, use->writer) && !writer_recurs(use, end))
			waits_for(use->writer, context);
	return task;

not_simple:
	return submit_any(rings, accesses, count, waits_for, context);
}

int memid_task_complete(struct memid_rings *rings, int64_t task)
{
	return rings ? tasks_complete(&rings->tasks, task) : fail_no_rings();
}
