// SPDX-License-Identifier: GPL-2.0
/* Takes a request through its range, from the lowest batch up. */
#include <linux/sched/signal.h>

#include "place.h"
#include "workers.h"

/*
 * A process that is moved from outside is likely to be running. Then each page costs a TLB
 * shootdown, and the process waits for the end of the batch if it needs a page or mmap_lock.
 */
#define OUTSIDE_BATCH_PAGES	256U

/*
 * Places one batch. It may first run workers up to a new *@workers_end, but only once it has
 * passed the previous one.
 */
static int memid_place_next_batch(struct memid_placement *p, unsigned long *workers_end)
{
	struct memid_request *request = p->request;
	unsigned int nr_workers;
	int err;

	err = memid_batch_begin(p, request->addr, request->end);
	if (err)
		return err;
	if (p->scan.mm != current->mm && !p->scan.huge && vma_is_anonymous(p->scan.vma))
		p->scan.nr = min(p->scan.nr, OUTSIDE_BATCH_PAGES);

	nr_workers = request->addr < *workers_end ? 0 : memid_workers_wanted(p, workers_end);
	if (nr_workers) {
		memid_scan_unlock(&p->scan);
		memid_workers_run(p, nr_workers, *workers_end);
		err = memid_batch_begin(p, request->addr, request->end);
	}
	return err ?: memid_batch_place(p, &request->addr);
}

/* Places the rest of @request's range, which is not empty, and adds to its counts. */
int memid_place(struct memid_request *request)
{
	struct memid_placement *p = memid_placement_new(request);
	unsigned long workers_end = 0;
	int err;

	if (!p)
		return -ENOMEM;

	/* Check for signals only after a batch, so that every call makes progress. */
	while (!(err = memid_place_next_batch(p, &workers_end)) && request->addr < request->end) {
		if (signal_pending(current)) {
			err = -ERESTARTSYS;
			break;
		}
		cond_resched();
	}

	request->nr_full = find_first_zero_bit(p->order.full, request->policy->nr_ids);
	memid_placement_free(p);
	return err;
}
