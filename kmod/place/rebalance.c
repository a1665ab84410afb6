// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the rebalancer once on each PMBIND_F_KEEP binding of a target. Its signs of change are
 * that the kernel has changed the page tables, that a fault may have filled a hole, and that an
 * id which was full has gained room.
 */
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "../binding/binding.h"
#include "../mm/scan.h"
#include "../source/source.h"
#include "place.h"
#include "rebalance.h"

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

/* A fault matters only to a binding that has holes. */
static u64 memid_rebalance_activity(const struct round *round, const struct memid_binding *binding)
{
	return (u64)binding->changes << 32 ^ (binding->scan_state.has_holes ? round->faults : 0);
}

/* No event says that another process has filled a hole, as process_vm_writev(2) does. */
static void memid_rebalance_record(const struct round *round, struct memid_binding *binding,
				   const struct memid_request *request, u64 cpu_time)
{
	struct memid_scan_state *state = &binding->scan_state;
	const u64 *left = request->report.left;
	struct memid_pass pass = {
		.nr_pages = PHYS_PFN(binding->end - binding->start),
		.moved = request->moved,
		.score = request->score,
		.cpu_time = cpu_time,
		.has_skipped = left[PMBIND_LEFT_BUSY] || left[PMBIND_LEFT_SHARED] ||
			       left[PMBIND_LEFT_LOCKED],
		.misses_changes = left[PMBIND_LEFT_ABSENT],
		.has_new_full_ids = !bitmap_equal(state->full, request->full, PMBIND_MAX_IDS),
	};

	state->has_holes = left[PMBIND_LEFT_ABSENT];
	bitmap_copy(state->full, request->full, PMBIND_MAX_IDS);
	pass.activity = memid_rebalance_activity(round, binding);
	memid_rebalancer_note_pass(&state->rebalancer, ktime_get_ns(), &pass);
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
		memid_rebalance_record(round, binding, request,
				       current->se.sum_exec_runtime - before);
	else
		binding->scan_state.rebalancer.room = 0;
	*moved += request->moved;
	kfree(request);

	/* The range was unmapped or rebound meanwhile. The next round sees what is left. */
	return err == -EFAULT || err == -ESTALE ? 0 : err;
}

static int memid_rebalance_binding(struct round *round, struct memid_binding *binding, u64 *moved)
{
	unsigned long step = min_t(unsigned long, MEMID_BATCH_PAGES,
				   PHYS_PFN(binding->end - binding->start));
	struct memid_rebalancer *state = &binding->scan_state.rebalancer;
	u64 now = ktime_get_ns();
	int err = 0;

	if (memid_rebalancer_is_paused(state, now))
		return 0;
	if (memid_rebalancer_is_due(state, now, memid_rebalance_activity(round, binding),
				    memid_rebalance_full_room(round, binding), step))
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
		found |= binding.policy->keep || binding.policy->mode == PMBIND_HOT;
		if (binding.policy->keep)
			err = memid_rebalance_binding(&round, &binding, moved);
		memid_policy_put(binding.policy);

		if (signal_pending(current))
			return -ERESTARTSYS;
		cond_resched();
	}
	return found ? err : -ENOENT;
}
