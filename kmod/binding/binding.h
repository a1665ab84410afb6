/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_BINDING_H
#define MEMID_BINDING_H

#include <linux/memoryids.h>

#include "policy.h"

/**
 * struct memid_binding - a copy of one binding
 * @start: its first address
 * @end: the one after its last
 * @policy: a reference, for the receiver to put
 */
struct memid_binding {
	unsigned long start;
	unsigned long end;
	struct memid_policy *policy;
};

int memid_binding_init(void);
void memid_binding_exit(void);
int memid_binding_set(struct memid_target *target, unsigned long start, unsigned long end,
		      struct memid_policy *policy);
bool memid_binding_find(struct memid_target *target, unsigned long addr,
			struct memid_binding *copy);
struct memid_policy *memid_binding_policy(struct memid_target *target, unsigned long start,
					  unsigned long end);
void memid_binding_activity(struct memid_target *target, struct memoryids_activity_args *args);

#endif
