// SPDX-License-Identifier: MIT
/* Samples every process that the caller may look at, and ranks the holders of each place. */
#include <dirent.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "../../lib/base/sysfs.h"
#include "holders.h"

static void add_holdings(struct holders *holders, const struct sample *sample)
{
	for (size_t place = 0; place < sample->places.swap; place++) {
		struct holding holding = { place, sample->bytes[place], sample->process->pid, "" };

		if (!holding.bytes)
			continue;
		memcpy(holding.name, sample->process->name, sizeof(holding.name));
		holders->all = reallocarray(holders->all, holders->count + 1, sizeof(holding));
		if (!holders->all)
			err(EXIT_FAILURE, "cannot list the processes");
		holders->all[holders->count++] = holding;
	}
}

static void add_process(struct holders *holders, pid_t pid)
{
	bool is_denied = false;
	struct process process;
	struct sample sample;

	if (process_try_open(&process, pid, &is_denied)) {
		sample_take(&sample, &process, &holders->total.places, holders->total.flags);
		if (!is_denied && process.state == PROCESS_ALIVE) {
			add_holdings(holders, &sample);
			sample_add(&holders->total, &sample);
		}
		sample_free(&sample);
		process_close(&process);
	}
	holders->total.nr_denied += is_denied;
}

static int compare_holdings(const void *left, const void *right)
{
	const struct holding *a = left, *b = right;

	if (a->place != b->place)
		return a->place < b->place ? -1 : 1;
	return a->bytes != b->bytes ? (a->bytes > b->bytes ? -1 : 1) : a->pid - b->pid;
}

void holders_take(struct holders *holders, const struct places *places, unsigned int flags)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	if (!processes)
		err(EXIT_FAILURE, "cannot list the processes in /proc");
	*holders = (struct holders){};
	sample_init(&holders->total, places, flags);
	while ((entry = readdir(processes)))
		if (number_after("", entry->d_name) > 0)
			add_process(holders, number_after("", entry->d_name));
	closedir(processes);

	if (!holders->total.nr_processes)
		errx(EXIT_FAILURE, "/proc shows no process; mount it");
	if (holders->count)
		qsort(holders->all, holders->count, sizeof(*holders->all), compare_holdings);
	add_notes(&holders->total);
}

void holders_free(struct holders *holders)
{
	sample_free(&holders->total);
	free(holders->all);
}
