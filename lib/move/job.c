// SPDX-License-Identifier: MIT
/*
 * What belongs to a job of memid-run, which has no cgroup of its own. A process does if it has
 * the job's key in its environment, as a daemon that has left its parent has. Without any key
 * it does if its parent does, because a program may clear or overwrite its environment.
 */
#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "../base/lines.h"
#include "../base/sysfs.h"
#include "array.h"
#include "job.h"

#define STATIC_NODES "=static"

enum belonging { AS_ITS_PARENT, INSIDE, OUTSIDE };

/* Another user could put the key in an environment too. */
static enum belonging read_key(const struct job *job, pid_t pid)
{
	size_t size = 0, len = strlen(job->variable);
	char path[sizeof("/proc/-2147483648/environ")], *entry = NULL;
	enum belonging found = AS_ITS_PARENT;
	struct stat status;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/environ", pid);
	file = fopen(path, "re");
	if (!file)
		return found;
	if (!fstat(fileno(file), &status) && status.st_uid == geteuid())
		while (found == AS_ITS_PARENT && getdelim(&entry, &size, '\0', file) > 0)
			if (!strncmp(entry, job->variable, len))
				found = strcmp(entry + len, job->key) ? OUTSIDE : INSIDE;
	free(entry);
	fclose(file);
	return found;
}

/* Lists the processes that are no older than the job, in order of pid. */
static int list_younger(const struct job *job, struct members *members)
{
	DIR *all = opendir("/proc");
	const struct dirent *entry;
	int err = 0;

	if (!all)
		return fail_system("cannot read /proc");
	while (!err && (entry = readdir(all))) {
		struct process process = { .pid = number_after("", entry->d_name), .anchor = -1 };

		if (process.pid > 0 && process.pid != getpid() && !process_identify(&process) &&
		    process.start_time >= job->first.start_time)
			err = array_append(members->all, members->count, process);
	}
	closedir(all);
	return err;
}

/* Parents that were read at different times may seem to form a circle. */
static bool belongs(const struct members *younger, const enum belonging *found, const struct process *process)
{
	for (size_t steps = 0; process && steps < younger->count; steps++) {
		if (found[process - younger->all] != AS_ITS_PARENT)
			return found[process - younger->all] == INSIDE;
		process = find_member(younger, process->parent);
	}
	return false;
}

int list_job(const struct job *job, struct members *members)
{
	struct members younger = {};
	int err = list_younger(job, &younger);
	enum belonging *found = calloc(younger.count + 1, sizeof(*found));

	if (!found)
		err = fail_out_of_memory();
	for (size_t i = 0; !err && i < younger.count; i++) {
		const struct process *process = &younger.all[i];

		found[i] = read_key(job, process->pid);
		if (found[i] == AS_ITS_PARENT && process->pid == job->first.pid && process->start_time == job->first.start_time)
			found[i] = INSIDE;
	}
	for (size_t i = 0; !err && i < younger.count; i++)
		if (belongs(&younger, found, &younger.all[i]))
			err = array_append(members->all, members->count, younger.all[i]);
	free(found);
	free(younger.all);
	return err;
}

/* memid-run's own node policies are MPOL_LOCAL, or have MPOL_F_STATIC_NODES. */
static bool is_programs_policy(const char *text)
{
	const char *nodes = strchr(text, ':');

	if (!strncmp(text, "default", strlen("default")) || !strncmp(text, "local", strlen("local")))
		return false;
	return !nodes || !memmem(text, (size_t)(nodes - text), STATIC_NODES, strlen(STATIC_NODES));
}

/* Lists the mappings of the open @process to which it has given no node policy itself. Returns 0, or -1. */
int list_unbound_mappings(const struct process *process, struct starts *starts)
{
	char path[PROC_PATH_SIZE], *line, *rest;
	struct lines lines;
	int err = 0;

	starts->count = 0;
	if (lines_open(&lines, target_path(&process->target, "numa_maps", path)))
		return -1;
	while (!err && (line = lines_next(&lines))) {
		uintptr_t start = strtoul(line, &rest, 16);

		if (*rest && !is_programs_policy(rest + 1))
			err = array_append(starts->all, starts->count, start);
	}
	lines_close(&lines);
	return err;
}

static int compare_addresses(const void *left, const void *right)
{
	return (*(const uintptr_t *)left > *(const uintptr_t *)right) - (*(const uintptr_t *)left < *(const uintptr_t *)right);
}

bool is_among(const struct starts *starts, const char *addr)
{
	uintptr_t start = (uintptr_t)addr;

	return starts->count && bsearch(&start, starts->all, starts->count, sizeof(start), compare_addresses);
}
