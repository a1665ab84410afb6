// SPDX-License-Identifier: MIT
/* Checks a layout against the plan as it was described, with none of the packers' reasoning. */
#include <inttypes.h>

#include "../base/error.h"
#include "model.h"

struct check {
	const struct memid_plan *plan;
	struct memid_plan_fault *fault;
	struct keyed *barriers;
	size_t nr_barriers;
};

static const char *const fault_texts[] = {
	[MEMID_FAULT_UNPLACED]	= "has no place; solve the plan first",
	[MEMID_FAULT_TIER]	= "lies on an id that is no tier, or is pinned to another",
	[MEMID_FAULT_ALIGNMENT]	= "is not aligned",
	[MEMID_FAULT_CAPACITY]	= "ends past the capacity",
	[MEMID_FAULT_OVERLAP]	= "while both are alive",
	[MEMID_FAULT_RACE]	= "across threads, with no barrier between them",
	[MEMID_FAULT_LOOP_RACE]	= "across threads, with no barrier between the iterations",
};

static enum memid_fault_kind place_fault(const struct memid_plan *plan, const struct buffer *buffer)
{
	const struct place *place = &buffer->place;
	uint32_t tier = tier_of(plan, place->id);

	if (!place->set)
		return MEMID_FAULT_UNPLACED;
	if (tier == NONE || (buffer->pinned && buffer->pin != place->id))
		return MEMID_FAULT_TIER;
	if (place->offset % buffer->align)
		return MEMID_FAULT_ALIGNMENT;
	if (place->offset + buffer->size > plan->tiers[tier].capacity)
		return MEMID_FAULT_CAPACITY;
	return MEMID_FAULT_NONE;
}

static bool has_barrier(const struct check *check, int64_t from, int64_t to)
{
	size_t low = 0, high = check->nr_barriers;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (check->barriers[middle].key < time_key(from))
			low = middle + 1;
		else
			high = middle;
	}
	return low < check->nr_barriers && check->barriers[low].key <= time_key(to);
}

static enum memid_fault_kind edge_fault(const struct check *check,
					const struct reuse_edge *edge)
{
	int64_t freed = check->plan->buffers[edge->from].upper;
	int64_t taken = check->plan->buffers[edge->to].lower;

	if (!edge->wraps && freed > taken)
		return MEMID_FAULT_OVERLAP;
	if (!check->plan->threaded || !edge->crosses_threads)
		return MEMID_FAULT_NONE;
	if (!edge->wraps)
		return has_barrier(check, freed, taken) ? MEMID_FAULT_NONE : MEMID_FAULT_RACE;
	if (has_barrier(check, freed, INT64_MAX) || has_barrier(check, INT64_MIN, taken))
		return MEMID_FAULT_NONE;
	return MEMID_FAULT_LOOP_RACE;
}

static int check_edge(const struct reuse_edge *edge, void *context)
{
	const struct check *check = context;
	enum memid_fault_kind kind = edge_fault(check, edge);

	if (!kind)
		return 0;
	*check->fault = (struct memid_plan_fault){
		.buffer = edge->to,
		.other = edge->from,
		.offset = edge->offset,
		.kind = kind,
	};
	return fail(EINVAL, "buffers %u and %u share byte %" PRIu64 " %s", edge->from,
		    edge->to, edge->offset, fault_texts[kind]);
}

static int check_places(const struct check *check, struct place *places)
{
	for (uint32_t i = 0; i < check->plan->count; i++) {
		const struct buffer *buffer = &check->plan->buffers[i];
		enum memid_fault_kind kind = place_fault(check->plan, buffer);

		places[i] = buffer->place;
		if (!kind)
			continue;
		*check->fault = (struct memid_plan_fault){
			.buffer = i,
			.other = i,
			.offset = buffer->place.offset,
			.kind = kind,
		};
		return fail(EINVAL, "buffer %u %s", i, fault_texts[kind]);
	}
	return 0;
}

static void add_barriers(struct check *check, const struct times *times)
{
	for (size_t i = 0; i < times->count; i++)
		check->barriers[check->nr_barriers++].key = time_key(times->at[i]);
}

int memid_plan_verify(const struct memid_plan *plan, struct memid_plan_fault *fault)
{
	struct memid_plan_fault unused;
	struct check check = { .plan = plan, .fault = fault ?: &unused };
	struct scratch scratch = {};
	struct place *places;
	int err = -1;

	*check.fault = (struct memid_plan_fault){};
	scratch_array(&scratch, check.barriers, 2 * (plan->barriers.count + plan->extra.count));
	if (scratch_array(&scratch, places, plan->count) && !check_places(&check, places)) {
		add_barriers(&check, &plan->barriers);
		add_barriers(&check, &plan->extra);
		sort_keyed(check.barriers, check.nr_barriers);
		err = walk_reuse_edges(plan, places, check_edge, &check);
	}
	scratch_free(&scratch);
	return err;
}
