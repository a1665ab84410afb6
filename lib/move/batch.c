// SPDX-License-Identifier: MIT
/*
 * Moves a batch in steps. The caller's own threads share the steps, so its cgroup pays for them.
 * move_pages(2) would take a node down to its min watermark, so a step is a small share of what is free.
 */
#include <errno.h>

#include "../base/clock.h"
#include "../os/claim.h"
#include "../os/mempolicy.h"
#include "transfer.h"

/* How long a batch of the caller's own waits for a bind. It holds claims meanwhile, and holds up other binds. */
#define REBIND_PATIENCE	(SECOND / 50)

/* A move_pages(2) begins by waiting for every CPU, so it should get a few huge pages. */
#define MIN_HUGE_STEP	3

struct step {
	struct transfer *first;
	struct transfer *end;
};

/* Steps shrink towards the end, so that no thread waits long for a slower one. */
static size_t fair_share(const struct batch *batch, size_t first, unsigned int nr_threads)
{
	size_t left = batch->pages * (batch->count - first) / batch->count, block = BLOCK_BYTES / page_size();

	if (nr_threads == 1)
		return batch->pages;
	return max_size(left / nr_threads / 2, batch->transfers[first].run->kind & RUN_HUGE ? MIN_HUGE_STEP * block : block);
}

/* Takes the next runs that no thread has. Returns false if there are none, or the batch has ended early. */
static bool take_step(struct batch *batch, unsigned int nr_threads, struct step *step)
{
	size_t first = batch->next, end;
	uint64_t free = batch->least_free && first < batch->count ? free_pages_of(batch->machine, batch->place) : UINT64_MAX;

	if (free < batch->least_free)
		batch->is_short = true;
	do {
		uint64_t most, pages = 0;

		if (first == batch->count || batch->error || batch->is_short)
			return false;
		most = min_size(free / CLAIM_SHARE, fair_share(batch, first, nr_threads));
		for (end = first; end < batch->count && (pages += batch->transfers[end].run->nr) <= most;)
			end++;
		end += end == first;
	} while (!atomic_compare_exchange_weak(&batch->next, &first, end));

	*step = (struct step){ batch->transfers + first, batch->transfers + end };
	return true;
}

static void move_steps(void *job, unsigned int thread, unsigned int nr_threads)
{
	struct batch *batch = job;
	struct call call = {};
	struct step step;

	(void)thread;
	while (take_step(batch, nr_threads, &step)) {
		transfer_by_module(batch, step.first, step.end);
		transfer_by_syscall(batch, &call, step.first, step.end);
	}
	call_free(&call);
}

/* A run that the program has unmapped or bound anew since the survey counts as freed. */
static void drop_changed_runs(const struct batch *batch, struct step step)
{
	struct own_range known = {};

	for (struct transfer *transfer = step.first; transfer < step.end; transfer++)
		if (transfer->needs_syscall && !own_is_unchanged(batch->own, transfer->run->addr, transfer->run->nr * page_size(), &known))
			leave_transfer(transfer, 0, NO_REASON, false);
}

/*
 * Sends the pages of @run that are no longer bound, and that lie on the batch's node, where their faults
 * would have. putback.c does that for another process, with a survey and queues that the lock here rules out.
 */
static void put_back(const struct batch *batch, struct call *call, const struct run *run)
{
	int node = node_at(batch->machine, batch->place);
	struct own_range known = {};

	call->count = 0;
	for (char *page = run->addr; page < run->addr + addresses_of(run) * page_size(); page += page_size()) {
		int at = -1, home = own_is_unchanged(batch->own, page, page_size(), &known) ? node : node_for_fault(page, node);

		if (home == node || target_move_pages(&own_target, 1, (void **)&page, NULL, &at, 0) || at != node)
			continue;
		call->pages[call->count] = page;
		call->nodes[call->count++] = home;
	}
	target_move_pages(&own_target, call->count, call->pages, call->nodes, call->results, MPOL_MF_MOVE);
}

/* The module checks the binding under mmap_lock. move_pages(2), which only hot ranges use, may have met a new mapping. */
static void move_own_step(struct batch *batch, struct call *call, struct step step)
{
	struct own_range known = {};

	drop_changed_runs(batch, step);
	transfer_by_module(batch, step.first, step.end);
	if (batch->process->needs_module)
		return;

	drop_changed_runs(batch, step);
	for (struct transfer *transfer = step.first; transfer < step.end; transfer++)
		transfer->is_unguarded = transfer->needs_syscall;

	transfer_by_syscall(batch, call, step.first, step.end);
	for (const struct transfer *transfer = step.first; transfer < step.end; transfer++)
		if (transfer->is_unguarded && !own_is_unchanged(batch->own, transfer->run->addr, transfer->run->nr * page_size(), &known))
			put_back(batch, call, transfer->run);
}

/* The program's allocator may bind, so under the lock this allocates nothing, not even threads. */
static void move_own_steps(struct batch *batch)
{
	struct timespec deadline = timespec_of(nanoseconds(CLOCK_MONOTONIC) + REBIND_PATIENCE);
	struct call call = {};
	struct step step;
	size_t most = 0;

	for (size_t i = 0; i < batch->count; i++)
		most += addresses_of(batch->transfers[i].run);
	call_reserve(&call, batch, most);
	if (pthread_rwlock_clockwrlock(batch->own->rebinds, CLOCK_MONOTONIC, &deadline)) {
		/* Busy pages are retried if they are kept, but would be left alone for long if they are hot. */
		for (size_t i = 0; batch->own->is_hot && i < batch->count; i++)
			leave_transfer(&batch->transfers[i], 0, NO_REASON, false);
	} else {
		while (take_step(batch, 1, &step))
			move_own_step(batch, &call, step);
		pthread_rwlock_unlock(batch->own->rebinds);
	}
	call_free(&call);
}

/* What it does not get to counts as busy, unless the batch is short of room. */
void batch_move(struct batch *batch)
{
	size_t bytes = batch->pages * page_size();

	for (size_t i = 0; i < batch->count; i++)
		leave_transfer(&batch->transfers[i], batch->transfers[i].run->nr, PMBIND_LEFT_BUSY, true);
	batch->next = 0;
	if (batch->own) {
		move_own_steps(batch);
		return;
	}

	/* A thread on the CPU that the target wants would hold it up for longer than any page does. */
	if (bytes > PMBIND_THREAD_BYTES)
		bytes = min_size(bytes, count_spare_cpus() * PMBIND_THREAD_BYTES);
	run_in_parts(move_steps, batch, bytes);
}
