// SPDX-License-Identifier: MIT
/*
 * The pool of pins. A task keeps its memory through these, not through its
 * entries in the maps: a later write retires those while it may still be running.
 */
#include <stdlib.h>

#include "../error.h"
#include "../util.h"
#include "pins.h"

#define MIN_PINS 64

/* Adds at least @count free pins. */
int pins_grow(struct pins *pins, size_t count)
{
	size_t length = max_size(2 * pins->length + count + 1, MIN_PINS);
	struct pin *pool = length > UINT32_MAX ? NULL :
						 reallocarray(pins->pool, length, sizeof(*pool));

	if (!pool)
		return fail(ENOMEM, "no memory to track %zu more accesses", count);

	for (size_t i = length - 1; i >= max_size(pins->length, 1); i--) {
		pool[i].next = pins->free;
		pins->free = i;
		pins->nr_free++;
	}
	pins->pool = pool;
	pins->length = length;
	return 0;
}

static void release(struct pins *pins, uint32_t first)
{
	uint32_t index = first;
	struct pin *pin;

	do {
		struct block *block;

		pin = &pins->pool[index];
		block = ring_block(pin->ring, pin->block);
		if (pin->listed)
			pins_unlist(pins, block, pin);
		if (!--block->pins && pin->block == pin->ring->oldest)
			ring_reclaim(pin->ring);
		pins->nr_free++;
		index = pin->next;
	} while (index);

	pin->next = pins->free;
	pins->free = first;
}

/* Collects the tasks that have finished, at least one, and reclaims what they were keeping. */
void pins_release_finished(struct pins *pins, struct tasks *tasks)
{
	do {
		uint32_t first = tasks_collect(tasks);

		if (first)
			release(pins, first);
	} while (tasks_can_collect(tasks));
}
