// SPDX-License-Identifier: MIT
/* Packs one address space: splits it into parts, and spends the budget on the highest. */
#include <stdlib.h>

#include "problem.h"

/* Splitting a part costs as much as it has items, so nested lifetimes need a limit. */
#define MAX_NESTING 64

/* The length of the first round, which should let the search place every item. */
#define STEPS_PER_ITEM 40000

/* From about this many items in a part, local search lowers it more than exact search. */
#define LARGE_PART 500

/* A peak within this fraction of the bound gets only a fraction of the budget. */
#define CLOSE_ENOUGH	100
#define CLOSE_SHARE	8

/* An independent subproblem. Any other item that is live with one of these lies below @base. */
struct part {
	struct problem problem;
	struct layout best;
	struct merged merged;
	uint64_t base;
	struct part *next;
};

/**
 * struct packing - the state of pack()
 * @whole: all items, without their loads. Each part takes over a range of them.
 * @parts: those that may still have to be lowered
 * @done: the peak of everything else
 * @goal: the target, and the best peak and bound so far
 * @offsets: the caller's
 * @budget: the caller's
 * @scratch: holds @parts
 * @seed: differs for each attempt
 */
struct packing {
	struct problem whole;
	struct part *parts;
	uint64_t done;
	struct goal *goal;
	uint64_t *offsets;
	struct work_budget *budget;
	struct scratch scratch;
	uint64_t seed;
};

enum fit_result goal_result(const struct goal *goal)
{
	if (goal->bound > goal->capacity)
		return INFEASIBLE;
	return goal->peak <= goal->capacity ? FITS : UNDECIDED;
}

/* Whether the goal is met or proved impossible, so that more work is useless. */
bool goal_is_settled(const struct goal *goal)
{
	if (goal->capacity == UNLIMITED)
		return goal->peak <= goal->bound;
	return goal_result(goal) != UNDECIDED;
}

static uint64_t target_of(const struct goal *goal)
{
	return goal->capacity == UNLIMITED ? goal->bound : goal->capacity;
}

static void publish(struct packing *packing, const struct part *part)
{
	for (uint32_t i = 0; i < part->problem.count; i++)
		packing->offsets[part->problem.items[i].index] = part->base + part->best.offsets[i];
}

static int add_part(struct packing *packing, struct item *items, uint32_t count, uint64_t base)
{
	struct goal *goal = packing->goal;
	uint64_t enough;
	struct part *part;

	if (!scratch_array(&packing->scratch, part, 1) ||
	    problem_init(&part->problem, items, count, &packing->scratch, packing->budget) ||
	    !scratch_array(&packing->scratch, part->best.offsets, count))
		return -1;

	goal->bound = max_u64(goal->bound, base + part->problem.bound);
	enough = goal->probe ? max_u64(goal->capacity, goal->bound) : goal->bound;
	part->base = base;
	part->best.peak = UNLIMITED;
	part->next = packing->parts;
	packing->parts = part;
	return greedy_pack(&part->problem, enough - base, &part->best, packing->budget);
}

/*
 * Cuts the items where no lifetime crosses. One that lives throughout its part can
 * be moved to the bottom of any layout, if that keeps the others aligned, and what
 * remains may then be cut again.
 */
static int split(struct packing *packing)
{
	struct item *items = packing->whole.items;
	struct { uint32_t end; uint64_t base; } nest[MAX_NESTING] = { { packing->whole.count, 0 } };
	uint32_t depth = 0, from = 0;

	while (from < packing->whole.count) {
		uint32_t first = items[from].first, end = items[from].end, to, rest = from;
		uint64_t base;

		while (nest[depth].end == from)
			depth--;
		base = nest[depth].base;
		for (to = from + 1; to < nest[depth].end && items[to].first < end; to++)
			end = (uint32_t)max_u64(end, items[to].end);

		for (; rest < to && items[rest].first == first && items[rest].end == end &&
		       (to == from + 1 || !(items[rest].size % packing->whole.period)); rest++) {
			packing->offsets[items[rest].index] = base;
			base += items[rest].size;
		}
		packing->done = max_u64(packing->done, base);

		if (rest > from && depth + 1 < MAX_NESTING) {
			nest[++depth].end = to;
			nest[depth].base = base;
			from = rest;
			continue;
		}
		if (rest < to && add_part(packing, items + rest, to - rest, base))
			return -1;
		from = to;
	}
	return 0;
}

static void find_peak(struct packing *packing)
{
	struct goal *goal = packing->goal;

	goal->peak = packing->done;
	for (const struct part *part = packing->parts; part; part = part->next) {
		goal->peak = max_u64(goal->peak, part->base + part->best.peak);
		packing->budget->spent += 10;
	}
}

static bool merging_helps(const struct part *part)
{
	return part->merged.joined && part->merged.problem.count < part->problem.count / 2;
}

static void adopt_merged(struct part *part)
{
	if (part->merged.layout.peak < part->best.peak)
		unmerge(&part->merged, &part->problem, &part->best);
}

/* Merges the items of each part above @target. Returns the largest merged count, or -1. */
static int merge_parts(struct packing *packing, uint64_t target)
{
	uint64_t largest = 1;

	for (struct part *part = packing->parts; part && work_left(packing->budget);
	     part = part->next) {
		struct merged *merged = &part->merged;

		if (part->base + part->best.peak <= target)
			continue;
		if (merge_items(merged, &part->problem, &packing->scratch, packing->budget))
			return -1;
		merged->layout.peak = UNLIMITED;
		if (greedy_pack(&merged->problem, target - part->base, &merged->layout,
				packing->budget))
			return -1;
		adopt_merged(part);
		largest = max_u64(largest, merged->problem.count);
	}
	find_peak(packing);
	return (int)largest;
}

static int exact_search_part(struct packing *packing, struct part *part, uint64_t capacity)
{
	struct work_budget *budget = packing->budget;
	struct merged *merged = &part->merged;

	if (merging_helps(part)) {
		uint64_t limit = work_restrict(budget, work_left(budget) / 2);
		int result = search_fit(&merged->problem, capacity, ++packing->seed,
					&merged->layout, budget);

		budget->limit = limit;
		adopt_merged(part);
		if (result <= FITS)
			return result;
	}
	return search_fit(&part->problem, capacity, ++packing->seed, &part->best, budget);
}

/* Where nearly every slice is full, the exact search has few choices, so it goes first. */
static int search_full_part(struct packing *packing, struct part *part, uint64_t capacity)
{
	const struct problem *problem = &part->problem;
	struct work_budget *budget = packing->budget;
	uint32_t full = 0;
	uint64_t limit;
	int result;

	for (uint32_t s = 0; s < problem->nr_slices; s++)
		full += problem->load[s] == capacity;
	if (full < problem->nr_slices - problem->nr_slices / 8)
		return FITS;
	limit = work_restrict(budget, work_left(budget) / 3 * 2);
	result = exact_search_part(packing, part, capacity);
	budget->limit = limit;
	return result;
}

/* Returns FITS even if the part is still too high, so that the other parts get their turn. */
static int local_search_part(struct packing *packing, struct part *part, uint64_t capacity)
{
	struct work_budget *budget = packing->budget;
	struct merged *merged = &part->merged;

	/* The merged problem is much faster, so use it even if its peak is a bit higher. */
	if (merging_helps(part) &&
	    merged->layout.peak <= part->best.peak + (part->best.peak - capacity) / 2) {
		uint64_t limit = work_restrict(budget, work_left(budget) / 16 * 15);
		int err = local_search(&merged->problem, capacity, ++packing->seed, &merged->layout,
				       budget);

		budget->limit = limit;
		if (err)
			return -1;
		adopt_merged(part);
	}
	return local_search(&part->problem, capacity, ++packing->seed, &part->best, budget) ?: FITS;
}

/* Tries to bring every part down to @target by @method, with up to @steps for each. */
static int lower_to(struct packing *packing, uint64_t target, uint64_t steps,
		    int (*method)(struct packing *packing, struct part *part, uint64_t capacity))
{
	struct work_budget *budget = packing->budget;
	int result = FITS;

	target -= target % packing->whole.grain;
	for (struct part *part = packing->parts; part && result == FITS; part = part->next) {
		uint64_t limit;

		if (part->base + part->best.peak <= target)
			continue;
		if (!work_left(budget)) {
			result = UNDECIDED;
			break;
		}
		limit = work_restrict(budget, steps);
		result = method(packing, part, target - part->base);
		budget->limit = limit;
	}
	if (result == INFEASIBLE)
		packing->goal->bound = target + packing->whole.grain;
	find_peak(packing);
	return result;
}

/* An attempt that runs out of steps counts as a failure, until the next round. */
static int bisect(struct packing *packing, uint64_t steps)
{
	struct goal *goal = packing->goal;
	uint64_t low = goal->bound;

	while (low < goal->peak && goal->peak - low > (goal->peak - goal->bound) / 4 &&
	       work_left(packing->budget)) {
		uint64_t target = low + (goal->peak - low) / 2;
		int result = lower_to(packing, target, steps, exact_search_part);

		if (result < 0)
			return -1;
		if (result != FITS)
			low = max_u64(target + 1, goal->bound);
	}
	return 0;
}

/* The peak falls only if every part that has it can be searched. */
static bool can_search(struct packing *packing)
{
	for (const struct part *part = packing->parts; part; part = part->next)
		if (part->base + part->best.peak == packing->goal->peak &&
		    !work_allows(packing->budget, part->problem.count))
			return false;
	return true;
}

/*
 * Rounds of every method, each twice as long as the last. Without a capacity the
 * search tries the bound first, because with no slack it often has the fewest choices.
 */
static int improve(struct packing *packing)
{
	struct work_budget *budget = packing->budget;
	struct goal *goal = packing->goal;
	uint64_t close_limit = budget->spent + work_left(budget) / CLOSE_SHARE;
	bool lowest = goal->capacity == UNLIMITED;
	uint64_t steps, factor;
	int largest;

	if (goal_is_settled(goal) || !can_search(packing))
		return 0;
	largest = merge_parts(packing, target_of(goal));
	if (largest < 0)
		return -1;
	steps = 4 * MEGASTEP + STEPS_PER_ITEM * (uint64_t)largest;
	/* Local search starts anew in each round, so a large part does better with one long round. */
	factor = lowest ? 10 + (uint64_t)largest / 50 : 1;

	if (lower_to(packing, target_of(goal), UNLIMITED, search_full_part) < 0)
		return -1;

	while (!goal_is_settled(goal) && work_left(budget)) {
		uint64_t exact_steps = steps / ((uint64_t)largest + LARGE_PART) * LARGE_PART;
		uint64_t local_steps = min_u64(steps - exact_steps, UNLIMITED / factor) * factor;

		if (lowest && goal->peak - goal->bound <= goal->bound / CLOSE_ENOUGH)
			budget->limit = min_u64(budget->limit, close_limit);

		if (lower_to(packing, target_of(goal), steps, exact_search_part) < 0 ||
		    (lowest && bisect(packing, 2 * exact_steps)) ||
		    (!goal_is_settled(goal) &&
		     lower_to(packing, target_of(goal), local_steps, local_search_part) < 0))
			return -1;
		steps = min_u64(2 * steps, UNLIMITED / 16);
	}
	return 0;
}

/*
 * Fills @offsets at each item's index, with a layout that may exceed the capacity
 * but is otherwise valid. Only a probe that does not fit may leave them unset.
 * It changes @items.
 */
int pack(struct item *items, uint32_t count, struct goal *goal, uint64_t *offsets,
	 struct work_budget *budget)
{
	struct packing packing = { .goal = goal, .offsets = offsets, .budget = budget };
	uint64_t limit = budget->limit;
	int err;

	goal->peak = UNLIMITED;
	err = problem_init(&packing.whole, items, count, &packing.scratch, budget);
	/* Each part has its own loads. */
	scratch_free(&packing.scratch);
	packing.whole.load = NULL;
	goal->bound = packing.whole.bound;
	if (err || (goal->probe && goal_result(goal) == INFEASIBLE))
		goto free_scratch;

	err = split(&packing);
	if (err)
		goto free_scratch;
	find_peak(&packing);
	if (!budget->fast)
		err = improve(&packing);
	budget->limit = limit;
	for (const struct part *part = packing.parts; part; part = part->next)
		publish(&packing, part);
free_scratch:
	scratch_free(&packing.scratch);
	return err;
}
