// SPDX-License-Identifier: GPL-2.0
/*
 * One round of the keeper: restores the order of the caller's kept bindings.
 *
 * Looking at every page is what costs, so a binding is passed over unless one of
 * the three things that can upset it has happened: the kernel has changed its
 * entries, a fault may have filled a hole, or an id that was full has gained room.
 */
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "binding.h"
#include "keep.h"
#include "place.h"
#include "scan.h"
#include "source.h"

/* The pause after a pass that only undid someone else's moves doubles between these. */
#define MIN_BACKOFF	(2 * HZ)
#define MAX_BACKOFF	(64 * HZ)

/* Nothing tells when a page stops being pinned or shared, so look this often. */
#define RETRY_PAUSE	(8 * HZ)

/* After a pass in vain, rest this many times as long as it took. */
#define REST_FACTOR	20

/* Returns false if no other thread is left. */
static bool count_faults(unsigned long *faults)
{
	struct task_struct *thread;
	bool company = false;

	*faults = current->signal->min_flt + current->signal->maj_flt;
	rcu_read_lock();
	for_each_thread(current, thread) {
		*faults += thread->min_flt + thread->maj_flt;
		company |= thread != current && !(thread->flags & PF_EXITING);
	}
	rcu_read_unlock();
	return company;
}

static unsigned long room_of_full_ids(const struct memid_binding *binding)
{
	unsigned long entry, room = 0;

	for_each_set_bit(entry, binding->upkeep.full, binding->policy->nr_ids) {
		const struct memid *id = binding->policy->ids[entry];

		if (memid_online(id) && memid_allowed(id) &&
		    memid_policy_entry(binding->policy, id) == entry)
			room += memid_source_of(id)->room(id);
	}
	return room;
}

static bool needs_pass(struct memid_binding *binding, unsigned long faults)
{
	struct memid_upkeep *upkeep = &binding->upkeep;
	unsigned long room, nr_pages = PHYS_PFN(binding->end - binding->start);

	if (jiffies - upkeep->time < upkeep->pause)
		return false;
	if (binding->changes != upkeep->changes || upkeep->obstructed ||
	    (upkeep->has_holes && faults != upkeep->faults))
		return true;

	/* Room is an estimate, so go by how it has grown and not by what it is. */
	room = room_of_full_ids(binding);
	upkeep->room = min(upkeep->room, room);
	return room - upkeep->room >= min(MEMID_BATCH_PAGES, nr_pages);
}

static void choose_pause(struct memid_upkeep *upkeep, const struct memid_request *request,
			 u64 nanoseconds)
{
	if (!request->moved) {
		upkeep->backoff /= 2;
		upkeep->pause = max_t(unsigned long, nsecs_to_jiffies(nanoseconds * REST_FACTOR),
				      upkeep->obstructed ? RETRY_PAUSE : 0);
		return;
	}

	upkeep->backoff = request->merit > upkeep->merit ? 0 :
			  clamp_t(unsigned long, 2 * upkeep->backoff, MIN_BACKOFF, MAX_BACKOFF);
	upkeep->pause = upkeep->backoff;
}

static void note_pass(struct memid_binding *binding, const struct memid_request *request,
		      unsigned long faults, u64 nanoseconds)
{
	struct memid_upkeep *upkeep = &binding->upkeep;
	const u64 *left = request->report.left;

	upkeep->changes = binding->changes;
	upkeep->faults = faults;
	upkeep->has_holes = left[PMBIND_LEFT_ABSENT];
	upkeep->obstructed = left[PMBIND_LEFT_BUSY] || left[PMBIND_LEFT_SHARED];
	bitmap_copy(upkeep->full, request->full, PMBIND_MAX_IDS);
	upkeep->room = room_of_full_ids(binding);

	choose_pause(upkeep, request, nanoseconds);
	upkeep->merit = request->merit;
	upkeep->time = jiffies;
}

static int make_pass(struct memid_binding *binding, unsigned long faults, u64 *moved)
{
	u64 before = current->se.sum_exec_runtime;
	struct memid_request *request;
	int err;

	request = memid_request_new(binding->policy, binding->start, binding->end, PMBIND_F_MOVE);
	if (!request)
		return -ENOMEM;
	request->while_bound = true;

	err = memid_place(request);
	if (!err)
		note_pass(binding, request, faults, current->se.sum_exec_runtime - before);
	*moved += request->moved;
	kfree(request);

	/* The range was unmapped or bound anew on the way. What is left has its turn next time. */
	return err == -EFAULT || err == -ESTALE ? 0 : err;
}

/* Adds the pages that it moves to *@moved. -ENOENT means that the keeper's work is over. */
int memid_keep(u64 *moved)
{
	struct memid_binding binding = {};
	unsigned long faults;
	bool found = false;
	int err = 0;

	/* A keeper that outlived the program's threads would keep it from exiting. */
	if (!count_faults(&faults))
		return -ENOENT;

	while (!err && memid_binding_find(binding.end, &binding)) {
		if (binding.policy->keep) {
			found = true;
			if (needs_pass(&binding, faults))
				err = make_pass(&binding, faults, moved);
			memid_binding_note(&binding);
		}
		memid_policy_put(binding.policy);

		if (signal_pending(current))
			return -ERESTARTSYS;
		cond_resched();
	}
	return found ? err : -ENOENT;
}
