/* SPDX-License-Identifier: MIT */
#ifndef MEMID_PLAN_WORK_BUDGET_H
#define MEMID_PLAN_WORK_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

/**
 * struct work_budget - work, counted in steps so that results do not depend on a clock
 * @spent: the steps so far; one takes about a nanosecond
 * @limit: the value of @spent at which the current task must stop
 * @next_poll: when @poll is due
 * @poll: NULL, or a callback that returns true to cancel all work
 * @stopped: whether @poll has cancelled it
 * @fast: only greedy passes are allowed
 */
struct work_budget {
	uint64_t spent;
	uint64_t limit;
	uint64_t next_poll;
	bool (*poll)(struct work_budget *budget);
	bool stopped;
	bool fast;
};

#define MEGASTEP 1000000ULL

void work_report(struct work_budget *budget);
uint64_t work_left(struct work_budget *budget);
bool work_allows(struct work_budget *budget, uint32_t count);
uint64_t work_restrict(struct work_budget *budget, uint64_t steps);
uint64_t probe_steps(struct work_budget *budget, uint32_t count);

#endif
