/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_PINS_H
#define MEMID_RINGS_PINS_H

#include "ring.h"
#include "tasks.h"

/* Leaves numbers for the pins of a task, and for a copy of the largest pool. */
#define RENUMBER_PINS_AT ((uint32_t)1 << 31)

/**
 * enum pin_role - what a pin means to a later write of its block
 * @PIN_READER: its task has read all of the block, and the write must wait for it
 * @PIN_PLAIN: nothing
 * @PIN_SETTLED: nothing, and neither do the block's older pins
 */
enum pin_role { PIN_READER, PIN_PLAIN, PIN_SETTLED };

/**
 * struct pin - what keeps a block until a task has finished
 * @task: the task
 * @older: the number of the block's previous pin
 * @block: the low bits of the block's number
 * @role: an enum pin_role
 */
struct pin {
	int64_t task;
	uint32_t older;
	uint32_t block : BLOCK_BITS;
	uint32_t role : 2;
};

/**
 * struct pins - the pins of one ring
 * @pool: a circular queue, indexed by the low bits of a pin's number
 * @capacity: its length, a power of two or 0
 * @oldest: all pins with lower numbers are retired; a list ends at the first
 * @next: the number of the next pin
 * @keeper: the task that was last found to keep the oldest block
 */
struct pins {
	struct pin *pool;
	uint32_t capacity;
	uint32_t oldest;
	uint32_t next;
	int64_t keeper;
};

/* Numbers start from 1, because a new block's list is 0. */
#define NO_PINS ((struct pins){ .oldest = 1, .next = 1, .keeper = NO_TASK })

int pins_make_room(struct pins *pins, struct ring *ring, const struct tasks *tasks, size_t count);
void pins_reclaim(struct pins *pins, struct ring *ring, const struct tasks *tasks);

static inline struct pin *pin_at(const struct pins *pins, uint32_t number)
{
	return &pins->pool[number & (pins->capacity - 1)];
}

static inline bool pins_have_room(const struct pins *pins, size_t count)
{
	return pins->capacity - (pins->next - pins->oldest) >= count &&
	       pins->next < RENUMBER_PINS_AT;
}

/* Pins @block, whose number is @number. The caller has seen to the room. */
static inline void pins_add(struct pins *pins, struct block *block, uint32_t number, int64_t task,
			    enum pin_role role)
{
	*pin_at(pins, pins->next) = (struct pin){ task, block->pins, number, role };
	block->pins = pins->next++;
}

/* Pin @number, or NULL if no reader can be found from it on. */
static inline struct pin *unsettled_pin(const struct pins *pins, uint32_t number)
{
	if (number < pins->oldest || pin_at(pins, number)->role == PIN_SETTLED)
		return NULL;
	return pin_at(pins, number);
}

#define for_each_unsettled_pin(pin, queue, block) \
	for (struct pin *pin = unsettled_pin(queue, (block)->pins); pin; \
	     pin = unsettled_pin(queue, pin->older))

#endif
