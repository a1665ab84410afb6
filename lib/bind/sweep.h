/* SPDX-License-Identifier: MIT */
#ifndef MEMID_SWEEP_H
#define MEMID_SWEEP_H

#include "../os/budget.h"
#include "../os/locate.h"
#include "route.h"

/**
 * struct sweeper - moves the pages of steered ranges up their routes
 * @locator: finds them
 * @budget: the room on the node that they last went to
 * @full: the nodes that have had no room
 * @pages: those of one move
 * @nodes: its destination, once for each page
 * @results: where each is afterwards
 * @moved: the bytes that have moved
 * @move_time: the CPU time of that, in nanoseconds
 */
struct sweeper {
	struct locator locator;
	struct budget budget;
	struct nodemask full;
	void **pages;
	int *nodes;
	int *results;
	size_t moved;
	uint64_t move_time;
};

int sweeper_init(struct sweeper *sweeper);
void sweeper_destroy(struct sweeper *sweeper);
void sweep_block(struct sweeper *sweeper, struct steered *range);

#endif
