// SPDX-License-Identifier: MIT
/* Greedy heuristics, each of which places all items in one pass, in order of priority. */
#include "../base/util.h"
#include "occupancy.h"
#include "skyline.h"

/* First fit has no useful worst case, so it gives up after this many steps an item. */
#define FIRST_FIT_STEPS 20000

enum method { SKYLINE, FIRST_FIT };
enum measure { LENGTH, AREA, SIZE };

static const struct heuristic {
	enum method method;
	enum measure measure;
} heuristics[] = {
	{ SKYLINE, LENGTH },
	{ SKYLINE, AREA },
	{ FIRST_FIT, SIZE },
	{ SKYLINE, SIZE },
};

struct greedy {
	const struct problem *problem;
	struct work_budget *budget;
	struct scratch scratch;
	struct skyline *skyline;
	struct occupancy used;
	struct keyed *order;
	struct layout trial;
};

static int greedy_init(struct greedy *greedy, const struct problem *problem,
		       struct work_budget *budget)
{
	*greedy = (struct greedy){ .problem = problem, .budget = budget };
	scratch_array(&greedy->scratch, greedy->order, 2 * (size_t)problem->count);
	scratch_array(&greedy->scratch, greedy->trial.offsets, problem->count);
	greedy->skyline = skyline_new(problem, greedy->order, &greedy->scratch, budget);
	return greedy->skyline ? 0 : -1;
}

static void greedy_destroy(struct greedy *greedy)
{
	occupancy_destroy(&greedy->used);
	scratch_free(&greedy->scratch);
}

static double priority(const struct item *item, enum measure measure)
{
	double length = item->end - item->first, size = (double)item->size;

	/* The length only breaks ties between sizes. */
	return measure == LENGTH ? length :
	       measure == AREA ? length * size : size * (1 + length / 0x1p40);
}

static int first_fit(struct greedy *greedy)
{
	const struct problem *problem = greedy->problem;
	struct layout *trial = &greedy->trial;
	struct work_budget *budget = greedy->budget;
	uint64_t limit = budget->spent + FIRST_FIT_STEPS * (uint64_t)problem->count;

	if (!greedy->used.tree && occupancy_init(&greedy->used, problem->nr_slices, budget))
		return -1;
	occupancy_clear(&greedy->used);

	trial->peak = 0;
	for (uint32_t rank = 0; rank < problem->count; rank++) {
		uint32_t i = greedy->order[rank].index;
		const struct item *item = &problem->items[i];

		if (budget->spent > limit || !work_left(budget)) {
			trial->peak = UNLIMITED;
			break;
		}
		trial->offsets[i] = occupancy_find_free(&greedy->used, item, UNLIMITED);
		trial->peak = max_u64(trial->peak, trial->offsets[i] + item->size);
		if (occupancy_add(&greedy->used, item, trial->offsets[i]))
			return -1;
	}
	return 0;
}

static int try_heuristic(struct greedy *greedy, struct heuristic heuristic, struct layout *best)
{
	const struct item *items = greedy->problem->items;
	uint32_t count = greedy->problem->count;

	if (heuristic.method == FIRST_FIT && !work_allows(greedy->budget, count))
		return 0;
	for (uint32_t i = 0; i < count; i++)
		greedy->order[i] =
			(struct keyed){ descending(priority(&items[i], heuristic.measure)), i };
	sort_keyed(greedy->order, count);
	greedy->budget->spent += sort_cost(count);

	if (heuristic.method == SKYLINE)
		skyline_pack(greedy->skyline, greedy->order, &greedy->trial);
	else if (first_fit(greedy))
		return -1;
	layout_keep_lower(best, &greedy->trial, count);
	return 0;
}

/* Tries each heuristic until one reaches @goal. The first is tried even with no budget left. */
int greedy_pack(const struct problem *problem, uint64_t goal, struct layout *best,
		struct work_budget *budget)
{
	struct greedy greedy;
	int err = greedy_init(&greedy, problem, budget);
	uint64_t pass_steps = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(heuristics); i++) {
		uint64_t before = budget->spent;

		err = try_heuristic(&greedy, heuristics[i], best);
		/* A skyline pass cannot be interrupted, so the budget must cover all of it. */
		if (heuristics[i].method == SKYLINE)
			pass_steps = budget->spent - before;
		if (best->peak <= goal || work_left(budget) <= pass_steps)
			break;
	}
	greedy_destroy(&greedy);
	return err;
}
