/* SPDX-License-Identifier: MIT */
/* The basic packing problem: one address space, and items that conflict if live at once. */
#ifndef MEMID_PLAN_PROBLEM_H
#define MEMID_PLAN_PROBLEM_H

#include "numbers.h"
#include "scratch.h"
#include "sort.h"
#include "work_budget.h"

/* A solver returns one of these, or -1 if it ran out of memory. */
enum fit_result { FITS, INFEASIBLE, UNDECIDED };

/* Lives over slices [first, end). @index is its place in the caller's arrays. */
struct item {
	uint64_t size;
	uint64_t align;
	uint32_t first;
	uint32_t end;
	uint32_t index;
};

/**
 * struct problem - items in slices of time
 * @items: by first slice, then the longest first, then the largest first
 * @count: how many; none has size 0
 * @nr_slices: how many slices. Each is a maximal set of items that are live at once.
 * @load: the bytes alive in each slice
 * @bound: no layout has a lower peak
 * @grain: divides every offset and peak of a layout in which no item can move down
 * @period: a multiple of every alignment, or UNLIMITED
 */
struct problem {
	struct item *items;
	uint32_t count;
	uint32_t nr_slices;
	uint64_t *load;
	uint64_t bound;
	uint64_t grain;
	uint64_t period;
};

/* An offset for each item of a problem, and the highest byte in use plus one. */
struct layout {
	uint64_t *offsets;
	uint64_t peak;
};

/* problem.c */
int problem_init(struct problem *problem, struct item *items, uint32_t count,
		 struct scratch *scratch, struct work_budget *budget);
void layout_measure(struct layout *layout, const struct problem *problem);
void layout_keep_lower(struct layout *best, const struct layout *other, uint32_t count);

/* greedy.c */
int greedy_pack(const struct problem *problem, uint64_t goal, struct layout *best,
		struct work_budget *budget);

/* search.c */
int search_fit(const struct problem *problem, uint64_t capacity, uint64_t seed,
	       struct layout *layout, struct work_budget *budget);

/* Original item i lies at offset @inner[i] within item @joined[i] of @problem. */
struct merged {
	struct problem problem;
	struct layout layout;
	uint32_t *joined;
	uint64_t *inner;
};

/* merge.c */
int merge_items(struct merged *merged, const struct problem *problem, struct scratch *scratch,
		struct work_budget *budget);
void unmerge(const struct merged *merged, const struct problem *problem, struct layout *layout);

/* local_search.c */
int local_search(const struct problem *problem, uint64_t goal, uint64_t seed, struct layout *best,
		 struct work_budget *budget);

/**
 * struct goal - when to stop packing
 * @capacity: any peak up to this will do; UNLIMITED asks for the lowest
 * @probe: a layout is wanted only if it fits
 * @bound: receives a peak below which there is no layout
 * @peak: receives the peak of the best layout
 */
struct goal {
	uint64_t capacity;
	bool probe;
	uint64_t bound;
	uint64_t peak;
};

/* pack.c */
enum fit_result goal_result(const struct goal *goal);
bool goal_is_settled(const struct goal *goal);
int pack(struct item *items, uint32_t count, struct goal *goal, uint64_t *offsets,
	 struct work_budget *budget);

#endif
