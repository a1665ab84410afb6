/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_PINS_H
#define MEMID_RINGS_PINS_H

#include "ring.h"
#include "tasks.h"

/**
 * struct pin - what keeps a block for one access, until its task is collected
 * @ring: where the block is
 * @block: its number
 * @task: whose access it is
 * @next: the next pin of that task, or the next free one
 * @listed: whether it is among the block's readers
 * @newer: if so, the one before it
 * @older: and the one after
 *
 * Links are indices into the pool, where 0 ends a list.
 */
struct pin {
	struct ring *ring;
	size_t block;
	int64_t task;
	uint32_t next;
	uint32_t listed;
	uint32_t newer;
	uint32_t older;
};

/* A @pool of @length pins, of which @nr_free are on the list at @free. */
struct pins {
	struct pin *pool;
	size_t length;
	size_t nr_free;
	uint32_t free;
};

int pins_grow(struct pins *pins, size_t count);
void pins_release_finished(struct pins *pins, struct tasks *tasks);

/* The caller has seen to a free pin. */
static inline uint32_t pins_add(struct pins *pins, struct tasks *tasks, int64_t task,
				struct ring *ring, size_t block)
{
	struct task_slot *slot = task_slot(tasks, task);
	uint32_t index = pins->free;
	struct pin *pin = &pins->pool[index];

	ring_block(ring, block)->pins++;
	pins->free = pin->next;
	pins->nr_free--;
	*pin = (struct pin){ .ring = ring, .block = block, .task = task, .next = slot->pins };
	slot->pins = index;
	return index;
}

/* Pin 0 is never handed out, so here and below it can take the writes for a missing neighbour. */
static inline void pins_push_reader(struct pins *pins, struct block *block, uint32_t index)
{
	pins->pool[index].listed = true;
	pins->pool[index].older = block->readers;
	pins->pool[block->readers].newer = index;
	block->readers = index;
}

static inline void pins_unlist(struct pins *pins, struct block *block, struct pin *pin)
{
	pin->listed = false;
	pins->pool[pin->older].newer = pin->newer;
	*(pin->newer ? &pins->pool[pin->newer].older : &block->readers) = pin->older;
}

/* Takes the newest reader off @block, which stays pinned, and returns its task. */
static inline int64_t pins_pop_reader(struct pins *pins, struct block *block)
{
	struct pin *pin = &pins->pool[block->readers];

	pins_unlist(pins, block, pin);
	return pin->task;
}

#endif
