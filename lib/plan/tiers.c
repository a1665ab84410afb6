// SPDX-License-Identifier: MIT
/*
 * Assigns the buffers to tiers. Each tier goes through those that are
 * left, the most accesses per byte first, and takes every one that still fits.
 */
#include <string.h>

#include "job.h"
#include "occupancy.h"

/* Beyond this many buffers, trying every tier for each is hopeless. */
#define MAX_EXACT 64

/* The step limit of the first-fit pass. */
#define FIRST_FIT_STEPS (1000 * MEGASTEP)

/* A node of a segment tree over time: the load added to all its moments, and their maximum. */
struct load {
	uint64_t added;
	uint64_t highest;
};

/**
 * struct tiering - the state of tiers_solve()
 * @job: the job
 * @places: the result
 * @all: the buffers that have a size, in order of priority
 * @chosen: those of the current tier; beyond them, room for those being tried
 * @offsets: for each buffer, from the latest packing
 * @loads: the tree of the current tier
 * @nr_leaves: its width
 * @probe: a layout is wanted only if it fits
 * @scratch: holds the arrays
 */
struct tiering {
	struct job *job;
	struct place *places;
	struct group all;
	struct group chosen;
	uint64_t *offsets;
	struct load *loads;
	size_t nr_leaves;
	bool probe;
	struct scratch scratch;
};

static void sum_above(struct load *loads, size_t at)
{
	while (at /= 2)
		loads[at].highest = loads[at].added +
				    max_u64(loads[2 * at].highest, loads[2 * at + 1].highest);
}

/* Adds @buffer, or with a @sign of -1 removes it. Returns the highest load. */
static uint64_t add_load(struct tiering *state, uint32_t buffer, int sign)
{
	struct item item = loose_item(state->job, buffer);
	size_t first = state->nr_leaves + item.first, end = state->nr_leaves + item.end;
	uint64_t size = (uint64_t)sign * item.size;
	struct load *loads = state->loads;

	for (size_t left = first, right = end; left < right; left /= 2, right /= 2) {
		if (left & 1) {
			loads[left].added += size;
			loads[left++].highest += size;
		}
		if (right & 1) {
			loads[--right].added += size;
			loads[right].highest += size;
		}
		state->job->budget.spent += 12;
	}
	sum_above(loads, first);
	sum_above(loads, end - 1);
	state->job->budget.spent += 80;
	return loads[1].highest;
}

static void set_places(struct tiering *state, struct group group, const struct tier *tier)
{
	for (uint32_t i = 0; i < group.count; i++)
		state->places[group.members[i]] =
			(struct place){ state->offsets[group.members[i]], tier->id, true };
}

/* Packs the first @count of @state->chosen within @steps, and keeps the result if it fits. */
static int try_tier(struct tiering *state, const struct tier *tier, uint32_t count, uint64_t steps)
{
	/* A probe asks for a fit, and not for the lowest peak. */
	struct goal goal = { .capacity = min_u64(tier->capacity, UNLIMITED - 1), .probe = true };
	struct group group = { state->chosen.members, count };
	struct work_budget *budget = &state->job->budget;
	uint64_t limit = work_restrict(budget, steps);
	int err = group_pack(state->job, group, &goal, state->offsets);

	budget->limit = limit;
	if (!err && goal_result(&goal) == FITS) {
		state->chosen.count = count;
		set_places(state, group, tier);
	}
	return err ?: (int)goal_result(&goal);
}

static bool is_free(const struct tiering *state, uint32_t buffer)
{
	return !state->places[buffer].set && !state->job->plan->buffers[buffer].pinned;
}

/* Appends to @chosen each buffer from rank @from on that keeps the load within the capacity. */
static uint32_t shortlist(struct tiering *state, const struct tier *tier, uint32_t from)
{
	uint32_t *members = state->chosen.members, count = state->chosen.count;

	memset(state->loads, 0, 2 * state->nr_leaves * sizeof(*state->loads));
	state->job->budget.spent += state->nr_leaves;
	for (uint32_t i = 0; i < count; i++)
		add_load(state, members[i], 1);

	for (uint32_t rank = from; rank < state->all.count; rank++) {
		uint32_t buffer = state->all.members[rank];

		if (!is_free(state, buffer))
			continue;
		if (add_load(state, buffer, 1) <= tier->capacity)
			members[count++] = buffer;
		else
			add_load(state, buffer, -1);
	}
	return count;
}

/* Takes the longest prefix of the shortlist that can be packed, skips a buffer, and repeats. */
static int choose_by_packing(struct tiering *state, const struct tier *tier)
{
	struct work_budget *budget = &state->job->budget;
	uint32_t from = 0;

	while (work_left(budget)) {
		uint32_t listed = shortlist(state, tier, from), too_many = listed + 1;

		for (uint32_t count = listed; count > state->chosen.count && work_left(budget);
		     count = state->chosen.count + (too_many - state->chosen.count) / 2) {
			int result = try_tier(state, tier, count, probe_steps(budget, count));

			if (result < 0)
				return -1;
			if (result != FITS)
				too_many = count;
		}
		if (state->chosen.count == listed)
			break;
		while (state->all.members[from++] != state->chosen.members[state->chosen.count])
			;
	}
	return 0;
}

/* The first-fit pass runs even with no budget left. Only @limit or a cancellation ends it. */
static bool must_end(struct work_budget *budget, uint64_t limit)
{
	return budget->spent > limit || (!work_left(budget) && budget->stopped);
}

/* Places by first fit the buffers that the budget did not reach, and moves no others. */
static int choose_by_first_fit(struct tiering *state, const struct tier *tier)
{
	struct job *job = state->job;
	uint64_t limit = job->budget.spent + FIRST_FIT_STEPS;
	struct group chosen = state->chosen;
	struct occupancy used;
	int err = occupancy_init(&used, job->nr_moments, &job->budget);

	for (uint32_t i = 0; !err && i < chosen.count && !must_end(&job->budget, limit); i++) {
		struct item item = safe_item(job, chosen.members[i]);

		err = occupancy_add(&used, &item, state->places[item.index].offset);
	}
	for (uint32_t i = 0; !err && i < state->all.count && !must_end(&job->budget, limit); i++) {
		uint32_t buffer = state->all.members[i];
		struct item item = safe_item(job, buffer);
		uint64_t offset;

		if (!is_free(state, buffer))
			continue;
		offset = occupancy_find_free(&used, &item, tier->capacity);
		if (offset == UNLIMITED)
			continue;
		state->places[buffer] = (struct place){ offset, tier->id, true };
		err = occupancy_add(&used, &item, offset);
	}
	occupancy_destroy(&used);
	return err;
}

/* The buffers pinned to the tier must lie there, and with @last so must all that are free. */
static int fill_tier(struct tiering *state, const struct tier *tier, bool last, struct goal *goal)
{
	const struct buffer *buffers = state->job->plan->buffers;
	struct group *chosen = &state->chosen;

	chosen->count = 0;
	for (uint32_t rank = 0; rank < state->all.count; rank++) {
		uint32_t i = state->all.members[rank];

		if (buffers[i].pinned ? buffers[i].pin == tier->id : last && is_free(state, i))
			chosen->members[chosen->count++] = i;
	}

	*goal = (struct goal){ .capacity = tier->capacity, .probe = state->probe };
	if (state->probe)
		goal->capacity = min_u64(goal->capacity, UNLIMITED - 1);
	if (group_pack(state->job, *chosen, goal, state->offsets))
		return -1;
	set_places(state, *chosen, tier);

	if (last || goal_result(goal) != FITS)
		return 0;
	return choose_by_packing(state, tier) ?: choose_by_first_fit(state, tier);
}

/* Gives FITS, INFEASIBLE if some tier cannot hold what it must, or UNDECIDED. */
static int fill_tiers(struct tiering *state, uint64_t *bound)
{
	struct job *job = state->job;
	const struct memid_plan *plan = job->plan;
	enum fit_result result = FITS;

	for (uint32_t i = 0; i < state->all.count; i++)
		state->places[state->all.members[i]].set = false;

	for (uint32_t t = 0; t < plan->nr_tiers; t++) {
		bool last = t + 1 == plan->nr_tiers || plan->tiers[t].capacity == UNLIMITED;
		uint64_t limit = work_restrict(&job->budget,
					       work_left(&job->budget) / (last ? 1 : 2));
		struct goal goal = {};
		int err;

		job->watched = plan->nr_tiers == 1 && !state->probe ? &goal : NULL;
		err = fill_tier(state, &plan->tiers[t], last, &goal);
		job->watched = NULL;
		job->budget.limit = limit;
		if (err)
			return -1;

		if (plan->nr_tiers == 1)
			*bound = goal.bound;
		if (goal_result(&goal) == INFEASIBLE && (!last || !t))
			result = INFEASIBLE;
		else if (goal_result(&goal) != FITS && result == FITS)
			result = UNDECIDED;
	}
	return result;
}

/* Sorts by accesses per byte if @by_use, then largest first: small buffers fit in more places. */
static int sort_buffers(struct tiering *state, bool by_use)
{
	const struct buffer *buffers = state->job->plan->buffers;
	struct group all = state->all;
	struct scratch scratch = {};
	struct keyed *order;

	if (!scratch_array(&scratch, order, 2 * (size_t)all.count))
		return -1;
	for (uint32_t i = 0; i < all.count; i++)
		order[i] = (struct keyed){ ~buffers[all.members[i]].size, all.members[i] };
	sort_keyed(order, all.count);

	for (uint32_t i = 0; by_use && i < all.count; i++) {
		const struct buffer *buffer = &buffers[order[i].index];

		order[i].key = descending((double)buffer->accesses / (double)buffer->size);
	}
	sort_keyed(order, all.count);

	for (uint32_t i = 0; i < all.count; i++)
		all.members[i] = order[i].index;
	state->job->budget.spent += 2 * sort_cost(all.count);
	scratch_free(&scratch);
	return 0;
}

/*
 * Tries every tier for every buffer, in the order of preference. Taking a buffer
 * off a tier again leaves the others in a layout that is still valid.
 */
static int try_all(struct tiering *state)
{
	const struct memid_plan *plan = state->job->plan;
	uint32_t tiers[MAX_EXACT + 1] = {}, rank = 0;
	enum fit_result failure = INFEASIBLE;

	while (rank < state->all.count) {
		const struct buffer *buffer = &plan->buffers[state->all.members[rank]];
		uint64_t steps = work_left(&state->job->budget);
		int result = INFEASIBLE;
		uint32_t count = 0;

		if (!steps || (!rank && tiers[0] == plan->nr_tiers))
			return steps ? (int)failure : UNDECIDED;
		if (tiers[rank] == plan->nr_tiers) {
			tiers[--rank]++;
			continue;
		}

		for (uint32_t i = 0; i <= rank; i++)
			if (tiers[i] == tiers[rank])
				state->chosen.members[count++] = state->all.members[i];
		if (!buffer->pinned || buffer->pin == plan->tiers[tiers[rank]].id)
			result = try_tier(state, &plan->tiers[tiers[rank]], count, steps / 4);
		if (result < 0)
			return -1;

		if (result == UNDECIDED)
			failure = UNDECIDED;
		if (result == FITS)
			tiers[++rank] = 0;
		else
			tiers[rank]++;
	}
	return FITS;
}

/* Whether the tiers are too small for one buffer, or together for all that live at once. */
static bool cannot_fit(const struct memid_plan *plan, uint64_t bound)
{
	uint64_t largest = 0;

	for (uint32_t t = 0; t < plan->nr_tiers; t++) {
		largest = max_u64(largest, plan->tiers[t].capacity);
		bound -= min_u64(bound, plan->tiers[t].capacity);
	}
	for (uint32_t i = 0; i < plan->count; i++)
		if (plan->buffers[i].size > largest)
			return true;
	return bound;
}

/* The preferred assignment has failed, so look for any assignment that fits. */
static int find_any_fit(struct tiering *state, uint64_t *bound)
{
	struct place *preferred = state->places;
	int result = UNDECIDED;

	if (!scratch_array(&state->scratch, state->places, state->job->plan->count))
		return -1;

	if (state->all.count <= MAX_EXACT && !state->job->budget.fast) {
		struct work_budget *budget = &state->job->budget;
		uint64_t limit = work_restrict(budget, work_left(budget) / 2);

		result = try_all(state);
		budget->limit = limit;
	}
	if (result == UNDECIDED)
		result = sort_buffers(state, false) ?: fill_tiers(state, bound);

	for (uint32_t i = 0; result == FITS && i < state->all.count; i++)
		preferred[state->all.members[i]] = state->places[state->all.members[i]];
	return result;
}

static int assign_tiers(struct tiering *state, uint64_t *bound)
{
	struct job *job = state->job;
	uint64_t limit;
	int result;

	for (state->nr_leaves = 1; state->nr_leaves <= job->nr_moments;)
		state->nr_leaves *= 2;
	if (!scratch_array(&state->scratch, state->loads, 2 * state->nr_leaves) ||
	    sort_buffers(state, true))
		return -1;

	/* A packer's bound would be too high: it counts padding that each tier's top avoids. */
	*bound = 0;
	for (uint32_t i = 0; i < job->plan->count; i++)
		*bound = add_load(state, i, 1);
	if (state->probe && cannot_fit(job->plan, *bound))
		return INFEASIBLE;

	limit = work_restrict(&job->budget, work_left(&job->budget) / 4 * 3);
	result = fill_tiers(state, bound);
	job->budget.limit = limit;
	if (result != UNDECIDED)
		return result;
	return cannot_fit(job->plan, *bound) ? INFEASIBLE : find_any_fit(state, bound);
}

/* Fills @places whatever the result, unless this is a @probe that does not fit. */
int tiers_solve(struct job *job, bool probe, struct place *places, uint64_t *bound)
{
	const struct memid_plan *plan = job->plan;
	struct tiering state = { .job = job, .places = places, .probe = probe };
	int result = -1;

	scratch_array(&state.scratch, state.all.members, plan->count);
	scratch_array(&state.scratch, state.chosen.members, plan->count);
	if (!scratch_array(&state.scratch, state.offsets, plan->count))
		goto free_scratch;

	for (uint32_t i = 0; i < plan->count; i++) {
		const struct buffer *buffer = &plan->buffers[i];

		places[i] =
			(struct place){ 0, buffer->pinned ? buffer->pin : plan->tiers[0].id, true };
		if (buffer->size)
			state.all.members[state.all.count++] = i;
	}
	result = plan->nr_tiers == 1 ? fill_tiers(&state, bound) : assign_tiers(&state, bound);
free_scratch:
	scratch_free(&state.scratch);
	return result;
}
