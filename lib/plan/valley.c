// SPDX-License-Identifier: MIT
/*
 * Decides what may lie on the floor of a valley: a run of slices with one floor,
 * from which unplaced items lead only to higher floors.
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
 * For one slice and the boundary before it. @inside and @choices are differences
 * from the slice before. @from_left and @from_right say whether the floor on that
 * side of the boundary can be covered wherever there is no room to leave it bare.
 */
struct tally {
	uint64_t inside;
	uint32_t choices;
	bool from_left;
	bool from_right;
	bool tight;
};

/**
 * struct valley - a valley being judged
 * @span: its slices
 * @floor: its height
 * @left: the height of that wall, or UNLIMITED if no item crosses it
 * @right: likewise
 * @next: the lowest offset above @floor that an item can have if none lies on @floor
 * @lowest_top: the lowest that the top of an item within it can be
 * @thinnest: the size of the smallest candidate
 * @count: how many candidates there are: items that may lie on the floor
 */
struct valley {
	struct span span;
	uint64_t floor;
	uint64_t left;
	uint64_t right;
	uint64_t next;
	uint64_t lowest_top;
	uint64_t thinnest;
	uint32_t count;
};

int valley_init(struct search *search, struct scratch *scratch)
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
		uint64_t top = below == NONE ? 0 : search->pieces[below].offset + items[below].size;

		if (top + item->align <= floor)
			continue;
		search->effort->spent += s - item->first;
		return below == NONE || below < index || !same_life(item, &items[below]) ||
		       item->size % period || items[below].size % period ||
		       search->pieces[below].offset % period;
	}
	search->effort->spent += item->end - item->first;
	return false;
}

static void find_candidates(struct search *search, struct valley *valley)
{
	uint32_t from = search->slices[valley->span.first].first_item;
	uint32_t to = search->slices[valley->span.end].first_item;

	search->effort->spent += 3 * (uint64_t)(to - from);
	for (uint32_t i = from; i < to; i++) {
		const struct item *item = &search->problem->items[i];
		const struct piece *piece = &search->pieces[i];
		uint64_t offset;

		if (piece->placed || item->end > valley->span.end)
			continue;

		offset = align_up(valley->floor, item->align);
		search->tallies[item->first].inside += item->size;
		search->tallies[item->end].inside -= item->size;
		valley->lowest_top = min_u64(valley->lowest_top, offset + item->size);

		if (offset > valley->floor) {
			valley->next = min_u64(valley->next, offset);
		} else if (piece->refused != offset && !(piece->twin && !piece[-1].placed) &&
			   may_rest_on(search, i, offset)) {
			search->candidates[valley->count++] = i;
			valley->thinnest = min_u64(valley->thinnest, item->size);
		}
	}
	search->effort->spent += 12 * (uint64_t)valley->count;
}

/* Marks the slices that cannot afford a bare floor. Returns false if one overflows. */
static bool find_tight(struct search *search, const struct valley *valley)
{
	uint64_t wall = min_u64(valley->left, valley->right), inside = 0;
	uint64_t above_bare = valley->next;

	if (valley->count)
		above_bare = min_u64(above_bare, valley->floor + valley->thinnest);

	for (uint32_t s = valley->span.first; s < valley->span.end; s++) {
		uint64_t rest = search->slices[s].rest;

		/* Whatever crosses a wall lies above it. */
		inside += search->tallies[s].inside;
		if (rest > inside && wall > search->capacity - (rest - inside))
			return false;
		search->tallies[s].tight = above_bare > search->capacity - rest;
	}
	return true;
}

/*
 * Keeps the candidates that are part of some row that covers every tight slice.
 * Returns false if there is no such row.
 */
static bool find_rows(struct search *search, struct valley *valley)
{
	const struct item *items = search->problem->items;
	uint32_t *candidates = search->candidates, next = 0;
	struct tally *tallies = search->tallies;

	tallies[valley->span.first].from_left = true;
	for (uint32_t s = valley->span.first; s < valley->span.end; s++) {
		bool open = tallies[s].from_left;

		tallies[s + 1].from_left |= open && !tallies[s].tight;
		for (; next < valley->count && items[candidates[next]].first == s; next++)
			tallies[items[candidates[next]].end].from_left |= open;
	}
	if (!tallies[valley->span.end].from_left)
		return false;

	tallies[valley->span.end].from_right = true;
	for (uint32_t s = valley->span.end; s-- > valley->span.first;) {
		tallies[s].from_right = tallies[s + 1].from_right && !tallies[s].tight;
		for (; next && items[candidates[next - 1]].first == s; next--)
			tallies[s].from_right |=
				tallies[items[candidates[next - 1]].end].from_right;
	}

	for (uint32_t i = 0; i < valley->count; i++) {
		const struct item *item = &items[candidates[i]];

		if (tallies[item->first].from_left && tallies[item->end].from_right) {
			candidates[next++] = candidates[i];
			tallies[item->first].choices++;
			tallies[item->end].choices--;
		}
	}
	valley->count = next;
	return true;
}

/* The slice with the most blame for the fewest choices, where a mistake shows soonest. */
static uint32_t choose_slice(const struct search *search, const struct valley *valley,
			     double *urgency)
{
	uint32_t choices = 0, best = NONE;

	*urgency = -1;
	for (uint32_t s = valley->span.first; s < valley->span.end; s++) {
		const struct tally *tally = &search->tallies[s];
		double value;

		choices += tally->choices;
		if (!choices)
			continue;
		/* A bare floor is one more choice, and a single choice is all but forced. */
		value = search->slices[s].blame / (choices + (tally->tight ? -0.9 : 1));
		if (value > *urgency) {
			*urgency = value;
			best = s;
		}
	}
	return best;
}

/* Of items with one lifetime the first is taken, since the others may then lie on it. */
static uint32_t choose_item(const struct search *search, const struct valley *valley,
			    uint32_t slice)
{
	const struct item *before = NULL;
	uint32_t best = NONE, lead = NONE;
	double most = -1;

	for (uint32_t i = 0; i < valley->count; i++) {
		uint32_t index = search->candidates[i];
		const struct item *item = &search->problem->items[index];
		uint64_t top = valley->floor + item->size;
		double merit = search->pieces[index].merit;

		if (item->first > slice || item->end <= slice)
			continue;
		if (!before || !same_life(item, before))
			lead = index;
		before = item;

		/* Prefer what leaves the skyline with the fewest steps. */
		if (item->first == valley->span.first)
			merit += top == valley->left ? 2 * search->snug : search->snug;
		if (item->end == valley->span.end)
			merit += top == valley->right ? 2 * search->snug : search->snug;
		if (merit > most) {
			most = merit;
			best = lead;
		}
	}
	return best;
}

struct move valley_judge(struct search *search, struct span span)
{
	struct slice *slices = search->slices;
	struct valley valley = {
		.span = span,
		.floor = slices[span.first].floor,
		.left = slices[span.first].crossing ? slices[span.first - 1].floor : UNLIMITED,
		.right = slices[span.end].crossing ? slices[span.end].floor : UNLIMITED,
		.lowest_top = UNLIMITED,
		.thinnest = UNLIMITED,
	};
	struct move move = {
		.kind = DEAD_END,
		.valley = span,
		.why = { span.first - (valley.left != UNLIMITED),
			 span.end + (valley.right != UNLIMITED) },
	};

	search->effort->spent += 60 + 10 * (uint64_t)(span.end - span.first);
	memset(search->tallies + span.first, 0, (span.end - span.first + 1) * sizeof(struct tally));
	valley.next = min_u64(valley.left, valley.right);
	find_candidates(search, &valley);

	if (!find_tight(search, &valley) || !find_rows(search, &valley)) {
		for (uint32_t s = span.first; s < span.end; s++)
			slices[s].blame += 1.0 / (span.end - span.first);
	} else if (valley.count) {
		move.kind = PLACE;
		move.item =
			choose_item(search, &valley, choose_slice(search, &valley, &move.urgency));
	} else if (valley.lowest_top > valley.next) {
		move.kind = RAISE;
		move.height = valley.next;
	}
	return move;
}
