// SPDX-License-Identifier: MIT
/*
 * Decides what may lie on the floor of a skyline gap. That is a run of slices at one
 * height, whose neighbours are higher or share no unplaced item with it.
 *
 * If any layout fits, then so does one with the least sum of size times offset,
 * and with items of one lifetime as far as possible in the problem's order. The
 * search looks only for that one. In it every item rests on another, none would
 * fit in a hole below itself, and of two with one lifetime that lie one on the
 * other the earlier is the lower, unless alignment keeps them from swapping.
 */
#include <string.h>

#include "search.h"

/*
 * In a problem of many items, one that returns to its last offset is tried first, so that
 * a restart loses little. A small problem does better with a fresh start.
 */
#define MANY_ITEMS		1000
#define SAME_OFFSET_BONUS	100

/*
 * For one slice and the boundary before it. @inside and @choices are differences
 * from the slice before. @from_left and @from_right say whether the floor on that
 * side of the boundary can be covered wherever there is no room to leave it empty.
 */
struct tally {
	uint64_t inside;
	uint32_t choices;
	bool from_left;
	bool from_right;
	bool tight;
};

/**
 * struct gap - a skyline gap being examined
 * @span: its slices
 * @floor: its height
 * @left: the height of that wall, or UNLIMITED if no item crosses it
 * @right: likewise
 * @next: the lowest offset above @floor that an item can have if none lies on @floor
 * @lowest_top: the lowest that the top of an item within it can be
 * @thinnest: the size of the smallest candidate
 * @count: how many candidates there are: items that may lie on the floor
 */
struct gap {
	struct span span;
	uint64_t floor;
	uint64_t left;
	uint64_t right;
	uint64_t next;
	uint64_t lowest_top;
	uint64_t thinnest;
	uint32_t count;
};

int gap_init(struct search *search, struct scratch *scratch)
{
	scratch_array(scratch, search->tallies, search->problem->nr_slices + 1);
	return scratch_array(scratch, search->candidates, search->problem->count) ? 0 : -1;
}

static bool same_life(const struct item *a, const struct item *b)
{
	return a->first == b->first && a->end == b->end;
}

static bool may_rest_on(const struct search *search, uint32_t index, uint64_t floor)
{
	const struct item *items = search->problem->items, *item = &items[index];
	uint64_t period = search->problem->period;

	for (uint32_t s = item->first; s < item->end; s++) {
		uint32_t below = search->slices[s].topmost;
		uint64_t top = below == NONE ? 0 : search->states[below].offset + items[below].size;

		if (top + item->align <= floor)
			continue;
		search->budget->spent += s - item->first;
		return below == NONE || below < index || !same_life(item, &items[below]) ||
		       item->size % period || items[below].size % period ||
		       search->states[below].offset % period;
	}
	search->budget->spent += item->end - item->first;
	return false;
}

static void find_candidates(struct search *search, struct gap *gap)
{
	uint32_t from = search->slices[gap->span.first].first_item;
	uint32_t to = search->slices[gap->span.end].first_item;

	search->budget->spent += 3 * (uint64_t)(to - from);
	for (uint32_t i = from; i < to; i++) {
		const struct item *item = &search->problem->items[i];
		const struct item_state *state = &search->states[i];
		uint64_t offset;

		if (state->placed || item->end > gap->span.end)
			continue;

		offset = align_up(gap->floor, item->align);
		search->tallies[item->first].inside += item->size;
		search->tallies[item->end].inside -= item->size;
		gap->lowest_top = min_u64(gap->lowest_top, offset + item->size);

		if (offset > gap->floor) {
			gap->next = min_u64(gap->next, offset);
		} else if (state->excluded != offset && !(state->duplicate && !state[-1].placed) &&
			   may_rest_on(search, i, offset)) {
			search->candidates[gap->count++] = i;
			gap->thinnest = min_u64(gap->thinnest, item->size);
		}
	}
	search->budget->spent += 12 * (uint64_t)gap->count;
}

/* Marks the slices that have no slack for an empty floor. Returns false if one overflows. */
static bool find_tight(struct search *search, const struct gap *gap)
{
	uint64_t wall = min_u64(gap->left, gap->right), inside = 0;
	uint64_t above_empty = gap->next;

	if (gap->count)
		above_empty = min_u64(above_empty, gap->floor + gap->thinnest);

	for (uint32_t s = gap->span.first; s < gap->span.end; s++) {
		uint64_t unplaced = search->slices[s].unplaced;

		/* Whatever crosses a wall lies above it. */
		inside += search->tallies[s].inside;
		if (unplaced > inside && wall > search->capacity - (unplaced - inside))
			return false;
		search->tallies[s].tight = above_empty > search->capacity - unplaced;
	}
	return true;
}

/*
 * Keeps the candidates that are part of some row that covers every tight slice.
 * Returns false if there is no such row.
 */
static bool find_rows(struct search *search, struct gap *gap)
{
	const struct item *items = search->problem->items;
	uint32_t *candidates = search->candidates, next = 0;
	struct tally *tallies = search->tallies;

	tallies[gap->span.first].from_left = true;
	for (uint32_t s = gap->span.first; s < gap->span.end; s++) {
		bool open = tallies[s].from_left;

		tallies[s + 1].from_left |= open && !tallies[s].tight;
		for (; next < gap->count && items[candidates[next]].first == s; next++)
			tallies[items[candidates[next]].end].from_left |= open;
	}
	if (!tallies[gap->span.end].from_left)
		return false;

	tallies[gap->span.end].from_right = true;
	for (uint32_t s = gap->span.end; s-- > gap->span.first;) {
		tallies[s].from_right = tallies[s + 1].from_right && !tallies[s].tight;
		for (; next && items[candidates[next - 1]].first == s; next--)
			tallies[s].from_right |=
				tallies[items[candidates[next - 1]].end].from_right;
	}

	for (uint32_t i = 0; i < gap->count; i++) {
		const struct item *item = &items[candidates[i]];

		if (tallies[item->first].from_left && tallies[item->end].from_right) {
			candidates[next++] = candidates[i];
			tallies[item->first].choices++;
			tallies[item->end].choices--;
		}
	}
	gap->count = next;
	return true;
}

/* Fail first: picks the slice with the highest ratio of activity to choices. */
static uint32_t choose_slice(const struct search *search, const struct gap *gap,
			     double *score)
{
	uint32_t choices = 0, best = NONE;

	*score = -1;
	for (uint32_t s = gap->span.first; s < gap->span.end; s++) {
		const struct tally *tally = &search->tallies[s];
		double value;

		choices += tally->choices;
		if (!choices)
			continue;
		/* An empty floor is one more choice. A slice with only one gets a high score. */
		value = search->slices[s].activity / (choices + (tally->tight ? -0.9 : 1));
		if (value > *score) {
			*score = value;
			best = s;
		}
	}
	return best;
}

/* Of items with one lifetime the first is taken, since the others may then lie on it. */
static uint32_t choose_item(const struct search *search, const struct gap *gap,
			    uint32_t slice)
{
	const struct item *before = NULL;
	uint32_t best = NONE, lead = NONE;
	double most = -1;

	for (uint32_t i = 0; i < gap->count; i++) {
		uint32_t index = search->candidates[i];
		const struct item *item = &search->problem->items[index];
		uint64_t top = gap->floor + item->size;
		double priority = search->states[index].priority;

		if (item->first > slice || item->end <= slice)
			continue;
		if (!before || !same_life(item, before))
			lead = index;
		before = item;

		/* Prefer what leaves the skyline with the fewest steps. */
		if (item->first == gap->span.first)
			priority += top == gap->left ? 2 * search->wall_bonus : search->wall_bonus;
		if (item->end == gap->span.end)
			priority += top == gap->right ? 2 * search->wall_bonus : search->wall_bonus;
		if (search->states[index].offset == gap->floor &&
		    search->problem->count >= MANY_ITEMS)
			priority += SAME_OFFSET_BONUS;
		if (priority > most) {
			most = priority;
			best = lead;
		}
	}
	return best;
}

struct move gap_choose_move(struct search *search, struct span span)
{
	struct slice *slices = search->slices;
	struct gap gap = {
		.span = span,
		.floor = slices[span.first].floor,
		.left = slices[span.first].crossing ? slices[span.first - 1].floor : UNLIMITED,
		.right = slices[span.end].crossing ? slices[span.end].floor : UNLIMITED,
		.lowest_top = UNLIMITED,
		.thinnest = UNLIMITED,
	};
	struct move move = {
		.kind = DEAD_END,
		.gap = span,
		.reason = { span.first - (gap.left != UNLIMITED),
			    span.end + (gap.right != UNLIMITED) },
	};

	search->budget->spent += 60 + 10 * (uint64_t)(span.end - span.first);
	memset(search->tallies + span.first, 0, (span.end - span.first + 1) * sizeof(struct tally));
	gap.next = min_u64(gap.left, gap.right);
	find_candidates(search, &gap);

	if (!find_tight(search, &gap) || !find_rows(search, &gap)) {
		for (uint32_t s = span.first; s < span.end; s++)
			slices[s].activity += 1.0 / (span.end - span.first);
	} else if (gap.count) {
		move.kind = PLACE;
		move.item =
			choose_item(search, &gap, choose_slice(search, &gap, &move.score));
	} else if (gap.lowest_top > gap.next) {
		move.kind = RAISE;
		move.height = gap.next;
	}
	return move;
}
