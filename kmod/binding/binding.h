/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_BINDING_H
#define MEMID_BINDING_H

#include <linux/memoryids.h>

#include "policy.h"

/**
 * struct memid_scan_state - what the rebalancer's last pass over a binding found, or zeroes
 * @time: when it ended, in jiffies
 * @pause: the delay from then until the next pass
 * @min_pause: the shortest such delay, from the cost of a scan
 * @backoff: grows while passes move pages and gain nothing
 * @changes: the binding's count of changes when the pass began
 * @faults: the process's count of page faults at that time
 * @has_holes: whether any page was absent
 * @has_skipped: whether any was pinned, shared or locked
 * @full: the entries of the list that had no room
 * @room: the lowest total room that those entries have had since
 * @score: the best since the last pass that moved nothing; see struct memid_request
 */
struct memid_scan_state {
	unsigned long time;
	unsigned long pause;
	unsigned long min_pause;
	unsigned long backoff;
	unsigned long changes;
	unsigned long faults;
	bool has_holes;
	bool has_skipped;
	DECLARE_BITMAP(full, PMBIND_MAX_IDS);
	unsigned long room;
	u64 score;
};

/**
 * struct memid_binding - a copy of one binding
 * @start: its first address
 * @end: the one after its last
 * @policy: a reference, for the receiver to put
 * @changes: counts the mmu notifier invalidations in it, starting at 1
 * @scan_state: belongs to rebalance.c
 */
struct memid_binding {
	unsigned long start;
	unsigned long end;
	struct memid_policy *policy;
	unsigned long changes;
	struct memid_scan_state scan_state;
};

int memid_binding_init(void);
void memid_binding_exit(void);
int memid_binding_set(struct memid_target *target, unsigned long start, unsigned long end,
		      struct memid_policy *policy);
bool memid_binding_find(struct memid_target *target, unsigned long addr,
			struct memid_binding *copy);
bool memid_binding_covers(struct memid_target *target, unsigned long start, unsigned long end,
			  const struct memid_policy *policy);
void memid_binding_save_scan(struct memid_target *target, const struct memid_binding *copy);
int memid_register_rebalancer(struct memid_target *target);
bool memid_has_program_threads(struct memid_target *target);

#endif
