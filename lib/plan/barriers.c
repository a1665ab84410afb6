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
 * struct hunt - the state of barriers_solve()
 * @job: the job
 * @spots: the moments where a barrier is worth having, in order
 * @nr_spots: how many
 * @on: for each spot, whether the next attempt has a barrier there
 * @best: the fewest that are known to do, likewise
 * @fewest: how many those are
 * @places: the layout that goes with @best
 * @trial: that of the latest attempt
 * @needed: for each spot, whether @trial needs it
 * @spot_of: for each moment, the first spot from there on
 * @latest: while @needed is being found, its last moment so far, or 0
 * @earliest: and its first, or NONE
 */
struct hunt {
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

/* A barrier loses nothing by waiting for the next start, and does nothing before an end. */
static void find_spots(struct hunt *hunt)
{
	enum { STARTS = 1, ENDS = 2 };
	const struct job *job = hunt->job;
	uint32_t *events = hunt->spot_of, last_end = 0;

	for (uint32_t i = 0; i < job->plan->count; i++) {
		events[job->lives[i].first] |= STARTS;
		events[job->lives[i].end] |= ENDS;
	}
	for (uint32_t moment = 1; moment < job->nr_moments; moment++) {
		uint32_t event = events[moment];

		hunt->spot_of[moment] = hunt->nr_spots;
		last_end = event & ENDS ? moment : last_end;
		if (job->barriers[moment] == DECLARED)
			last_end = 0;
		if (last_end && (event & STARTS)) {
			hunt->spots[hunt->nr_spots++] = moment;
			last_end = 0;
		}
	}
	if (last_end && job->plan->loop)
		hunt->spots[hunt->nr_spots++] = last_end;
}

static int set_barriers(struct hunt *hunt, const bool *on)
{
	for (uint32_t spot = 0; spot < hunt->nr_spots; spot++)
		hunt->job->barriers[hunt->spots[spot]] = on && on[spot] ? EXTRA : NO_BARRIER;
	return timeline_update(hunt->job);
}

/* Handovers come in order of time, so the latest barrier that serves one serves the most. */
static int guard(const struct handover *handover, void *context)
{
	struct hunt *hunt = context;
	const struct job *job = hunt->job;
	const struct life *from = &job->lives[handover->from], *to = &job->lives[handover->to];
	uint32_t spot;

	if (!handover->crosses_threads || hunt->latest >= from->end)
		return 0;

	if (handover->wraps) {
		if (from->until < job->nr_moments || to->since || hunt->earliest <= to->first)
			return 0;
		spot = hunt->nr_spots - 1;
	} else {
		if (from->until <= to->since)
			return 0;
		spot = hunt->spot_of[to->first];
		spot -= spot == hunt->nr_spots || hunt->spots[spot] > to->first;
	}
	hunt->needed[spot] = true;
	hunt->latest = hunt->spots[spot];
	hunt->earliest = (uint32_t)min_u64(hunt->earliest, hunt->latest);
	return 0;
}

static uint32_t count_on(const struct hunt *hunt, const bool *on)
{
	uint32_t count = 0;

	for (uint32_t spot = 0; spot < hunt->nr_spots; spot++)
		count += on[spot];
	return count;
}

/* Keeps the layout in @hunt->trial if it needs fewer barriers than the best. */
static int keep_if_fewer(struct hunt *hunt)
{
	const struct memid_plan *plan = hunt->job->plan;
	const bool *on = hunt->needed;

	memset(hunt->needed, 0, hunt->nr_spots * sizeof(*hunt->needed));
	hunt->latest = 0;
	hunt->earliest = NONE;
	if (set_barriers(hunt, NULL) || replay_handovers(plan, hunt->trial, guard, hunt))
		return -1;
	hunt->job->effort.spent += 8 * sort_cost(plan->count);

	/* Round a loop, guard() may use one more than it takes. */
	if (count_on(hunt, hunt->on) < count_on(hunt, on))
		on = hunt->on;
	if (count_on(hunt, on) < hunt->fewest) {
		hunt->fewest = count_on(hunt, on);
		memcpy(hunt->best, on, hunt->nr_spots * sizeof(*on));
		memcpy(hunt->places, hunt->trial, plan->count * sizeof(*hunt->places));
	}
	return 0;
}

/* Solves with the barriers in @hunt->on. */
static int attempt(struct hunt *hunt)
{
	struct effort *effort = &hunt->job->effort;
	uint64_t limit, bound;
	int verdict;

	if (set_barriers(hunt, hunt->on))
		return -1;
	limit = effort_narrow(effort, effort_probe(effort, hunt->job->plan->count));
	verdict = tiers_solve(hunt->job, true, hunt->trial, &bound);
	effort->limit = limit;
	return verdict == FITS ? keep_if_fewer(hunt) : verdict;
}

/* From the start of time, leaves out as many spots as it can before it keeps one. */
static int put_off(struct hunt *hunt)
{
	for (uint32_t kept = 0; kept < hunt->nr_spots && effort_left(&hunt->job->effort); kept++) {
		uint32_t too_far = hunt->nr_spots + 1, stride = 1;

		while (kept + 1 < too_far && effort_left(&hunt->job->effort)) {
			uint32_t count = (uint32_t)min_u64(stride, (too_far - kept) / 2);
			int verdict;

			memset(hunt->on + kept, false, count);
			verdict = attempt(hunt);
			if (verdict < 0)
				return -1;
			if (verdict == FITS) {
				kept += count;
				stride = 2 * count;
			} else {
				memset(hunt->on + kept, true, count);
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

static int drop_each(struct hunt *hunt)
{
	for (uint32_t spot = 0; spot < hunt->nr_spots && effort_left(&hunt->job->effort); spot++) {
		if (!hunt->best[spot])
			continue;
		memcpy(hunt->on, hunt->best, hunt->nr_spots * sizeof(*hunt->on));
		hunt->on[spot] = false;
		if (attempt(hunt) < 0)
			return -1;
	}
	return 0;
}

static int try_subsets(struct hunt *hunt)
{
	int verdict = FITS;

	while (verdict == FITS && hunt->fewest > 1 &&
	       few_subsets(hunt->nr_spots, hunt->fewest - 1)) {
		memset(hunt->on, false, hunt->nr_spots);
		memset(hunt->on, true, hunt->fewest - 1);
		do {
			if (!effort_left(&hunt->job->effort))
				return 0;
			verdict = attempt(hunt);
		} while (verdict > FITS && next_subset(hunt->on, hunt->nr_spots));
	}
	return verdict < 0 ? -1 : 0;
}

/* The bound is that with a barrier everywhere, which holds with fewer too. */
static int hunt_barriers(struct hunt *hunt, uint64_t *bound)
{
	struct effort *effort = &hunt->job->effort;
	uint64_t limit;
	int verdict;

	find_spots(hunt);
	memset(hunt->on, true, hunt->nr_spots);
	limit = effort_narrow(effort, effort_left(effort) / 2);
	verdict = set_barriers(hunt, hunt->on) ?: tiers_solve(hunt->job, true, hunt->trial, bound);
	effort->limit = limit;
	if (verdict != FITS)
		return set_barriers(hunt, NULL) ?: verdict;

	if (keep_if_fewer(hunt) || put_off(hunt) || drop_each(hunt) || try_subsets(hunt))
		return -1;
	return set_barriers(hunt, hunt->best);
}

/* As tiers_solve(). If the plan then fits, the job has the extra barriers that it needs. */
int barriers_solve(struct job *job, struct place *places, uint64_t *bound)
{
	struct hunt hunt = { .job = job, .fewest = NONE, .places = places };
	uint64_t limit = effort_narrow(&job->effort, effort_left(&job->effort) / 4);
	int verdict = tiers_solve(job, false, places, bound);

	job->effort.limit = limit;
	if (verdict <= FITS)
		return verdict;

	scratch_array(&job->scratch, hunt.spots, job->nr_moments);
	scratch_array(&job->scratch, hunt.spot_of, job->nr_moments);
	scratch_array(&job->scratch, hunt.on, job->nr_moments);
	scratch_array(&job->scratch, hunt.best, job->nr_moments);
	scratch_array(&job->scratch, hunt.needed, job->nr_moments);
	if (!scratch_array(&job->scratch, hunt.trial, job->plan->count))
		return -1;
	return hunt_barriers(&hunt, bound);
}
