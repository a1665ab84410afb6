// SPDX-License-Identifier: MIT
/*
 * An allocation stays in use through its writer and its pins. Map entries would not do, because
 * a later write retires those while their task may still be running.
 *
 * Nothing is undone when a task completes. Only the oldest allocation can be reclaimed,
 * so only its tasks are looked at, and pins retire in the order of their numbers.
 */
#include <stdlib.h>

#include "../base/error.h"
#include "pins.h"

#define MIN_PINS	64
#define MAX_PINS	((uint32_t)1 << 28)

static void retire_finished(struct pins *pins, const struct tasks *tasks)
{
	uint32_t oldest = pins->oldest;

	while (oldest != pins->next && !task_unfinished(tasks, pin_at(pins, oldest)->task))
		oldest++;
	pins->oldest = oldest;
}

/*
 * Adds the pins of unfinished tasks anew, to @pool, which may be the present one.
 * That retires all the old numbers, so the allocations' lists need no other repair.
 */
static void requeue(struct pins *pins, struct ring *ring, const struct tasks *tasks,
		    struct pin *pool, uint32_t capacity)
{
	struct pins old = *pins;

	if (pins->next >= RENUMBER_PINS_AT) {
		for (uint64_t number = ring->oldest; number != ring->next; number++)
			ring_at(ring, number)->pins = 0;
		/* At the same index, so that no pin is overwritten before it is read. */
		pins->next = capacity + (pins->next & (capacity - 1));
	}
	pins->oldest = pins->next;
	pins->pool = pool;
	pins->capacity = capacity;

	for (uint32_t number = old.oldest; number != old.next; number++) {
		struct pin pin = *pin_at(&old, number);

		if (task_unfinished(tasks, pin.task))
			pins_add(pins, ring_at(ring, pin.alloc), pin.alloc, pin.task, pin.role);
	}
	if (pool != old.pool)
		free(old.pool);
}

/* Frees @count pins, and a third of the pool, so that the cost of getting here is amortised. */
int pins_make_room(struct pins *pins, struct ring *ring, const struct tasks *tasks, size_t count)
{
	uint32_t capacity = pins->capacity ?: MIN_PINS;
	struct pin *pool = pins->pool;
	size_t live = 0;

	retire_finished(pins, tasks);
	if (pins_have_room(pins, count + capacity / 3))
		return 0;

	for (uint32_t number = pins->oldest; number != pins->next; number++)
		live += task_unfinished(tasks, pin_at(pins, number)->task);
	while (capacity <= MAX_PINS && capacity < live + count + capacity / 3)
		capacity *= 2;
	if (capacity > pins->capacity)
		pool = capacity > MAX_PINS ? NULL : reallocarray(NULL, capacity, sizeof(*pool));
	if (!pool)
		return fail(ENOMEM, "no memory to track %zu accesses to a ring", live + count);

	requeue(pins, ring, tasks, pool, capacity);
	return 0;
}

/* An unfinished task that uses @alloc, or NO_TASK. Drops the pins that it passes. */
static int64_t find_blocker(const struct pins *pins, struct allocation *alloc,
			    const struct tasks *tasks)
{
	while (alloc->pins >= pins->oldest) {
		const struct pin *pin = pin_at(pins, alloc->pins);

		if (task_unfinished(tasks, pin->task))
			return pin->task;
		alloc->pins = pin->older;
	}
	return task_unfinished(tasks, alloc->writer) ? alloc->writer : NO_TASK;
}

/* Reclaims allocations up to the first that a scope or a task still uses, and notes that task. */
void pins_reclaim(struct pins *pins, struct ring *ring, struct tasks *tasks)
{
	uint64_t held = ring->hold.first, oldest = ring->oldest;
	int64_t blocker = NO_TASK;

	/* Once every task has finished, no pin needs a look. The newest is the quickest test. */
	if (!task_unfinished(tasks, tasks->next - 1) && tasks_all_finished(tasks)) {
		pins->oldest = pins->next;
		oldest = held;
	}

	/* Retiring pins in order is cheaper than walking the lists, and empties most of them. */
	retire_finished(pins, tasks);
	for (; oldest != held; oldest++) {
		blocker = find_blocker(pins, ring_at(ring, oldest), tasks);
		if (blocker != NO_TASK)
			break;
	}
	ring_reclaim(ring, oldest);
	pins->blocker = blocker;
}
