// SPDX-License-Identifier: MIT
/* Layouts that are made in one pass, in an order of merit, and ways to find a good order. */
#include "../base/util.h"
#include "gaps.h"
#include "skyline.h"

/* First fit has no useful worst case, so it gives up after this many steps an item. */
#define FIRST_FIT_STEPS 20000

enum method { SKYLINE, FIRST_FIT };
enum measure { LENGTH, AREA, SIZE };

static const struct recipe {
	enum method method;
	enum measure measure;
} recipes[] = {
	{ SKYLINE, LENGTH },
	{ SKYLINE, AREA },
	{ FIRST_FIT, SIZE },
	{ SKYLINE, SIZE },
};

struct greedy {
	const struct problem *problem;
	struct effort *effort;
	struct scratch scratch;
	struct skyline *skyline;
	struct gaps gaps;
	double *merits;
	struct keyed *order;
	struct layout trial;
};

static int greedy_init(struct greedy *greedy, const struct problem *problem, struct effort *effort)
{
	*greedy = (struct greedy){ .problem = problem, .effort = effort };
	scratch_array(&greedy->scratch, greedy->merits, problem->count);
	scratch_array(&greedy->scratch, greedy->order, 2 * (size_t)problem->count);
	scratch_array(&greedy->scratch, greedy->trial.offsets, problem->count);
	greedy->skyline = skyline_new(problem, &greedy->scratch, effort);
	return greedy->skyline ? 0 : -1;
}

static void greedy_destroy(struct greedy *greedy)
{
	gaps_destroy(&greedy->gaps);
	scratch_free(&greedy->scratch);
}

static void set_merits(struct greedy *greedy, enum measure measure)
{
	for (uint32_t i = 0; i < greedy->problem->count; i++) {
		const struct item *item = &greedy->problem->items[i];
		double length = item->end - item->first, size = (double)item->size;

		/* The length only breaks ties between sizes. */
		greedy->merits[i] = measure == LENGTH ? length :
				    measure == AREA ? length * size : size * (1 + length / 0x1p40);
	}
}

static int first_fit(struct greedy *greedy)
{
	const struct problem *problem = greedy->problem;
	struct layout *trial = &greedy->trial;
	struct effort *effort = greedy->effort;
	uint64_t limit = effort->spent + FIRST_FIT_STEPS * (uint64_t)problem->count;

	if (!greedy->gaps.tree && gaps_init(&greedy->gaps, problem->nr_slices, effort))
		return -1;
	gaps_clear(&greedy->gaps);

	trial->peak = 0;
	for (uint32_t rank = 0; rank < problem->count; rank++) {
		uint32_t i = greedy->order[rank].index;
		const struct item *item = &problem->items[i];

		if (effort->spent > limit || !effort_left(effort)) {
			trial->peak = UNLIMITED;
			break;
		}
		trial->offsets[i] = gaps_find(&greedy->gaps, item, UNLIMITED);
		trial->peak = max_u64(trial->peak, trial->offsets[i] + item->size);
		if (gaps_take(&greedy->gaps, item, trial->offsets[i]))
			return -1;
	}
	return 0;
}

static int try_merits(struct greedy *greedy, enum method method, struct layout *best)
{
	uint32_t count = greedy->problem->count;

	for (uint32_t i = 0; i < count; i++)
		greedy->order[i] = (struct keyed){ descending(greedy->merits[i]), i };
	sort_keyed(greedy->order, count);
	greedy->effort->spent += sort_cost(count);

	if (method == SKYLINE)
		skyline_pack(greedy->skyline, greedy->order, &greedy->trial);
	else if (first_fit(greedy))
		return -1;
	layout_keep_lower(best, &greedy->trial, count);
	return 0;
}

/* Tries each recipe until one reaches @goal. The first is tried even with no effort left. */
int greedy_pack(const struct problem *problem, uint64_t goal, struct layout *best,
		struct effort *effort)
{
	struct greedy greedy;
	int err = greedy_init(&greedy, problem, effort);

	for (size_t i = 0; !err && i < ARRAY_SIZE(recipes); i++) {
		set_merits(&greedy, recipes[i].measure);
		err = try_merits(&greedy, recipes[i].method, best);
		if (best->peak <= goal || !effort_left(effort))
			break;
	}
	greedy_destroy(&greedy);
	return err;
}
