// SPDX-License-Identifier: MIT
/*
 * Replays a layout in order of time, and reports a reuse edge for each range that a
 * buffer takes over from another. If every edge is safe then so is every path of
 * edges, so the number of pairs to check is linear in the number of buffers.
 */
#include <search.h>
#include <stdlib.h>

#include "../base/error.h"
#include "model.h"

/* A range on one id whose latest user is @buffer. */
struct extent {
	uint64_t start;
	uint64_t end;
	uint32_t id;
	uint32_t buffer;
	bool second_round;
};

struct replay {
	const struct memid_plan *plan;
	const struct place *places;
	reuse_edge_fn visit;
	void *context;
	void *tree;
};

/* Extents in the tree are disjoint, so a search finds one that overlaps its key. */
static int compare(const void *left, const void *right)
{
	const struct extent *a = left, *b = right;

	if (a->id != b->id)
		return a->id < b->id ? -1 : 1;
	return a->end <= b->start ? -1 : a->start >= b->end;
}

static int insert(struct replay *replay, struct extent extent)
{
	struct extent *copy = malloc(sizeof(*copy));

	if (copy)
		*copy = extent;
	if (copy && tsearch(copy, &replay->tree, compare))
		return 0;
	free(copy);
	return fail(ENOMEM, "no memory to check the plan");
}

/* The first byte in [@at, @end) whose owner thread differs between the buffers, or @end. */
static uint64_t first_conflict(const struct replay *replay, uint32_t one, uint32_t other,
			       uint64_t at, uint64_t end)
{
	const struct owner *a = &replay->plan->buffers[one].owner;
	const struct owner *b = &replay->plan->buffers[other].owner;

	while (a->threads && b->threads && at < end) {
		uint64_t in_a = at - replay->places[one].offset;
		uint64_t in_b = at - replay->places[other].offset;
		uint64_t left_a = a->chunk - in_a % a->chunk, left_b = b->chunk - in_b % b->chunk;

		if (a->first + in_a / a->chunk % a->threads !=
		    b->first + in_b / b->chunk % b->threads)
			return at;
		/* Equal ownership patterns that are in phase here stay in phase. */
		if (a->chunk == b->chunk && a->threads == b->threads && left_a == left_b)
			return end;
		at += min_u64(left_a, left_b);
	}
	return min_u64(at, end);
}

static int report(struct replay *replay, const struct extent *old, const struct extent *new)
{
	uint64_t start = max_u64(old->start, new->start), end = min_u64(old->end, new->end);
	uint64_t conflict;

	/* Skip pairs that round one has seen. A buffer's reuse of itself is up to the program. */
	if (old->second_round || old->buffer == new->buffer)
		return 0;

	conflict = first_conflict(replay, old->buffer, new->buffer, start, end);
	return replay->visit(&(struct reuse_edge){
		.from = old->buffer,
		.to = new->buffer,
		.offset = conflict < end ? conflict : start,
		.crosses_threads = conflict < end,
		.wraps = new->second_round,
	}, replay->context);
}

static int take_over(struct replay *replay, struct extent new)
{
	struct extent **found;

	while ((found = tfind(&new, &replay->tree, compare))) {
		struct extent *old = *found, above = *old;
		int err = report(replay, old, &new);

		if (err)
			return err;
		above.start = new.end;
		if (old->start < new.start) {
			old->end = new.start;
			if (above.start < above.end && insert(replay, above))
				return -1;
		} else if (above.start < above.end) {
			*old = above;
		} else {
			tdelete(old, &replay->tree, compare);
			free(old);
		}
	}
	return insert(replay, new);
}

/* Calls @visit in order of the later buffer's start, until it returns other than 0. */
int walk_reuse_edges(const struct memid_plan *plan, const struct place *places, reuse_edge_fn visit,
		     void *context)
{
	struct replay replay = { plan, places, visit, context, NULL };
	int rounds = plan->loop && plan->threaded ? 2 : 1, err = 0;
	struct scratch scratch = {};
	struct keyed *order;

	if (!scratch_array(&scratch, order, 2 * (size_t)plan->count))
		return -1;
	for (uint32_t i = 0; i < plan->count; i++)
		order[i] = (struct keyed){ time_key(plan->buffers[i].lower), i };
	sort_keyed(order, plan->count);

	for (int round = 0; round < rounds; round++) {
		for (uint32_t rank = 0; !err && rank < plan->count; rank++) {
			uint32_t i = order[rank].index;
			uint64_t start = places[i].offset, end = start + plan->buffers[i].size;
			struct extent extent = { start, end, places[i].id, i, round };

			if (start < end)
				err = take_over(&replay, extent);
		}
	}
	tdestroy(replay.tree, free);
	scratch_free(&scratch);
	return err;
}
