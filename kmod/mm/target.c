// SPDX-License-Identifier: GPL-2.0
/* What placement needs to know about the process whose pages it places. */
#include <linux/cred.h>
#include <linux/sched/signal.h>
#include <linux/topology.h>
#include <linux/user_namespace.h>

#include "target.h"

/* One user can own many uids in a user namespace, so charge the owner of the outermost one. */
static kuid_t memid_quota_uid(const struct cred *cred)
{
	struct user_namespace *ns = cred->user_ns;
	kuid_t uid = cred->uid;

	for (; ns->parent; ns = ns->parent)
		uid = ns->owner;
	return uid;
}

void memid_target_of_caller(struct memid_target *target)
{
	*target = (struct memid_target){
		.task = current,
		.mm = current->mm,
		.quota_uid = memid_quota_uid(current_cred()),
	};
}

/*
 * Whether the target's cpuset allows @id. A cpuset cannot name a node without RAM, so a device
 * on such a node is always allowed.
 */
bool memid_target_allows(const struct memid_target *target, const struct memid *id)
{
	if (!node_state(id->nid, N_MEMORY))
		return memid_is_device(id);
#ifdef CONFIG_CPUSETS
	return node_isset(id->nid, target->task->mems_allowed);
#else
	return true;
#endif
}

/* The node of the CPU that the target last ran on. */
int memid_target_node(const struct memid_target *target)
{
	return cpu_to_node(task_cpu(target->task));
}

/* The page faults that all threads of the process have ever had. */
unsigned long memid_target_faults(const struct memid_target *target)
{
	unsigned long faults = target->task->signal->min_flt + target->task->signal->maj_flt;
	struct task_struct *thread;

	rcu_read_lock();
	for_each_thread(target->task, thread)
		faults += thread->min_flt + thread->maj_flt;
	rcu_read_unlock();
	return faults;
}
