// SPDX-License-Identifier: MIT
/* Packs one address space: splits it into parts, and spends the effort on the highest. */
#include <stdlib.h>

#include "problem.h"

/* Splitting a part costs as much as it has items, so nested lifetimes need a limit. */
#define MAX_NESTING 64

/* Items whose lifetimes cross no others but those that lie below @base. */
struct part {
	struct problem problem;
	struct layout best;
	uint64_t base;
	struct part *next;
};

/**
 * struct packing - the state of pack()
 * @whole: all items
 * @parts: those that may still have to be lowered
 * @done: the peak of everything else
 * @goal: what to reach, and what has been
 * @offsets: the caller's
 * @effort: the caller's
 * @scratch: holds @whole and @parts
 * @seed: differs for each attempt
 */
struct packing {
	struct problem whole;
	struct part *parts;
	uint64_t done;
	struct goal *goal;
	uint64_t *offsets;
	struct effort *effort;
	struct scratch scratch;
	uint64_t seed;
};

enum verdict goal_verdict(const struct goal *goal)
{
	if (goal->bound > goal->capacity)
		return INFEASIBLE;
	return goal->peak <= goal->capacity ? FITS : UNDECIDED;
}

/* Whether more effort could change nothing that was asked for. */
bool goal_is_settled(const struct goal *goal)
{
	if (goal->capacity == UNLIMITED)
		return goal->peak <= goal->bound;
	return goal_verdict(goal) != UNDECIDED;
}

static void publish(struct packing *packing, const struct part *part)
{
	for (uint32_t i = 0; i < part->problem.count; i++)
		packing->offsets[part->problem.items[i].index] = part->base + part->best.offsets[i];
}

static int add_part(struct packing *packing, const struct item *items, uint32_t count,
		    uint64_t base)
{
	struct goal *goal = packing->goal;
	uint64_t enough;
	struct part *part;

	if (!scratch_array(&packing->scratch, part, 1) ||
	    problem_init(&part->problem, items, count, &packing->scratch, packing->effort) ||
	    !scratch_array(&packing->scratch, part->best.offsets, count))
		return -1;

	goal->bound = max_u64(goal->bound, base + part->problem.bound);
	enough = goal->probe ? max_u64(goal->capacity, goal->bound) : goal->bound;
	part->base = base;
	part->best.peak = UNLIMITED;
	part->next = packing->parts;
	packing->parts = part;
	return greedy_pack(&part->problem, enough - base, &part->best, packing->effort);
}

/*
 * Cuts the items where no lifetime crosses. One that lives throughout its part can
 * be moved to the bottom of any layout, if that keeps the others aligned, and what
 * remains may then be cut again.
 */
static int split(struct packing *packing)
{
	const struct item *items = packing->whole.items;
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
		packing->effort->spent += 10;
	}
}

/* Tries to bring every part down to @target, with up to @steps for each. */
static int lower_to(struct packing *packing, uint64_t target, uint64_t steps)
{
	struct effort *effort = packing->effort;
	int verdict = FITS;

	target -= target % packing->whole.grain;
	for (struct part *part = packing->parts; part && verdict == FITS; part = part->next) {
		uint64_t limit;

		if (part->base + part->best.peak <= target)
			continue;
		limit = effort_narrow(effort, steps);
		verdict = search_fit(&part->problem, target - part->base, ++packing->seed,
				     &part->best, effort);
		effort->limit = limit;
	}
	if (verdict == INFEASIBLE)
		packing->goal->bound = target + packing->whole.grain;
	find_peak(packing);
	return verdict;
}

/*
 * The bound comes first, because a search with no slack often has the fewest
 * choices. Then a bisection, which takes an attempt that ran out for a failure.
 */
static int lower_peak(struct packing *packing, uint64_t steps)
{
	struct goal *goal = packing->goal;
	uint64_t low = goal->bound, target = low;

	do {
		int verdict = lower_to(packing, target, steps);

		if (verdict < 0)
			return -1;
		if (verdict != FITS)
			low = max_u64(target + 1, goal->bound);
		target = low + (goal->peak - low) / 2;
	} while (low < goal->peak && goal->peak - low > (goal->peak - goal->bound) / 4 &&
		 effort_left(packing->effort));
	return 0;
}

static int improve(struct packing *packing)
{
	struct goal *goal = packing->goal;
	uint64_t steps = 4 * MEGASTEP;
	int err = 0;

	while (err >= 0 && !goal_is_settled(goal) && effort_left(packing->effort)) {
		if (goal->capacity == UNLIMITED)
			err = lower_peak(packing, steps);
		else
			err = lower_to(packing, goal->capacity, steps);
		steps += min_u64(steps, UNLIMITED / 2 - steps);
	}
	return err < 0 ? -1 : 0;
}

/*
 * Fills @offsets at each item's index, with a layout that may pass the capacity
 * but is otherwise sound. Only a probe that does not fit may leave them unset.
 */
int pack(const struct item *items, uint32_t count, struct goal *goal, uint64_t *offsets,
	 struct effort *effort)
{
	struct packing packing = { .goal = goal, .offsets = offsets, .effort = effort };
	int err;

	goal->peak = UNLIMITED;
	err = problem_init(&packing.whole, items, count, &packing.scratch, effort);
	goal->bound = packing.whole.bound;
	if (err || (goal->probe && goal_verdict(goal) == INFEASIBLE))
		goto free_scratch;

	err = split(&packing);
	if (err)
		goto free_scratch;
	find_peak(&packing);
	if (!effort->fast)
		err = improve(&packing);
	for (const struct part *part = packing.parts; part; part = part->next)
		publish(&packing, part);
free_scratch:
	scratch_free(&packing.scratch);
	return err;
}
