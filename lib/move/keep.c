// SPDX-License-Identifier: MIT
/*
 * Runs the rebalancer on a target until that ends. Its signs of change are a new process, a
 * page fault, and more room on an id that was full.
 */
#include <poll.h>

#include "../../common/rebalancer.h"
#include "../base/clock.h"
#include "../ids/numbering.h"
#include "array.h"
#include "pass.h"
#include "sharing.h"

#define NO_WORK 0

struct full_id {
	unsigned int id;
	int node;
};

/**
 * struct keeper - what is remembered of a target between passes
 * @move: what was asked, and the counts
 * @numbering: that of the ids when it began
 * @ended: the descriptor that tells when its first process ends, until that has
 * @rebalancer: times the passes that promote
 * @full: the ids that ran out of room in the latest of those
 * @nr_full: how many
 * @limited_activity: the activity from just before the latest pass of any kind
 * @next_limit_pass: the time before which no pass of any kind may begin
 */
struct keeper {
	struct move *move;
	uint32_t numbering;
	struct pollfd ended;
	struct memid_rebalancer rebalancer;
	struct full_id *full;
	size_t nr_full;
	uint64_t limited_activity;
	uint64_t next_limit_pass;
};

/* Returns 1, 0 if the target has ended, or -1. @activity becomes a hash of the processes and their faults, or NO_WORK. */
static int look_at_target(const struct memid_target *handle, uint64_t *activity)
{
	struct members members;
	int alive = list_members(handle, &members) ?: !!members.unseen;

	*activity = 0;
	for (size_t i = 0; alive >= 0 && i < members.count; i++) {
		struct process *process = &members.all[i];

		if (process_look(process) && errno == ESRCH)
			continue;
		*activity = mix_bits(mix_bits(*activity + (uint64_t)process->pid) + process->faults);
		alive = 1;
	}
	*activity = members.need_nothing ? NO_WORK : *activity | 1;
	free(members.all);
	return alive;
}

static uint64_t room_of_full_ids(const struct keeper *keeper)
{
	struct target own;
	uint64_t room = 0;

	if (!keeper->nr_full || target_open(&own))
		return 0;
	for (size_t i = 0; i < keeper->nr_full; i++)
		room += room_of_id(&own, keeper->full[i].id, keeper->full[i].node);
	target_close(&own);
	return room;
}

/* Returns 1 if they are others than before, 0 if not, or -1. */
static int note_full_ids(struct keeper *keeper, const struct machine *machine, const bool *is_full)
{
	size_t before = keeper->nr_full;
	bool differ = false;

	keeper->nr_full = 0;
	for (size_t i = 0; i < machine->ids->count; i++) {
		struct full_id full = { machine->ids->entries[i].id, machine->ids->entries[i].node };

		if (!is_full[i])
			continue;
		differ = differ || keeper->nr_full >= before || keeper->full[keeper->nr_full].id != full.id;
		if (keeper->nr_full < before)
			keeper->full[keeper->nr_full++] = full;
		else if (array_append(keeper->full, keeper->nr_full, full))
			return -1;
	}
	return differ || keeper->nr_full != before;
}

/* A group goes on without the processes that are not the caller's or cannot use the list, and any target after an exec. */
static bool is_passing_failure(const struct move *move)
{
	return errno == ESRCH || errno == EAGAIN ||
	       ((errno == EPERM || errno == EINVAL) && !move->handle->pid && move->has_surveyed);
}

/* Nothing signals that khugepaged has moved a page, or that one is no longer pinned or shared. */
static int keep_on(struct keeper *keeper, const struct machine *machine, bool promotes)
{
	struct memid_pass pass = { .activity = keeper->limited_activity, .misses_changes = true };
	struct outcome outcome = { .full = calloc(machine->ids->count + 1, sizeof(*outcome.full)) };
	uint64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID), now;
	int ret = outcome.full ? 0 : fail_out_of_memory();

	if (!ret && run_pass(keeper->move, machine, promotes, &outcome) && !is_passing_failure(keeper->move))
		ret = -1;
	if (!ret && promotes)
		ret = note_full_ids(keeper, machine, outcome.full);
	free(outcome.full);
	if (ret < 0)
		return -1;

	pass.nr_pages = keeper->move->report->after.resident / page_size();
	pass.moved = outcome.moved;
	pass.score = outcome.score;
	pass.cpu_time = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
	pass.has_new_full_ids = ret;

	now = nanoseconds(CLOCK_MONOTONIC);
	keeper->next_limit_pass = now + memid_rebalancer_note_cost(&keeper->rebalancer, &pass);
	if (promotes)
		memid_rebalancer_note_pass(&keeper->rebalancer, now, &pass);
	return 0;
}

/* The module may come or go between passes, and then a number in the text would name other memory. */
static int keep_once(struct keeper *keeper, uint64_t activity, bool promotes)
{
	struct machine machine;
	int err;

	if (machine_open(&machine, false))
		return -1;
	keeper->limited_activity = activity;
	if (machine.ids->numbering == keeper->numbering)
		err = keep_on(keeper, &machine, promotes);
	else
		err = fail(ESTALE, "the module was loaded or unloaded, which renumbers the ids; start again");
	machine_close(&machine);
	return err;
}

/* The limit holds during a back-off too. */
static int keep_if_due(struct keeper *keeper, uint64_t activity, uint64_t room)
{
	uint64_t now = nanoseconds(CLOCK_MONOTONIC);

	if (activity == NO_WORK || now < keeper->next_limit_pass)
		return 0;
	if (!memid_rebalancer_is_paused(&keeper->rebalancer, now))
		return memid_rebalancer_is_due(&keeper->rebalancer, now, activity, room, huge_page_size()) ?
		       keep_once(keeper, activity, true) : 0;
	return (keeper->move->options.flags & MEMID_MOVE_LIMIT) && activity != keeper->limited_activity ?
	       keep_once(keeper, activity, false) : 0;
}

/* Returns 1 to go on, 0 if the target has ended, or -1. */
static int tick(struct keeper *keeper)
{
	uint64_t cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID), activity, room;
	int alive = look_at_target(keeper->move->handle, &activity);
	struct timespec pause;

	if (alive <= 0)
		return alive;
	room = room_of_full_ids(keeper);
	cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cost;

	if (keep_if_due(keeper, activity, room) || tell_progress(keeper->move))
		return -1;
	pause = timespec_of(max_size(SECOND, cost * MEMID_IDLE_FACTOR));
	if (ppoll(&keeper->ended, 1, &pause, NULL) < 0)
		return tell_progress(keeper->move) ? -1 : 1;
	if (keeper->ended.revents)
		keeper->ended.fd = -1;
	return 1;
}

int keep_in_order(struct move *move)
{
	struct keeper keeper = { .move = move, .numbering = current_numbering(),
				 .ended = { .fd = move->handle->pidfd, .events = POLLIN } };
	int ret;

	do
		ret = tick(&keeper);
	while (ret > 0);
	free(keeper.full);
	return ret || move->has_surveyed ? ret : fail(ESRCH, "the target has no process with memory of its own");
}
