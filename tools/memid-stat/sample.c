// SPDX-License-Identifier: MIT
/* Takes one sample: by node, and by frame for the mappings where nodes do not tell the id. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "frames.h"
#include "listed.h"
#include "sample.h"

#define MAX_PASSES 20

static void *check(void *memory)
{
	if (!memory)
		err(EXIT_FAILURE, "cannot take a sample");
	return memory;
}

uint64_t resident_bytes(const struct places *places, const uint64_t *bytes)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < places->swap; i++)
		sum += bytes[i];
	return sum;
}

/* False if some bytes that were counted on no id may be on @id. */
bool is_exact(const struct sample *sample, const struct place *id)
{
	size_t place = place_of_node(&sample->places, id->node);

	if (sample->cgroup)
		return !sample->bytes[sample->places.unknown];
	if (id->is_pool)
		return !sample->bytes[sample->places.unknown] ||
		       (sample->has_frames && !sample->too_sparse);
	return sample->places.all[place].kind == PLACE_ID || !sample->bytes[place];
}

static bool needs_frames(const struct places *places, const struct mapping *mapping)
{
	for (size_t i = 0; i < places->swap; i++)
		if (mapping->bytes[i] && places->all[i].kind != PLACE_ID)
			return true;
	return false;
}

/* Takes over @mapping. */
static void add_mapping(struct sample *sample, struct mapping *mapping)
{
	size_t nr = sample->nr_mappings;
	bool empty = true;

	sample->huge += mapping->huge;
	sample->off_list += mapping->off_list;
	for (size_t i = 0; i < sample->places.count; i++) {
		sample->bytes[i] += mapping->bytes[i];
		empty &= !mapping->bytes[i];
	}
	if (empty || !(sample->flags & SAMPLE_MAPPINGS)) {
		mapping_free(mapping);
		return;
	}

	/* The array is full at each power of two. */
	if (!(nr & (nr - 1)))
		sample->mappings = check(reallocarray(sample->mappings, 2 * nr ?: 1,
						      sizeof(*mapping)));
	sample->mappings[sample->nr_mappings++] = *mapping;
}

/* Returns as maps_close(). */
static int add_mappings(struct sample *sample)
{
	struct mapping mapping;
	struct frames *frames;
	struct maps maps;
	bool *listed;

	maps_open(&maps, sample->process, &sample->places);
	listed = listed_by_memid_run(sample->process, &sample->places);
	frames = frames_open(sample->process, &sample->places, sample->flags & SAMPLE_EXHAUSTIVE);
	sample->has_frames = frames;

	while (maps_next(&maps, &mapping)) {
		if (frames && needs_frames(&sample->places, &mapping))
			sample->too_sparse |= !frames_count(frames, &mapping);
		mapping.off_list = bytes_off_list(&mapping, &sample->places, listed);
		add_mapping(sample, &mapping);
	}
	free(listed);
	frames_close(frames);
	return maps_close(&maps);
}

static void add_classes(struct sample *sample)
{
	sample->classes = check(calloc(sample->places.count, sizeof(*sample->classes)));

	for (size_t i = 0; i < sample->places.count; i++) {
		const char *name = sample->places.all[i].class_name;
		struct class_total *class = sample->classes;

		if (!name)
			continue;
		while (class->name && strcmp(class->name, name) != 0)
			class++;
		sample->nr_classes += !class->name;
		class->name = name;
		class->bytes += sample->bytes[i];
	}
}

/* An empty one. */
void sample_init(struct sample *sample, const struct places *places, unsigned int flags)
{
	*sample = (struct sample){ .flags = flags, .places = *places, .has_module = memid_has_module() };
	sample->bytes = check(calloc(places->count, sizeof(*sample->bytes)));
	clock_gettime(CLOCK_REALTIME, &sample->time);
}

/* Returns as maps_close(). */
static int take_pass(struct sample *sample, struct process *process, const struct places *places, unsigned int flags)
{
	sample_init(sample, places, flags);
	sample->process = process;
	process_refresh(process);
	return process->state == PROCESS_ALIVE ? add_mappings(sample) : 0;
}

/* Also refreshes @process. Unless that is alive, all counts are 0. */
void sample_take(struct sample *sample, struct process *process, const struct places *places, unsigned int flags)
{
	int code;

	/* After an exit or an exec the counts are partial, and must not be shown as complete. */
	for (int pass = 1; (code = take_pass(sample, process, places, flags)); pass++) {
		if (process->is_denied && (*process->is_denied || pass == MAX_PASSES)) {
			*process->is_denied = true;
			return;
		}
		errno = code;
		if (code != ESRCH)
			err(EXIT_FAILURE, "cannot read /proc/%d/smaps or numa_maps", process->pid);
		if (pass == MAX_PASSES)
			errx(EXIT_FAILURE, "process %d keeps calling exec; stop it and try again",
			     process->pid);
		sample_free(sample);
	}
	add_classes(sample);
	add_notes(sample);
}

/* The library counts it, because a page that several of the processes map must count once. */
void sample_cgroup(struct sample *sample, const char *path, const struct places *places)
{
	struct memid_target *target = memid_target_open_cgroup(path);
	struct memid_usage usage;

	if (!target || memid_target_usage(target, &usage))
		errx(EXIT_FAILURE, "%s", memid_last_error());
	memid_target_close(target);

	sample_init(sample, places, 0);
	sample->cgroup = path;
	sample->nr_processes = usage.processes;
	sample->nr_denied = usage.denied;
	sample->bytes[places->unknown] = usage.unknown;
	for (uint32_t i = 0; i < usage.nr_ids; i++)
		sample->bytes[place_of_id(places, usage.ids[i])] += usage.bytes[i];
	add_classes(sample);
	add_notes(sample);
}

void sample_add(struct sample *sum, const struct sample *sample)
{
	for (size_t i = 0; i < sum->places.count; i++)
		sum->bytes[i] += sample->bytes[i];
	sum->nr_processes++;
	sum->has_frames |= sample->has_frames;
	sum->too_sparse |= sample->too_sparse;
}

void sample_free(struct sample *sample)
{
	for (size_t i = 0; i < sample->nr_notes; i++)
		free(sample->notes[i]);
	free(sample->notes);
	for (size_t i = 0; i < sample->nr_mappings; i++)
		mapping_free(&sample->mappings[i]);
	free(sample->mappings);
	free(sample->classes);
	free(sample->bytes);
}
