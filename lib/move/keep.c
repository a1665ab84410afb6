// SPDX-License-Identifier: MIT
/*
 * Keeps a target in order until it ends. A survey is the main cost, so each second it only looks
 * for a sign of change: a new process, a page fault, or more room on an id that was full.
 */
#include <poll.h>

#include "../base/clock.h"
#include "../ids/numbering.h"
#include "array.h"
#include "pass.h"
#include "sharing.h"

/* Pauses, in multiples of the CPU time of what they follow. */
#define LOOK_FACTOR	400
#define BUSY_FACTOR	20
#define IDLE_FACTOR	400

/* Nothing signals that khugepaged has moved a page, or that one is no longer pinned or shared. */
#define IDLE_PAUSE	(64 * SECOND)

/* A pass that moves pages and gains nothing has only undone someone else's moves. Then the pause doubles. */
#define MIN_BACKOFF	(2 * SECOND)
#define MAX_BACKOFF	(64 * SECOND)

/* An id that ran out of room. @room is the least that it has had since, in bytes. */
struct full_id {
	unsigned int id;
	int node;
	uint64_t room;
};

/**
 * struct keeper - what the rebalancer remembers between passes
 * @move: what was asked, and the counts
 * @numbering: that of the ids when it began
 * @activity: a hash of the processes and their faults, from just before the latest pass
 * @has_changed: whether there has been a sign of change since the latest pass that promoted
 * @full: the ids that ran out of room in that
 * @nr_full: how many
 * @score: the best since the last pass that moved nothing
 * @backoff: the pause that passes without gain have run up
 * @next_survey: the time before which no pass may begin
 * @next_promotion: the time before which a pass only holds the limit
 * @deadline: the time at which a pass is due without any sign
 */
struct keeper {
	struct move *move;
	uint32_t numbering;
	uint64_t activity;
	bool has_changed;
	struct full_id *full;
	size_t nr_full;
	uint64_t score;
	uint64_t backoff;
	uint64_t next_survey;
	uint64_t next_promotion;
	uint64_t deadline;
};

/* Returns 1 with the hash in @activity, 0 if the target has ended, or -1. */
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
	free(members.all);
	return alive;
}

/* Room is an estimate, so it is compared with its earlier value and not with zero. */
static bool has_gained_room(struct keeper *keeper)
{
	bool gained = false;
	struct target own;

	if (!keeper->nr_full || target_open(&own))
		return false;
	for (struct full_id *full = keeper->full; full < keeper->full + keeper->nr_full; full++) {
		uint64_t room = room_of_id(&own, full->id, full->node);

		gained |= room >= full->room + huge_page_size();
		full->room = min_size(full->room, room);
	}
	target_close(&own);
	return gained;
}

/* A reading from after the pass would hide what was freed during it. One from before is spent if pages moved. */
static int note_full_ids(struct keeper *keeper, const struct machine *machine, const struct outcome *outcome,
			 const uint64_t *rooms)
{
	keeper->nr_full = 0;
	for (size_t i = 0; i < machine->ids->count; i++) {
		struct full_id full = { machine->ids->entries[i].id, machine->ids->entries[i].node,
					outcome->moved ? 0 : rooms[i] };

		if (outcome->full[i] && array_append(keeper->full, keeper->nr_full, full))
			return -1;
	}
	return 0;
}

static void note_gain(struct keeper *keeper, const struct outcome *outcome)
{
	if (!outcome->moved) {
		keeper->score = outcome->score;
		keeper->backoff /= 2;
		return;
	}

	keeper->backoff = outcome->score > keeper->score ? 0 :
			  min_size(max_size(2 * keeper->backoff, MIN_BACKOFF), MAX_BACKOFF);
	keeper->score = max_size(keeper->score, outcome->score);
	keeper->next_promotion = nanoseconds(CLOCK_MONOTONIC) + keeper->backoff;
}

/* A cgroup goes on without the processes that are not the caller's or cannot use the list, and any target after an exec. */
static bool is_passing_failure(const struct move *move)
{
	return errno == ESRCH || errno == EAGAIN ||
	       ((errno == EPERM || errno == EINVAL) && !move->handle->pid && move->has_surveyed);
}

static int keep_on(struct keeper *keeper, const struct machine *machine, bool promotes)
{
	uint64_t *rooms = calloc(machine->ids->count + 1, sizeof(*rooms)), now;
	struct outcome outcome = { .full = calloc(machine->ids->count + 1, sizeof(*outcome.full)) };
	int err = rooms && outcome.full ? 0 : fail_out_of_memory();

	for (size_t i = 0; !err && i < machine->ids->count; i++)
		rooms[i] = room_of_id(&machine->own, machine->ids->entries[i].id, machine->ids->entries[i].node);
	if (!err && run_pass(keeper->move, machine, promotes, &outcome) && !is_passing_failure(keeper->move))
		err = -1;
	if (!err && promotes) {
		err = note_full_ids(keeper, machine, &outcome, rooms);
		note_gain(keeper, &outcome);
		keeper->has_changed = false;
	}

	now = nanoseconds(CLOCK_MONOTONIC);
	keeper->next_survey = now + outcome.survey_ns * BUSY_FACTOR;
	keeper->deadline = now + max_size(IDLE_PAUSE, outcome.survey_ns * IDLE_FACTOR);
	free(outcome.full);
	free(rooms);
	return err;
}

/* The module may come or go between passes, and then a number in the text would name other memory. */
static int keep_once(struct keeper *keeper, bool promotes)
{
	struct machine machine;
	int err;

	if (machine_open(&machine, false))
		return -1;
	if (machine.ids->numbering == keeper->numbering)
		err = keep_on(keeper, &machine, promotes);
	else
		err = fail(ESTALE, "the module was loaded or unloaded, which renumbers the ids; start again");
	machine_close(&machine);
	return err;
}

/* The limit holds during a back-off too. */
static int keep_if_due(struct keeper *keeper, uint64_t activity)
{
	uint64_t now = nanoseconds(CLOCK_MONOTONIC);
	bool is_active = activity != keeper->activity || now >= keeper->deadline;
	bool promotes = now >= keeper->next_promotion;

	keeper->has_changed |= is_active;
	if (now < keeper->next_survey ||
	    !(promotes ? keeper->has_changed : is_active && (keeper->move->options.flags & MEMID_MOVE_LIMIT)))
		return 0;
	keeper->activity = activity;
	return keep_once(keeper, promotes);
}

/* Returns 1 to go on, 0 if the target has ended, or -1. */
static int tick(struct keeper *keeper)
{
	struct pollfd ended = { .fd = keeper->move->handle->pidfd, .events = POLLIN };
	uint64_t cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID), activity;
	int alive = look_at_target(keeper->move->handle, &activity);
	struct timespec pause;

	if (alive <= 0)
		return alive;
	keeper->has_changed |= has_gained_room(keeper);
	cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cost;

	if (keep_if_due(keeper, activity) || tell_progress(keeper->move))
		return -1;
	pause = timespec_of(max_size(SECOND, cost * LOOK_FACTOR));
	return ppoll(&ended, 1, &pause, NULL) < 0 && tell_progress(keeper->move) ? -1 : 1;
}

int keep_in_order(struct move *move)
{
	struct keeper keeper = { .move = move, .numbering = current_numbering() };
	int ret;

	do
		ret = tick(&keeper);
	while (ret > 0);
	free(keeper.full);
	return ret || move->has_surveyed ? ret : fail(ESRCH, "the target has no process with memory of its own");
}
