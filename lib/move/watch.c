// SPDX-License-Identifier: MIT
/* The time between passes. A wait ends with the target, and meanwhile reports progress and keeps NUMA balancing away. */
#include "../base/clock.h"
#include "array.h"
#include "heatmap.h"
#include "watch.h"

/*
 * Under the mode hot it would undo every promotion. A job and a binding have a node policy, which
 * keeps it away. A fork can bring the next scan forward to a second later, so this comes round sooner.
 */
void defer_balancing(struct watch *watch)
{
	const struct memid_target *handle = watch->move->handle;
	uint64_t cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
	struct members members = {};
	struct target own;

	watch->next_deferral = UINT64_MAX;
	if (!watch->move->heat || handle->job || handle->own || (watch->move->options.flags & MEMID_MOVE_DRY_RUN))
		return;
	if (!target_open(&own)) {
		for (size_t i = 0, count = list_members(handle, &members) ? 0 : members.count; i < count; i++)
			process_defer_balancing(&members.all[i], own.device);
		free(members.all);
		target_close(&own);
	}
	cost = nanoseconds(CLOCK_THREAD_CPUTIME_ID) - cost;
	watch->next_deferral = nanoseconds(CLOCK_MONOTONIC) + max_size(SECOND * 3 / 4, cost * IDLE_FACTOR);
}

/* Returns 0 at @time, 1 if the target's first process has ended before that, or -1. */
int watch_until(void *context, uint64_t time)
{
	struct watch *watch = context;

	for (uint64_t now = nanoseconds(CLOCK_MONOTONIC);; now = nanoseconds(CLOCK_MONOTONIC)) {
		struct timespec pause;
		int ready;

		if (now >= watch->next_deferral)
			defer_balancing(watch);
		if (now >= watch->next_progress) {
			watch->next_progress = now + SECOND;
			if (tell_progress(watch->move))
				return -1;
		}
		if (now >= time)
			return 0;

		pause = timespec_of(min_size(time, min_size(watch->next_progress, watch->next_deferral)) - now);
		ready = ppoll(&watch->ended, 1, &pause, NULL);
		if (ready < 0)
			watch->next_progress = 0;
		if (ready > 0) {
			watch->ended.fd = -1;
			return 1;
		}
	}
}

/* Waits as long as one sample takes, and takes it. If the module has gone, it finds nothing, and the next pass tells why. */
int watch_sample(struct watch *watch)
{
	struct heatmap *heat = watch->move->heat;
	struct target own;
	int ret;

	if (open_device_for(&own, watch->move->handle->own))
		return -1;
	ret = take_sample(heat, own.device, sample_period(heat), watch_until, watch);
	target_close(&own);
	return ret;
}

/* Fills the heatmap for one pass, unless no pages compete for an id. */
int measure_heat(struct move *move, const struct machine *machine)
{
	struct watch watch = watch_of(move);
	struct memid_move_report unwanted = {};
	struct move trial = *move;
	struct outcome outcome = {};
	int ret;

	trial.options = (struct memid_move_options){ move->options.flags | MEMID_MOVE_DRY_RUN, .limit = move->options.limit };
	trial.report = &unwanted;
	ret = run_pass(&trial, machine, true, &outcome) && !trial.has_surveyed ? -1 : 0;
	while (!ret && outcome.needs_heat && move->heat->samples < HISTORY)
		ret = watch_sample(&watch);
	return ret < 0 ? -1 : 0;
}
