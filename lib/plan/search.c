// SPDX-License-Identifier: MIT
/*
 * The exact search. It builds a layout from the bottom up, but in no fixed order:
 * each step takes the skyline gap that has caused the most dead ends, and either
 * puts an item on its floor or, when that has failed, excludes the item from there.
 *
 * Every deduction records its reason, the span of slices that it depends on. So a dead
 * end backjumps to the last choice that touched its span, and disjoint lifetimes are
 * never tried in combination. Restarts with new random priorities undo early mistakes.
 * The runs between them grow longer, so the search stays complete.
 */
#include <stdlib.h>

#include "search.h"

/* The shortest run between restarts allows this many dead ends, or one for so many items. */
#define DEAD_ENDS		60
#define ITEMS_PER_DEAD_END	5

/* The best move is cached for each block of this many slices. */
#define BLOCK 16

/* A change to the slices of @span. All but a PLACED one follow from the state of @reason. */
struct step {
	enum { PLACED, EXCLUDED, RAISED } kind;
	uint32_t item;
	struct span span;
	struct span reason;
	uint64_t old;
};

/* Slices from @first on had this topmost item before another covered it. */
struct covered {
	uint32_t first;
	uint32_t item;
};

struct block {
	const struct move *best;
	bool changed;
};

/**
 * struct run - a search, and what it takes to go back
 * @search: the state
 * @moves: the cached move for the gap that starts at each slice
 * @blocks: a summary of @moves
 * @trail: the steps that led here
 * @depth: how many
 * @room: the length of @trail
 * @covered: a stack. An item adds two segments to the skyline at most, which bounds it.
 * @nr_covered: its height
 * @pressure: the highest load that each item meets, over the capacity
 * @random: the state of random_unit()
 */
struct run {
	struct search search;
	struct move *moves;
	struct block *blocks;
	struct step *trail;
	size_t depth;
	size_t room;
	struct covered *covered;
	size_t nr_covered;
	double *pressure;
	uint64_t random;
};

static bool continues(const struct slice *slice)
{
	return slice->crossing && slice->floor == slice[-1].floor;
}

/* Marks the slices where a change to @span may create, alter or remove a gap. */
static void mark_changed(struct run *run, struct span span)
{
	struct slice *slices = run->search.slices;
	uint32_t first = span.first - !!span.first;

	while (continues(&slices[first]))
		first--;
	for (uint32_t s = first; s <= span.end; s++)
		slices[s].changed = true;
	for (uint32_t block = first / BLOCK; block <= span.end / BLOCK; block++)
		run->blocks[block].changed = true;
	run->search.budget->spent += 15 + 2 * (uint64_t)(span.end - first);
}

static void set_floor(struct search *search, struct span span, uint64_t floor)
{
	for (uint32_t s = span.first; s < span.end; s++)
		search->slices[s].floor = floor;
}

static int record(struct run *run, struct step step)
{
	if (run->depth == run->room) {
		struct step *trail = grow_array(run->trail, &run->room, sizeof(*trail));

		if (!trail)
			return -1;
		run->trail = trail;
	}
	run->trail[run->depth++] = step;
	mark_changed(run, step.span);
	return 0;
}

static int place(struct run *run, uint32_t index)
{
	struct search *search = &run->search;
	const struct item *item = &search->problem->items[index];
	struct span span = { item->first, item->end };
	uint64_t offset = search->slices[span.first].floor;

	for (uint32_t s = span.first; s < span.end; s++) {
		struct slice *slice = &search->slices[s];

		if (s == span.first || slice->topmost != run->covered[run->nr_covered - 1].item)
			run->covered[run->nr_covered++] = (struct covered){ s, slice->topmost };
		slice->topmost = index;
		slice->floor = offset + item->size;
		slice->unplaced -= item->size;
		slice->crossing -= s > span.first;
	}
	search->states[index].offset = offset;
	search->states[index].placed = true;
	return record(run, (struct step){ PLACED, index, span, span, offset });
}

static void unplace(struct run *run, const struct step *step)
{
	struct search *search = &run->search;
	uint64_t size = search->problem->items[step->item].size;

	for (uint32_t s = step->span.end; s-- > step->span.first;) {
		const struct covered *covered = &run->covered[run->nr_covered - 1];
		struct slice *slice = &search->slices[s];

		slice->topmost = covered->item;
		slice->floor = step->old;
		slice->unplaced += size;
		slice->crossing += s > step->span.first;
		run->nr_covered -= covered->first == s;
	}
	search->states[step->item].placed = false;
}

static struct step undo(struct run *run)
{
	struct step step = run->trail[--run->depth];

	if (step.kind == PLACED)
		unplace(run, &step);
	else if (step.kind == EXCLUDED)
		run->search.states[step.item].excluded = step.old;
	else
		set_floor(&run->search, step.span, step.old);
	mark_changed(run, step.span);
	return step;
}

/* Undoes and excludes the last choice that touched @reason. Returns false if there is none. */
static bool back_jump(struct run *run, struct span reason)
{
	while (run->depth) {
		struct step step = undo(run);
		struct item_state *state = &run->search.states[step.item];

		if (step.span.end <= reason.first || step.span.first >= reason.end)
			continue;
		reason.first = (uint32_t)min_u64(reason.first, step.reason.first);
		reason.end = (uint32_t)max_u64(reason.end, step.reason.end);
		if (step.kind != PLACED)
			continue;

		run->trail[run->depth++] =
			(struct step){ EXCLUDED, step.item, step.span, reason, state->excluded };
		state->excluded = step.old;
		return true;
	}
	return false;
}

/* Recomputes the move of slice @first, which has one only if a gap starts there. */
static void update_move(struct run *run, uint32_t first)
{
	const struct slice *slices = run->search.slices;
	uint64_t floor = slices[first].floor;
	uint32_t end = first + 1;

	run->moves[first].kind = NO_GAP;
	if (!slices[first].unplaced || (slices[first].crossing && slices[first - 1].floor <= floor))
		return;
	while (continues(&slices[end]))
		end++;
	run->search.budget->spent += end - first;
	if (!slices[end].crossing || slices[end].floor > floor)
		run->moves[first] = gap_choose_move(&run->search, (struct span){ first, end });
}

static const struct move *better_move(const struct move *one, const struct move *other)
{
	return !one || (other && other->score > one->score) ? other : one;
}

/* Finds a move that is forced, or else the best. Returns NULL when all is placed. */
static const struct move *next_move(struct run *run)
{
	uint32_t count = run->search.problem->nr_slices;
	struct slice *slices = run->search.slices;
	const struct move *best = NULL;

	run->search.budget->spent += 2 * (uint64_t)count / BLOCK;
	for (uint32_t first = 0; first < count; first += BLOCK) {
		struct block *block = &run->blocks[first / BLOCK];

		if (block->changed) {
			block->best = NULL;
			run->search.budget->spent += 3ULL * BLOCK;
		}
		for (uint32_t s = first; block->changed && s < first + BLOCK && s < count; s++) {
			const struct move *move = &run->moves[s];

			if (slices[s].changed)
				update_move(run, s);
			if (move->kind == DEAD_END || move->kind == RAISE)
				return move;
			slices[s].changed = false;
			if (move->kind == PLACE)
				block->best = better_move(block->best, move);
		}
		block->changed = false;
		best = better_move(best, block->best);
	}
	return best;
}

/* Searches from the empty layout, and gives up after @dead_ends dead ends. */
static int descend(struct run *run, uint64_t dead_ends)
{
	struct search *search = &run->search;

	while (dead_ends && work_left(search->budget)) {
		const struct move *move = next_move(run);

		if (!move)
			return FITS;

		if (move->kind == PLACE) {
			if (place(run, move->item))
				return -1;
		} else if (move->kind == RAISE) {
			if (record(run, (struct step){ RAISED, 0, move->gap, move->reason,
						       search->slices[move->gap.first].floor }))
				return -1;
			set_floor(search, move->gap, move->height);
		} else {
			if (!back_jump(run, move->reason))
				return INFEASIBLE;
			dead_ends--;
		}
	}
	return UNDECIDED;
}

/* Within 0.09 of the logarithm to base 2, and the same with every libm. */
static inline double rough_log(uint64_t value)
{
	return (double)~descending((double)value) / 0x1p52 - 1023;
}

/* Long lifetimes get priority. The weights of size, load and touching a wall are random. */
static void restart(struct run *run)
{
	struct search *search = &run->search;
	const struct problem *problem = search->problem;
	double by_size = random_unit(&run->random);
	double by_pressure = 10 * random_unit(&run->random);
	double noise = random_unit(&run->random);

	while (run->depth)
		undo(run);

	/* Decay the old activity, and give the fullest slices a head start. */
	for (uint32_t s = 0; s < problem->nr_slices; s++) {
		double full = (double)problem->load[s] / (double)search->capacity;

		search->slices[s].activity *= 0.5;
		search->slices[s].activity += full * full * (1 + random_unit(&run->random));
	}
	mark_changed(run, (struct span){ 0, problem->nr_slices });

	search->wall_bonus = 3 * random_unit(&run->random);
	for (uint32_t i = 0; i < problem->count; i++) {
		const struct item *item = &problem->items[i];

		search->states[i].priority =
			rough_log(item->end - item->first) + by_size * rough_log(item->size) +
			by_pressure * run->pressure[i] + noise * random_unit(&run->random);
	}
	search->budget->spent += 10 * (uint64_t)problem->count;
}

/* Term @n, from 1, of Luby's sequence 1, 1, 2, 1, 1, 2, 4... */
static uint64_t luby(uint64_t n)
{
	while (n & (n + 1))
		n -= (1ULL << (63 - __builtin_clzll(n))) - 1;
	return (n + 1) / 2;
}

static int prepare(struct run *run, struct scratch *scratch)
{
	struct search *search = &run->search;
	const struct problem *problem = search->problem;
	const struct item *items = problem->items;
	struct slice *slices;

	scratch_array(scratch, search->slices, problem->nr_slices + 1);
	scratch_array(scratch, search->states, problem->count);
	scratch_array(scratch, run->moves, problem->nr_slices);
	scratch_array(scratch, run->blocks, problem->nr_slices / BLOCK + 1);
	scratch_array(scratch, run->covered, 3 * (size_t)problem->count + 1);
	scratch_array(scratch, run->pressure, problem->count);
	if (gap_init(search, scratch))
		return -1;
	slices = search->slices;

	for (uint32_t i = 0; i < problem->count; i++) {
		uint64_t most = 0;

		search->states[i] = (struct item_state){
			.offset = UNLIMITED,
			.excluded = UNLIMITED,
			.duplicate = i && items[i].first == items[i - 1].first &&
				items[i].end == items[i - 1].end &&
				items[i].size == items[i - 1].size &&
				items[i].align == items[i - 1].align,
		};
		slices[items[i].first + 1].first_item++;
		slices[items[i].first + 1].crossing++;
		slices[items[i].end].crossing--;
		for (uint32_t s = items[i].first; s < items[i].end; s++)
			most = max_u64(most, problem->load[s]);
		search->budget->spent += 10 + items[i].end - items[i].first;
		run->pressure[i] = (double)most / (double)search->capacity;
	}
	for (uint32_t s = 0; s < problem->nr_slices; s++) {
		slices[s].unplaced = problem->load[s];
		slices[s].topmost = NONE;
		slices[s + 1].first_item += slices[s].first_item;
		slices[s + 1].crossing += slices[s].crossing;
	}
	return 0;
}

/* Changes @layout only if the result is FITS. */
int search_fit(const struct problem *problem, uint64_t capacity, uint64_t seed,
	       struct layout *layout, struct work_budget *budget)
{
	struct run run = {
		.search = { .problem = problem, .budget = budget, .capacity = capacity },
		.random = seed,
	};
	uint64_t dead_ends = max_u64(DEAD_ENDS, problem->count / ITEMS_PER_DEAD_END);
	struct scratch scratch = {};
	int result;

	if (capacity < problem->bound)
		return INFEASIBLE;

	result = prepare(&run, &scratch) ?: UNDECIDED;
	for (uint64_t n = 1; result == UNDECIDED && work_left(budget); n++) {
		restart(&run);
		result = descend(&run, luby(n) * dead_ends);
	}

	if (result == FITS) {
		for (uint32_t i = 0; i < problem->count; i++)
			layout->offsets[i] = run.search.states[i].offset;
		layout_measure(layout, problem);
	}
	free(run.trail);
	scratch_free(&scratch);
	return result;
}
