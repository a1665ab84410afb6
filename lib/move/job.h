/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_JOB_H
#define MEMID_MOVE_JOB_H

#include "handle.h"

/**
 * struct job - a command of memid-run, with all that it starts
 * @first: the command's process, with its start time
 * @variable: the start of the entry of the environment that names a job, up to the "="
 * @key: the rest of that entry, for this job
 */
struct job {
	struct process first;
	const char *variable;
	const char *key;
};

/* The start addresses of mappings, in order. */
struct starts {
	uintptr_t *all;
	size_t count;
};

int list_job(const struct job *job, struct members *members);
int list_unbound_mappings(const struct process *process, struct starts *starts);
bool is_among(const struct starts *starts, const char *addr);

#endif
