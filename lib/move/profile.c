// SPDX-License-Identifier: MIT
/* Watches a target for one full history, and moves nothing. */
#include "../base/clock.h"
#include "array.h"
#include "heatmap.h"
#include "profile.h"

_Static_assert(PROFILE_SPAN == CYCLE && PROFILE_MOMENTS == HISTORY - CYCLE + 1, "a moment is one cycle of the history");

/* The long windows of a busy target take about this long, besides the periods. */
#define LONG_WINDOWS (HISTORY / CYCLE * SECOND)

static int sleep_until(void *unused, uint64_t time)
{
	struct timespec end = timespec_of(time);

	(void)unused;
	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
		continue;
	return 0;
}

static int follow_target(struct heatmap *heat, struct survey *survey, const struct memid_target *target,
			 const struct machine *machine)
{
	survey_free(survey);
	return survey_take(survey, target, machine, SURVEY_BLOCKS) ?: survey_check(survey, target) ?: heatmap_update(heat, survey);
}

static int add_extents(struct profile *profile, const struct heatmap *heat, const struct machine *machine,
		       const struct run *run)
{
	const struct memid_info *id = id_at(machine, run->place);

	for (uint32_t page = 0, step = run->nr; page < run->nr; page += step) {
		struct heat_extent extent = { .addr = (uintptr_t)run->addr + page * page_size(), .id = id ? (int)id->id : -1, .rate = -1 };

		if (run->grade.level != heat->unknown) {
			extent.history = granule_at(heat, run, page, &step)->history;
			extent.rate = heat->rates[run->grade.level];
			extent.is_huge = heat->regions[heat->views[run->block].region].size == SIZE_HUGE;
		}
		extent.len = step * page_size();
		if (array_append(profile->extents, profile->count, extent))
			return -1;
	}
	return 0;
}

/* A level may mix pages that are seldom used with idle ones. A reader expects its accesses where they were seen. */
static void leave_out_idle_pages(struct profile *profile, const struct heatmap *heat)
{
	double all[MAX_LEVELS] = {}, used[MAX_LEVELS] = {};
	struct heat_extent *extent, *end = profile->extents + profile->count;

	for (extent = profile->extents; extent < end; extent++) {
		all[level_with(heat, extent->rate)] += extent->rate > 0 ? (double)extent->len : 0;
		used[level_with(heat, extent->rate)] += extent->history ? (double)extent->len : 0;
	}
	for (extent = profile->extents; extent < end; extent++) {
		uint8_t level = level_with(heat, extent->rate);

		if (extent->rate > 0)
			extent->rate *= extent->history ? all[level] / used[level] : 0;
	}
}

static void fill_rates(struct profile *profile, const struct heatmap *heat)
{
	for (unsigned int size = 0; size < NR_SIZES; size++)
		for (unsigned int moment = 0; moment < PROFILE_MOMENTS; moment++)
			for (unsigned int hits = 0; hits <= CYCLE; hits++)
				profile->rates[size][moment][hits] = windows_rate(&heat->windows[size], PROFILE_MOMENTS - 1 - moment, hits) *
								     heat->coverage[size];
}

/* The memory of a program that has just started is found by the surveys on the way. */
static int watch(struct profile *profile, struct heatmap *heat, struct survey *survey, const struct memid_target *target,
		 const struct machine *machine, uint64_t duration, profile_progress progress)
{
	uint64_t start = nanoseconds(CLOCK_MONOTONIC), period = (duration - min_size(duration, LONG_WINDOWS)) / HISTORY;

	for (unsigned int sample = 0; sample < HISTORY; sample++) {
		progress(100 * sample / HISTORY);
		if ((sample % CYCLE == 0 && follow_target(heat, survey, target, machine)) ||
		    take_sample(heat, machine->own.device, max_size(period, sample_period(heat)), sleep_until, NULL))
			return -1;
		profile->seconds = (double)(nanoseconds(CLOCK_MONOTONIC) - start) / (double)SECOND;
		if (sample >= CYCLE - 1)
			profile->times[sample - (CYCLE - 1)] = profile->seconds;
	}
	return follow_target(heat, survey, target, machine);
}

/* Takes about @seconds, or longer if the samples do. */
int take_profile(struct memid_target *target, double seconds, profile_progress progress, struct profile *profile)
{
	struct heatmap heat = {};
	struct survey survey = {};
	struct machine machine;
	int err;

	*profile = (struct profile){};
	if (machine_open(&machine, NULL, false))
		return -1;
	err = check_can_sample(&machine.own, "measuring heat") ?:
	      watch(profile, &heat, &survey, target, &machine, (uint64_t)(seconds * (double)SECOND), progress);
	for (size_t i = 0; !err && i < survey.nr_runs; i++)
		err = add_extents(profile, &heat, &machine, &survey.runs[i]);
	leave_out_idle_pages(profile, &heat);
	fill_rates(profile, &heat);

	survey_free(&survey);
	heatmap_clear(&heat);
	machine_close(&machine);
	return err;
}
