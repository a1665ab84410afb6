/* SPDX-License-Identifier: MIT */
/* The state of the exact search, which search.c changes and skyline_gap.c examines. */
#ifndef MEMID_PLAN_SEARCH_H
#define MEMID_PLAN_SEARCH_H

#include "problem.h"

/* Slices [first, end). */
struct span {
	uint32_t first;
	uint32_t end;
};

/**
 * struct slice - one slice of time
 * @floor: no unplaced item lies below this
 * @unplaced: the bytes of its unplaced items
 * @activity: grows with each dead end in this slice, and decays at each restart
 * @topmost: its highest placed item, or NONE
 * @crossing: how many unplaced items live both here and in the slice before
 * @first_item: the first item that starts here or later
 * @changed: whether a gap that starts here must be examined again
 */
struct slice {
	uint64_t floor;
	uint64_t unplaced;
	double activity;
	uint32_t topmost;
	uint32_t crossing;
	uint32_t first_item;
	bool changed;
};

/**
 * struct item_state - what the search knows of an item
 * @offset: where it lies or last lay, or UNLIMITED
 * @excluded: an offset that backtracking has ruled out for it, or UNLIMITED
 * @priority: items with a higher one are tried first
 * @placed: whether it lies at @offset now
 * @duplicate: whether it is identical to the item before it
 */
struct item_state {
	uint64_t offset;
	uint64_t excluded;
	double priority;
	bool placed;
	bool duplicate;
};

/**
 * struct move - what to do about a gap
 * @kind: backtrack, raise its floor to @height, or try @item on its floor
 * @item: see @kind
 * @height: see @kind
 * @score: the move with the highest one is made first
 * @gap: its slices
 * @reason: the slices whose state led to this
 */
struct move {
	enum { NO_GAP, DEAD_END, RAISE, PLACE } kind;
	uint32_t item;
	uint64_t height;
	double score;
	struct span gap;
	struct span reason;
};

/* @wall_bonus is added to the priority of an item for each wall of the gap that it touches. */
struct search {
	const struct problem *problem;
	struct work_budget *budget;
	uint64_t capacity;
	struct slice *slices;
	struct item_state *states;
	double wall_bonus;

	/* Only skyline_gap.c uses these. */
	struct tally *tallies;
	uint32_t *candidates;
};

int gap_init(struct search *search, struct scratch *scratch);
struct move gap_choose_move(struct search *search, struct span gap);

#endif
