// SPDX-License-Identifier: MIT
/*
 * Finds the pages of a job that have a node policy from the program, and not from memid-run. Only
 * numa_maps tells that of another process. A mapping without a policy of its own shows that of the
 * thread there, and the first, which is the program's code, is such a one.
 */
#include <stdio.h>
#include <stdlib.h>

#include "../base/lines.h"
#include "../base/sysfs.h"
#include "bound.h"

#define STATIC_NODES "=static"

/* The addresses from the start of one mapping to that of the next. */
struct stretch {
	char *start;
	bool is_bound;
	struct nodemask nodes;
};

static bool starts_with(const char *text, const char *start)
{
	return !strncmp(text, start, strlen(start));
}

/* Ends @text after the policy, such as "prefer (many)=static:2-3", that it starts with. Returns the nodes of that. */
static const char *cut_policy(char *text)
{
	char *colon = starts_with(text, "default") || starts_with(text, "local") ? NULL : strchr(text, ':');

	*strchrnul(colon ?: text, ' ') = '\0';
	return colon ? colon + 1 : "";
}

/* A job that has a rebalancer gets only static policies from memid-run. The library never prefers static nodes. */
static bool is_memid_runs(const struct job *job, const char *policy, const char *of_thread)
{
	if (job->has_min_size)
		return starts_with(policy, "prefer" STATIC_NODES);
	return !strcmp(policy, of_thread) && (!strcmp(policy, "default") || strstr(policy, STATIC_NODES));
}

/* @of_thread is empty for the first line. */
static struct stretch read_stretch(const struct job *job, char *line, char of_thread[LINES_BUFFER])
{
	struct stretch stretch = { .start = (char *)(uintptr_t)strtoull(line, &line, 16) };
	char *policy = line + strspn(line, " ");
	const char *nodes = cut_policy(policy);
	int node;

	if (!*of_thread)
		snprintf(of_thread, LINES_BUFFER, "%s", policy);
	stretch.is_bound = !is_memid_runs(job, policy, of_thread);
	numbers_for_each(node, nodes)
		nodemask_add(&stretch.nodes, node);
	return stretch;
}

/* Visits the runs of the open @process from @run up to @end, in order. Returns 0, or -1 with errno set. */
int visit_bound_runs(const struct job *job, const struct process *process, struct run *run, const struct run *end,
		     bound_visitor visit, void *context)
{
	char path[PROC_PATH_SIZE], of_thread[LINES_BUFFER] = "";
	struct stretch stretch = {}, next;
	struct lines lines;
	int err = 0;

	if (lines_open(&lines, target_path(&process->target, "numa_maps", path)))
		return -1;

	for (; !err && run < end; stretch = next) {
		char *line = lines_next(&lines);

		next = line ? read_stretch(job, line, of_thread) : (struct stretch){ .start = (char *)UINTPTR_MAX };
		for (; !err && run < end && run->addr < next.start; run++) {
			struct run part = *run;

			part.addr = run->addr > stretch.start ? run->addr : stretch.start;
			part.nr = (uint32_t)((size_t)((end_of(run) < next.start ? end_of(run) : next.start) - part.addr) / page_size());
			if (stretch.is_bound && part.addr < next.start)
				err = visit(run, &part, &stretch.nodes, context);
			if (end_of(run) > next.start)
				break;
		}
	}
	lines_close(&lines);
	return err;
}
