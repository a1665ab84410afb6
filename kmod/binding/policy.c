// SPDX-License-Identifier: GPL-2.0
/* Policies: reading one from userspace, and checking that a target can use it. */
#include <linux/memoryids.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "../source/source.h"
#include "policy.h"

static int memid_policy_check_mode(u32 mode, u32 nr_ids)
{
	if ((mode > PMBIND_INTERLEAVE && mode != PMBIND_HOT) ||
	    (mode == PMBIND_DEFAULT ? nr_ids : !nr_ids))
		return -EINVAL;
	return nr_ids > PMBIND_MAX_IDS ? -E2BIG : 0;
}

static int memid_policy_read_ids(struct memid_policy *policy, const u64 __user *ids)
{
	unsigned int i;
	u64 number;

	for (i = 0; i < policy->nr_ids; i++) {
		if (get_user(number, ids + i))
			return -EFAULT;
		policy->ids[i] = memid_find(number);
		if (!policy->ids[i])
			return -ENODEV;
	}
	return 0;
}

/* Placement skips ids that are offline or outside the cpuset, but needs one that is neither. */
static int memid_policy_check_ids(const struct memid_target *target,
				  const struct memid_policy *policy)
{
	bool online = false, allowed = false;
	unsigned int i;

	for (i = 0; i < policy->nr_ids; i++) {
		const struct memid *id = policy->ids[i];

		if (!memid_online(id))
			continue;
		online = true;
		allowed |= memid_target_allows(target, id);
	}

	if (allowed || policy->mode == PMBIND_DEFAULT)
		return 0;
	return online ? -EINVAL : -ENODEV;
}

struct memid_policy *memid_policy_from_user(const struct memid_target *target, u32 mode, bool keep,
					    const u64 __user *ids, u32 nr_ids)
{
	struct memid_policy *policy;
	int err;

	err = memid_policy_check_mode(mode, nr_ids);
	if (err)
		return ERR_PTR(err);

	policy = kmalloc(struct_size(policy, ids, nr_ids), GFP_KERNEL_ACCOUNT);
	if (!policy)
		return ERR_PTR(-ENOMEM);
	refcount_set(&policy->refs, 1);
	policy->mode = mode;
	policy->keep = keep && mode != PMBIND_HOT;
	policy->nr_ids = nr_ids;

	err = memid_policy_read_ids(policy, ids) ?: memid_policy_check_ids(target, policy);
	if (err) {
		kfree(policy);
		return ERR_PTR(err);
	}
	return policy;
}

struct memid_policy *memid_policy_get(struct memid_policy *policy)
{
	refcount_inc(&policy->refs);
	return policy;
}

void memid_policy_put(struct memid_policy *policy)
{
	if (refcount_dec_and_test(&policy->refs))
		kfree(policy);
}

bool memid_policy_equal(const struct memid_policy *a, const struct memid_policy *b)
{
	return a->mode == b->mode && a->keep == b->keep && a->nr_ids == b->nr_ids &&
	       !memcmp(a->ids, b->ids, flex_array_size(a, ids, a->nr_ids));
}

/* Whether a node policy can keep faults to the listed ids. */
bool memid_policy_is_nodes(const struct memid_policy *policy)
{
	unsigned int i;

	for (i = 0; i < policy->nr_ids; i++)
		if (memid_online(policy->ids[i]) && !memid_is_node(policy->ids[i]))
			return false;
	return true;
}

/* Fills the nodes and sources arrays of struct pmbind_args. Either may be NULL. */
int memid_policy_describe(const struct memid_target *target, const struct memid_policy *policy,
			  s32 __user *nodes, u32 __user *sources)
{
	unsigned int i;

	for (i = 0; i < policy->nr_ids; i++) {
		const struct memid *id = policy->ids[i];
		u32 source = memid_online(id) ? memid_source_of(id)->kind : MEMID_SOURCE_WHOLE_NODE;
		s32 node = memid_target_can_use(target, id) && !memid_is_device(id) ? id->nid : -1;

		if ((nodes && put_user(node, nodes + i)) ||
		    (sources && put_user(source, sources + i)))
			return -EFAULT;
	}
	return 0;
}
