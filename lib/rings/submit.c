// SPDX-License-Identifier: MIT
/*
 * A task's life. Submission first checks every access and reserves all that it
 * will need, so that recording the task cannot fail half way.
 *
 * A task keeps its memory through pins, not through its entries in the maps: a
 * later write retires those while the task may still be running.
 */
#include <stdlib.h>

#include "../util.h"
#include "rings.h"

#define MIN_PINS 64
#define MIN_USES 8

/* An access that has been checked. @level is NULL for external memory, which has no @block. */
struct use {
	struct map_request request;
	struct level *level;
	size_t block;
	struct shape shape;
};

/* What the accesses of one task add up to. */
struct demand {
	size_t uses;
	size_t pins;
	size_t own;
	bool strided;
};

static int grow_pins(struct memid_rings *rings, size_t count)
{
	size_t length = max_size(2 * rings->max_pins + count, MIN_PINS);
	struct pin *pins = reallocarray(rings->pins, length, sizeof(*pins));

	if (!pins)
		return fail(ENOMEM, "no memory to track %zu more accesses", count);

	/* Index 0 ends a list, and is never handed out. */
	for (size_t i = length - 1; i >= max_size(rings->max_pins, 1); i--) {
		pins[i].next = rings->free_pins;
		rings->free_pins = i;
		rings->nr_free_pins++;
	}
	rings->pins = pins;
	rings->max_pins = length;
	return 0;
}

static void pin_block(struct memid_rings *rings, int64_t task, struct ring *ring, size_t block)
{
	struct task_slot *slot = task_slot(&rings->tasks, task);
	size_t index = rings->free_pins;

	rings->free_pins = rings->pins[index].next;
	rings->nr_free_pins--;
	rings->pins[index] = (struct pin){ ring, block, slot->pins };
	slot->pins = index;
	ring_block(ring, block)->pins++;
}

void rings_unpin_finished(struct memid_rings *rings)
{
	do {
		size_t next;

		for (size_t index = tasks_collect(&rings->tasks); index; index = next) {
			struct pin *pin = &rings->pins[index];

			if (!--ring_block(pin->ring, pin->block)->pins &&
			    pin->block == pin->ring->oldest)
				ring_reclaim(pin->ring);

			next = pin->next;
			pin->next = rings->free_pins;
			rings->free_pins = index;
			rings->nr_free_pins++;
		}
	} while (tasks_can_collect(&rings->tasks));
}

static int grow_uses(struct memid_rings *rings, size_t count)
{
	size_t length = max_size(max_size(count, 2 * rings->max_uses), MIN_USES);
	struct use *uses = reallocarray(rings->uses, length, sizeof(*uses));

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
	if (access->flags || access->reserved[0])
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
	use->level = NULL;
	ring = rings_meeting(rings, view->first, view->last);
	if (ring >= 0) {
		use->level = &rings->levels[ring];
		if (!ring_find(&use->level->ring, view->first, view->last, &use->block))
			return fail(EFAULT,
				    "access %zu, at %p, overruns its allocation in ring %d, or that has been reclaimed",
				    i, access->addr, ring);
		demand->pins++;
		demand->own += use->level == rings->current;
	}
	demand->strided |= !!view->shape;
	demand->uses++;
	return 0;
}

static int reserve(struct memid_rings *rings, const struct demand *demand)
{
	struct tasks *tasks = &rings->tasks;

	if (demand->pins > rings->nr_free_pins && grow_pins(rings, demand->pins))
		return -1;
	if (demand->own &&
	    access_map_reserve(&rings->current->map, tasks, demand->own, demand->strided))
		return -1;
	if (demand->uses > demand->own &&
	    access_map_reserve(&rings->fallback, tasks, demand->uses - demand->own,
			       demand->strided))
		return -1;
	return tasks_reserve(tasks);
}

static void record(struct memid_rings *rings, const struct use *use)
{
	const struct map_request *request = &use->request;
	unsigned int conflicts = MEMID_WRITE | (request->mode == MEMID_WRITE ? MEMID_READ : 0);
	struct level *level = use->level;
	struct block *block;

	if (!level) {
		access_map_lookup(&rings->fallback, &rings->tasks, request, conflicts);
		access_map_add(&rings->fallback, request);
		return;
	}

	/* Only entries for this block matter: those for earlier ones here have all finished. */
	block = ring_block(&level->ring, use->block);
	if (block->own_modes & conflicts)
		access_map_lookup(&level->map, &rings->tasks, request,
				  block->own_modes & conflicts);
	if (block->foreign_modes & conflicts)
		access_map_lookup(&rings->fallback, &rings->tasks, request,
				  block->foreign_modes & conflicts);

	if (level == rings->current) {
		access_map_add(&level->map, request);
		block->own_modes |= request->mode;
	} else {
		access_map_add(&rings->fallback, request);
		block->foreign_modes |= request->mode;
	}
	pin_block(rings, request->task, &level->ring, use->block);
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
	struct demand demand = {};
	int64_t task;
	size_t base;

	if (!rings)
		return fail_no_rings();
	if (count && !accesses)
		return fail(EINVAL, "the %zu accesses are at NULL", count);
	if (count > rings->max_uses && grow_uses(rings, count))
		return -1;

	rings_collect(rings);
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
