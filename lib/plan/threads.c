// SPDX-License-Identifier: MIT
/*
 * Packs the buffers of one tier under the rule for threads. The methods, from the
 * cheapest on, are plain lifetimes where that loses nothing, lanes, which scale to large
 * plans, first fit with pairwise checks, and exhaustive search.
 */
#include "../base/util.h"
#include "job.h"

/* A lane may align a buffer to this many times its size, which keeps sums from overflowing. */
#define MAX_LANE_PADDING 4

/**
 * struct lanes - buffers that are packed as one item
 * @order: the group, in which the buffers of a lane are neighbours
 * @items: the lanes, each indexed by its first buffer; beyond them, room to pack one
 * @count: how many lanes
 * @lead: for each entry of @order, the first buffer of its lane
 * @inner: for each entry of @order, its offset in its lane
 *
 * A lane holds buffers of one pattern of ownership that live in the same epochs. At
 * multiples of the pattern's period they are in phase, so only their lifetimes count.
 */
struct lanes {
	struct keyed *order;
	struct item *items;
	uint32_t count;
	uint32_t *lead;
	uint64_t *inner;
};

static bool same_owner(const struct owner *a, const struct owner *b)
{
	return a->chunk == b->chunk && a->first == b->first && a->threads == b->threads;
}

/* Packs @group with the lifetimes that @item_of gives. */
static int pack_as(struct job *job, struct group group,
		   struct item (*item_of)(const struct job *job, uint32_t buffer),
		   struct goal *goal, uint64_t *offsets)
{
	struct scratch scratch = {};
	struct item *items;
	int err;

	if (!scratch_array(&scratch, items, group.count))
		return -1;
	for (uint32_t i = 0; i < group.count; i++)
		items[i] = item_of(job, group.members[i]);
	err = pack(items, group.count, goal, offsets, &job->budget);
	scratch_free(&scratch);
	return err;
}

/* A probe with capacity 0 returns as soon as it has computed the bound. */
static int group_bound(struct job *job, struct group group, uint64_t *bound)
{
	struct goal goal = { .probe = true };
	int err = pack_as(job, group, loose_item, &goal, NULL);

	*bound = goal.bound;
	return err;
}

static void sort_into_lanes(struct job *job, struct group group, struct keyed *order)
{
	const struct buffer *buffers = job->plan->buffers;

	for (uint32_t i = 0; i < group.count; i++)
		order[i] =
			(struct keyed){ buffers[group.members[i]].owner.chunk, group.members[i] };
	sort_keyed(order, group.count);

	for (uint32_t i = 0; i < group.count; i++) {
		const struct owner *owner = &buffers[order[i].index].owner;

		order[i].key = (uint64_t)owner->first << 32 | owner->threads;
	}
	sort_keyed(order, group.count);

	for (uint32_t i = 0; i < group.count; i++) {
		const struct epochs *safe = &job->safe[order[i].index];

		order[i].key = (uint64_t)safe->first << 32 | safe->end;
	}
	sort_keyed(order, group.count);
	job->budget.spent += 3 * sort_cost(group.count);
}

/* Makes one lane of entries @from to @to if that saves memory, and otherwise one of each. */
static int add_lanes(struct job *job, struct lanes *lanes, uint32_t from, uint32_t to)
{
	const struct owner *owner = &job->plan->buffers[lanes->order[from].index].owner;
	struct item *items = lanes->items + from, lane = safe_item(job, lanes->order[from].index);
	struct goal goal = { .capacity = UNLIMITED, .peak = UNLIMITED };
	bool worthwhile = owner->threads && to - from > 1;
	uint64_t period = 1, apart = 0;

	if (owner->threads > 1 && __builtin_mul_overflow(owner->chunk, owner->threads, &period))
		period = UNLIMITED;
	for (uint32_t i = from; worthwhile && i < to; i++) {
		struct item item = plain_item(job, lanes->order[i].index);

		lane.align = lcm(lane.align, item.align);
		worthwhile = lane.align <= MEMID_PLAN_MAX_ALIGN &&
			     lcm(period, item.align) / MAX_LANE_PADDING <= item.size + item.align;
		item.align = lcm(period, item.align);
		item.index = i;
		items[i - from] = item;
		apart += item.size;
	}
	if (worthwhile && pack(items, to - from, &goal, lanes->inner, &job->budget))
		return -1;

	lane.size = goal.peak;
	if (lane.size < apart)
		lanes->items[lanes->count++] = lane;
	for (uint32_t i = from; i < to; i++) {
		lanes->lead[i] = lane.index;
		if (lane.size < apart)
			continue;
		lanes->items[lanes->count++] = safe_item(job, lanes->order[i].index);
		lanes->lead[i] = lanes->order[i].index;
		lanes->inner[i] = 0;
	}
	return 0;
}

static int make_lanes(struct job *job, struct group group, struct lanes *lanes)
{
	const struct buffer *buffers = job->plan->buffers;
	uint64_t steps = work_left(&job->budget) / 2 / group.count;
	const struct keyed *order = lanes->order;
	int err = 0;

	sort_into_lanes(job, group, lanes->order);
	for (uint32_t from = 0, to; !err && from < group.count; from = to) {
		uint64_t limit;

		for (to = from + 1; to < group.count && order[to].key == order[from].key; to++)
			if (!same_owner(&buffers[order[to].index].owner,
					&buffers[order[from].index].owner))
				break;
		limit = work_restrict(&job->budget, steps * (to - from));
		err = add_lanes(job, lanes, from, to);
		job->budget.limit = limit;
	}
	return err;
}

/* Always gives a layout. */
static int pack_lanes(struct job *job, struct group group, struct goal *goal, uint64_t *offsets)
{
	struct goal own = { .capacity = goal->capacity };
	struct scratch scratch = {};
	struct lanes lanes = {};
	int err = -1;

	scratch_array(&scratch, lanes.order, 2 * (size_t)group.count);
	scratch_array(&scratch, lanes.items, group.count);
	scratch_array(&scratch, lanes.lead, group.count);
	if (!scratch_array(&scratch, lanes.inner, group.count) || make_lanes(job, group, &lanes) ||
	    pack(lanes.items, lanes.count, &own, offsets, &job->budget))
		goto free_scratch;

	/* Backwards, since the lead holds the lane's offset until it gets its own. */
	for (uint32_t i = group.count; i--;)
		offsets[lanes.order[i].index] = offsets[lanes.lead[i]] + lanes.inner[i];
	goal->peak = own.peak;
	err = 0;
free_scratch:
	scratch_free(&scratch);
	return err;
}

/* Tries to prove that nothing fits, on a relaxation in which any owned byte may be reused. */
static int refute(struct job *job, struct group group, struct goal *goal,
		  uint64_t *offsets __attribute__((unused)))
{
	struct goal own = { .capacity = goal->capacity, .probe = true };
	struct scratch scratch = {};
	uint64_t *unsound;
	int err;

	if (goal->capacity == UNLIMITED)
		return 0;
	if (!scratch_array(&scratch, unsound, job->plan->count))
		return -1;
	err = pack_as(job, group, loose_item, &own, unsound);
	goal->bound = max_u64(goal->bound, own.bound);
	scratch_free(&scratch);
	return err;
}

static int pack_in_stages(struct job *job, struct group group, struct goal *goal, uint64_t *offsets)
{
	static const struct {
		int (*run)(struct job *job, struct group group, struct goal *goal,
			   uint64_t *offsets);
		unsigned int percent;
	} stages[] = {
		{ pack_lanes, 50 }, { share_greedily, 80 }, { refute, 50 }, { share_exactly, 100 },
	};
	int err = group_bound(job, group, &goal->bound);

	goal->peak = UNLIMITED;
	for (size_t i = 0; !err && i < ARRAY_SIZE(stages); i++) {
		uint64_t limit;

		if ((i || goal->probe) && goal_is_settled(goal))
			break;
		limit = work_restrict(&job->budget,
				      work_left(&job->budget) / 100 * stages[i].percent);
		err = stages[i].run(job, group, goal, offsets);
		job->budget.limit = limit;
	}
	return err;
}

/* As pack(), with @offsets by buffer. */
int group_pack(struct job *job, struct group group, struct goal *goal, uint64_t *offsets)
{
	const struct buffer *buffers = job->plan->buffers;
	bool all_shared = !job->widened, one_thread = true;

	for (uint32_t i = 0; i < group.count; i++) {
		const struct owner *owner = &buffers[group.members[i]].owner;

		all_shared &= !owner->threads;
		one_thread &= owner->threads == 1 &&
			      same_owner(owner, &buffers[group.members[0]].owner);
	}
	job->budget.spent += job->nr_moments;

	if (!job->plan->threaded || one_thread)
		return pack_as(job, group, plain_item, goal, offsets);
	if (all_shared)
		return pack_as(job, group, safe_item, goal, offsets);
	return pack_in_stages(job, group, goal, offsets);
}
