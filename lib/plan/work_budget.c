// SPDX-License-Identifier: MIT
/* Counts the solver's steps, and divides its budget among subtasks. */
#include "work_budget.h"
#include "numbers.h"

#define POLL_INTERVAL (4 * MEGASTEP)

/* First fit, merging and the searches seldom finish in fewer steps an item. */
#define MIN_STEPS_PER_ITEM 4000

/* Up to this many items, a method that does not finish has wasted little. */
#define FEW_ITEMS 100000

/* Calls the progress callback if that is due. */
void work_report(struct work_budget *budget)
{
	if (budget->poll && !budget->stopped && budget->spent >= budget->next_poll) {
		budget->next_poll = budget->spent + POLL_INTERVAL;
		budget->stopped = budget->poll(budget);
	}
}

uint64_t work_left(struct work_budget *budget)
{
	work_report(budget);
	return budget->stopped || budget->spent >= budget->limit ? 0 :
								   budget->limit - budget->spent;
}

/* Whether to start a method that takes much more memory than skyline packing, on @count items. */
bool work_allows(struct work_budget *budget, uint32_t count)
{
	return count <= FEW_ITEMS || work_left(budget) / count >= MIN_STEPS_PER_ITEM;
}

/* Allows at most @steps more. Returns the old limit, which the caller must restore. */
uint64_t work_restrict(struct work_budget *budget, uint64_t steps)
{
	uint64_t limit = budget->limit;

	if (steps < work_left(budget))
		budget->limit = budget->spent + steps;
	return limit;
}

/* The budget for one probe of @count items. It is small, because many probes are bound to fail. */
uint64_t probe_steps(struct work_budget *budget, uint32_t count)
{
	uint64_t greedy = 4000 * (uint64_t)count;

	return greedy + min_u64(work_left(budget) / 64, 10 * MEGASTEP + 20 * greedy);
}
