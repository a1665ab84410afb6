// SPDX-License-Identifier: MIT
/* memid_plan_solve(): the options, the progress and the answer. */
#include <inttypes.h>
#include <stdlib.h>

#include "../base/error.h"
#include "../base/util.h"
#include "job.h"

/* Default budgets: to lower a peak, which always has an answer, and to fit capacities. */
#define BUDGET_TO_LOWER	3000
#define BUDGET_TO_FIT	30000

struct call {
	struct job job;
	const struct memid_plan_options *options;
};

static bool poll_user(struct work_budget *budget)
{
	const struct call *call = (void *)((char *)budget - offsetof(struct call, job.budget));
	const struct goal *goal = call->job.watched;
	struct memid_plan_result so_far = { .effort = budget->spent / MEGASTEP };

	if (goal) {
		so_far.peak = goal->peak == UNLIMITED ? 0 : goal->peak;
		so_far.bound = goal->bound;
	}
	return call->options->progress(&so_far, call->options->context);
}

static int check_request(const struct memid_plan *plan, const struct memid_plan_options *options)
{
	if ((options->flags & ~(MEMID_SOLVE_FAST | MEMID_SOLVE_ADD_BARRIERS)) ||
	    !words_are_zero(options->reserved, ARRAY_SIZE(options->reserved)))
		return fail(EINVAL, "the options have unknown flags or reserved words set");

	for (uint32_t i = 0; i < plan->count; i++)
		if (plan->buffers[i].pinned && tier_of(plan, plan->buffers[i].pin) == NONE)
			return fail(EINVAL,
				    "buffer %u is pinned to id %u, which is no tier of the plan", i,
				    plan->buffers[i].pin);
	return 0;
}

static uint64_t step_limit(const struct memid_plan *plan, const struct memid_plan_options *options)
{
	bool fit_ends_it = !(options->flags & (MEMID_SOLVE_FAST | MEMID_SOLVE_ADD_BARRIERS));
	uint64_t budget = fit_ends_it ? BUDGET_TO_FIT : BUDGET_TO_LOWER;

	for (uint32_t t = 0; t < plan->nr_tiers; t++)
		if (plan->tiers[t].capacity == UNLIMITED)
			budget = BUDGET_TO_LOWER;
	return min_u64(options->effort ?: budget, UNLIMITED / 2 / MEGASTEP) * MEGASTEP;
}

/* The only step that changes the plan, and it does so wholly or not at all. */
static int adopt(struct memid_plan *plan, const struct job *job, const struct place *places)
{
	struct times extra = {};

	for (uint32_t moment = 1; moment < job->nr_moments; moment++) {
		if (job->barriers[moment] == EXTRA && times_add(&extra, job->times[moment])) {
			free(extra.at);
			return -1;
		}
	}
	free(plan->extra.at);
	plan->extra = extra;
	for (uint32_t i = 0; i < plan->count; i++)
		plan->buffers[i].place = places[i];
	return 0;
}

static int fill_result(const struct job *job, enum fit_result fit, struct memid_plan_result *result)
{
	const struct memid_plan *plan = job->plan;
	struct memid_plan_tier tier;

	result->effort = job->budget.spent / MEGASTEP;
	result->extra_barriers = plan->extra.count;
	for (uint32_t t = 0; t < plan->nr_tiers && !memid_plan_get_tier(plan, t, &tier); t++)
		result->peak += tier.peak;

	if (fit == FITS)
		return 0;
	if (fit == INFEASIBLE && plan->nr_tiers > 1)
		return fail(ENOSPC, "infeasible: no layout fits the capacities of the tiers");
	if (fit == INFEASIBLE)
		return fail(ENOSPC, "infeasible: the capacity is %" PRIu64 ", and %s %" PRIu64,
			    plan->tiers[0].capacity, "every layout takes at least", result->bound);
	return fail(job->budget.stopped ? ECANCELED : ETIMEDOUT,
		    "%s: no layout that fits was found, but there may be one",
		    job->budget.stopped ? "stopped" : "effort exhausted");
}

int memid_plan_solve(struct memid_plan *plan, const struct memid_plan_options *options,
		     struct memid_plan_result *result)
{
	static const struct memid_plan_options defaults;
	struct call call = { .job.plan = plan, .options = options ?: &defaults };
	struct memid_plan_result found = {};
	struct job *job = &call.job;
	struct place *places;
	int fit = -1;

	options = call.options;
	if (check_request(plan, options))
		return -1;
	job->budget = (struct work_budget){
		.limit = step_limit(plan, options),
		.poll = options->progress ? poll_user : NULL,
		.fast = options->flags & MEMID_SOLVE_FAST,
	};

	if (timeline_init(job) || !scratch_array(&job->scratch, places, plan->count))
		goto free_scratch;
	if (plan->threaded && (options->flags & MEMID_SOLVE_ADD_BARRIERS))
		fit = barriers_solve(job, places, &found.bound);
	else
		fit = tiers_solve(job, false, places, &found.bound);

	if (fit < 0 || adopt(plan, job, places)) {
		fit = -1;
		goto free_scratch;
	}
	fit = fill_result(job, fit, &found);
	if (result)
		*result = found;
free_scratch:
	scratch_free(&job->scratch);
	return fit;
}
