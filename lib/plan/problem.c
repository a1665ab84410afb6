// SPDX-License-Identifier: MIT
/* Puts items into the form that the packers share. */
#include <string.h>

#include "problem.h"

enum { STARTS = 1, ENDS = 2 };

/* Renumbers time so that a slice ends only at the first end of an item after a start. */
static int merge_slices(struct problem *problem)
{
	struct item *items = problem->items;
	struct scratch scratch = {};
	uint32_t origin = NONE, last = 0, *slice;
	bool open = false;

	for (uint32_t i = 0; i < problem->count; i++) {
		origin = (uint32_t)min_u64(origin, items[i].first);
		last = (uint32_t)max_u64(last, items[i].end);
	}
	if (!scratch_array(&scratch, slice, (size_t)(last - origin) + 1))
		return -1;

	for (uint32_t i = 0; i < problem->count; i++) {
		slice[items[i].first - origin] |= STARTS;
		slice[items[i].end - origin] |= ENDS;
	}
	for (uint32_t time = 0; time <= last - origin; time++) {
		if (open && (slice[time] & ENDS)) {
			problem->nr_slices++;
			open = false;
		}
		open |= slice[time] & STARTS;
		slice[time] = problem->nr_slices;
	}
	for (uint32_t i = 0; i < problem->count; i++) {
		items[i].first = slice[items[i].first - origin];
		items[i].end = slice[items[i].end - origin];
	}
	scratch_free(&scratch);
	return 0;
}

/* Follows each cycle of @order, and so needs no second array of items. */
static void permute(struct item *items, struct keyed *order, uint32_t count)
{
	for (uint32_t start = 0; start < count; start++) {
		struct item first = items[start];

		for (uint32_t at = start, from; order[at].index != at; at = from) {
			from = order[at].index;
			items[at] = from == start ? first : items[from];
			order[at].index = at;
		}
	}
}

/* The order of the input then matters only between items that are alike. */
static int sort_items(struct problem *problem)
{
	struct item *items = problem->items;
	uint32_t count = problem->count;
	struct scratch scratch = {};
	struct keyed *order;

	if (!scratch_array(&scratch, order, 2 * (size_t)count))
		return -1;
	for (uint32_t i = 0; i < count; i++)
		order[i] = (struct keyed){ ~items[i].align, i };
	if (problem->period > 1)
		sort_keyed(order, count);

	for (uint32_t i = 0; i < count; i++)
		order[i].key = ~items[order[i].index].size;
	sort_keyed(order, count);

	for (uint32_t i = 0; i < count; i++) {
		const struct item *item = &items[order[i].index];

		order[i].key = (uint64_t)item->first << 32 | (uint32_t)~item->end;
	}
	sort_keyed(order, count);

	permute(items, order, count);
	scratch_free(&scratch);
	return 0;
}

static void find_grain(struct problem *problem)
{
	const struct item *items = problem->items;
	uint64_t sizes = 0;

	for (uint32_t i = 0; i < problem->count; i++) {
		sizes = gcd(items[i].size, sizes);
		problem->period = lcm(problem->period, items[i].align);
	}

	/* Every alignment must divide it or be a multiple of it. */
	do {
		problem->grain = sizes;
		for (uint32_t i = 0; i < problem->count; i++)
			if (sizes % items[i].align)
				sizes = gcd(sizes, items[i].align);
	} while (problem->grain != sizes);
}

/*
 * Where all offsets are multiples of one alignment, every item of a slice but
 * the topmost takes up its size rounded up to that.
 */
static int find_bound(struct problem *problem)
{
	uint64_t common = 0, most_padding = 0, *padded;
	struct scratch scratch = {};

	if (!scratch_array(&scratch, padded, problem->nr_slices + 1))
		return -1;
	for (uint32_t i = 0; i < problem->count; i++)
		common = gcd(problem->items[i].align, common);

	for (uint32_t i = 0; i < problem->count; i++) {
		const struct item *item = &problem->items[i];
		uint64_t size = align_up(item->size, common);

		problem->load[item->first] += item->size;
		problem->load[item->end] -= item->size;
		padded[item->first] += size;
		padded[item->end] -= size;
		most_padding = max_u64(most_padding, size - item->size);
	}
	for (uint32_t s = 0; s < problem->nr_slices; s++) {
		problem->load[s + 1] += problem->load[s];
		padded[s + 1] += padded[s];
		problem->bound = max_u64(problem->bound, problem->load[s]);
		problem->bound = max_u64(problem->bound, padded[s] - most_padding);
	}
	scratch_free(&scratch);
	return 0;
}

/*
 * @items count time in any small numbers. They are renumbered and sorted in place, and
 * @problem lasts as long as they and @scratch do.
 */
int problem_init(struct problem *problem, struct item *items, uint32_t count,
		 struct scratch *scratch, struct work_budget *budget)
{
	*problem = (struct problem){ .items = items, .count = count, .grain = 1, .period = 1 };
	if (!count)
		return 0;
	budget->spent += 3 * sort_cost(count);

	find_grain(problem);
	if (merge_slices(problem) || sort_items(problem) ||
	    !scratch_array(scratch, problem->load, problem->nr_slices + 1))
		return -1;
	return find_bound(problem);
}

void layout_measure(struct layout *layout, const struct problem *problem)
{
	layout->peak = 0;
	for (uint32_t i = 0; i < problem->count; i++)
		layout->peak = max_u64(layout->peak, layout->offsets[i] + problem->items[i].size);
}

void layout_keep_lower(struct layout *best, const struct layout *other, uint32_t count)
{
	if (other->peak < best->peak) {
		memcpy(best->offsets, other->offsets, count * sizeof(*best->offsets));
		best->peak = other->peak;
	}
}
