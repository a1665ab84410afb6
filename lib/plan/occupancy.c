// SPDX-License-Identifier: MIT
/*
 * A segment tree over time whose nodes hold sets of addresses. Ranges that touch
 * are merged, so a stack of a thousand items is passed in one step.
 */
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "occupancy.h"

/* On each level, a lifetime covers at most two nodes fully and two partly. */
#define MAX_SETS (4 * 32)

struct range {
	uint64_t start;
	uint64_t end;
};

struct set {
	struct range *ranges;
	size_t count;
	size_t room;
};

/* @whole has the items that span this node's time. @some also has those of its descendants. */
struct occupancy_node {
	struct set whole;
	struct set some;
};

/* The nodes that make up a lifetime, and those that it covers only partly. */
struct cover {
	struct occupancy_node *parts[MAX_SETS / 2];
	struct occupancy_node *above[MAX_SETS / 2];
	unsigned int nr_parts;
	unsigned int nr_above;
};

int occupancy_init(struct occupancy *used, uint32_t nr_slices, struct work_budget *budget)
{
	*used = (struct occupancy){ .nr_leaves = 1, .budget = budget };
	while (used->nr_leaves < nr_slices)
		used->nr_leaves *= 2;
	used->tree = calloc(2 * used->nr_leaves, sizeof(*used->tree));
	return used->tree ? 0 : fail(ENOMEM, "no memory for the plan");
}

void occupancy_clear(struct occupancy *used)
{
	for (size_t at = 1; at < 2 * used->nr_leaves; at++) {
		used->tree[at].whole.count = 0;
		used->tree[at].some.count = 0;
	}
}

void occupancy_destroy(struct occupancy *used)
{
	for (size_t at = 1; used->tree && at < 2 * used->nr_leaves; at++) {
		free(used->tree[at].whole.ranges);
		free(used->tree[at].some.ranges);
	}
	free(used->tree);
}

static void find_cover(const struct occupancy *used, const struct item *item, struct cover *cover)
{
	size_t first = used->nr_leaves + item->first, end = used->nr_leaves + item->end;

	cover->nr_parts = 0;
	cover->nr_above = 0;
	for (size_t left = first, right = end; left < right; left /= 2, right /= 2) {
		if (left & 1)
			cover->parts[cover->nr_parts++] = &used->tree[left++];
		if (right & 1)
			cover->parts[cover->nr_parts++] = &used->tree[--right];
	}
	for (size_t width = 2, shift = 1; width <= used->nr_leaves; width *= 2, shift++) {
		bool cut_left = first & (width - 1), cut_right = end & (width - 1);

		if (cut_left)
			cover->above[cover->nr_above++] = &used->tree[first >> shift];
		if (cut_right && !(cut_left && first >> shift == end >> shift))
			cover->above[cover->nr_above++] = &used->tree[end >> shift];
	}
}

/* The first of the ranges from @low up to @high that ends above @address. */
static const struct range *seek(const struct range *low, const struct range *high, uint64_t address)
{
	while (low < high) {
		const struct range *middle = low + (high - low) / 2;

		if (middle->end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

/* The lowest offset where @item overlaps nothing, or UNLIMITED if it would exceed @capacity. */
uint64_t occupancy_find_free(const struct occupancy *used, const struct item *item,
			     uint64_t capacity)
{
	struct { const struct range *next, *end; } sets[MAX_SETS];
	unsigned int count = 0, clear = 0;
	struct cover cover;
	uint64_t offset = 0;

	find_cover(used, item, &cover);
	for (unsigned int i = 0; i < cover.nr_parts + cover.nr_above; i++) {
		const struct set *set = i < cover.nr_parts ? &cover.parts[i]->some :
					&cover.above[i - cover.nr_parts]->whole;

		if (set->count) {
			sets[count].next = set->ranges;
			sets[count++].end = set->ranges + set->count;
		}
	}

	/* Raise the offset past each set in turn, until no set raises it any more. */
	for (unsigned int i = 0; clear < count; i = i + 1 < count ? i + 1 : 0) {
		const struct range *next = sets[i].next, *end = sets[i].end;

		if (next < end && next->end <= offset) {
			next = seek(next + 1, end, offset);
			used->budget->spent += 10;
		}
		for (; next < end && next->start < offset + item->size; next++) {
			offset = max_u64(offset, align_up(next->end, item->align));
			used->budget->spent += 2;
			clear = 0;
		}
		if (offset + item->size > capacity)
			break;
		sets[i].next = next;
		used->budget->spent += 3;
		clear++;
	}
	return offset + item->size <= capacity ? offset : UNLIMITED;
}

static int add_range(struct set *set, struct range range, struct work_budget *budget)
{
	size_t low, high;

	if (set->count == set->room) {
		struct range *grown = grow_array(set->ranges, &set->room, sizeof(*grown));

		if (!grown)
			return -1;
		set->ranges = grown;
	}

	low = range.start ? (size_t)(seek(set->ranges, set->ranges + set->count, range.start - 1) -
				     set->ranges) : 0;
	for (high = low; high < set->count && set->ranges[high].start <= range.end; high++) {
		range.start = min_u64(range.start, set->ranges[high].start);
		range.end = max_u64(range.end, set->ranges[high].end);
	}
	if (high != low + 1) {
		memmove(set->ranges + low + 1, set->ranges + high,
			(set->count - high) * sizeof(range));
		budget->spent += (set->count - high) / 4;
		set->count = set->count + 1 - (high - low);
	}
	set->ranges[low] = range;
	budget->spent += 16;
	return 0;
}

/* The range may overlap one that is already occupied. */
int occupancy_add(struct occupancy *used, const struct item *item, uint64_t offset)
{
	struct range range = { offset, offset + item->size };
	struct cover cover;

	find_cover(used, item, &cover);
	for (unsigned int i = 0; i < cover.nr_parts; i++)
		if (add_range(&cover.parts[i]->whole, range, used->budget) ||
		    add_range(&cover.parts[i]->some, range, used->budget))
			return -1;
	for (unsigned int i = 0; i < cover.nr_above; i++)
		if (add_range(&cover.above[i]->some, range, used->budget))
			return -1;
	return 0;
}
