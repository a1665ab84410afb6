// SPDX-License-Identifier: MIT
/*
 * Packs from the bottom up. A gap of the skyline takes the first item of a
 * given order that lives within it, or else is raised to its lower neighbour. The
 * cost does not depend on how many items live at once, so this packs any input.
 */
#include "skyline.h"

/* A tree with more leaves than this outgrows the CPU's caches, and a step takes twice as long. */
#define CACHED_LEAVES (1 << 18)

/* A horizontal segment of the skyline. */
struct segment {
	uint64_t height;
	uint32_t first;
	uint32_t end;
};

/* Sums up the unplaced items below a node: the best rank, latest start and earliest end. */
struct node {
	uint32_t rank;
	uint32_t first;
	uint32_t end;
};

/**
 * struct skyline - the state of a packing
 * @problem: what is packed
 * @budget: is charged for it
 * @tree: a heap-shaped tree whose leaves are the items, with similar lifetimes close together
 * @nr_leaves: a power of two
 * @leaf_of: each item's node
 * @diagonal: for each slice s, the first leaf that does not come before a lifetime [s, s)
 * @segments: two stacks: from index 0 up to the current segment, and from the far end back to it
 */
struct skyline {
	const struct problem *problem;
	struct work_budget *budget;
	struct node *tree;
	size_t nr_leaves;
	uint32_t *leaf_of;
	uint32_t *diagonal;
	struct segment *segments;
};

static const struct node no_item = { NONE, 0, NONE };

/* Moves bit n to bit 2n. */
static uint64_t spread(uint64_t bits)
{
	uint64_t mask = UINT32_MAX;

	for (int shift = 16; shift; shift /= 2) {
		mask ^= mask << shift;
		bits = (bits | bits << shift) & mask;
	}
	return bits;
}

/* Grows with both of its arguments, so the lifetimes within a span lie in one range of leaves. */
static uint64_t z_order(uint32_t first, uint32_t end)
{
	return spread(first) << 1 | spread(end);
}

/* @order is working space, for twice as many entries as there are items. */
struct skyline *skyline_new(const struct problem *problem, struct keyed *order,
			    struct scratch *scratch, struct work_budget *budget)
{
	struct skyline *sky;

	if (!scratch_array(scratch, sky, 1))
		return NULL;
	*sky = (struct skyline){ .problem = problem, .budget = budget, .nr_leaves = 1 };
	while (sky->nr_leaves < problem->count)
		sky->nr_leaves *= 2;

	scratch_array(scratch, sky->tree, 2 * sky->nr_leaves);
	scratch_array(scratch, sky->leaf_of, problem->count);
	scratch_array(scratch, sky->diagonal, problem->nr_slices + 2);
	if (!scratch_array(scratch, sky->segments, problem->nr_slices))
		return NULL;

	for (uint32_t i = 0; i < problem->count; i++) {
		const struct item *item = &problem->items[i];

		order[i] = (struct keyed){ z_order(item->first, item->end), i };
	}
	sort_keyed(order, problem->count);
	for (uint32_t i = 0; i < problem->count; i++)
		sky->leaf_of[order[i].index] = (uint32_t)sky->nr_leaves + i;
	for (uint32_t s = 0, i = 0; s < problem->nr_slices + 2; s++) {
		while (i < problem->count && order[i].key < z_order(s, s))
			i++;
		sky->diagonal[s] = (uint32_t)sky->nr_leaves + i;
	}
	budget->spent += sort_cost(problem->count);
	return sky;
}

/* Returns whether the node has changed. */
static bool sum_up(struct node *tree, size_t at)
{
	const struct node *left = &tree[2 * at], *right = left + 1, old = tree[at];

	tree[at].rank = left->rank < right->rank ? left->rank : right->rank;
	tree[at].first = left->first > right->first ? left->first : right->first;
	tree[at].end = left->end < right->end ? left->end : right->end;
	return (tree[at].rank ^ old.rank) | (tree[at].first ^ old.first) | (tree[at].end ^ old.end);
}

static void build_tree(struct skyline *sky, const struct keyed *order)
{
	for (size_t at = sky->problem->count; at < sky->nr_leaves; at++)
		sky->tree[sky->nr_leaves + at] = no_item;
	for (uint32_t rank = 0; rank < sky->problem->count; rank++) {
		const struct item *item = &sky->problem->items[order[rank].index];

		sky->tree[sky->leaf_of[order[rank].index]] =
			(struct node){ rank, item->first, item->end };
	}
	for (size_t at = sky->nr_leaves - 1; at; at--)
		sum_up(sky->tree, at);
}

/* Whether an item below @node may live within @segment, and have a rank before @best. */
static bool may_hold(const struct node *node, const struct segment *segment, uint32_t best)
{
	return (node->rank < best) & (node->first >= segment->first) & (node->end <= segment->end);
}

/* Removes and returns the first item of @order that lives within @segment, or NONE. */
static uint32_t take(struct skyline *sky, const struct keyed *order, const struct segment *segment)
{
	uint32_t low = sky->diagonal[segment->first], high = sky->diagonal[segment->end + 1];
	uint32_t pending[64], depth = 0, best = NONE, leaf = 0, steps = 0;
	struct node *tree = sky->tree;

	/* Two neighbouring nodes cover that range. */
	if (low < high) {
		int level = 63 - __builtin_clzll(2ULL * (high - low) - 1);

		pending[0] = low >> level;
		pending[1] = (high - 1) >> level;
		depth = 1 + (pending[0] != pending[1]);
	}
	while (depth) {
		uint32_t at = pending[--depth];

		if (!may_hold(&tree[at], segment, best))
			continue;
		if (at >= sky->nr_leaves) {
			best = tree[at].rank;
			leaf = at;
			continue;
		}
		at *= 2;
		at += tree[at + 1].rank < tree[at].rank;
		pending[depth] = at ^ 1;
		depth += may_hold(&tree[at ^ 1], segment, best);
		pending[depth] = at;
		depth += may_hold(&tree[at], segment, best);
		steps++;
	}
	sky->budget->spent += 40 + (sky->nr_leaves > CACHED_LEAVES ? 24 : 12) * (uint64_t)steps;
	work_report(sky->budget);
	if (best == NONE)
		return NONE;

	tree[leaf] = no_item;
	for (size_t at = leaf / 2; at && sum_up(tree, at); at /= 2)
		;
	return order[best].index;
}

void skyline_pack(struct skyline *sky, const struct keyed *order, struct layout *layout)
{
	const struct problem *problem = sky->problem;
	struct segment *const start = sky->segments, *const stop = start + problem->nr_slices;
	struct segment *behind = start, *ahead = stop, here = { .end = problem->nr_slices };

	build_tree(sky, order);
	layout->peak = 0;

	/* The segments behind descend, so the first with no lower one after it is a gap. */
	while (sky->tree[1].rank != NONE) {
		uint64_t left = behind > start ? behind[-1].height : UNLIMITED;
		uint64_t right = ahead < stop ? ahead->height : UNLIMITED;
		const struct item *item;
		struct segment top;
		uint32_t taken;

		if (left == here.height) {
			here.first = (--behind)->first;
		} else if (left < here.height) {
			*--ahead = here;
			here = *--behind;
		} else if (right == here.height) {
			here.end = (ahead++)->end;
		} else if (right < here.height) {
			*behind++ = here;
			here = *ahead++;
		} else {
			taken = take(sky, order, &here);
			if (taken == NONE) {
				here.height = min_u64(left, right);
				continue;
			}

			item = &problem->items[taken];
			layout->offsets[taken] = align_up(here.height, item->align);
			top = (struct segment){ layout->offsets[taken] + item->size,
						item->first, item->end };
			layout->peak = max_u64(layout->peak, top.height);

			if (top.end < here.end)
				*--ahead = (struct segment){ here.height, top.end, here.end };
			if (top.first > here.first) {
				*--ahead = top;
				here.end = top.first;
			} else {
				here = top;
			}
		}
	}
}
