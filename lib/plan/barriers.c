// SPDX-License-Identifier: MIT
/*
 * Finds few extra barriers that make a plan fit. It starts from a layout that fits
 * with a barrier everywhere, and from then on always holds one that fits, so it can
 * stop at any time.
 */
#include <string.h>

#include "job.h"

/* Every smaller set of barriers is tried if there are no more of them than this. */
#define MAX_SUBSETS 5000

/**
 * struct barrier_search - the state of barriers_solve()
 * @job: the job
 * @spots: the moments where a barrier is worth having, in order
 * @nr_spots: how many
 * @on: for each spot, whether the next attempt has a barrier there
 * @best: the same for the smallest set of barriers that is known to fit
 * @fewest: how many those are
 * @places: the layout that goes with @best
 * @trial: that of the latest attempt
 * @needed: for each spot, whether @trial needs it
 * @spot_of: for each moment, the first spot from there on
 * @latest: while @needed is being found, its last moment so far, or 0
 * @earliest: and its first, or NONE
 */
struct barrier_search {
	struct job *job;
	uint32_t *spots;
	uint32_t nr_spots;
	bool *on;
	bool *best;
	uint32_t fewest;
	struct place *places;
	struct place *trial;
	bool *needed;
	uint32_t *spot_of;
	uint32_t latest;
	uint32_t earliest;
};

/* A barrier is useful only after some buffer ends, and can be delayed until the next starts. */
static void find_spots(struct barrier_search *state)
{
	enum { STARTS = 1, ENDS = 2 };
	const struct job *job = state->job;
	uint32_t *events = state->spot_of, last_end = 0;

	for (uint32_t i = 0; i < job->plan->count; i++) {
		events[job->lives[i].first] |= STARTS;
		events[job->lives[i].end] |= ENDS;
	}
	for (uint32_t moment = 1; moment < job->nr_moments; moment++) {
		uint32_t event = events[moment];

		state->spot_of[moment] = state->nr_spots;
		last_end = event & ENDS ? moment : last_end;
		if (job->barriers[moment] == DECLARED)
			last_end = 0;
		if (last_end && (event & STARTS)) {
			state->spots[state->nr_spots++] = moment;
			last_end = 0;
		}
	}
	if (last_end && job->plan->loop)
		state->spots[state->nr_spots++] = last_end;
}

static int set_barriers(struct barrier_search *state, const bool *on)
{
	for (uint32_t spot = 0; spot < state->nr_spots; spot++)
		state->job->barriers[state->spots[spot]] = on && on[spot] ? EXTRA : NO_BARRIER;
	return timeline_update(state->job);
}

/* Edges come in order of time, so the latest barrier that covers this one covers the most. */
static int cover_edge(const struct reuse_edge *edge, void *context)
{
	struct barrier_search *state = context;
	const struct job *job = state->job;
	const struct life *from = &job->lives[edge->from], *to = &job->lives[edge->to];
	uint32_t spot;

	if (!edge->crosses_threads || state->latest >= from->end)
		return 0;

	if (edge->wraps) {
		if (from->until < job->nr_moments || to->since || state->earliest <= to->first)
			return 0;
		spot = state->nr_spots - 1;
	} else {
		if (from->until <= to->since)
			return 0;
		spot = state->spot_of[to->first];
		spot -= spot == state->nr_spots || state->spots[spot] > to->first;
	}
	state->needed[spot] = true;
	state->latest = state->spots[spot];
	state->earliest = (uint32_t)min_u64(state->earliest, state->latest);
	return 0;
}

static uint32_t count_on(const struct barrier_search *state, const bool *on)
{
	uint32_t count = 0;

	for (uint32_t spot = 0; spot < state->nr_spots; spot++)
		count += on[spot];
	return count;
}

/* Keeps the layout in @state->trial if it needs fewer barriers than the best. */
static int keep_if_fewer(struct barrier_search *state)
{
	const struct memid_plan *plan = state->job->plan;
	const bool *on = state->needed;

	memset(state->needed, 0, state->nr_spots * sizeof(*state->needed));
	state->latest = 0;
	state->earliest = NONE;
	if (set_barriers(state, NULL) || walk_reuse_edges(plan, state->trial, cover_edge, state))
		return -1;
	state->job->budget.spent += 8 * sort_cost(plan->count);

	/* In a loop, cover_edge() may choose one more barrier than is necessary. */
	if (count_on(state, state->on) < count_on(state, on))
		on = state->on;
	if (count_on(state, on) < state->fewest) {
		state->fewest = count_on(state, on);
		memcpy(state->best, on, state->nr_spots * sizeof(*on));
		memcpy(state->places, state->trial, plan->count * sizeof(*state->places));
	}
	return 0;
}

/* Solves with the barriers in @state->on. */
static int attempt(struct barrier_search *state)
{
	struct work_budget *budget = &state->job->budget;
	uint64_t limit, bound;
	int result;

	if (set_barriers(state, state->on))
		return -1;
	limit = work_restrict(budget, probe_steps(budget, state->job->plan->count));
	result = tiers_solve(state->job, true, state->trial, &bound);
	budget->limit = limit;
	return result == FITS ? keep_if_fewer(state) : result;
}

/* Goes forward in time, and drops as many barriers as it can before it keeps one. */
static int postpone(struct barrier_search *state)
{
	for (uint32_t kept = 0; kept < state->nr_spots && work_left(&state->job->budget); kept++) {
		uint32_t too_far = state->nr_spots + 1, stride = 1;

		while (kept + 1 < too_far && work_left(&state->job->budget)) {
			uint32_t count = (uint32_t)min_u64(stride, (too_far - kept) / 2);
			int result;

			memset(state->on + kept, false, count);
			result = attempt(state);
			if (result < 0)
				return -1;
			if (result == FITS) {
				kept += count;
				stride = 2 * count;
			} else {
				memset(state->on + kept, true, count);
				too_far = kept + count;
			}
		}
	}
	return 0;
}

/* Steps to the next set with as many spots. Returns false after the last. */
static bool next_subset(bool *on, uint32_t nr_spots)
{
	uint32_t first = 0, end;

	while (first < nr_spots && !on[first])
		first++;
	for (end = first; end < nr_spots && on[end]; end++)
		on[end] = false;
	if (end == nr_spots)
		return false;
	on[end] = true;
	memset(on, true, end - first - 1);
	return true;
}

static bool few_subsets(uint32_t nr_spots, uint32_t size)
{
	uint64_t count = 1;

	for (uint32_t i = 0; i < size && i < nr_spots - size && count <= MAX_SUBSETS; i++)
		count = count * (nr_spots - i) / (i + 1);
	return count <= MAX_SUBSETS;
}

static int drop_each(struct barrier_search *state)
{
	for (uint32_t spot = 0; spot < state->nr_spots && work_left(&state->job->budget); spot++) {
		if (!state->best[spot])
			continue;
		memcpy(state->on, state->best, state->nr_spots * sizeof(*state->on));
		state->on[spot] = false;
		if (attempt(state) < 0)
			return -1;
	}
	return 0;
}

static int try_subsets(struct barrier_search *state)
{
	int result = FITS;

	while (result == FITS && state->fewest > 1 &&
	       few_subsets(state->nr_spots, state->fewest - 1)) {
		memset(state->on, false, state->nr_spots);
		memset(state->on, true, state->fewest - 1);
		do {
			if (!work_left(&state->job->budget))
				return 0;
			result = attempt(state);
		} while (result > FITS && next_subset(state->on, state->nr_spots));
	}
	return result < 0 ? -1 : 0;
}

/* @bound is computed with a barrier everywhere, so it also holds with fewer. */
static int minimize_barriers(struct barrier_search *state, uint64_t *bound)
{
	struct work_budget *budget = &state->job->budget;
	uint64_t limit;
	int result;

	find_spots(state);
	memset(state->on, true, state->nr_spots);
	limit = work_restrict(budget, work_left(budget) / 2);
	result = set_barriers(state, state->on) ?:
		 tiers_solve(state->job, true, state->trial, bound);
	budget->limit = limit;
	if (result != FITS)
		return set_barriers(state, NULL) ?: result;

	if (keep_if_fewer(state) || postpone(state) || drop_each(state) || try_subsets(state))
		return -1;
	return set_barriers(state, state->best);
}

/* As tiers_solve(). If the plan then fits, the job has the extra barriers that it needs. */
int barriers_solve(struct job *job, struct place *places, uint64_t *bound)
{
	struct barrier_search state = { .job = job, .fewest = NONE, .places = places };
	uint64_t limit = work_restrict(&job->budget, work_left(&job->budget) / 4);
	int result = tiers_solve(job, false, places, bound);

	job->budget.limit = limit;
	if (result <= FITS)
		return result;

	scratch_array(&job->scratch, state.spots, job->nr_moments);
	scratch_array(&job->scratch, state.spot_of, job->nr_moments);
	scratch_array(&job->scratch, state.on, job->nr_moments);
	scratch_array(&job->scratch, state.best, job->nr_moments);
	scratch_array(&job->scratch, state.needed, job->nr_moments);
	if (!scratch_array(&job->scratch, state.trial, job->plan->count))
		return -1;
	return minimize_barriers(&state, bound);
}
