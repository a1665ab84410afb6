// SPDX-License-Identifier: MIT
/* Moves the pages that faults have left on a later node of their route to the first one with room. */
#include <errno.h>
#include <stdlib.h>

#include "../base/clock.h"
#include "../os/resident.h"
#include "sweep.h"

int sweeper_init(struct sweeper *sweeper)
{
	size_t nr = huge_page_size() / page_size();

	*sweeper = (struct sweeper){};
	if (locator_init(&sweeper->locator, &own_target))
		return -1;
	sweeper->pages = calloc(nr, sizeof(*sweeper->pages));
	sweeper->nodes = calloc(nr, sizeof(*sweeper->nodes));
	sweeper->results = calloc(nr, sizeof(*sweeper->results));
	if (sweeper->pages && sweeper->nodes && sweeper->results)
		return 0;

	sweeper_destroy(sweeper);
	return -1;
}

void sweeper_destroy(struct sweeper *sweeper)
{
	budget_close(&sweeper->budget);
	locator_destroy(&sweeper->locator);
	free(sweeper->pages);
	free(sweeper->nodes);
	free(sweeper->results);
}

/* Calls on steered ranges wait for a move, and one of them may hold the claim that is in the way. */
static bool take_room(struct sweeper *sweeper, size_t count, int node)
{
	if (sweeper->budget.node != node)
		budget_close(&sweeper->budget);
	sweeper->budget.claim.never_waits = true;
	return budget_spend(&sweeper->budget, node, count) > 0;
}

/* Moves those of the @nr located pages that are on @from. Returns false if @to has no room for them. */
static bool move_to(struct sweeper *sweeper, const struct steered *range, size_t nr, int from, int to)
{
	size_t before = sweeper->moved, count = 0;
	struct locator *locator = &sweeper->locator;
	uint64_t start;
	long result;

	for (size_t i = 0; i < nr; i++)
		count += locator->where[i] == from;
	if (!take_room(sweeper, count, to))
		return false;

	/* A block can span several mappings, and the program may have bound one of them itself. */
	count = 0;
	for (size_t i = 0; i < nr; i++) {
		if (locator->where[i] != from || !has_steered_policy(range, locator->pages[i]))
			continue;
		sweeper->pages[count] = locator->pages[i];
		sweeper->nodes[count] = to;
		sweeper->results[count++] = -EBUSY;
	}
	if (!count)
		return true;

	start = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
	result = target_move_pages(&own_target, count, sweeper->pages, sweeper->nodes, sweeper->results, MPOL_MF_MOVE);
	for (size_t i = 0; i < count; i++)
		sweeper->moved += sweeper->results[i] == to ? page_size() : 0;
	if (sweeper->moved > before)
		sweeper->move_time += nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;

	/* A move that fails does not say which pages it took. */
	if (result < 0)
		locate(locator, locator->pages[0], nr);
	return result >= 0;
}

static void promote(struct sweeper *sweeper, const struct steered *range, size_t nr, int node)
{
	const struct route *route = route_through(range, node);

	for (unsigned int rank = 0; route && route->nodes[rank] != node; rank++) {
		if (nodemask_has(&sweeper->full, route->nodes[rank]))
			continue;
		if (move_to(sweeper, range, nr, node, route->nodes[rank]))
			return;
		nodemask_add(&sweeper->full, route->nodes[rank]);
	}
}

/* Takes @range's sweep to the end of the next block of the huge page size. */
void sweep_block(struct sweeper *sweeper, struct steered *range)
{
	char *addr = range->addr + range->swept;
	size_t len = huge_length(addr, range->len - range->swept);
	size_t nr = len / page_size();
	struct nodemask seen = {};

	/* A page that is still shared after fork() counts as unwritten, and cannot move. */
	if (unwritten_bytes(&own_target, addr, len) < len && !locate(&sweeper->locator, addr, nr)) {
		for (size_t i = 0; i < nr; i++) {
			int node = sweeper->locator.where[i];

			if (node < 0 || nodemask_has(&seen, node))
				continue;
			nodemask_add(&seen, node);
			promote(sweeper, range, nr, node);
		}
	}
	range->swept += len;
}
