/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_REQUEST_H
#define MEMID_REQUEST_H

#include <linux/memoryids.h>
#include <linux/slab.h>

#include "../binding/policy.h"

/**
 * struct memid_request - a range to place, and how far that has got
 * @target: whose range it is
 * @policy: where it should go
 * @flags: PMBIND_F_*; PMBIND_F_MOVE is set whenever PMBIND_F_MOVE_ALL is
 * @nowait: try each page only once, and give up rather than wait long for mmap_lock
 * @threads: the most that may move its pages at once
 * @start: where this call began
 * @addr: the next address to place
 * @end: the end of the range
 * @nr_full: the leading entries of the list that have run out of room
 * @ran_out: whether any entry did so in this call
 * @moved: the pages that were given a new frame
 * @report: the pages left behind
 * @placed: the pages placed, for each entry of the list
 */
struct memid_request {
	struct memid_target *target;
	struct memid_policy *policy;
	unsigned int flags;
	bool nowait;
	unsigned int threads;
	unsigned long start;
	unsigned long addr;
	unsigned long end;
	unsigned int nr_full;
	bool ran_out;
	u64 moved;
	struct pmbind_report report;
	u64 placed[];
};

/* For the caller to kfree(), or NULL. It borrows @target and @policy. */
static inline struct memid_request *
memid_request_new(struct memid_target *target, struct memid_policy *policy, unsigned long start,
		  unsigned long end, unsigned int flags)
{
	struct memid_request *request;

	request = kzalloc(struct_size(request, placed, policy->nr_ids), GFP_KERNEL_ACCOUNT);
	if (request) {
		request->target = target;
		request->policy = policy;
		request->flags = flags;
		request->threads = 1;
		request->start = start;
		request->addr = start;
		request->end = end;
	}
	return request;
}

#endif
