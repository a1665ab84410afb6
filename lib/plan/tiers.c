// SPDX-License-Identifier: MIT
/*
 * Shares the buffers out among the tiers. Each tier goes through those that are
 * left, the most accesses per byte first, and takes every one that still fits.
 */
#include <string.h>

#include "gaps.h"
#include "job.h"

/* Beyond this many buffers, trying every tier for each is hopeless. */
#define MAX_EXACT 64

/* The most that one pass through the gaps may take. */
#define GAP_STEPS (1000 * MEGASTEP)

/* A node of a tree over time: what is added to all of its moments, and their highest load. */
struct load {
	uint64_t added;
	uint64_t highest;
};

/**
 * struct sorter - the state of tiers_solve()
 * @job: the job
 * @places: the result
 * @all: the buffers that have a size, in the order in which they get to choose
 * @chosen: those of the tier at hand; beyond them, room for those being tried
 * @offsets: for each buffer, from the latest packing
 * @loads: the tree of the tier at hand
 * @nr_leaves: its width
 * @probe: a layout is wanted only if it fits
 * @scratch: holds the arrays
 */
struct sorter {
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

/* Adds @size, which may have wrapped round to subtract. Returns the highest load. */
static uint64_t add_load(struct sorter *sorter, const struct item *item, uint64_t size)
{
	size_t first = sorter->nr_leaves + item->first, end = sorter->nr_leaves + item->end;
	struct load *loads = sorter->loads;

	for (size_t left = first, right = end; left < right; left /= 2, right /= 2) {
		if (left & 1) {
			loads[left].added += size;
			loads[left++].highest += size;
		}
		if (right & 1) {
			loads[--right].added += size;
			loads[right].highest += size;
		}
		sorter->job->effort.spent += 12;
	}
	sum_above(loads, first);
	sum_above(loads, end - 1);
	sorter->job->effort.spent += 80;
	return loads[1].highest;
}

static void settle(struct sorter *sorter, struct group group, const struct tier *tier)
{
	for (uint32_t i = 0; i < group.count; i++)
		sorter->places[group.members[i]] =
			(struct place){ sorter->offsets[group.members[i]], tier->id, true };
}

/* Packs the first @count of @sorter->chosen within @steps, and keeps the result if it fits. */
static int try_tier(struct sorter *sorter, const struct tier *tier, uint32_t count, uint64_t steps)
{
	/* A probe asks for a fit, and not for the lowest peak. */
	struct goal goal = { .capacity = min_u64(tier->capacity, UNLIMITED - 1), .probe = true };
	struct group group = { sorter->chosen.members, count };
	struct effort *effort = &sorter->job->effort;
	uint64_t limit = effort_narrow(effort, steps);
	int err = group_pack(sorter->job, group, &goal, sorter->offsets);

	effort->limit = limit;
	if (!err && goal_verdict(&goal) == FITS) {
		sorter->chosen.count = count;
		settle(sorter, group, tier);
	}
	return err ?: (int)goal_verdict(&goal);
}

static bool is_free(const struct sorter *sorter, uint32_t buffer)
{
	return !sorter->places[buffer].set && !sorter->job->plan->buffers[buffer].pinned;
}

/* Lists after the chosen ones those from @from on that keep the load within the capacity. */
static uint32_t shortlist(struct sorter *sorter, const struct tier *tier, uint32_t from)
{
	const struct item *loose = sorter->job->loose;
	uint32_t *members = sorter->chosen.members, count = sorter->chosen.count;

	memset(sorter->loads, 0, 2 * sorter->nr_leaves * sizeof(*sorter->loads));
	sorter->job->effort.spent += sorter->nr_leaves;
	for (uint32_t i = 0; i < count; i++)
		add_load(sorter, &loose[members[i]], loose[members[i]].size);

	for (uint32_t rank = from; rank < sorter->all.count; rank++) {
		const struct item *item = &loose[sorter->all.members[rank]];

		if (!is_free(sorter, item->index))
			continue;
		if (add_load(sorter, item, item->size) <= tier->capacity)
			members[count++] = item->index;
		else
			add_load(sorter, item, -item->size);
	}
	return count;
}

/* Takes the longest run of the shortlist that can be packed, skips one, and starts again. */
static int choose_by_packing(struct sorter *sorter, const struct tier *tier)
{
	struct effort *effort = &sorter->job->effort;
	uint32_t from = 0;

	while (effort_left(effort)) {
		uint32_t listed = shortlist(sorter, tier, from), too_many = listed + 1;

		for (uint32_t count = listed; count > sorter->chosen.count && effort_left(effort);
		     count = sorter->chosen.count + (too_many - sorter->chosen.count) / 2) {
			int verdict = try_tier(sorter, tier, count, effort_probe(effort, count));

			if (verdict < 0)
				return -1;
			if (verdict != FITS)
				too_many = count;
		}
		if (sorter->chosen.count == listed)
			break;
		while (sorter->all.members[from++] != sorter->chosen.members[sorter->chosen.count])
			;
	}
	return 0;
}

/* Whether the pass through the gaps, which is owed even with no effort left, must end. */
static bool must_end(struct effort *effort, uint64_t limit)
{
	return effort->spent > limit || (!effort_left(effort) && effort->stopped);
}

/* What the effort did not reach may still fit in the gaps, with nothing moved. */
static int choose_by_gaps(struct sorter *sorter, const struct tier *tier)
{
	struct job *job = sorter->job;
	uint64_t limit = job->effort.spent + GAP_STEPS;
	struct group chosen = sorter->chosen;
	struct gaps gaps;
	int err = gaps_init(&gaps, job->nr_moments, &job->effort);

	for (uint32_t i = 0; !err && i < chosen.count && !must_end(&job->effort, limit); i++) {
		uint32_t buffer = chosen.members[i];

		err = gaps_take(&gaps, &job->safe[buffer], sorter->places[buffer].offset);
	}
	for (uint32_t i = 0; !err && i < sorter->all.count && !must_end(&job->effort, limit); i++) {
		uint32_t buffer = sorter->all.members[i];
		uint64_t offset;

		if (!is_free(sorter, buffer))
			continue;
		offset = gaps_find(&gaps, &job->safe[buffer], tier->capacity);
		if (offset == UNLIMITED)
			continue;
		sorter->places[buffer] = (struct place){ offset, tier->id, true };
		err = gaps_take(&gaps, &job->safe[buffer], offset);
	}
	gaps_destroy(&gaps);
	return err;
}

/* The buffers pinned to the tier must lie there, and with @last so must all that are free. */
static int fill_tier(struct sorter *sorter, const struct tier *tier, bool last, struct goal *goal)
{
	const struct buffer *buffers = sorter->job->plan->buffers;
	struct group *chosen = &sorter->chosen;

	chosen->count = 0;
	for (uint32_t rank = 0; rank < sorter->all.count; rank++) {
		uint32_t i = sorter->all.members[rank];

		if (buffers[i].pinned ? buffers[i].pin == tier->id : last && is_free(sorter, i))
			chosen->members[chosen->count++] = i;
	}

	*goal = (struct goal){ .capacity = tier->capacity, .probe = sorter->probe };
	if (sorter->probe)
		goal->capacity = min_u64(goal->capacity, UNLIMITED - 1);
	if (group_pack(sorter->job, *chosen, goal, sorter->offsets))
		return -1;
	settle(sorter, *chosen, tier);

	if (last || goal_verdict(goal) != FITS)
		return 0;
	return choose_by_packing(sorter, tier) ?: choose_by_gaps(sorter, tier);
}

/* Gives FITS, INFEASIBLE if some tier cannot hold what it must, or UNDECIDED. */
static int fill_tiers(struct sorter *sorter, uint64_t *bound)
{
	struct job *job = sorter->job;
	const struct memid_plan *plan = job->plan;
	enum verdict verdict = FITS;

	for (uint32_t i = 0; i < sorter->all.count; i++)
		sorter->places[sorter->all.members[i]].set = false;

	for (uint32_t t = 0; t < plan->nr_tiers; t++) {
		bool last = t + 1 == plan->nr_tiers || plan->tiers[t].capacity == UNLIMITED;
		uint64_t limit = effort_narrow(&job->effort,
					       effort_left(&job->effort) / (last ? 1 : 2));
		struct goal goal = {};
		int err;

		job->watched = plan->nr_tiers == 1 && !sorter->probe ? &goal : NULL;
		err = fill_tier(sorter, &plan->tiers[t], last, &goal);
		job->watched = NULL;
		job->effort.limit = limit;
		if (err)
			return -1;

		if (plan->nr_tiers == 1)
			*bound = goal.bound;
		if (goal_verdict(&goal) == INFEASIBLE && (!last || !t))
			verdict = INFEASIBLE;
		else if (goal_verdict(&goal) != FITS && verdict == FITS)
			verdict = UNDECIDED;
	}
	return verdict;
}

/* Buffers that are used alike go by size, since the small ones fit in more places. */
static int sort_buffers(struct sorter *sorter, bool by_use)
{
	const struct buffer *buffers = sorter->job->plan->buffers;
	struct group all = sorter->all;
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
	sorter->job->effort.spent += 2 * sort_cost(all.count);
	scratch_free(&scratch);
	return 0;
}

/*
 * Tries every tier for every buffer, in the order of preference. Taking a buffer
 * off a tier again leaves the others in a layout that is still sound.
 */
static int try_all(struct sorter *sorter)
{
	const struct memid_plan *plan = sorter->job->plan;
	uint32_t tiers[MAX_EXACT + 1] = {}, rank = 0;
	enum verdict failure = INFEASIBLE;

	while (rank < sorter->all.count) {
		const struct buffer *buffer = &plan->buffers[sorter->all.members[rank]];
		uint64_t steps = effort_left(&sorter->job->effort);
		int verdict = INFEASIBLE;
		uint32_t count = 0;

		if (!steps || (!rank && tiers[0] == plan->nr_tiers))
			return steps ? (int)failure : UNDECIDED;
		if (tiers[rank] == plan->nr_tiers) {
			tiers[--rank]++;
			continue;
		}

		for (uint32_t i = 0; i <= rank; i++)
			if (tiers[i] == tiers[rank])
				sorter->chosen.members[count++] = sorter->all.members[i];
		if (!buffer->pinned || buffer->pin == plan->tiers[tiers[rank]].id)
			verdict = try_tier(sorter, &plan->tiers[tiers[rank]], count, steps / 4);
		if (verdict < 0)
			return -1;

		if (verdict == UNDECIDED)
			failure = UNDECIDED;
		if (verdict == FITS)
			tiers[++rank] = 0;
		else
			tiers[rank]++;
	}
	return FITS;
}

/* Whether the tiers are too small for one buffer, or together for all that live at once. */
static bool is_too_much(const struct memid_plan *plan, uint64_t bound)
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

/* To fit at all matters more than which buffers get the first tier. */
static int fit_somehow(struct sorter *sorter, uint64_t *bound)
{
	struct place *preferred = sorter->places;
	int verdict = UNDECIDED;

	if (!scratch_array(&sorter->scratch, sorter->places, sorter->job->plan->count))
		return -1;

	if (sorter->all.count <= MAX_EXACT && !sorter->job->effort.fast) {
		struct effort *effort = &sorter->job->effort;
		uint64_t limit = effort_narrow(effort, effort_left(effort) / 2);

		verdict = try_all(sorter);
		effort->limit = limit;
	}
	if (verdict == UNDECIDED)
		verdict = sort_buffers(sorter, false) ?: fill_tiers(sorter, bound);

	for (uint32_t i = 0; verdict == FITS && i < sorter->all.count; i++)
		preferred[sorter->all.members[i]] = sorter->places[sorter->all.members[i]];
	return verdict;
}

static int share_out(struct sorter *sorter, uint64_t *bound)
{
	struct job *job = sorter->job;
	uint64_t limit;
	int verdict;

	for (sorter->nr_leaves = 1; sorter->nr_leaves <= job->nr_moments;)
		sorter->nr_leaves *= 2;
	if (!scratch_array(&sorter->scratch, sorter->loads, 2 * sorter->nr_leaves) ||
	    sort_buffers(sorter, true))
		return -1;

	/* Not a packer's bound, which counts padding that the top of each tier can save. */
	*bound = 0;
	for (uint32_t i = 0; i < job->plan->count; i++)
		*bound = add_load(sorter, &job->loose[i], job->loose[i].size);
	if (sorter->probe && is_too_much(job->plan, *bound))
		return INFEASIBLE;

	limit = effort_narrow(&job->effort, effort_left(&job->effort) / 4 * 3);
	verdict = fill_tiers(sorter, bound);
	job->effort.limit = limit;
	if (verdict != UNDECIDED)
		return verdict;
	return is_too_much(job->plan, *bound) ? INFEASIBLE : fit_somehow(sorter, bound);
}

/* Fills @places whatever the verdict, unless this is a @probe that does not fit. */
int tiers_solve(struct job *job, bool probe, struct place *places, uint64_t *bound)
{
	const struct memid_plan *plan = job->plan;
	struct sorter sorter = { .job = job, .places = places, .probe = probe };
	int verdict = -1;

	scratch_array(&sorter.scratch, sorter.all.members, plan->count);
	scratch_array(&sorter.scratch, sorter.chosen.members, plan->count);
	if (!scratch_array(&sorter.scratch, sorter.offsets, plan->count))
		goto free_scratch;

	for (uint32_t i = 0; i < plan->count; i++) {
		const struct buffer *buffer = &plan->buffers[i];

		places[i] =
			(struct place){ 0, buffer->pinned ? buffer->pin : plan->tiers[0].id, true };
		if (buffer->size)
			sorter.all.members[sorter.all.count++] = i;
	}
	verdict = plan->nr_tiers == 1 ? fill_tiers(&sorter, bound) : share_out(&sorter, bound);
free_scratch:
	scratch_free(&sorter.scratch);
	return verdict;
}
