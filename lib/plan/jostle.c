// SPDX-License-Identifier: MIT
/*
 * Lowers a layout by local search, for problems too long for the exact one. The
 * items that pass a lower ceiling are pushed under it, into others. Each item that
 * overlaps then moves to where that costs least, and a pair that goes on overlapping
 * costs ever more, until the items have made room for each other.
 */
#include <string.h>

#include "problem.h"

/* Bounds the memory, at 24 bytes for each. */
#define MAX_PAIRS	(1 << 22)

/* Each round lowers the ceiling by this fraction of the bound. */
#define SQUEEZE		100

/* A weight grows by 1/GROWTH after each move that leaves the overlap, and fades by 1/FADE. */
#define BASE_WEIGHT	256
#define MAX_WEIGHT	(1 << 28)
#define GROWTH		10
#define FADE		16
#define MOVES_TO_FADE	10

/* The low bits of a cost, which break ties by chance. */
#define TIE_BITS	8

/* Two items that live at once: the xor of their indices, and the cost of their overlap. */
struct pair {
	uint32_t both;
	uint32_t weight;
};

/**
 * struct crowd - items that may overlap for now
 * @problem: the items
 * @effort: is charged for the moves
 * @layout: their offsets, and the ceiling as its peak
 * @pairs: all that live at once
 * @nr_pairs: how many
 * @edges: for each item, the bottom and the top of each other item of its pairs, as twice
 *	the pair's index, plus one for a top. They stay in the order of its last move.
 * @first_edge: where each item's start
 * @sorted: one item's @edges, by the offset from which it would meet or clear each
 * @waiting: the items that may overlap another
 * @nr_waiting: how many
 * @waits: for each item, whether it is one of those
 * @moves: since the weights last faded
 * @random: the state of chance()
 */
struct crowd {
	const struct problem *problem;
	struct effort *effort;
	struct layout layout;
	struct pair *pairs;
	uint32_t nr_pairs;
	uint32_t *edges;
	uint32_t *first_edge;
	struct keyed *sorted;
	uint32_t *waiting;
	uint32_t nr_waiting;
	bool *waits;
	uint64_t moves;
	uint64_t random;
};

/* Counts each item's edges two places on, or writes them with @first_edge as the cursors. */
static bool find_pairs(struct crowd *crowd, bool write)
{
	const struct item *items = crowd->problem->items;
	uint32_t count = crowd->problem->count, *next = crowd->first_edge + 1 + !write;

	crowd->nr_pairs = 0;
	for (uint32_t i = 0; i < count && crowd->nr_pairs <= MAX_PAIRS; i++) {
		for (uint32_t j = i + 1; j < count && items[j].first < items[i].end; j++) {
			uint32_t pair = crowd->nr_pairs++;

			if (write)
				crowd->pairs[pair] = (struct pair){ i ^ j, BASE_WEIGHT };
			for (uint32_t top = 0; write && top < 2; top++) {
				crowd->edges[next[i] + top] = 2 * pair + top;
				crowd->edges[next[j] + top] = 2 * pair + top;
			}
			next[i] += 2;
			next[j] += 2;
		}
	}
	crowd->effort->spent += (write ? 15 : 2) * (uint64_t)crowd->nr_pairs;
	return crowd->nr_pairs <= MAX_PAIRS;
}

static void wake(struct crowd *crowd, uint32_t index)
{
	if (!crowd->waits[index])
		crowd->waiting[crowd->nr_waiting++] = index;
	crowd->waits[index] = true;
}

/* Few items have moved since the last time, so an insertion sort is mostly enough. */
static uint32_t sort_edges(struct crowd *crowd, uint32_t index)
{
	const struct item *items = crowd->problem->items;
	uint32_t *edges = crowd->edges + crowd->first_edge[index];
	uint32_t count = crowd->first_edge[index + 1] - crowd->first_edge[index];
	uint64_t shifts = 0, too_many = 16 * (uint64_t)count, reach = items[index].size - 1;
	struct keyed *sorted = crowd->sorted;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t other = crowd->pairs[edges[i] / 2].both ^ index, at = i;
		uint64_t from = crowd->layout.offsets[other] +
				(edges[i] & 1) * (items[other].size + reach);

		from = align_up(from - min_u64(from, reach), items[index].align);
		for (; at && sorted[at - 1].key > from && shifts < too_many; at--, shifts++)
			sorted[at] = sorted[at - 1];
		sorted[at] = (struct keyed){ from, edges[i] };
	}
	if (shifts == too_many) {
		sort_keyed(sorted, count);
		shifts += sort_cost(count);
	}
	for (uint32_t i = 0; i < count; i++)
		edges[i] = sorted[i].index;
	crowd->effort->spent += 80 + 8 * (uint64_t)count + 2 * shifts;
	return count;
}

static uint64_t align_down(uint64_t value, uint64_t align)
{
	return align > 1 ? value - value % align : value;
}

/* One end of the stretch of offsets at which the item overlaps the least weight. */
static uint64_t cheapest(struct crowd *crowd, const struct item *item, uint32_t count)
{
	uint64_t limit = crowd->layout.peak - item->size, from = 0, cost = 0, least = UNLIMITED;
	uint64_t luck = crowd->random | 1;
	struct keyed *sorted = crowd->sorted;
	uint32_t best = 0;

	sorted[count] = (struct keyed){ UNLIMITED, 0 };
	for (uint32_t i = 0; from <= limit; from = sorted[i++].key) {
		uint64_t value = cost << TIE_BITS | (luck * (i + 1)) >> (64 - TIE_BITS);
		uint64_t weight = crowd->pairs[sorted[i].index / 2].weight;

		value |= -(uint64_t)(sorted[i].key == from);
		best = value < least ? i : best;
		least = min_u64(least, value);
		cost += weight - 2 * weight * (sorted[i].index & 1);
	}
	if (chance(&crowd->random) < 0.5)
		return best ? sorted[best - 1].key : 0;
	return align_down(min_u64(sorted[best].key - 1, limit), item->align);
}

/* Makes the pairs in which @index overlaps weigh more, and wakes both of their items. */
static void punish(struct crowd *crowd, uint32_t index, uint32_t count)
{
	const struct keyed *sorted = crowd->sorted;
	uint64_t offset = crowd->layout.offsets[index];

	for (uint32_t i = 0; i < count && sorted[i].key <= offset; i++) {
		struct pair *pair = &crowd->pairs[sorted[i].index / 2];
		uint32_t other = pair->both ^ index;

		if (crowd->layout.offsets[other] + crowd->problem->items[other].size <= offset)
			continue;
		if (pair->weight < MAX_WEIGHT)
			pair->weight += pair->weight / GROWTH;
		wake(crowd, other);
		wake(crowd, index);
	}
}

static void move(struct crowd *crowd, uint32_t index)
{
	uint32_t count = sort_edges(crowd, index);

	crowd->layout.offsets[index] = cheapest(crowd, &crowd->problem->items[index], count);
	punish(crowd, index, count);

	if (++crowd->moves < MOVES_TO_FADE * (uint64_t)crowd->problem->count)
		return;
	crowd->moves = 0;
	for (uint32_t i = 0; i < crowd->nr_pairs; i++)
		crowd->pairs[i].weight -= (crowd->pairs[i].weight - BASE_WEIGHT) / FADE;
	crowd->effort->spent += crowd->nr_pairs;
}

/* Returns whether the items have settled under @ceiling. */
static bool squeeze(struct crowd *crowd, uint64_t ceiling)
{
	const struct problem *problem = crowd->problem;

	crowd->layout.peak = ceiling;
	for (uint32_t i = 0; i < problem->count; i++) {
		const struct item *item = &problem->items[i];

		if (crowd->layout.offsets[i] + item->size > ceiling) {
			crowd->layout.offsets[i] = align_down(ceiling - item->size, item->align);
			wake(crowd, i);
		}
	}
	crowd->effort->spent += 4 * (uint64_t)problem->count;

	while (crowd->nr_waiting && effort_left(crowd->effort)) {
		uint32_t at = (uint32_t)(chance(&crowd->random) * crowd->nr_waiting);
		uint32_t index = crowd->waiting[at];

		crowd->waiting[at] = crowd->waiting[--crowd->nr_waiting];
		crowd->waits[index] = false;
		move(crowd, index);
	}
	return !crowd->nr_waiting;
}

/* Lowers @best towards @goal, which is not below the bound, for as long as the effort lasts. */
int jostle(const struct problem *problem, uint64_t goal, uint64_t seed, struct layout *best,
	   struct effort *effort)
{
	struct crowd crowd = { .problem = problem, .effort = effort, .random = seed };
	uint64_t step = max_u64(problem->bound / SQUEEZE, problem->grain);
	uint32_t count = problem->count;
	struct scratch scratch = {};

	if (!scratch_array(&scratch, crowd.first_edge, count + 2) || !find_pairs(&crowd, false))
		goto free_scratch;
	scratch_array(&scratch, crowd.pairs, crowd.nr_pairs + 1);
	scratch_array(&scratch, crowd.edges, 4 * (size_t)crowd.nr_pairs);
	scratch_array(&scratch, crowd.sorted, 4 * (size_t)count);
	scratch_array(&scratch, crowd.waiting, count);
	scratch_array(&scratch, crowd.waits, count);
	if (!scratch_array(&scratch, crowd.layout.offsets, count))
		goto free_scratch;

	for (uint32_t i = 0; i < count; i++)
		crowd.first_edge[i + 2] += crowd.first_edge[i + 1];
	find_pairs(&crowd, true);
	memcpy(crowd.layout.offsets, best->offsets, count * sizeof(*best->offsets));

	while (best->peak > goal &&
	       squeeze(&crowd, best->peak - min_u64(step, best->peak - goal))) {
		layout_measure(&crowd.layout, problem);
		layout_keep_lower(best, &crowd.layout, count);
	}
free_scratch:
	scratch_free(&scratch);
	return scratch.failed ? -1 : 0;
}
