// SPDX-License-Identifier: GPL-2.0
/*
 * One round of the rebalancer, which restores the order of a target's kept bindings.
 *
 * Looking at every page is what costs, so a binding is passed over unless one of
 * the three things that can upset it has happened: the kernel has changed its
 * entries, a fault may have filled a hole, or an id that was full has gained room.
 */
#include <linux/sched/signal.h>

#include "../binding/binding.h"
#include "../mm/scan.h"
#include "../source/source.h"
#include "backoff.h"
#include "place.h"
#include "rebalance.h"

/* Nothing tells when another process fills a hole, as process_vm_writev(2) does. */
#define HOLE_PAUSE	(64 * HZ)

#define CACHED_ROOMS	16

/**
 * struct round - what all bindings share in one round
 * @target: the address space
 * @faults: those that the process has had
 * @ids: the ids whose room has been read, which can take long, by their numbers
 * @rooms: that room
 */
struct round {
	struct memid_target *target;
	unsigned long faults;
	const struct memid *ids[CACHED_ROOMS];
	unsigned long rooms[CACHED_ROOMS];
};

/* Only its growth counts, so adding the quota makes a rise of that count too. */
static unsigned long room_of(struct round *round, const struct memid *id)
{
	unsigned long quota = READ_ONCE(id->quota);
	unsigned int slot = id->number % CACHED_ROOMS;

	if (round->ids[slot] != id) {
		round->ids[slot] = id;
		round->rooms[slot] = memid_source_of(id)->room(id);
		if (memid_is_device(id))
			round->rooms[slot] += min(quota, READ_ONCE(id->nr_pages));
	}
	return round->rooms[slot];
}

static unsigned long room_of_full_ids(struct round *round, const struct memid_binding *binding)
{
	unsigned long entry, room = 0;

	for_each_set_bit(entry, binding->scan_state.full, binding->policy->nr_ids) {
		const struct memid *id = binding->policy->ids[entry];

		if (memid_target_can_use(round->target, id) &&
		    memid_policy_entry(binding->policy, id) == entry)
			room += room_of(round, id);
	}
	return room;
}

static bool may_be_upset(const struct round *round, const struct memid_binding *binding)
{
	const struct memid_scan_state *state = &binding->scan_state;

	return binding->changes != state->changes || state->has_skipped ||
	       (state->has_holes &&
		(round->faults != state->faults || jiffies - state->time >= HOLE_PAUSE));
}

/*
 * Room is an estimate, so go by how it has grown and not by what it is. It is read
 * before a pass and never after, when it would hide what came free on the way.
 */
static bool has_gained_room(struct round *round, struct memid_binding *binding)
{
	unsigned long room = room_of_full_ids(round, binding);
	struct memid_scan_state *state = &binding->scan_state;
	bool gained = room >= state->room + min_t(unsigned long, MEMID_BATCH_PAGES,
						   PHYS_PFN(binding->end - binding->start));

	state->room = gained ? room : min(state->room, room);
	return gained;
}

static void note_pass(struct memid_binding *binding, const struct memid_request *request,
		      unsigned long faults, u64 nanoseconds)
{
	struct memid_scan_state *state = &binding->scan_state;
	const u64 *left = request->report.left;
	const struct memid_pass pass = {
		.nr_pages = PHYS_PFN(binding->end - binding->start),
		.moved = request->moved,
		.score = request->score,
		.cpu_ns = nanoseconds,
	};

	state->changes = binding->changes;
	state->faults = faults;
	state->has_holes = left[PMBIND_LEFT_ABSENT];
	state->has_skipped = left[PMBIND_LEFT_BUSY] || left[PMBIND_LEFT_SHARED] ||
			     left[PMBIND_LEFT_LOCKED];

	/* The room that was read before has been used, or is that of other ids. */
	if (request->moved || !bitmap_equal(state->full, request->full, PMBIND_MAX_IDS))
		state->room = 0;
	bitmap_copy(state->full, request->full, PMBIND_MAX_IDS);

	memid_choose_pause(state, &pass);
	state->time = jiffies;
}

static int make_pass(const struct round *round, struct memid_binding *binding, u64 *moved)
{
	u64 before = current->se.sum_exec_runtime;
	struct memid_request *request;
	int err;

	request = memid_request_new(round->target, binding->policy, binding->start, binding->end,
				    PMBIND_F_MOVE);
	if (!request)
		return -ENOMEM;
	request->while_bound = true;

	err = memid_place(request);
	if (!err)
		note_pass(binding, request, round->faults, current->se.sum_exec_runtime - before);
	else
		binding->scan_state.room = 0;
	*moved += request->moved;
	kfree(request);

	/* The range was unmapped or bound anew on the way. What is left has its turn next time. */
	return err == -EFAULT || err == -ESTALE ? 0 : err;
}

static int visit_binding(struct round *round, struct memid_binding *binding, u64 *moved)
{
	int err = 0;

	if (jiffies - binding->scan_state.time < binding->scan_state.pause)
		return 0;
	if (has_gained_room(round, binding) || may_be_upset(round, binding))
		err = make_pass(round, binding, moved);
	memid_binding_note(round->target, binding);
	return err;
}

/* Adds the pages that it moves to *@moved. -ENOENT means that the rebalancer's work is over. */
int memid_rebalance(struct memid_target *target, u64 *moved)
{
	struct round round = { .target = target, .faults = memid_target_faults(target) };
	struct memid_binding binding = {};
	bool found = false;
	int err = 0;

	/* A rebalancer that outlived the program's threads would keep it from exiting. */
	if (!memid_has_program_threads(target))
		return -ENOENT;

	while (!err && memid_binding_find(target, binding.end, &binding)) {
		found |= binding.policy->keep;
		if (binding.policy->keep)
			err = visit_binding(&round, &binding, moved);
		memid_policy_put(binding.policy);

		if (signal_pending(current))
			return -ERESTARTSYS;
		cond_resched();
	}
	return found ? err : -ENOENT;
}
