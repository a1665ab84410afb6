/* SPDX-License-Identifier: MIT */
/* The ways to bind that the library keeps for its own allocators. */
#ifndef MEMID_BIND_H
#define MEMID_BIND_H

#include <memoryids.h>

int bind_through_signals(void *addr, size_t len, const struct memid_policy *policy,
			 unsigned int flags, struct memid_report *report);
int place_without_trace(void *addr, size_t len, const struct memid_policy *policy,
			struct memid_report *report);
int bind_reservation(void *addr, size_t len, const struct memid_policy *policy);

#endif
