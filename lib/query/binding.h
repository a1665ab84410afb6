/* SPDX-License-Identifier: MIT */
#ifndef MEMID_QUERY_BINDING_H
#define MEMID_QUERY_BINDING_H

#include <memoryids.h>

#define THE_CALLER ((struct memid_process){})

/* One binding of a process. Its @policy is not stamped with a numbering. */
struct binding {
	char *addr;
	size_t len;
	struct memid_policy policy;
};

int next_binding(int device, struct memid_process process, const char *addr, struct binding *binding);
int read_activity(int device, struct memoryids_activity_args *activity);

#endif
