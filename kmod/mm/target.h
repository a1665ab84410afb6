/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_TARGET_H
#define MEMID_TARGET_H

#include <linux/sched.h>
#include <linux/uidgid.h>

#include "../id/id.h"

/**
 * struct memid_target - the address space that is being placed
 * @task: a thread of it, whose cpuset, affinity and node apply
 * @mm: the address space
 * @quota_uid: the user whose quota its pages of a pool count against
 * @state: its bindings, once binding.c has looked them up
 *
 * It holds no references. Whoever makes one keeps @task and @mm alive while it is in use.
 */
struct memid_target {
	struct task_struct *task;
	struct mm_struct *mm;
	kuid_t quota_uid;
	struct memid_mm_state *state;
};

void memid_target_of_caller(struct memid_target *target);
bool memid_target_allows(const struct memid_target *target, const struct memid *id);
int memid_target_node(const struct memid_target *target);
unsigned long memid_target_faults(const struct memid_target *target);

/* Whether @target may have pages of @id now. */
static inline bool memid_target_can_use(const struct memid_target *target, const struct memid *id)
{
	return memid_online(id) && memid_target_allows(target, id);
}

#endif
