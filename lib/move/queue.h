/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_QUEUE_H
#define MEMID_MOVE_QUEUE_H

#include "../os/budget.h"
#include "batch.h"
#include "lists.h"
#include "pass.h"

/**
 * struct queue - the runs that wait to go to one id
 * @batch: the runs
 * @work: how long they take to move, as bytes of base pages
 * @budget: the room for them, on a whole node
 * @assumed_room: in a dry run, the pages that are taken to fit
 * @assumed_hugetlb: in a dry run, the pages that have been taken from the pool of hugetlb
 * @is_full: whether the id has run out of room. It stays so for the pass.
 */
struct queue {
	struct batch batch;
	size_t work;
	struct budget budget;
	uint64_t assumed_room;
	uint64_t assumed_hugetlb;
	bool is_full;
};

/**
 * struct pass - the state of one pass
 * @move: what was asked, and the counts
 * @machine: the ids
 * @outcome: the result
 * @limited_class: the class that has the limit, or NULL
 * @limit: the limit, in pages
 * @queues: one for each id
 * @survey: that of this round
 * @held: its pages on the limited class, as they will be once the queues have been moved
 * @process: the process that is open
 * @lists: its lists, once the work on it has asked for them
 * @has_refusals: whether any of its runs has been turned down or taken back, and is yet to be offered again
 * @needs_round: whether this round has left the survey out of date
 * @ranking: where the runs should go, while they are being moved by heat
 * @confined: 0, or a process of a cgroup whose cpuset allows none of the list
 */
struct pass {
	struct move *move;
	const struct machine *machine;
	struct outcome *outcome;
	const char *limited_class;
	uint64_t limit;
	struct queue *queues;
	struct survey survey;
	uint64_t held;
	const struct process *process;
	struct lists lists;
	bool has_refusals;
	bool needs_round;
	struct ranking *ranking;
	pid_t confined;
};

/* queue.c */
uint8_t skip_reason(const struct pass *pass, const struct run *run, int place);
int offer_run(struct pass *pass, struct run *run, int place);
int flush_queues(struct pass *pass);
const struct list *list_for(const struct pass *pass, const struct lists *lists, const struct run *run);
int take_lists(struct pass *pass, struct lists *lists);
int work_on(struct pass *pass, struct process *process, int (*work)(struct pass *pass));
bool was_put_on_device(const struct pass *pass, const struct run *run, const struct list *list);

/* putback.c */
int put_back_bound_runs(struct pass *pass);

static inline bool is_dry_run(const struct pass *pass)
{
	return pass->move->options.flags & MEMID_MOVE_DRY_RUN;
}

static inline bool is_limited(const struct pass *pass, int place)
{
	return is_of_class(pass->machine, place, pass->limited_class);
}

/* By how much @held changes for each page of @run that goes to @place. */
static inline int64_t charge_for(const struct pass *pass, const struct run *run, int place)
{
	return is_limited(pass, place) - is_limited(pass, run->place);
}

/* The entry that @run tries first in a list with @mode, before that is wrapped to the list's length. */
static inline size_t first_entry_for(const struct run *run, unsigned int mode)
{
	return mode == PMBIND_INTERLEAVE ? (uintptr_t)run->addr / max_size(BLOCK_BYTES, run->nr * page_size()) : 0;
}

static inline void leave_run(struct run *run, uint8_t reason)
{
	run->stuck = reason == NO_REASON ? 0 : run->nr;
	run->reason = reason;
}

#endif
