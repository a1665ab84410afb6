/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_PINS_H
#define MEMID_RINGS_PINS_H

#include "ring.h"
#include "tasks.h"

/* Leaves numbers for the pins of a task, and for a copy of the largest pool. */
#define RENUMBER_PINS_AT ((uint32_t)1 << 31)

/**
 * enum pin_role - what a pin means to a later write of its allocation
 * @PIN_READER: its task has read all of the allocation, and the write must wait for it
 * @PIN_PLAIN: nothing
 * @PIN_SETTLED: nothing, and neither do the allocation's older pins
 */
enum pin_role { PIN_READER, PIN_PLAIN, PIN_SETTLED };

/**
 * struct pin - a task's reference to an allocation, which is not reclaimed before the task ends
 * @task: the task
 * @older: the number of the allocation's previous pin
 * @alloc: the low bits of the allocation's number
 * @role: an enum pin_role
 */
struct pin {
	int64_t task;
	uint32_t older;
	uint32_t alloc : ALLOC_BITS;
	uint32_t role : 2;
};

/**
 * struct pins - the pins of one ring
 * @pool: a circular queue, indexed by the low bits of a pin's number
 * @capacity: its length, a power of two or 0
 * @oldest: all pins with lower numbers are retired; a list ends at the first
 * @next: the number of the next pin
 * @blocker: the task that was last found to delay reclaim of the oldest allocation
 */
struct pins {
	struct pin *pool;
	uint32_t capacity;
	uint32_t oldest;
	uint32_t next;
	int64_t blocker;
};

/* Numbers start from 1, because a new allocation's list is 0. */
#define NO_PINS ((struct pins){ .oldest = 1, .next = 1, .blocker = NO_TASK })

int pins_make_room(struct pins *pins, struct ring *ring, const struct tasks *tasks, size_t count);
void pins_reclaim(struct pins *pins, struct ring *ring, struct tasks *tasks);

static inline struct pin *pin_at(const struct pins *pins, uint32_t number)
{
	return &pins->pool[number & (pins->capacity - 1)];
}

static inline bool pins_have_room(const struct pins *pins, size_t count)
{
	return pins->capacity - (pins->next - pins->oldest) >= count &&
	       pins->next < RENUMBER_PINS_AT;
}

/* Pins @alloc, whose number is @number. The caller has reserved the pin. */
static inline void pins_add(struct pins *pins, struct allocation *alloc, uint32_t number,
			    int64_t task, enum pin_role role)
{
	*pin_at(pins, pins->next) = (struct pin){ task, alloc->pins, number, role };
	alloc->pins = pins->next++;
}

/* Pin @number, or NULL if neither it nor an older pin of its list is a reader. */
static inline struct pin *unsettled_pin(const struct pins *pins, uint32_t number)
{
	if (number < pins->oldest || pin_at(pins, number)->role == PIN_SETTLED)
		return NULL;
	return pin_at(pins, number);
}

#define for_each_unsettled_pin(pin, queue, alloc) \
	for (struct pin *pin = unsettled_pin(queue, (alloc)->pins); pin; \
	     pin = unsettled_pin(queue, pin->older))

#endif
