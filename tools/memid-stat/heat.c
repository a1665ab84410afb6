// SPDX-License-Identifier: MIT
/* Has the library watch a process, and sums up its use by mapping, by id and as a curve. */
#include <err.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../common/cli.h"
#include "../common/format.h"
#include "heat.h"

static void *allocate(size_t count, size_t size)
{
	void *array = calloc(count + 1, size);

	if (!array)
		err(EXIT_FAILURE, "cannot sum up the heat");
	return array;
}

static void show_progress(unsigned int percent)
{
	char bar[FORMAT_SIZE];

	if (has_terminal())
		fprintf(stderr, CLEAR_LINE "%s  watching", format_bar(bar, percent));
}

static void watch(struct profile *profile, pid_t pid, double seconds)
{
	struct memid_target *target = memid_target_open_pid(pid);
	bool is_done = target && !take_profile(target, seconds, show_progress, profile);

	memid_target_close(target);
	if (has_terminal())
		fputs(CLEAR_LINE, stderr);
	if (!is_done)
		errx(EXIT_FAILURE, "%s", memid_last_error());
}

/* NULL if @addr has been unmapped since. *@cursor starts at 0, and @addr only grows. */
const struct mapping *mapping_at(const struct heat *heat, uint64_t addr, size_t *cursor)
{
	const struct sample *sample = &heat->sample;

	while (*cursor < sample->nr_mappings && sample->mappings[*cursor].end <= addr)
		++*cursor;
	return *cursor < sample->nr_mappings && sample->mappings[*cursor].start <= addr ? &sample->mappings[*cursor] : NULL;
}

static double accesses_of(const struct heat_extent *extent)
{
	return extent->rate > 0 ? extent->rate * (double)extent->len / getpagesize() : 0;
}

static void add_use(struct use *use, const struct heat_extent *extent)
{
	use->resident += extent->len;
	use->used += extent->history ? extent->len : 0;
	use->unsampled += extent->rate < 0 ? extent->len : 0;
	use->accesses += accesses_of(extent);
}

static int compare_hottest_first(const void *left, const void *right)
{
	const struct heat_extent *a = left, *b = right;

	return (a->rate < b->rate) - (a->rate > b->rate);
}

static void draw_curve(struct heat *heat)
{
	size_t count = heat->profile.count;
	struct heat_extent *sorted = allocate(count, sizeof(*sorted));
	struct point point = {};

	heat->curve = allocate(count, sizeof(*heat->curve));
	memcpy(sorted, heat->profile.extents, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), compare_hottest_first);
	for (size_t i = 0; i < count && sorted[i].rate > 0; i++) {
		point.bytes += sorted[i].len;
		point.share += accesses_of(&sorted[i]) / heat->total.accesses;
		if (sorted[i + 1].rate < sorted[i].rate)
			heat->curve[heat->nr_points++] = point;
	}
	if (heat->nr_points)
		heat->curve[heat->nr_points - 1].share = 1;
	free(sorted);
}

/* Ends the program if that fails. */
void heat_take(struct heat *heat, struct process *process, double seconds)
{
	size_t cursor = 0;

	*heat = (struct heat){};
	watch(&heat->profile, process->pid, seconds);
	places_read(&heat->places);
	sample_take(&heat->sample, process, &heat->places, SAMPLE_MAPPINGS);
	if (process->state != PROCESS_ALIVE)
		errx(EXIT_FAILURE, "process %d has exited", process->pid);

	heat->of_mapping = allocate(heat->sample.nr_mappings, sizeof(*heat->of_mapping));
	heat->of_place = allocate(heat->places.count, sizeof(*heat->of_place));
	for (const struct heat_extent *extent = heat->profile.extents; extent < heat->profile.extents + heat->profile.count; extent++) {
		add_use(&heat->total, extent);
		add_use(&heat->of_place[extent->id < 0 ? heat->places.unknown : place_of_id(&heat->places, (unsigned int)extent->id)], extent);
		if (mapping_at(heat, extent->addr, &cursor))
			add_use(&heat->of_mapping[cursor], extent);
	}
	draw_curve(heat);
}

void heat_free(struct heat *heat)
{
	sample_free(&heat->sample);
	places_free(&heat->places);
	free(heat->profile.extents);
	free(heat->of_mapping);
	free(heat->of_place);
	free(heat->curve);
}

/* The share of the accesses that the hottest @bytes get. */
double share_served_by(const struct heat *heat, uint64_t bytes)
{
	struct point before = {};

	for (const struct point *point = heat->curve; point < heat->curve + heat->nr_points; before = *point++)
		if (bytes < point->bytes)
			return before.share + (point->share - before.share) * (double)(bytes - before.bytes) /
					      (double)(point->bytes - before.bytes);
	return before.share;
}

/* The inverse of that. */
uint64_t bytes_to_serve(const struct heat *heat, double share)
{
	struct point before = {};

	for (const struct point *point = heat->curve; point < heat->curve + heat->nr_points; before = *point++)
		if (share < point->share)
			return before.bytes + (uint64_t)ceil((double)(point->bytes - before.bytes) * (share - before.share) /
							     (point->share - before.share));
	return before.bytes;
}
