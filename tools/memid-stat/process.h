/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STAT_PROCESS_H
#define MEMID_STAT_PROCESS_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

/* A workqueue's thread has the longest name. */
#define PROCESS_NAME_SIZE 80

enum process_state { PROCESS_ALIVE, PROCESS_KERNEL, PROCESS_ZOMBIE, PROCESS_GONE };

/**
 * struct process - the process to look at
 * @pid: its number
 * @directory: /proc/PID, which does not pass to a process that reuses the number
 * @pidfd: readable once it has exited, or -1
 * @thread: the directory of a thread that has its memory, if PROCESS_ALIVE
 * @state: as of process_refresh()
 * @name: likewise
 * @is_denied: NULL, or a flag that a lack of permission sets instead of ending the program
 */
struct process {
	pid_t pid;
	int directory;
	int pidfd;
	int thread;
	enum process_state state;
	char name[PROCESS_NAME_SIZE];
	bool *is_denied;
};

bool process_try_open(struct process *process, pid_t pid, bool *is_denied);
void process_open(struct process *process, pid_t pid);
void process_close(struct process *process);
void process_refresh(struct process *process);
FILE *process_file(const struct process *process, const char *name);
void process_wait(const struct process *process, double seconds);

#endif
