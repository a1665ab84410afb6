/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_BACKOFF_H
#define MEMID_BACKOFF_H

#include "../binding/binding.h"

/**
 * struct memid_pass - the outcome of one pass of the rebalancer over a binding
 * @nr_pages: the size of the binding
 * @moved: the pages that it migrated
 * @score: as in struct memid_request
 * @cpu_ns: the CPU time that it took
 */
struct memid_pass {
	unsigned long nr_pages;
	u64 moved;
	u64 score;
	u64 cpu_ns;
};

void memid_choose_pause(struct memid_scan_state *state, const struct memid_pass *pass);

#endif
