/* SPDX-License-Identifier: MIT */
#ifndef MEMID_POLICY_H
#define MEMID_POLICY_H

#include <memoryids.h>

/**
 * struct viewpoint - the machine as one CPU sees it
 * @ids: its ids
 * @cpu: the CPU
 * @distances: from that CPU to each entry of @ids
 */
struct viewpoint {
	const struct memid_list *ids;
	int cpu;
	const int *distances;
};

/* policy.c */
const char *mode_name(unsigned int mode);
int policy_check(const struct memid_policy *policy);
struct memid_policy policy_after_rebind(const struct memid_policy *policy, unsigned int flags);

/* parse.c */
int policy_resolve(struct memid_policy *policy, const char *text, const struct viewpoint *view);

#endif
