// SPDX-License-Identifier: GPL-2.0
/* What placement needs to know about the process whose pages it places. */
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <linux/sched/mm.h>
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

static bool memid_is_pagemap(const struct file *file)
{
	return (file->f_mode & FMODE_READ) && file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
	       !strcmp(file->f_path.dentry->d_name.name, "pagemap");
}

/*
 * No ptrace check is exported, but opening a pagemap makes one. The caller's descriptor proves
 * nothing: someone else may have opened it, or the process may have changed its user since.
 * So this opens the file again, with the caller's present credentials.
 */
static struct file *memid_reopen_pagemap(int fd)
{
	const struct cred *cred = current_cred();
	struct file *file, *again;

	/* That check goes by the file system ids, and the one of move_pages(2) by the real ones. */
	if ((!uid_eq(cred->fsuid, cred->uid) || !gid_eq(cred->fsgid, cred->gid)) &&
	    !capable(CAP_SYS_PTRACE))
		return ERR_PTR(-EPERM);

	file = fget(fd);
	if (!file)
		return ERR_PTR(-EBADF);
	again = memid_is_pagemap(file) ? dentry_open(&file->f_path, O_RDONLY, cred) :
					 ERR_PTR(-EBADF);
	fput(file);
	return again == ERR_PTR(-EACCES) ? ERR_PTR(-EPERM) : again;
}

/* Takes a reference to the address space of the target's task, if it is that of @pagemap. */
static int memid_target_get_mm(struct memid_target *target, const struct file *pagemap)
{
	/* An exec replaces the mm before the credentials, so these are the ones of that mm. */
	rcu_read_lock();
	target->quota_uid = memid_quota_uid(__task_cred(target->task));
	rcu_read_unlock();

	/* An open pagemap holds the mm that was checked. The pointer is only compared. */
	target->mm = get_task_mm(target->task);
	if (target->mm && target->mm == pagemap->private_data)
		return 0;
	if (target->mm)
		mmput(target->mm);
	return -ESRCH;
}

/* Makes @target the process of thread @tid, as struct memid_process describes. */
int memid_target_get(struct memid_target *target, pid_t tid, int pagemap)
{
	struct file *file = memid_reopen_pagemap(pagemap);
	int err;

	if (IS_ERR(file))
		return PTR_ERR(file);

	rcu_read_lock();
	*target = (struct memid_target){ .task = get_pid_task(find_vpid(tid), PIDTYPE_PID) };
	rcu_read_unlock();

	err = target->task ? memid_target_get_mm(target, file) : -ESRCH;
	if (err && target->task)
		put_task_struct(target->task);
	fput(file);
	return err;
}

void memid_target_put(struct memid_target *target)
{
	mmput(target->mm);
	put_task_struct(target->task);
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

/* The scanner reads this time without a lock too. */
void memid_target_defer_balancing(const struct memid_target *target, unsigned long delay)
{
#ifdef CONFIG_NUMA_BALANCING
	WRITE_ONCE(target->mm->numa_next_scan, jiffies + delay);
#endif
}
