/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_BINDING_H
#define MEMID_BINDING_H

#include <linux/memoryids.h>

#include "../../common/rebalancer.h"
#include "policy.h"

/**
 * struct memid_scan_state - what the rebalancer's last pass over a binding found, or zeroes
 * @rebalancer: when the next pass is due
 * @has_holes: whether any page was absent
 * @full: the entries of the list that had no room
 */
struct memid_scan_state {
	struct memid_rebalancer rebalancer;
	bool has_holes;
	DECLARE_BITMAP(full, PMBIND_MAX_IDS);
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
struct memid_policy *memid_binding_policy(struct memid_target *target, unsigned long start,
					  unsigned long end);
void memid_binding_save_scan(struct memid_target *target, const struct memid_binding *copy);
int memid_register_rebalancer(struct memid_target *target);
bool memid_has_program_threads(struct memid_target *target);

#endif
