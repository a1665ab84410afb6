/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_HANDLE_H
#define MEMID_MOVE_HANDLE_H

#include "process.h"

/**
 * struct memid_target - a process or a cgroup
 * @pid: the process, or 0 for a cgroup
 * @folder: its folder in /proc, or the cgroup's
 * @pidfd: readable once the process has ended, or -1
 */
struct memid_target {
	pid_t pid;
	int folder;
	int pidfd;
};

/* @unseen counts the processes of a cgroup that are outside the caller's pid namespace. */
struct members {
	struct process *all;
	size_t count;
	size_t unseen;
};

int list_members(const struct memid_target *handle, struct members *members);
bool borrows_memory(const struct members *members, const struct process *process);

#endif
