/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_HANDLE_H
#define MEMID_MOVE_HANDLE_H

#include "own.h"
#include "process.h"

struct job;

/**
 * struct memid_target - a process, a group (a cgroup or a job), or the caller's kept or hot bindings
 * @pid: the process, or 0 for a group
 * @folder: its folder in /proc, or the cgroup's, or -1
 * @pidfd: readable once the process or the first of the job has ended, or -1
 * @job: the job, which is borrowed; or NULL
 * @own: the bindings, likewise
 */
struct memid_target {
	pid_t pid;
	int folder;
	int pidfd;
	struct job *job;
	struct own *own;
};

/*
 * @unseen counts the processes of a cgroup that are outside the caller's pid namespace.
 * @need_nothing is set if all those of a job place themselves.
 */
struct members {
	struct process *all;
	size_t count;
	size_t unseen;
	bool need_nothing;
};

struct memid_target *target_open_job(struct job *job);
int list_members(const struct memid_target *handle, struct members *members);
const struct process *find_member(const struct members *members, pid_t pid);
bool borrows_memory(const struct members *members, const struct process *process);

#endif
