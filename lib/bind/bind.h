/* SPDX-License-Identifier: MIT */
/* What the allocators and the Python package use of binds. */
#ifndef MEMID_BIND_H
#define MEMID_BIND_H

#include <memoryids.h>
#include <stdatomic.h>

/* The caller will place the pages later, so faults need not be able to follow the list. */
#define BIND_DEFER	(1U << 0)

/* Set no node policy or advice. Those split mappings, and mremap() refuses a range of several. */
#define BIND_NO_TRACE	(1U << 1)

int bind_for_allocator(void *addr, size_t len, const struct memid_policy *policy,
		       unsigned int flags, struct memid_report *report, unsigned int options);
int bind_until(void *addr, size_t len, const struct memid_policy *policy, unsigned int flags,
	       const atomic_bool *stop);

struct nodemask;

bool first_touch_matters(const char *text, struct nodemask *listed);

#endif
