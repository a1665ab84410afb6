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
 * @is_unguarded: in a batch of the caller's own, whether it has been given to move_pages(2)
 */
struct transfer {
	struct run *run;
	uint32_t arrived;
	bool needs_syscall;
	bool is_unguarded;
};

/**
 * struct batch - runs of one process that go to one id together
 * @machine: the ids
 * @process: the process, which is open
 * @own: the caller's bindings, if the runs are of those; or NULL
 * @place: the id
 * @least_free: 0, or the free pages of the id below which no step begins
 * @is_short: whether that has happened, so that the runs from @next on have not been tried
 * @transfers: the runs
 * @count: how many
 * @pages: their total length
 * @next: the first of them that no thread has taken
 * @error: 0, or the errno of a failure that is not about single pages
 */
struct batch {
	const struct machine *machine;
	const struct process *process;
	const struct own *own;
	int place;
	uint64_t least_free;
	atomic_bool is_short;
	struct transfer *transfers;
	size_t count;
	size_t pages;
	atomic_size_t next;
	atomic_int error;
};

void batch_move(struct batch *batch);

#endif
