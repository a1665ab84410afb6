// SPDX-License-Identifier: MIT
/*
 * Makes a smaller problem with the same loads, by joining items that suit each other:
 * those of one lifetime into a stack, and those of one size into a chain where one
 * starts as the other ends. That may lose the best layout, so it proves nothing.
 *
 * Items may have one lifetime by chance, and a wrong stack keeps all its members out of
 * their chains. So the first rounds make only stacks whose size is right for a chain.
 */
#include <string.h>

#include "problem.h"

/* Joining goes on while a round saves this fraction of the items. */
#define WORTHWHILE 256

/* Of up to this many items with one lifetime, any subset may be a stack; of more, one or all. */
#define MAX_SUBSET 5

/* A possible stack: of @count items from @first on, those in @mask, whose bits repeat. */
struct subset {
	uint64_t size;
	uint32_t first;
	uint32_t count;
	uint32_t mask;
};

/**
 * struct round - one round of joining
 * @from: the problem before it
 * @items: the joined items, each indexed by its place here
 * @count: how many
 * @joined: for each index in @from, its joined item
 * @inner: and its offset in that
 * @below: for each position in @from, that of the item to stack it on; or its own, or NONE
 */
struct round {
	const struct problem *from;
	struct item *items;
	uint32_t count;
	uint32_t *joined;
	uint64_t *inner;
	uint32_t *below;
};

static bool same_life(const struct item *a, const struct item *b)
{
	return a->first == b->first && a->end == b->end;
}

/* Even events are ends and odd ones are starts, which come second at one time. */
static struct keyed event(const struct item *item, uint32_t number)
{
	return (struct keyed){ number & 1 ? 2ULL * item->first + 1 : 2ULL * item->end, number };
}

static bool is_member(const struct subset *subset, uint32_t nth)
{
	return subset->mask >> nth % 32 & 1;
}

/* Returns how many there are, and stores them unless @subsets is NULL. */
static uint32_t list_subsets(const struct problem *problem, struct subset *subsets)
{
	const struct item *items = problem->items;
	uint32_t total = 0;

	for (uint32_t first = 0, count; first < problem->count; first += count) {
		uint32_t choices;

		for (count = 1; first + count < problem->count; count++)
			if (!same_life(&items[first], &items[first + count]))
				break;
		choices = count <= MAX_SUBSET ? (1U << count) - 1 : count + 1;
		for (uint32_t n = 0; subsets && n < choices; n++) {
			struct subset *subset = &subsets[total + n];

			*subset = (struct subset){ 0, first, count, count <= MAX_SUBSET ? n + 1 : NONE };
			if (count > MAX_SUBSET && n < count)
				*subset = (struct subset){ 0, first + n, 1, 1 };
			for (uint32_t i = 0; i < subset->count; i++)
				subset->size += is_member(subset, i) * items[subset->first + i].size;
		}
		total += choices;
	}
	return total;
}

/* Makes a stack of @subset, unless a member is in one already. */
static void claim(struct round *round, const struct subset *subset)
{
	uint32_t *below = round->below + subset->first, bottom = NONE;

	for (uint32_t i = 0; i < subset->count; i++)
		if (is_member(subset, i) && below[i] != NONE)
			return;
	for (uint32_t i = 0; i < subset->count; i++)
		if (is_member(subset, i))
			below[i] = bottom = (uint32_t)min_u64(bottom, subset->first + i);
}

/* Chooses the subsets that end as another of their size starts, the smallest first. */
static int choose_matching(struct round *round, struct work_budget *budget)
{
	const struct item *items = round->from->items;
	uint32_t events = 2 * list_subsets(round->from, NULL);
	struct scratch scratch = {};
	struct subset *subsets;
	struct keyed *ends;

	scratch_array(&scratch, subsets, events / 2);
	if (!scratch_array(&scratch, ends, 2 * (size_t)events))
		goto free_scratch;
	list_subsets(round->from, subsets);

	for (uint32_t i = 0; i < events; i++)
		ends[i] = event(&items[subsets[i / 2].first], i);
	sort_keyed(ends, events);
	for (uint32_t i = 0; i < events; i++)
		ends[i].key = subsets[ends[i].index / 2].size;
	sort_keyed(ends, events);
	budget->spent += 2 * sort_cost(events);

	memset(round->below, 0xff, round->from->count * sizeof(*round->below));
	for (uint32_t i = 1; i < events; i++) {
		uint32_t early = ends[i - 1].index, late = ends[i].index;
		const struct subset *a = &subsets[early / 2], *b = &subsets[late / 2];

		if (!(early & 1) && (late & 1) && a->size == b->size &&
		    items[a->first].end == items[b->first].first) {
			claim(round, a);
			claim(round, b);
		}
	}
free_scratch:
	scratch_free(&scratch);
	return scratch.failed ? -1 : 0;
}

static void choose_all(struct round *round)
{
	const struct item *items = round->from->items;

	for (uint32_t i = 0; i < round->from->count; i++)
		round->below[i] = i && same_life(&items[i - 1], &items[i]) ? i - 1 : NONE;
}

/* It may overwrite the items that it has read. Each entry of @below becomes its item's stack. */
static void stack_up(struct round *round, bool by_position)
{
	uint32_t *below = round->below;

	round->count = 0;
	for (uint32_t i = 0; i < round->from->count; i++) {
		struct item item = round->from->items[i];
		struct item *stack = below[i] < i ? &round->items[below[below[i]]] : NULL;
		uint32_t index = by_position ? i : item.index;

		if (!stack || stack->align % item.align || stack->size % item.align) {
			stack = &round->items[round->count];
			*stack = (struct item){ 0, item.align, item.first, item.end, round->count++ };
		}
		below[i] = stack->index;
		round->joined[index] = stack->index;
		round->inner[index] = stack->size;
		stack->size += item.size;
	}
}

/* Returns how many items are left. @heads gets, for each stack, the item that it ends up in. */
static uint32_t chain_up(struct round *round, struct keyed *ends, uint32_t *heads)
{
	struct item *items = round->items;
	uint32_t count = 0, events = 2 * round->count;

	for (uint32_t i = 0; i < events; i++)
		ends[i] = event(&items[i / 2], i);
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

	scratch_array(scratch, round.items, count);
	scratch_array(&own, round.joined, count);
	scratch_array(&own, round.inner, count);
	scratch_array(&own, round.below, count);
	scratch_array(&own, heads, count);
	if (!scratch_array(&own, ends, 4 * (size_t)count))
		goto free_own;
	scratch_array(scratch, merged->joined, count);
	scratch_array(scratch, merged->layout.offsets, count);
	if (!scratch_array(scratch, merged->inner, count))
		goto free_own;
	for (uint32_t i = 0; i < count; i++)
		merged->joined[i] = i;

	for (bool last = false, matching = true; !last; round.from = &smaller) {
		uint32_t before = round.from->count, after;

		if (!matching)
			choose_all(&round);
		else
			err = choose_matching(&round, budget);
		if (err)
			goto free_own;
		stack_up(&round, round.from == problem);
		after = chain_up(&round, ends, heads);
		for (uint32_t i = 0; i < count; i++) {
			merged->inner[i] += round.inner[merged->joined[i]];
			merged->joined[i] = heads[round.joined[merged->joined[i]]];
		}
		budget->spent += 4 * sort_cost(before) + 4 * (uint64_t)count;

		if (before - after <= before / WORTHWHILE) {
			last = !matching;
			matching = false;
		}
		last |= !work_left(budget);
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
