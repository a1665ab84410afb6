/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_RINGS_H
#define MEMID_RINGS_RINGS_H

#include "../base/error.h"
#include "compiler.h"
#include "map.h"
#include "pins.h"

/**
 * struct level - the state of one scope depth
 * @map: the accesses to its memory by tasks that were submitted at its depth
 * @needed: the size that would have served its latest EDEADLK
 * @stalls: how many allocations have found it full
 * @pins: the tasks' references to its allocations
 * @ring: its memory
 */
struct level {
	struct access_map map;
	size_t needed;
	uint64_t stalls;
	struct pins pins;
	struct ring ring;
};

struct use;

/**
 * struct memid_rings - rings, and the tasks that use them
 * @depth: how many scopes are open
 * @current: the level of the innermost, or NULL
 * @uses: the checked accesses of the task that is being submitted
 * @max_uses: its capacity
 * @fallback: the accesses to external memory, and to the ring of another depth
 * @tasks: the tasks; all else is for the owner alone, and needs no lock
 * @nr_open: the levels from this one on have no addresses yet
 * @nr_levels: the length of @levels
 * @levels: outermost first
 */
struct memid_rings {
	uint64_t depth;
	struct level *current;
	struct use *uses;
	size_t max_uses;
	struct access_map fallback;
	struct tasks tasks;
	size_t nr_open;
	size_t nr_levels;
	struct level levels[];
};

#define fail_no_rings() fail(EINVAL, "the rings are NULL")

static inline bool level_can_reclaim(const struct level *level, const struct tasks *tasks)
{
	return level->ring.oldest != level->ring.hold.first &&
	       !task_unfinished(tasks, level->pins.blocker);
}

/* Reclaims the allocations whose tasks have all completed. */
static inline void level_reclaim(struct level *level, struct tasks *tasks)
{
	if (level_can_reclaim(level, tasks))
		pins_reclaim(&level->pins, &level->ring, tasks);
}

/* The number of a ring with addresses between @first and @last, or -1. */
static inline int rings_meeting(const struct memid_rings *rings, uint64_t first, uint64_t last)
{
	for (int i = 0; i < (int)rings->nr_open; i++)
		if (ring_meets(&rings->levels[i].ring, first, last))
			return i;
	return -1;
}

#endif
