/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_POLICY_H
#define MEMID_POLICY_H

#include <linux/refcount.h>

#include "../mm/target.h"

/* A mode and an ordered list of ids. It never changes, so bindings share it. */
struct memid_policy {
	refcount_t refs;
	unsigned int mode;
	bool keep;
	unsigned int nr_ids;
	struct memid *ids[];
};

struct memid_policy *memid_policy_from_user(const struct memid_target *target, u32 mode, bool keep,
					    const u64 __user *ids, u32 nr_ids);
struct memid_policy *memid_policy_get(struct memid_policy *policy);
void memid_policy_put(struct memid_policy *policy);
bool memid_policy_equal(const struct memid_policy *a, const struct memid_policy *b);
bool memid_policy_is_nodes(const struct memid_policy *policy);
int memid_policy_describe(const struct memid_target *target, const struct memid_policy *policy,
			  s32 __user *nodes, u32 __user *sources);

/* The first entry for @id in the list, or the list's length if it is not there. */
static inline unsigned int memid_policy_entry(const struct memid_policy *policy,
					      const struct memid *id)
{
	unsigned int entry = 0;

	while (entry < policy->nr_ids && policy->ids[entry] != id)
		entry++;
	return entry;
}

#endif
