// SPDX-License-Identifier: MIT
/*
 * Lowers a layout by local search, for problems too long for the exact one. It sets a
 * lower ceiling and moves the items above it down, allowing overlaps. Each overlapping
 * item then moves to the offset with the lowest penalty. The penalty of a pair grows for
 * as long as it overlaps, as in guided local search, until no overlap is left.
 */
#include <string.h>

#include "problem.h"

/* Limits memory use. A pair takes 24 bytes. */
#define MAX_PAIRS	(1 << 22)

/* Each round lowers the ceiling by this fraction of the bound. */
#define CEILING_STEP		100

/* A weight grows by 1/GROWTH after each move that leaves the overlap, and decays by 1/DECAY. */
#define BASE_WEIGHT	256
#define MAX_WEIGHT	(1 << 28)
#define GROWTH		10
#define DECAY		16
#define MOVES_TO_DECAY	10

/* The low bits of a cost, which break ties at random. */
#define TIE_BITS	8

/* Two items that live at once: the xor of their indices, and the cost of their overlap. */
struct pair {
	uint32_t both;
	uint32_t weight;
};

/**
 * struct local_search - a layout in which items may overlap for now
 * @problem: the items
 * @budget: is charged for the moves
 * @layout: their offsets, and the ceiling as its peak
 * @pairs: all pairs of items that are live at once
 * @nr_pairs: how many
 * @edges: for each item, the bottom and the top of each other item of its pairs, as twice
 *	the pair's index, plus one for a top. They stay in the order of its last move.
 * @first_edge: for each item, the index of its first entry in @edges
 * @sorted: one item's @edges, by the offset from which it would meet or clear each
 * @queue: the items that may overlap another
 * @nr_queued: how many
 * @queued: for each item, whether it is one of those
 * @moves: since the weights last decayed
 * @random: the state of random_unit()
 */
struct local_search {
	const struct problem *problem;
	struct work_budget *budget;
	struct layout layout;
	struct pair *pairs;
	uint32_t nr_pairs;
	uint32_t *edges;
	uint32_t *first_edge;
	struct keyed *sorted;
	uint32_t *queue;
	uint32_t nr_queued;
	bool *queued;
	uint64_t moves;
	uint64_t random;
};

/* Counts item i's edges in @first_edge[i + 2], or with @write stores them at @first_edge[i + 1]. */
static bool find_pairs(struct local_search *state, bool write)
{
	const struct item *items = state->problem->items;
	uint32_t count = state->problem->count, *next = state->first_edge + 1 + !write;

	state->nr_pairs = 0;
	for (uint32_t i = 0; i < count && state->nr_pairs <= MAX_PAIRS; i++) {
		for (uint32_t j = i + 1; j < count && items[j].first < items[i].end; j++) {
			uint32_t pair = state->nr_pairs++;

			if (write)
				state->pairs[pair] = (struct pair){ i ^ j, BASE_WEIGHT };
			for (uint32_t top = 0; write && top < 2; top++) {
				state->edges[next[i] + top] = 2 * pair + top;
				state->edges[next[j] + top] = 2 * pair + top;
			}
			next[i] += 2;
			next[j] += 2;
		}
	}
	state->budget->spent += (write ? 15 : 2) * (uint64_t)state->nr_pairs;
	return state->nr_pairs <= MAX_PAIRS;
}

static void enqueue(struct local_search *state, uint32_t index)
{
	if (!state->queued[index])
		state->queue[state->nr_queued++] = index;
	state->queued[index] = true;
}

/* Few items have moved since the last time, so an insertion sort is mostly enough. */
static uint32_t sort_edges(struct local_search *state, uint32_t index)
{
	const struct item *items = state->problem->items;
	uint32_t *edges = state->edges + state->first_edge[index];
	uint32_t count = state->first_edge[index + 1] - state->first_edge[index];
	uint64_t shifts = 0, too_many = 16 * (uint64_t)count, reach = items[index].size - 1;
	struct keyed *sorted = state->sorted;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t other = state->pairs[edges[i] / 2].both ^ index, at = i;
		uint64_t from = state->layout.offsets[other] +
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
	state->budget->spent += 80 + 8 * (uint64_t)count + 2 * shifts;
	return count;
}

static uint64_t align_down(uint64_t value, uint64_t align)
{
	return align > 1 ? value - value % align : value;
}

/* Finds the range of offsets with the lowest penalty for @item, and returns one of its ends. */
static uint64_t cheapest(struct local_search *state, const struct item *item, uint32_t count)
{
	uint64_t limit = state->layout.peak - item->size, from = 0, cost = 0, least = UNLIMITED;
	uint64_t salt = state->random | 1;
	struct keyed *sorted = state->sorted;
	uint32_t best = 0;

	sorted[count] = (struct keyed){ UNLIMITED, 0 };
	for (uint32_t i = 0; from <= limit; from = sorted[i++].key) {
		uint64_t value = cost << TIE_BITS | (salt * (i + 1)) >> (64 - TIE_BITS);
		uint64_t weight = state->pairs[sorted[i].index / 2].weight;

		value |= -(uint64_t)(sorted[i].key == from);
		best = value < least ? i : best;
		least = min_u64(least, value);
		cost += weight - 2 * weight * (sorted[i].index & 1);
	}
	if (random_unit(&state->random) < 0.5)
		return best ? sorted[best - 1].key : 0;
	return align_down(min_u64(sorted[best].key - 1, limit), item->align);
}

/* Raises the weight of each pair in which @index overlaps, and queues both of its items. */
static void penalize(struct local_search *state, uint32_t index, uint32_t count)
{
	const struct keyed *sorted = state->sorted;
	uint64_t offset = state->layout.offsets[index];

	for (uint32_t i = 0; i < count && sorted[i].key <= offset; i++) {
		struct pair *pair = &state->pairs[sorted[i].index / 2];
		uint32_t other = pair->both ^ index;

		if (state->layout.offsets[other] + state->problem->items[other].size <= offset)
			continue;
		if (pair->weight < MAX_WEIGHT)
			pair->weight += pair->weight / GROWTH;
		enqueue(state, other);
		enqueue(state, index);
	}
}

static void move(struct local_search *state, uint32_t index)
{
	uint32_t count = sort_edges(state, index);

	state->layout.offsets[index] = cheapest(state, &state->problem->items[index], count);
	penalize(state, index, count);

	if (++state->moves < MOVES_TO_DECAY * (uint64_t)state->problem->count)
		return;
	state->moves = 0;
	for (uint32_t i = 0; i < state->nr_pairs; i++)
		state->pairs[i].weight -= (state->pairs[i].weight - BASE_WEIGHT) / DECAY;
	state->budget->spent += state->nr_pairs;
}

/* Returns whether all items now lie below @ceiling with no overlap. */
static bool fit_below(struct local_search *state, uint64_t ceiling)
{
	const struct problem *problem = state->problem;

	state->layout.peak = ceiling;
	for (uint32_t i = 0; i < problem->count; i++) {
		const struct item *item = &problem->items[i];

		if (state->layout.offsets[i] + item->size > ceiling) {
			state->layout.offsets[i] = align_down(ceiling - item->size, item->align);
			enqueue(state, i);
		}
	}
	state->budget->spent += 4 * (uint64_t)problem->count;

	while (state->nr_queued && work_left(state->budget)) {
		uint32_t at = (uint32_t)(random_unit(&state->random) * state->nr_queued);
		uint32_t index = state->queue[at];

		state->queue[at] = state->queue[--state->nr_queued];
		state->queued[index] = false;
		move(state, index);
	}
	return !state->nr_queued;
}

/* Lowers @best towards @goal, which is not below the bound, for as long as the budget lasts. */
int local_search(const struct problem *problem, uint64_t goal, uint64_t seed, struct layout *best,
		 struct work_budget *budget)
{
	struct local_search state = { .problem = problem, .budget = budget, .random = seed };
	uint64_t step = max_u64(problem->bound / CEILING_STEP, problem->grain);
	uint32_t count = problem->count;
	struct scratch scratch = {};

	if (!scratch_array(&scratch, state.first_edge, count + 2) || !find_pairs(&state, false))
		goto free_scratch;
	scratch_array(&scratch, state.pairs, state.nr_pairs + 1);
	scratch_array(&scratch, state.edges, 4 * (size_t)state.nr_pairs);
	scratch_array(&scratch, state.sorted, 4 * (size_t)count);
	scratch_array(&scratch, state.queue, count);
	scratch_array(&scratch, state.queued, count);
	if (!scratch_array(&scratch, state.layout.offsets, count))
		goto free_scratch;

	for (uint32_t i = 0; i < count; i++)
		state.first_edge[i + 2] += state.first_edge[i + 1];
	find_pairs(&state, true);
	memcpy(state.layout.offsets, best->offsets, count * sizeof(*best->offsets));

	while (best->peak > goal &&
	       fit_below(&state, best->peak - min_u64(step, best->peak - goal))) {
		layout_measure(&state.layout, problem);
		layout_keep_lower(best, &state.layout, count);
	}
free_scratch:
	scratch_free(&scratch);
	return scratch.failed ? -1 : 0;
}
