// SPDX-License-Identifier: MIT
/*
 * Packs by local search, for problems too long for the exact one. Items lie below a ceiling,
 * and may overlap. Each one that does moves to the offset with the lowest penalty. The penalty
 * of a pair grows for as long as it overlaps, as in guided local search, until no overlap is
 * left. An item earns a reward for taking over the bytes of one that ends as it starts.
 *
 * Large items cannot move once small ones fill the holes, so a layout is built in batches,
 * from the largest areas on. The ceiling rises whenever a batch takes too long. The steps that
 * remain go to lowering the ceiling of the best layout, a little at a time.
 */
#include <string.h>

#include "problem.h"

/* Limits memory use. A pair takes 16 bytes. */
#define MAX_PAIRS	(1 << 22)

/* A batch adds this fraction to the items that are placed. */
#define BATCH		8

/* The ceiling rises when a batch has taken this fraction of the steps that are left. */
#define PATIENCE	32

/* It rises by this fraction of the way from the goal to the old peak. */
#define RISE		32

/* Placing an item takes about this many steps for each neighbour. */
#define STEPS_PER_PAIR	60

/* Each round of lowering takes this fraction of the bound off the ceiling. */
#define CEILING_STEP	200

/* A weight grows by 1/GROWTH after each move that leaves the overlap, and decays by 1/DECAY. */
#define BASE_WEIGHT	256
#define MAX_WEIGHT	(1 << 28)
#define GROWTH		16
#define DECAY		4

/* Weights decay after each batch and each rise, and in lowering after this many steps. */
#define STEPS_TO_DECAY	(100 * MEGASTEP)

/* The reward for handing over as many bytes as the bound. */
#define FULL_REWARD	(100 * BASE_WEIGHT)

/* A handover may be off by this fraction of the smaller item. */
#define MARGIN		4

/* The low bits of a cost, which break ties at random. */
#define TIE_BITS	8

/* Another item, and the penalty for overlapping it; or, if negative, the reward for a handover. */
struct neighbour {
	uint32_t item;
	int32_t weight;
};

/*
 * An item's @count neighbours begin at @first. Until it is placed, they are those of an earlier
 * rank. Each of the others is added when it is placed.
 */
struct node {
	uint32_t first;
	uint32_t count;
	bool queued;
};

/**
 * struct local_search - a layout in which items may overlap for now
 * @problem: the items
 * @budget: is charged for the moves
 * @layout: their offsets, and the ceiling as its peak
 * @order: the items by rank, the largest area first
 * @nr_placed: how many of those take part so far
 * @nodes: for each item
 * @neighbours: for each item, those whose lifetimes overlap or touch its own
 * @edges: the offsets at which the cost of the item being moved changes, with each change as index
 * @sorted: the same, by offset
 * @buckets: for sorting them
 * @queue: the items that may overlap another
 * @nr_queued: how many
 * @random: the state of random_unit()
 */
struct local_search {
	const struct problem *problem;
	struct work_budget *budget;
	struct layout layout;
	struct keyed *order;
	uint32_t nr_placed;
	struct node *nodes;
	struct neighbour *neighbours;
	struct keyed *edges;
	struct keyed *sorted;
	uint32_t *buckets;
	uint32_t *queue;
	uint32_t nr_queued;
	uint64_t random;
};

static void add_neighbour(struct local_search *state, uint32_t index, uint32_t item, int32_t weight)
{
	struct node *node = &state->nodes[index];

	state->neighbours[node->first + node->count++] = (struct neighbour){ item, weight };
}

/* Gives each node its range of @neighbours. Returns the number of pairs, or a number above MAX_PAIRS. */
static uint64_t count_pairs(struct local_search *state)
{
	const struct item *items = state->problem->items;
	uint32_t count = state->problem->count;
	struct node *nodes = state->nodes;
	uint64_t pairs = 0;

	for (uint32_t i = 0, first = 0; i < count && pairs <= MAX_PAIRS; i++) {
		for (uint32_t j = i + 1; j < count && items[j].first <= items[i].end; j++, pairs++) {
			nodes[i].count++;
			nodes[j].count++;
		}
		nodes[i].first = first;
		first += nodes[i].count;
		nodes[i].count = 0;
	}
	state->budget->spent += 2 * pairs;
	return pairs;
}

/* Lists each pair once, with the item of the two that has the later rank. */
static void find_pairs(struct local_search *state, const uint32_t *ranks)
{
	const struct item *items = state->problem->items;
	uint32_t count = state->problem->count;
	double reward = FULL_REWARD / (double)state->problem->bound;

	for (uint32_t i = 0; i < count; i++) {
		for (uint32_t j = i + 1; j < count && items[j].first <= items[i].end; j++) {
			uint32_t later = ranks[i] > ranks[j] ? i : j;
			int32_t weight = BASE_WEIGHT;

			if (items[j].first == items[i].end)
				weight = -(int32_t)(reward *
						    (double)min_u64(items[i].size, items[j].size));
			add_neighbour(state, later, later ^ i ^ j, weight);
			state->budget->spent += 5;
		}
	}
}

static void enqueue(struct local_search *state, uint32_t index)
{
	if (!state->nodes[index].queued)
		state->queue[state->nr_queued++] = index;
	state->nodes[index].queued = true;
}

/* Each neighbour has two: the offsets from which its weight counts, and no longer counts. */
static uint32_t find_edges(struct local_search *state, uint32_t index)
{
	const struct node *node = &state->nodes[index];
	const struct item *items = state->problem->items;
	uint64_t size = items[index].size, align = items[index].align;
	struct keyed *edge = state->edges;

	for (uint32_t i = node->first; i < node->first + node->count; i++) {
		struct neighbour other = state->neighbours[i];
		uint64_t bottom = state->layout.offsets[other.item];
		uint64_t top = bottom + items[other.item].size;
		uint64_t from = bottom - min_u64(bottom, size - 1), to = top;

		/* In a handover, the smaller item lies within the larger. */
		if (other.weight <= 0) {
			uint64_t flush = top - min_u64(top, size);
			uint64_t margin = min_u64(size, items[other.item].size) / MARGIN;

			from = min_u64(bottom, flush);
			from -= min_u64(from, margin);
			to = max_u64(bottom, flush) + 1 + margin;
		}
		*edge++ = (struct keyed){ align_up(from, align), (uint32_t)other.weight };
		*edge++ = (struct keyed){ align_up(to, align), (uint32_t)-other.weight };
	}
	return 2 * node->count;
}

/* Edges are spread over the addresses, so after a bucket sort few are out of order. */
static void sort_edges(struct local_search *state, uint32_t count)
{
	uint64_t top = state->layout.peak, shifts = 0;
	uint32_t *buckets = state->buckets, last;
	struct keyed *sorted = state->sorted;
	int shift = 0;

	while (top >> shift > 2 * (uint64_t)count)
		shift++;
	last = (uint32_t)(top >> shift);
	memset(buckets, 0, (last + 2) * sizeof(*buckets));
	for (uint32_t i = 0; i < count; i++)
		buckets[min_u64(state->edges[i].key >> shift, last) + 1]++;
	for (uint32_t i = 0, sum = 0; i <= last; i++) {
		sum += buckets[i];
		buckets[i] = sum;
	}
	for (uint32_t i = 0; i < count; i++)
		sorted[buckets[min_u64(state->edges[i].key >> shift, last)]++] = state->edges[i];

	for (uint32_t i = 1; i < count; i++) {
		struct keyed edge = sorted[i];
		uint32_t at = i;

		for (; at && sorted[at - 1].key > edge.key; at--, shifts++)
			sorted[at] = sorted[at - 1];
		sorted[at] = edge;
		if (shifts > 32 * (uint64_t)count) {
			sort_keyed(sorted, count);
			shifts += sort_cost(count);
			break;
		}
	}
	state->budget->spent += 90 + 13 * (uint64_t)count + 2 * shifts;
}

static uint64_t align_down(uint64_t value, uint64_t align)
{
	return align > 1 ? value - value % align : value;
}

/* Finds the range of offsets with the lowest cost for @item, and returns one of its ends. */
static uint64_t cheapest(struct local_search *state, const struct item *item, uint32_t count)
{
	uint64_t limit = state->layout.peak - item->size, from = 0, least = UNLIMITED;
	uint64_t salt = state->random | 1, cost = UNLIMITED >> (TIE_BITS + 1);
	struct keyed *sorted = state->sorted;
	uint32_t best = 0;

	sorted[count] = (struct keyed){ UNLIMITED, 0 };
	for (uint32_t i = 0; from <= limit; from = sorted[i++].key) {
		uint64_t value = cost << TIE_BITS | (salt * (i + 1)) >> (64 - TIE_BITS);

		value |= -(uint64_t)(sorted[i].key == from);
		best = value < least ? i : best;
		least = min_u64(least, value);
		cost += (uint64_t)(int32_t)sorted[i].index;
	}
	if (random_unit(&state->random) < 0.5)
		return best ? sorted[best - 1].key : 0;
	return align_down(min_u64(sorted[best].key - 1, limit), item->align);
}

static bool overlap(const struct local_search *state, uint32_t index, const struct neighbour *other)
{
	const struct item *items = state->problem->items;
	const uint64_t *offsets = state->layout.offsets;
	uint64_t size = items[other->item].size;

	/* One comparison tests both ends, because a difference below 0 wraps round. */
	return offsets[other->item] + size - offsets[index] - 1 < items[index].size + size - 1 &&
	       other->weight > 0;
}

static bool overlaps_any(struct local_search *state, uint32_t index)
{
	const struct node *node = &state->nodes[index];

	state->budget->spent += 20 + 2 * (uint64_t)node->count;
	for (uint32_t i = node->first; i < node->first + node->count; i++)
		if (overlap(state, index, &state->neighbours[i]))
			return true;
	return false;
}

/* Raises the weight of each pair in which @index overlaps, and queues both of its items. */
static void penalize(struct local_search *state, uint32_t index)
{
	const struct node *node = &state->nodes[index];

	for (uint32_t i = node->first; i < node->first + node->count; i++) {
		struct neighbour *other = &state->neighbours[i], *back;

		if (!overlap(state, index, other))
			continue;
		if (other->weight < MAX_WEIGHT)
			other->weight += other->weight / GROWTH;
		for (back = &state->neighbours[state->nodes[other->item].first];
		     back->item != index; back++)
			state->budget->spent++;
		back->weight = other->weight;
		enqueue(state, other->item);
		enqueue(state, index);
	}
}

static void move(struct local_search *state, uint32_t index)
{
	uint32_t count = find_edges(state, index);

	sort_edges(state, count);
	state->layout.offsets[index] = cheapest(state, &state->problem->items[index], count);
	penalize(state, index);
}

/* Makes the item of the next rank known to its neighbours. Returns its index. */
static uint32_t link_next(struct local_search *state)
{
	uint32_t index = state->order[state->nr_placed++].index;
	const struct node *node = &state->nodes[index];

	for (uint32_t i = node->first; i < node->first + node->count; i++)
		add_neighbour(state, state->neighbours[i].item, index, state->neighbours[i].weight);
	state->budget->spent += 6 * (uint64_t)node->count;
	return index;
}

static void decay(struct local_search *state, const struct node *node)
{
	for (uint32_t i = node->first; i < node->first + node->count; i++) {
		struct neighbour *other = &state->neighbours[i];

		if (other->weight > BASE_WEIGHT)
			other->weight -= (other->weight - BASE_WEIGHT) / DECAY;
	}
	state->budget->spent += 2 + node->count;
}

/* Moves items for up to @steps. Returns whether no overlap is left. */
static bool separate(struct local_search *state, uint64_t steps)
{
	uint64_t limit = work_restrict(state->budget, steps);

	while (state->nr_queued && work_left(state->budget)) {
		uint32_t at = (uint32_t)(random_unit(&state->random) * state->nr_queued);
		uint32_t index = state->queue[at];

		state->queue[at] = state->queue[--state->nr_queued];
		state->nodes[index].queued = false;
		if (overlaps_any(state, index))
			move(state, index);
	}
	state->budget->limit = limit;
	for (uint32_t rank = 0; rank < state->nr_placed; rank++)
		decay(state, &state->nodes[state->order[rank].index]);
	return !state->nr_queued;
}

/* The steps to spend below one ceiling. Some are kept back for the @pairs yet to be placed. */
static uint64_t patience(struct work_budget *budget, uint64_t pairs)
{
	uint64_t left = work_left(budget);

	return (left - min_u64(left / 2, pairs * STEPS_PER_PAIR)) / PATIENCE + 1;
}

/* Builds a new layout, with a ceiling that starts at @goal. Returns whether it ends below @peak. */
static bool build(struct local_search *state, uint64_t goal, uint64_t peak, uint64_t pairs)
{
	struct work_budget *budget = state->budget;
	uint32_t count = state->problem->count;
	uint64_t step = (peak - goal) / RISE + 1;

	state->layout.peak = goal;
	while (state->nr_placed < count) {
		uint64_t end = min_u64(state->nr_placed + state->nr_placed / BATCH + 1, count);

		while (state->nr_placed < end) {
			uint32_t index = link_next(state);

			if (!work_left(budget))
				return false;
			pairs -= state->nodes[index].count;
			move(state, index);
		}
		while (!separate(state, patience(budget, pairs))) {
			state->layout.peak += step;
			if (state->layout.peak + step >= peak || !work_left(budget))
				return false;
		}
	}
	return true;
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
	while (work_left(state->budget))
		if (separate(state, STEPS_TO_DECAY))
			return true;
	return false;
}

static void rank_items(const struct problem *problem, struct keyed *order, uint32_t *ranks)
{
	for (uint32_t i = 0; i < problem->count; i++) {
		const struct item *item = &problem->items[i];
		double area = (double)item->size * (item->end - item->first);

		order[i] = (struct keyed){ descending(area), i };
	}
	sort_keyed(order, problem->count);
	for (uint32_t rank = 0; rank < problem->count; rank++)
		ranks[order[rank].index] = rank;
}

/* Lowers @best towards @goal, which is not below the bound, for as long as the budget lasts. */
int local_search(const struct problem *problem, uint64_t goal, uint64_t seed, struct layout *best,
		 struct work_budget *budget)
{
	struct local_search state = { .problem = problem, .budget = budget, .random = seed };
	uint64_t step = max_u64(problem->bound / CEILING_STEP, problem->grain), pairs;
	uint32_t count = problem->count, *ranks;
	struct scratch scratch = {};

	if (best->peak <= goal)
		return 0;
	if (!scratch_array(&scratch, state.nodes, count))
		return -1;
	pairs = count_pairs(&state);
	if (pairs > MAX_PAIRS)
		goto free_scratch;
	scratch_array(&scratch, state.order, 2 * (size_t)count);
	scratch_array(&scratch, ranks, count);
	scratch_array(&scratch, state.neighbours, 2 * pairs);
	scratch_array(&scratch, state.edges, 2 * (size_t)count);
	scratch_array(&scratch, state.sorted, 4 * (size_t)count);
	scratch_array(&scratch, state.buckets, 4 * (size_t)count);
	scratch_array(&scratch, state.queue, count);
	if (!scratch_array(&scratch, state.layout.offsets, count))
		goto free_scratch;

	rank_items(problem, state.order, ranks);
	find_pairs(&state, ranks);
	if (build(&state, goal, best->peak, pairs)) {
		layout_measure(&state.layout, problem);
		layout_keep_lower(best, &state.layout, count);
	}

	while (state.nr_placed < count && work_left(budget))
		link_next(&state);
	memcpy(state.layout.offsets, best->offsets, count * sizeof(*best->offsets));
	while (best->peak > goal && work_left(budget) &&
	       fit_below(&state, best->peak - min_u64(step, best->peak - goal))) {
		layout_measure(&state.layout, problem);
		layout_keep_lower(best, &state.layout, count);
	}
free_scratch:
	scratch_free(&scratch);
	return scratch.failed ? -1 : 0;
}
