// SPDX-License-Identifier: MIT
/*
 * A task's life. Submission first checks every access and reserves all that it
 * will need, so that recording the task cannot fail half way.
 */
#include <stdlib.h>

#include "../util.h"
#include "rings.h"

#define MIN_USES 8
#define MAX_USES ((size_t)1 << 24)

/* One for its own task, and one for the writer that it displaces from the block. */
#define PINS_PER_USE 2

/**
 * struct use - an access that has been checked
 * @request: its bytes and its mode
 * @block: the allocation that it lies in, or NULL for external memory
 * @level: the ring of that, if any
 * @number: its number there
 * @whole: whether the access is to all of it, from its own depth
 * @shape: storage for @request
 */
struct use {
	struct map_request request;
	struct block *block;
	struct level *level;
	size_t number;
	bool whole;
	struct shape shape;
};

/* What the accesses of one task add up to: how many there are, and go to each map. */
struct demand {
	size_t max_pins;
	size_t uses;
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

/* Checks access number @i. Unless it is empty, it becomes the next use of @demand. */
static int check_access(struct memid_rings *rings, const struct memid_access *access, size_t i,
			struct demand *demand)
{
	struct use *use = &rings->uses[demand->uses];
	struct view *view = &use->request.view;
	enum view_result result;
	int ring;

	if (!access->mode || (access->mode & ~(MEMID_READ | MEMID_WRITE)))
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

	use->request.mode = access->mode & MEMID_WRITE ?: MEMID_READ;
	use->block = NULL;
	demand->strided |= !!view->shape;
	demand->uses++;

	ring = rings_meeting(rings, view->first, view->last);
	if (ring < 0) {
		demand->foreign++;
		return 0;
	}

	use->level = &rings->levels[ring];
	use->block = ring_find(&use->level->ring, view->first, view->last, &use->number);
	if (!use->block)
		return fail(EFAULT,
			    "access %zu, at %p, overruns its allocation in ring %d, or that has been reclaimed",
			    i, access->addr, ring);

	if (!pins_have_room(&use->level->pins, demand->max_pins) &&
	    pins_make_room(&use->level->pins, &use->level->ring, &rings->tasks, demand->max_pins))
		return -1;

	use->whole = use->level == rings->current && !view->shape &&
		     view->last - view->first + 1 == use->block->end - use->block->start;
	if (use->level != rings->current)
		demand->foreign++;
	else if (!use->whole)
		demand->own++;
	return 0;
}

static int reserve(struct memid_rings *rings, const struct demand *demand)
{
	struct tasks *tasks = &rings->tasks;

	if (demand->own &&
	    access_map_reserve(&rings->current->map, tasks, demand->own, demand->strided))
		return -1;
	if (demand->foreign &&
	    access_map_reserve(&rings->fallback, tasks, demand->foreign, demand->strided))
		return -1;
	return tasks_reserve(tasks);
}

static void pin_block(const struct use *use, int64_t task, enum pin_role role)
{
	pins_add(&use->level->pins, use->block, use->number, task, role);
}

/*
 * Moves what a block knows of whole accesses into its ring's map, where a write
 * can take its bytes out of them. Without memory for that they stay, which can
 * add waits but never lose one.
 */
static void spill(struct memid_rings *rings, const struct use *use)
{
	struct access_map *map = &use->level->map;
	struct block *block = use->block;
	uint64_t base = (uintptr_t)use->level->ring.region.base;
	struct map_request whole = { .view = { base + block->start, base + block->end - 1, NULL } };
	size_t count = block->writer != NO_TASK;

	for_each_unsettled_pin(pin, &use->level->pins, block)
		count += pin->role == PIN_READER;
	if (count && access_map_reserve(map, &rings->tasks, count + use->request.promised, false))
		return;

	whole.mode = MEMID_READ;
	for_each_unsettled_pin(pin, &use->level->pins, block) {
		if (pin->role == PIN_READER) {
			whole.task = pin->task;
			access_map_add(map, &whole);
			block->own_modes |= MEMID_READ;
		}
		pin->role = PIN_SETTLED;
	}
	if (task_unfinished(&rings->tasks, block->writer)) {
		whole.mode = MEMID_WRITE;
		whole.task = block->writer;
		access_map_add(map, &whole);
		block->own_modes |= MEMID_WRITE;
		pin_block(use, block->writer, PIN_SETTLED);
	}
	block->writer = NO_TASK;
}

static unsigned int conflicts_of(unsigned int mode)
{
	return mode == MEMID_WRITE ? MEMID_READ | MEMID_WRITE : MEMID_WRITE;
}

/* Only entries for this block matter: those for earlier ones at its address have finished. */
static void search_maps(struct memid_rings *rings, const struct use *use)
{
	unsigned int conflicts = conflicts_of(use->request.mode);
	unsigned int own = use->block->own_modes & conflicts;
	unsigned int foreign = use->block->foreign_modes & conflicts;

	if (own)
		access_map_lookup(&use->level->map, &rings->tasks, &use->request, own);
	if (foreign)
		access_map_lookup(&rings->fallback, &rings->tasks, &use->request, foreign);
}

static void record_whole(struct memid_rings *rings, const struct use *use)
{
	struct block *block = use->block;
	int64_t task = use->request.task;
	bool being_written;

	if (block->own_modes | block->foreign_modes)
		search_maps(rings, use);
	being_written = tasks_note_wait(&rings->tasks, task, block->writer);

	if (use->request.mode == MEMID_READ) {
		pin_block(use, task, PIN_READER);
		return;
	}
	for_each_unsettled_pin(pin, &use->level->pins, block) {
		if (pin->role == PIN_READER)
			tasks_note_wait(&rings->tasks, task, pin->task);
		pin->role = PIN_SETTLED;
	}
	if (being_written)
		pin_block(use, block->writer, PIN_SETTLED);
	block->writer = task;
	block->own_modes = 0;
	block->foreign_modes = 0;
}

static void record_in_map(struct memid_rings *rings, const struct use *use)
{
	const struct map_request *request = &use->request;
	struct block *block = use->block;

	if (request->mode == MEMID_WRITE) {
		spill(rings, use);
		for_each_unsettled_pin(pin, &use->level->pins, block)
			if (pin->role == PIN_READER)
				tasks_note_wait(&rings->tasks, request->task, pin->task);
	}
	pin_block(use, request->task, PIN_PLAIN);
	tasks_note_wait(&rings->tasks, request->task, block->writer);
	search_maps(rings, use);

	if (use->level == rings->current) {
		access_map_add(&use->level->map, request);
		block->own_modes |= request->mode;
	} else {
		access_map_add(&rings->fallback, request);
		block->foreign_modes |= request->mode;
	}
}

static void record(struct memid_rings *rings, const struct use *use)
{
	const struct map_request *request = &use->request;

	if (!use->block) {
		access_map_lookup(&rings->fallback, &rings->tasks, request,
				  conflicts_of(request->mode));
		access_map_add(&rings->fallback, request);
	} else if (use->whole) {
		record_whole(rings, use);
	} else {
		record_in_map(rings, use);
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

int64_t memid_task_submit(struct memid_rings *rings, const struct memid_access *accesses,
			  size_t count, void (*waits_for)(int64_t task, void *context),
			  void *context)
{
	struct demand demand = { .max_pins = PINS_PER_USE * count };
	int64_t task;
	size_t base;

	if (!rings)
		return fail_no_rings();
	if (count && !accesses)
		return fail(EINVAL, "the %zu accesses are at NULL", count);
	if (count > rings->max_uses && grow_uses(rings, count))
		return -1;

	/* Or whether an access is refused would depend on when its ring last allocated. */
	for (size_t i = 0; i < rings->nr_open; i++)
		level_reclaim(&rings->levels[i], &rings->tasks);
	for (size_t i = 0; i < count; i++)
		if (check_access(rings, &accesses[i], i, &demand))
			return -1;
	if (reserve(rings, &demand))
		return -1;

	task = tasks_add(&rings->tasks);
	base = rings->tasks.nr_waits;
	for (size_t i = 0; i < demand.uses; i++) {
		rings->uses[i].request.task = task;
		rings->uses[i].request.promised = demand.uses - i;
		record(rings, &rings->uses[i]);
	}
	report(&rings->tasks, base, waits_for, context);
	return task;
}

int memid_task_complete(struct memid_rings *rings, int64_t task)
{
	return rings ? tasks_complete(&rings->tasks, task) : fail_no_rings();
}
