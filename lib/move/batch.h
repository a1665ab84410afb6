/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_BATCH_H
#define MEMID_MOVE_BATCH_H

#include <stdatomic.h>

#include "survey.h"

/**
 * struct transfer - a run on its way
 * @run: the run. The move sets its @stuck and @reason.
 * @arrived: how many of its pages are on the new id. The rest are stuck, or have been freed.
 * @needs_syscall: whether move_pages(2) is yet to try the stuck ones
 */
struct transfer {
	struct run *run;
	uint32_t arrived;
	bool needs_syscall;
};

/**
 * struct batch - runs of one process that go to one id together
 * @machine: the ids
 * @process: the process, which is open
 * @place: the id
 * @transfers: the runs
 * @count: how many
 * @pages: their total length
 * @next: the first of them that no thread has taken to the module
 * @error: 0, or the errno of a failure that is not about single pages
 */
struct batch {
	const struct machine *machine;
	const struct process *process;
	int place;
	struct transfer *transfers;
	size_t count;
	size_t pages;
	atomic_size_t next;
	atomic_int error;
};

void batch_move(struct batch *batch);
void batch_move_own(struct batch *batch, const struct own *own);

#endif
