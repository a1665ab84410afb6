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
 * The caller's own holds no references. One from memid_target_get() holds @task and @mm.
 */
struct memid_target {
	struct task_struct *task;
	struct mm_struct *mm;
	kuid_t quota_uid;
	struct memid_mm_state *state;
};

void memid_target_of_caller(struct memid_target *target);
int memid_target_get(struct memid_target *target, pid_t tid, int pagemap);
void memid_target_put(struct memid_target *target);
bool memid_target_allows(const struct memid_target *target, const struct memid *id);
int memid_target_node(const struct memid_target *target);
void memid_target_defer_balancing(const struct memid_target *target, unsigned long delay);

/* Whether @target may have pages of @id now. */
static inline bool memid_target_can_use(const struct memid_target *target, const struct memid *id)
{
	return memid_online(id) && memid_target_allows(target, id);
}

#endif
