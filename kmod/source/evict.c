// SPDX-License-Identifier: GPL-2.0
/* Brings pages of a pool back to RAM: one when a CPU touches it, and all when the pool goes. */
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/device.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "../mm/migrate.h"
#include "../mm/pagewalk.h"
#include "pool.h"

#define DRAIN_PAUSE_MS	30U
#define MAX_PAUSE_MS	1000U
#define PATIENCE	(30 * HZ)

/* Returning 0 with the page still on the device makes the CPU fault again. */
vm_fault_t memid_evict_page(struct vm_fault *vmf)
{
	unsigned long src = 0, dst = 0;
	struct migrate_vma migrate = {
		.vma = vmf->vma,
		.start = vmf->address,
		.end = vmf->address + PAGE_SIZE,
		.src = &src,
		.dst = &dst,
		.pgmap_owner = MEMID_PAGEMAP_OWNER,
		.flags = MIGRATE_VMA_SELECT_DEVICE_PRIVATE,
		.fault_page = vmf->page,
	};
	struct page *new = alloc_page_vma(GFP_HIGHUSER_MOVABLE, vmf->vma, vmf->address);
	bool unreadable;

	if (!new)
		return VM_FAULT_OOM;
	if (migrate_vma_setup(&migrate)) {
		put_page(new);
		return VM_FAULT_SIGBUS;
	}

	dst = memid_migrate_to(new, src);
	unreadable = !dst && (src & MIGRATE_PFN_MIGRATE) && migrate_pfn_to_page(src);
	if (!dst)
		put_page(new);
	migrate_vma_pages(&migrate);
	migrate_vma_finalize(&migrate);
	return unreadable ? VM_FAULT_SIGBUS : 0;
}

/* Where a fault would have put it, but rather anywhere than by an OOM kill. */
static struct page *alloc_replacement(struct vm_area_struct *vma, unsigned long addr, int nid)
{
	const gfp_t gfp = GFP_HIGHUSER_MOVABLE & ~__GFP_HARDWALL;

	return alloc_page_vma(gfp | __GFP_NORETRY | __GFP_NOWARN, vma, addr) ?:
	       alloc_pages_node(nid, gfp, 0);
}

/* Tries one run of the pool's pages at or above @addr. Returns where to go on, or 0 at the end. */
static unsigned long evict_run(struct memid_pool *pool, struct memid_run *run,
			       struct mm_struct *mm, unsigned long addr)
{
	struct vm_area_struct *vma = find_vma(mm, addr);
	unsigned int i, nr;

	if (!vma)
		return 0;
	if (!vma_is_anonymous(vma) || !vma->anon_vma)
		return vma->vm_end;

	addr = max(addr, vma->vm_start);
	nr = memid_find_frames(mm, &addr, vma->vm_end, pool->devmem.first_pfn, pool->nr_pages);
	for (i = 0; i < nr; i++) {
		run->pages[i] = alloc_replacement(vma, addr + i * PAGE_SIZE, pool->id->nid);
		if (!run->pages[i])
			break;
	}
	if (i)
		memid_migrate(run, vma, addr, i, false);
	while (i--)
		if (run->pages[i])
			put_page(run->pages[i]);
	return addr + nr * PAGE_SIZE;
}

static void evict_from(struct memid_pool *pool, struct memid_run *run, struct mm_struct *mm,
		       bool patient)
{
	unsigned long addr = 0;

	do {
		if (patient)
			mmap_read_lock(mm);
		else if (!memid_lock_briefly(mm))
			return;
		addr = evict_run(pool, run, mm, addr);
		mmap_read_unlock(mm);
		cond_resched();
	} while (addr && READ_ONCE(pool->nr_used));
}

static long drain_cpu(void *unused)
{
	memid_drain_page_batches();
	return 0;
}

/* A page that was locked can stay in a CPU's batch after its last mapping has gone. */
static void drain_all_cpus(void)
{
	int cpu;

	for_each_online_cpu(cpu) {
		cpus_read_lock();
		if (cpu_online(cpu))
			work_on_cpu(cpu, drain_cpu, NULL);
		cpus_read_unlock();
	}
}

/* The address space of the next process whose pid is above *@nr, or NULL. Put it. */
static struct mm_struct *get_next_mm(int *nr)
{
	struct mm_struct *mm = NULL;
	struct task_struct *task;
	struct pid *pid;

	rcu_read_lock();
	while (!mm && (pid = find_ge_pid(*nr + 1, &init_pid_ns))) {
		*nr = pid_nr(pid);
		task = pid_task(pid, PIDTYPE_PID);
		/* The other threads stand in only for a leader that has exited. */
		if (task && (thread_group_leader(task) || !READ_ONCE(task->group_leader->mm)))
			mm = get_task_mm(task);
	}
	rcu_read_unlock();
	return mm;
}

/*
 * Empties @pool, which is closed. There is no giving up: its memory is about to go.
 *
 * migrate_device_range() would save the walk through all processes. But it holds
 * nothing that keeps a page's anon_vma, which an exit can then free under it.
 */
void memid_evict_all(struct memid_pool *pool)
{
	unsigned long complain_at = jiffies + PATIENCE;
	struct memid_run *run = NULL;
	unsigned int pause_ms = 0;
	struct mm_struct *mm;
	int nr;

	while (READ_ONCE(pool->nr_used)) {
		if (time_after(jiffies, complain_at)) {
			dev_warn(pool->id->provider, "id %u still has %lu pages that cannot move\n",
				 pool->id->number, READ_ONCE(pool->nr_used));
			complain_at = jiffies + PATIENCE;
		}
		if (pause_ms >= DRAIN_PAUSE_MS)
			drain_all_cpus();
		msleep(pause_ms);
		pause_ms = min(2 * pause_ms + 1, MAX_PAUSE_MS);

		run = run ?: kvmalloc(sizeof(*run), GFP_KERNEL);
		if (!run)
			continue;
		run->devices_only = true;

		/* At first, a process that is stuck must not hold up the rest. */
		for (nr = 0; READ_ONCE(pool->nr_used) && (mm = get_next_mm(&nr)); mmput(mm))
			evict_from(pool, run, mm, pause_ms == MAX_PAUSE_MS);
	}
	kvfree(run);
}
