// SPDX-License-Identifier: MIT
/* --measure and --save: goes through the ids, shows progress, and stores the results. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../common/sysfs.h"
#include "ls.h"

#define BAR_CELLS 30

static struct {
	unsigned int id;
	size_t done;
	size_t all;
} progress;

static void draw_progress(void)
{
	if (!isatty(STDERR_FILENO))
		return;

	fputs("\r[", stderr);
	for (size_t i = 0; i < BAR_CELLS; i++)
		fputc(i < progress.done * BAR_CELLS / progress.all ? '#' : '.', stderr);
	fprintf(stderr, "] %3zu%% measuring id %u", progress.done * 100 / progress.all, progress.id);
}

static void erase_progress(void)
{
	if (isatty(STDERR_FILENO))
		fputs("\r\033[K", stderr);
}

static void step_done(void)
{
	progress.done++;
	draw_progress();
}

/* Check for write access now, before the slow measurement. */
static void check_can_save(const struct memid_info *id)
{
	FILE *file;

	if (!memid_has_module())
		errx(EXIT_FAILURE, "--save needs the module; try modprobe memoryids");
	file = open_attribute(id, "read_bandwidth", "r+e");
	if (!file)
		err(EXIT_FAILURE, "--save needs root");
	fclose(file);
}

static int save_attribute(const struct memid_info *id, const char *name, uint64_t value)
{
	FILE *file = open_attribute(id, name, "r+e");

	if (file)
		fprintf(file, "%" PRIu64 "\n", value);
	if (file && !fclose(file))
		return 0;
	warn("cannot save %s of id %u", name, id->id);
	return -1;
}

static int save_attributes(const struct memid_info *id)
{
	return save_attribute(id, "read_bandwidth", id->read_bandwidth) ?:
	       save_attribute(id, "write_bandwidth", id->write_bandwidth) ?:
	       save_attribute(id, "read_latency", id->read_latency) ?:
	       save_attribute(id, "write_latency", id->write_latency);
}

static int measure_id(struct memid_info *id, bool save)
{
	const char *failure = NULL;

	/* Touching its pages would migrate them to RAM, so we would measure RAM. */
	if (id->coherent) {
		progress.id = id->id;
		draw_progress();
		failure = probe_id(id, step_done);
		erase_progress();
		if (!failure)
			return save ? save_attributes(id) : 0;
		warnx("cannot measure id %u: %s", id->id, failure);
	}

	/* Do not show the firmware's values as if they were measured. */
	id->read_bandwidth = 0;
	id->write_bandwidth = 0;
	id->read_latency = 0;
	id->write_latency = 0;
	return failure ? -1 : 0;
}

/* Measures the performance attributes of @ids. If any fails, prints why and returns -1. */
int measure_ids(struct memid_info *ids, size_t count, bool save)
{
	int result = 0;

	if (save && count)
		check_can_save(ids);

	progress.all = count * PROBE_STEPS;
	for (size_t i = 0; i < count; i++) {
		progress.done = i * PROBE_STEPS;
		if (measure_id(&ids[i], save))
			result = -1;
	}
	return result;
}
