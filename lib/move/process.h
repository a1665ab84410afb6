/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_PROCESS_H
#define MEMID_MOVE_PROCESS_H

#include <fcntl.h>
#include <stdint.h>

#include "../base/threads.h"
#include "../os/target.h"

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/**
 * struct process - one process of a target, which may exit or call exec at any moment
 * @pid: its number, or 0 for the caller
 * @anchor: -1, or a borrowed descriptor of its folder in /proc, which no other process can inherit
 * @start_time: tells it from a later process with that number; 0 until it is first read
 * @parent: its parent
 * @faults: the page faults of all its threads, as of the latest look
 * @cpu_time: likewise, the nanoseconds that they have run
 * @places_itself: whether its pages are only counted, and never moved
 * @first_run: the index of its first run in the survey
 * @end_run: the index past its last
 * @target: a thread that has its memory. This and the rest are valid while it is open.
 * @folder: that thread's folder in /proc
 * @pagemap: its pagemap. A caller that is not dumpable cannot open its own, and has -1.
 * @needs_module: whether move_pages(2) is not to be used. That happens only to the caller.
 * @proc: a path to @folder
 *
 * A cgroup may have more processes than the caller has descriptors, so one is open at a time.
 */
struct process {
	pid_t pid;
	int anchor;
	uint64_t start_time;
	pid_t parent;
	uint64_t faults;
	uint64_t cpu_time;
	bool places_itself;
	size_t first_run;
	size_t end_run;
	struct target target;
	int folder;
	int pagemap;
	bool needs_module;
	char proc[sizeof("/proc/thread-self/fd/-2147483648")];
};

/* The first three return 0, or -1 with only errno set: ESRCH if it has ended, EPERM for lack of rights. */
int process_identify(struct process *process);
int process_look(struct process *process);
int process_open(struct process *process, int device);
void process_close(struct process *process);
bool process_is_unchanged(const struct process *process);
void process_cpus(const struct process *process, struct cpus *cpus);
int process_where(const struct process *process, const char *addr, size_t len, struct memid_extent *extents, size_t max,
		  uint32_t flags);
void process_defer_balancing(struct process *process, int device);
int process_sample(const struct process *process, struct memoryids_sample_args *args);

static inline struct memid_process process_for_module(const struct process *process)
{
	return (struct memid_process){ process->target.pid, process->pid ? process->pagemap : 0 };
}

#endif
