// SPDX-License-Identifier: MIT
/*
 * The rebalancer, which keeps a target in order until that ends. It serves memid_move(), memid-run,
 * and the caller's own bindings. Its signs of change are a new process or binding, a page fault, a
 * move within a kept binding, and more room on an id that was full. Under the mode hot it takes
 * samples between passes, for as long as pages compete for an id.
 */
#include <sys/resource.h>

#include "../ids/numbering.h"
#include "../query/binding.h"
#include "array.h"
#include "heatmap.h"
#include "sharing.h"
#include "watch.h"

#define NO_WORK 0

struct full_id {
	unsigned int id;
	int node;
};

/**
 * struct keeper - what is remembered of a target between passes
 * @move: what was asked, and the counts
 * @numbering: that of the ids when it began
 * @watch: for the time between passes
 * @schedule: times the passes that promote
 * @full: the ids that ran out of room in the latest of those
 * @nr_full: how many
 * @limited_activity: the activity from just before the latest pass of any kind
 * @next_limit_pass: the time before which no pass of any kind may begin
 * @activity: that of the latest look at the target
 * @next_look: when the next look is due
 * @seen: for the caller's own bindings, the module's counts at the latest look
 * @own_changes: how many of its changes were only attempts of the rebalancer
 * @samples: whether it is taking samples
 */
struct keeper {
	struct move *move;
	uint32_t numbering;
	struct watch watch;
	struct schedule schedule;
	struct full_id *full;
	size_t nr_full;
	uint64_t limited_activity;
	uint64_t next_limit_pass;
	uint64_t activity;
	uint64_t next_look;
	struct memoryids_activity_args seen;
	uint64_t own_changes;
	bool samples;
};

/* Those of this thread would make each pass call for the next. */
static uint64_t faults_of_program(void)
{
	struct rusage all = {}, own = {};

	getrusage(RUSAGE_THREAD, &own);
	getrusage(RUSAGE_SELF, &all);
	return (uint64_t)(all.ru_minflt + all.ru_majflt - own.ru_minflt - own.ru_majflt);
}

/* A fault matters to kept bindings only while they have holes. A new one does not wait out the pause that others have earned. */
static void look_at_caller(struct keeper *keeper, const struct own *own)
{
	bool counts_faults = own->is_hot || keeper->move->report->after.resident < own->bytes;
	struct memoryids_activity_args now;

	if (read_activity(own->device, &now) || !(own->is_hot ? now.nr_hot : now.nr_kept)) {
		keeper->activity = NO_WORK;
		keeper->samples = false;
		return;
	}
	if (keeper->activity == NO_WORK || (!own->is_hot && now.binds != keeper->seen.binds))
		keeper->schedule = (struct schedule){ .scan_cost = keeper->schedule.scan_cost };
	keeper->seen = now;
	keeper->activity = mix_bits(mix_bits(mix_bits(now.binds) + (own->is_hot ? 0 : now.changes - keeper->own_changes)) +
				    (counts_faults ? faults_of_program() : 0)) | 1;
}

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

	if (!keeper->nr_full || open_device_for(&own, keeper->move->handle->own))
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

/* While samples are taken, each is a sign of change until the heat has settled. */
static uint64_t activity_of_heat(const struct heatmap *heat)
{
	return heatmap_is_settled(heat) ? heat->changed_at : heat->samples + 1;
}

/* The histories would be out of date by the time that they matter again. */
static void note_pass(struct keeper *keeper, struct outcome *pass, uint64_t now)
{
	struct heatmap *heat = keeper->move->heat;

	keeper->samples = pass->needs_heat;
	if (pass->needs_heat) {
		pass->activity = activity_of_heat(heat);
		schedule_note_hot_pass(&keeper->schedule, now, pass);
		return;
	}
	if (heat)
		heatmap_clear(heat);
	schedule_note_pass(&keeper->schedule, now, pass);
}

/* Nothing signals that a page has been let go. Every process shares its libraries, so only kept bindings are worth a retry. */
static bool has_skipped(const struct move *move)
{
	const uint64_t *left = move->report->left;

	return move->handle->own && !move->heat &&
	       (left[PMBIND_LEFT_BUSY] || left[PMBIND_LEFT_SHARED] || left[PMBIND_LEFT_LOCKED] || left[PMBIND_LEFT_QUOTA]);
}

/* A move that fails counts as a change too. The retry finds any real one that this hides. */
static void discount_attempts(struct keeper *keeper)
{
	struct memoryids_activity_args now;

	if (!read_activity(keeper->move->handle->own->device, &now))
		keeper->own_changes += now.changes - keeper->seen.changes;
}

static int keep_on(struct keeper *keeper, const struct machine *machine, bool promotes)
{
	struct outcome pass = { .activity = keeper->limited_activity, .full = calloc(machine->ids->count + 1, sizeof(*pass.full)) };
	uint64_t start = nanoseconds(CLOCK_THREAD_CPUTIME_ID), now;
	int ret = pass.full ? 0 : fail_out_of_memory();

	if (!ret && run_pass(keeper->move, machine, promotes, &pass) && !is_passing_failure(keeper->move))
		ret = -1;
	if (!ret && promotes)
		ret = note_full_ids(keeper, machine, pass.full);
	free(pass.full);
	if (ret < 0)
		return -1;

	pass.nr_pages = keeper->move->report->after.resident / page_size();
	pass.cpu_time = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - start;
	pass.has_skipped = has_skipped(keeper->move);
	pass.has_new_full_ids = ret;
	if (pass.has_skipped && !pass.moved)
		discount_attempts(keeper);

	now = nanoseconds(CLOCK_MONOTONIC);
	keeper->next_limit_pass = now + schedule_note_cost(&keeper->schedule, &pass);
	if (promotes)
		note_pass(keeper, &pass, now);
	return 0;
}

/* The module may come or go between passes, and then a number in the text would name other memory. */
static int keep_once(struct keeper *keeper, uint64_t activity, bool promotes)
{
	struct machine machine;
	int err;

	if (machine_open(&machine, keeper->move->handle->own, false))
		return -1;
	keeper->limited_activity = activity;
	if (machine.ids->numbering == keeper->numbering)
		err = keep_on(keeper, &machine, promotes);
	else
		err = fail(ESTALE, "the module was loaded or unloaded, which renumbers the ids; start again");
	machine_close(&machine);
	return err;
}

/* The limit holds between passes too. */
static int keep_if_due(struct keeper *keeper, uint64_t room)
{
	uint64_t now = nanoseconds(CLOCK_MONOTONIC), activity = keeper->activity;

	if (activity == NO_WORK || now < keeper->next_limit_pass)
		return 0;
	if (schedule_is_due(&keeper->schedule, now, keeper->samples ? activity_of_heat(keeper->move->heat) : activity, room))
		return keep_once(keeper, activity, true);
	return (keeper->move->options.flags & MEMID_MOVE_LIMIT) && activity != keeper->limited_activity ?
	       keep_once(keeper, activity, false) : 0;
}

/* Looks for signs of change and makes a pass, each if it is due. Returns 1 to go on, 0 if the target has ended, or -1. */
static int step(struct keeper *keeper)
{
	const struct memid_target *handle = keeper->move->handle;
	uint64_t cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID), room = 0;
	int alive = 1;

	if (nanoseconds(CLOCK_MONOTONIC) < keeper->next_look)
		return keeper->samples && keep_if_due(keeper, 0) ? -1 : 1;

	if (handle->own)
		look_at_caller(keeper, handle->own);
	else
		alive = look_at_target(handle, &keeper->activity);
	if (alive <= 0)
		return alive;
	if (keeper->activity != NO_WORK && !keeper->samples)
		room = room_of_full_ids(keeper);

	cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cost;
	keeper->next_look = nanoseconds(CLOCK_MONOTONIC) + max_size(SECOND, cost * IDLE_FACTOR);
	return keep_if_due(keeper, room) ?: 1;
}

/* A step, and the wait for the next. Returns as step() does. */
static int tick(struct keeper *keeper)
{
	uint64_t moved = keeper->move->report->moved;
	int ret = step(keeper), has_ended;

	if (ret <= 0)
		return ret;
	if (!keeper->samples || keeper->move->report->moved != moved)
		keeper->watch.next_progress = 0;
	has_ended = keeper->samples ? watch_sample(&keeper->watch) : watch_until(&keeper->watch, keeper->next_look);
	if (has_ended)
		keeper->next_look = 0;
	return has_ended < 0 ? -1 : 1;
}

static struct keeper keeper_of(struct move *move)
{
	return (struct keeper){ .move = move, .numbering = current_numbering(), .watch = watch_of(move) };
}

int keep_in_order(struct move *move)
{
	struct keeper keeper = keeper_of(move);
	int ret;

	defer_balancing(&keeper.watch);
	do
		ret = tick(&keeper);
	while (ret > 0);
	free(keeper.full);
	return ret || move->has_surveyed ? ret : fail(ESRCH, "the target has no process with memory of its own");
}

/* What the rebalancer has for the caller's kept bindings, or for its hot ones. */
struct own_keeper {
	struct own own;
	struct memid_target handle;
	struct memid_move_report report;
	struct heatmap heat;
	struct move move;
	struct keeper keeper;
};

static void own_keeper_init(struct own_keeper *self, struct own own, const struct memid_move_options *options)
{
	*self = (struct own_keeper){
		.own = own,
		.handle = { .folder = -1, .pidfd = -1, .own = &self->own },
		.move = { .handle = &self->handle, .options = *options, .report = &self->report, .heat = own.is_hot ? &self->heat : NULL },
	};
	self->keeper = keeper_of(&self->move);
}

/* Nobody is there to hear of a failure, so it tries again later. */
static void own_keeper_step(struct own_keeper *self)
{
	if (step(&self->keeper) < 0) {
		schedule_note_failure(&self->keeper.schedule, nanoseconds(CLOCK_MONOTONIC));
		self->keeper.samples = false;
	}
	if (!self->keeper.samples)
		heatmap_clear(&self->heat);
}

static void own_keeper_free(struct own_keeper *self)
{
	heatmap_clear(&self->heat);
	free(self->keeper.full);
	free(self->own.ranges);
	free(self->own.policies);
}

/* Keeps the caller's bindings in order until @goes_on, which is called at least once a second, says to stop. */
void keep_own_bindings(int device, pthread_rwlock_t *rebinds, bool (*goes_on)(const struct memid_move_report *report, void *context),
		       void *context)
{
	struct memid_move_options options = { .flags = MEMID_MOVE_KEEP, .progress = goes_on, .context = context };
	struct own_keeper kept, hot;

	own_keeper_init(&kept, (struct own){ .device = device, .rebinds = rebinds }, &options);
	own_keeper_init(&hot, (struct own){ .device = device, .rebinds = rebinds, .is_hot = true }, &options);
	for (;;) {
		if (!hot.keeper.samples || (watch_sample(&hot.keeper.watch) < 0 && errno != ECANCELED))
			sleep(1);
		if (!goes_on(NULL, context))
			break;
		own_keeper_step(&kept);
		own_keeper_step(&hot);
	}
	own_keeper_free(&kept);
	own_keeper_free(&hot);
}
