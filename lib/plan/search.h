/* SPDX-License-Identifier: MIT */
/* The state of the exact search, which search.c changes and valley.c judges. */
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
 * @rest: the bytes of its unplaced items
 * @blame: grows with each dead end here
 * @topmost: its highest placed item, or NONE
 * @crossing: how many unplaced items live both here and in the slice before
 * @first_item: the first item that starts here or later
 * @changed: whether a valley that starts here must be judged again
 */
struct slice {
	uint64_t floor;
	uint64_t rest;
	double blame;
	uint32_t topmost;
	uint32_t crossing;
	uint32_t first_item;
	bool changed;
};

/**
 * struct piece - what the search knows of an item
 * @offset: where it lies
 * @refused: a floor on which it must not lie, or UNLIMITED
 * @merit: the items with the most are tried first
 * @placed: whether it lies at @offset now
 * @twin: whether it is just like the item before it
 */
struct piece {
	uint64_t offset;
	uint64_t refused;
	double merit;
	bool placed;
	bool twin;
};

/**
 * struct move - what to do about a valley
 * @kind: give up, fill it up to @height, or try @item on its floor
 * @item: see @kind
 * @height: see @kind
 * @urgency: of all valleys, the one with the most comes first
 * @valley: its slices
 * @why: the slices whose state led to this
 */
struct move {
	enum { NO_VALLEY, DEAD_END, RAISE, PLACE } kind;
	uint32_t item;
	uint64_t height;
	double urgency;
	struct span valley;
	struct span why;
};

/* @snug is the merit of an item for each wall that it touches. */
struct search {
	const struct problem *problem;
	struct effort *effort;
	uint64_t capacity;
	struct slice *slices;
	struct piece *pieces;
	double snug;

	/* valley.c's own */
	struct tally *tallies;
	uint32_t *candidates;
};

int valley_init(struct search *search, struct scratch *scratch);
struct move valley_judge(struct search *search, struct span valley);

#endif
