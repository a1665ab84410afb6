// SPDX-License-Identifier: MIT
/* Prints samples in Prometheus's text format. */
#include <inttypes.h>

#include "../common/escape.h"
#include "holders.h"

#define PROCESS_BYTES	"memoryids_process_resident_bytes"
#define CGROUP_BYTES	"memoryids_cgroup_resident_bytes"
#define CGROUP_DENIED	"memoryids_cgroup_denied_processes"
#define ALL_DENIED	"memoryids_denied_processes"

static void describe(const char *metric, const char *help)
{
	printf("# HELP %s %s\n# TYPE %s gauge\n", metric, help, metric);
}

static void describe_process_bytes(void)
{
	describe(PROCESS_BYTES, "Resident memory of a process on an id.");
}

static void print_number_label(const char *name, int number)
{
	if (number < 0)
		printf(",%s=\"unknown\"", name);
	else
		printf(",%s=\"%d\"", name, number);
}

/* Ends a line whose first labels have been printed. */
static void print_place(const struct place *place, uint64_t bytes)
{
	print_number_label("id", place->id ? (int)place->id->id : -1);
	fputs(",class=", stdout);
	print_label_value(stdout, place->class_name ?: "unknown");
	print_number_label("node", place->node);
	printf("} %" PRIu64 "\n", bytes);
}

static void begin_process(pid_t pid, const char *name)
{
	printf(PROCESS_BYTES "{pid=\"%d\",name=", pid);
	print_label_value(stdout, name);
}

static void begin_cgroup(const char *metric, const char *path)
{
	printf("%s{cgroup=", metric);
	print_label_value(stdout, path);
}

/* Every id has a line, so that a series goes to zero and does not end. */
void print_metrics(const struct sample *sample)
{
	if (sample->cgroup)
		describe(CGROUP_BYTES, "Resident memory of the processes of a cgroup on an id.");
	else
		describe_process_bytes();

	for (size_t i = 0; i < sample->places.swap; i++) {
		if (!sample->bytes[i] && sample->places.all[i].kind != PLACE_ID)
			continue;
		if (sample->cgroup)
			begin_cgroup(CGROUP_BYTES, sample->cgroup);
		else
			begin_process(sample->process->pid, sample->process->name);
		print_place(&sample->places.all[i], sample->bytes[i]);
	}

	if (sample->cgroup) {
		describe(CGROUP_DENIED, "Processes of a cgroup that could not be looked at.");
		begin_cgroup(CGROUP_DENIED, sample->cgroup);
		printf("} %zu\n", sample->nr_denied);
	}
}

void print_holders_metrics(const struct holders *holders)
{
	describe_process_bytes();
	for (const struct holding *holding = holders->all; holding < holders->all + holders->count; holding++) {
		begin_process(holding->pid, holding->name);
		print_place(&holders->total.places.all[holding->place], holding->bytes);
	}
	describe(ALL_DENIED, "Processes that could not be looked at.");
	printf(ALL_DENIED " %zu\n", holders->total.nr_denied);
}
