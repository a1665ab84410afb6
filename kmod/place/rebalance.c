// SPDX-License-Identifier: GPL-2.0
/*
 * One round of the rebalancer, which restores the order of a target's PMBIND_F_KEEP bindings.
 *
 * Scanning every page is the main cost, so a binding is skipped unless its pages may be out of
 * order: the kernel has changed its page tables, a fault may have filled a hole, or an id that
 * was full has gained room.
 */
#include <linux/sched/signal.h>

#include "../binding/binding.h"
#include "../mm/scan.h"
#include "../source/source.h"
#include "backoff.h"
#include "place.h"
#include "rebalance.h"

/* No event says that another process has filled a hole, as process_vm_writev(2) does. */
#define HOLE_PAUSE	(64 * HZ)

#define CACHED_ROOMS	16

/**
 * struct round - what all bindings share in one round
 * @target: the address space
 * @faults: the process's count of page faults
 * @ids: a cache, indexed by number, of the ids whose room has been read, which is slow
 * @rooms: the room of each
 */
struct round {
	struct memid_target *target;
	unsigned long faults;
	const struct memid *ids[CACHED_ROOMS];
	unsigned long rooms[CACHED_ROOMS];
};

/* Callers only look for growth. A pool's quota is added so that raising it counts as growth. */
static unsigned long memid_rebalance_room(struct round *round, const struct memid *id)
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

static unsigned long memid_rebalance_full_room(struct round *round,
					       const struct memid_binding *binding)
{
	unsigned long entry, room = 0;

	for_each_set_bit(entry, binding->scan_state.full, binding->policy->nr_ids) {
		const struct memid *id = binding->policy->ids[entry];

		if (memid_target_can_use(round->target, id) &&
		    memid_policy_entry(binding->policy, id) == entry)
			room += memid_rebalance_room(round, id);
	}
	return room;
}

static bool memid_rebalance_has_changed(const struct round *round,
					const struct memid_binding *binding)
{
	const struct memid_scan_state *state = &binding->scan_state;

	return binding->changes != state->changes || state->has_skipped ||
	       (state->has_holes &&
		(round->faults != state->faults || jiffies - state->time >= HOLE_PAUSE));
}

/*
 * Room is an estimate, so compare it with its earlier value and not with zero. It is read
 * before a pass, because a reading after it would hide what was freed during the pass.
 */
static bool memid_rebalance_gained_room(struct round *round, struct memid_binding *binding)
{
	unsigned long room = memid_rebalance_full_room(round, binding);
	struct memid_scan_state *state = &binding->scan_state;
	bool gained = room >= state->room + min_t(unsigned long, MEMID_BATCH_PAGES,
						   PHYS_PFN(binding->end - binding->start));

	state->room = gained ? room : min(state->room, room);
	return gained;
}

static void memid_rebalance_record(struct memid_binding *binding,
				   const struct memid_request *request,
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

static int memid_rebalance_pass(const struct round *round, struct memid_binding *binding,
				u64 *moved)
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
		memid_rebalance_record(binding, request, round->faults,
				       current->se.sum_exec_runtime - before);
	else
		binding->scan_state.room = 0;
	*moved += request->moved;
	kfree(request);

	/* The range was unmapped or rebound meanwhile. The next round sees what is left. */
	return err == -EFAULT || err == -ESTALE ? 0 : err;
}

static int memid_rebalance_binding(struct round *round, struct memid_binding *binding, u64 *moved)
{
	int err = 0;

	if (jiffies - binding->scan_state.time < binding->scan_state.pause)
		return 0;
	if (memid_rebalance_gained_room(round, binding) ||
	    memid_rebalance_has_changed(round, binding))
		err = memid_rebalance_pass(round, binding, moved);
	memid_binding_save_scan(round->target, binding);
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
			err = memid_rebalance_binding(&round, &binding, moved);
		memid_policy_put(binding.policy);

		if (signal_pending(current))
			return -ERESTARTSYS;
		cond_resched();
	}
	return found ? err : -ENOENT;
}
