// SPDX-License-Identifier: MIT
/*
 * Makes a smaller problem with the same loads, by joining items that suit each other:
 * those of one lifetime into a stack, and those of one size into a chain where one
 * starts as the other ends. That may lose the best layout, so it proves nothing.
 */
#include "problem.h"

/* Joining goes on while a round saves this fraction of the items. */
#define WORTHWHILE 64

/**
 * struct round - one round of joining
 * @from: the problem before it
 * @items: the joined items, each indexed by its place here
 * @count: how many
 * @joined: for each index in @from, its joined item
 * @inner: and its offset in that
 */
struct round {
	const struct problem *from;
	struct item *items;
	uint32_t count;
	uint32_t *joined;
	uint64_t *inner;
};

static void stack_up(struct round *round, bool by_position)
{
	struct item *stack = NULL;

	for (uint32_t i = 0; i < round->from->count; i++) {
		const struct item *item = &round->from->items[i];
		uint32_t index = by_position ? i : item->index;

		if (!stack || stack->first != item->first || stack->end != item->end ||
		    stack->align % item->align || stack->size % item->align) {
			stack = &round->items[round->count];
			*stack = (struct item){ 0, item->align, item->first, item->end,
						round->count++ };
		}
		round->joined[index] = stack->index;
		round->inner[index] = stack->size;
		stack->size += item->size;
	}
}

/* Returns how many items are left. @heads gets, for each stack, the item that it ends up in. */
static uint32_t chain_up(struct round *round, struct keyed *ends, uint32_t *heads)
{
	struct item *items = round->items;
	uint32_t count = 0, events = 2 * round->count;

	/* Even events are ends and odd ones are starts, which come second at one time. */
	for (uint32_t i = 0; i < events; i += 2) {
		ends[i] = (struct keyed){ 2ULL * items[i / 2].end, i };
		ends[i + 1] = (struct keyed){ 2ULL * items[i / 2].first + 1, i + 1 };
	}
	sort_keyed(ends, events);
	for (uint32_t i = 0; i < events; i++)
		ends[i].key = items[ends[i].index / 2].size;
	sort_keyed(ends, events);

	for (uint32_t i = 0; i < round->count; i++)
		heads[i] = i;
	for (uint32_t i = 1; i < events; i++) {
		uint32_t early = ends[i - 1].index, late = ends[i].index;
		const struct item *a = &items[early / 2], *b = &items[late / 2];

		if (!(early & 1) && (late & 1) && a->end == b->first && a->size == b->size &&
		    a->align == b->align)
			heads[late / 2] = early / 2;
	}

	/* Stacks are in order of their start, so the head of a chain has moved already. */
	for (uint32_t i = 0; i < round->count; i++) {
		if (heads[i] == i) {
			items[count] = items[i];
			items[count].index = count;
			heads[i] = count++;
		} else {
			heads[i] = heads[heads[i]];
			items[heads[i]].end = items[i].end;
		}
	}
	return count;
}

/* @merged lasts as long as @scratch. */
int merge_items(struct merged *merged, const struct problem *problem, struct scratch *scratch,
		struct work_budget *budget)
{
	struct scratch own = {}, latest = {};
	struct round round = { .from = problem };
	uint32_t count = problem->count, *heads;
	struct problem smaller;
	struct keyed *ends;
	int err = -1;

	scratch_array(&own, round.items, count);
	scratch_array(&own, round.joined, count);
	scratch_array(&own, round.inner, count);
	scratch_array(&own, heads, count);
	if (!scratch_array(&own, ends, 4 * (size_t)count))
		goto free_own;
	scratch_array(scratch, merged->joined, count);
	scratch_array(scratch, merged->layout.offsets, count);
	if (!scratch_array(scratch, merged->inner, count))
		goto free_own;
	for (uint32_t i = 0; i < count; i++)
		merged->joined[i] = i;

	for (bool last = false; !last; round.from = &smaller) {
		uint32_t before = round.from->count, after;

		round.count = 0;
		stack_up(&round, round.from == problem);
		after = chain_up(&round, ends, heads);
		for (uint32_t i = 0; i < count; i++) {
			merged->inner[i] += round.inner[merged->joined[i]];
			merged->joined[i] = heads[round.joined[merged->joined[i]]];
		}
		budget->spent += 4 * sort_cost(before) + 4 * (uint64_t)count;

		last = before - after <= before / WORTHWHILE || !work_left(budget);
		scratch_free(&latest);
		err = problem_init(last ? &merged->problem : &smaller, round.items, after,
				   last ? scratch : &latest, budget);
		last |= err;
	}

	/* A layout is indexed by position in the sorted items, so convert the indices. */
	for (uint32_t i = 0; !err && i < merged->problem.count; i++)
		heads[merged->problem.items[i].index] = i;
	for (uint32_t i = 0; !err && i < count; i++)
		merged->joined[i] = heads[merged->joined[i]];
free_own:
	scratch_free(&latest);
	scratch_free(&own);
	return err;
}

/* Turns the layout of @merged into one of the @problem that it was made from. */
void unmerge(const struct merged *merged, const struct problem *problem, struct layout *layout)
{
	for (uint32_t i = 0; i < problem->count; i++)
		layout->offsets[i] = merged->layout.offsets[merged->joined[i]] + merged->inner[i];
	layout->peak = merged->layout.peak;
}
