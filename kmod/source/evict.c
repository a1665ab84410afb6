// SPDX-License-Identifier: GPL-2.0
/* Migrates pages of a pool to RAM: one on a CPU fault, and all when the pool is unregistered. */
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
#define WARN_INTERVAL	(30 * HZ)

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

	memid_migrate_to(new, src, &dst);
	unreadable = !dst && (src & MIGRATE_PFN_MIGRATE) && migrate_pfn_to_page(src);
	if (!dst)
		put_page(new);
	migrate_vma_pages(&migrate);
	migrate_vma_finalize(&migrate);
	return unreadable ? VM_FAULT_SIGBUS : 0;
}

/* Allocates by the VMA's policy as a fault would, but falls back to any node before OOM. */
static struct page *memid_evict_alloc_page(struct vm_area_struct *vma, unsigned long addr, int nid)
{
	const gfp_t gfp = GFP_HIGHUSER_MOVABLE & ~__GFP_HARDWALL;

	return alloc_page_vma(gfp | __GFP_NORETRY | __GFP_NOWARN, vma, addr) ?:
	       alloc_pages_node(nid, gfp, 0);
}

/* A run with room for a whole batch. */
struct eviction {
	struct memid_run run;
	struct page *pages[MEMID_BATCH_PAGES];
	unsigned long src[MEMID_RUN_ENTRIES * MEMID_BATCH_PAGES];
	unsigned long dst[MEMID_RUN_ENTRIES * MEMID_BATCH_PAGES];
};

/* For the caller to kvfree(), or NULL. */
static struct eviction *memid_eviction_new(void)
{
	struct eviction *eviction = kvmalloc(sizeof(*eviction), GFP_KERNEL);

	if (!eviction)
		return NULL;
	eviction->run = (struct memid_run){
		.pages = eviction->pages,
		.devices_only = true,
		.src = eviction->src,
		.dst = eviction->dst,
	};
	return eviction;
}

/* Tries one run of the pool's pages at or above @addr. Returns where to go on, or 0 at the end. */
static unsigned long memid_evict_run(struct memid_pool *pool, struct memid_run *run,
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
		run->pages[i] = memid_evict_alloc_page(vma, addr + i * PAGE_SIZE, pool->id->nid);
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

static void memid_evict_mm(struct memid_pool *pool, struct memid_run *run, struct mm_struct *mm,
			   bool wait)
{
	unsigned long addr = 0;

	do {
		if (wait)
			mmap_read_lock(mm);
		else if (!memid_mmap_trylock(mm))
			return;
		addr = memid_evict_run(pool, run, mm, addr);
		mmap_read_unlock(mm);
		cond_resched();
	} while (addr && READ_ONCE(pool->nr_used));
}

static long memid_evict_drain_cpu(void *unused)
{
	memid_drain_page_batches();
	return 0;
}

/* An mlocked page can stay in a per-CPU folio batch after its last mapping has gone. */
static void memid_evict_drain_all_cpus(void)
{
	int cpu;

	for_each_online_cpu(cpu) {
		cpus_read_lock();
		if (cpu_online(cpu))
			work_on_cpu(cpu, memid_evict_drain_cpu, NULL);
		cpus_read_unlock();
	}
}

/* The address space of the next process whose pid is above *@nr, or NULL. The caller puts it. */
static struct mm_struct *memid_evict_next_mm(int *nr)
{
	struct mm_struct *mm = NULL;
	struct task_struct *task;
	struct pid *pid;

	rcu_read_lock();
	while (!mm && (pid = find_ge_pid(*nr + 1, &init_pid_ns))) {
		*nr = pid_nr(pid);
		task = pid_task(pid, PIDTYPE_PID);
		/* Use another thread only if the group leader has exited. */
		if (task && (thread_group_leader(task) || !READ_ONCE(task->group_leader->mm)))
			mm = get_task_mm(task);
	}
	rcu_read_unlock();
	return mm;
}

/*
 * Empties @pool, which takes no more allocations. It retries for ever, because the memory is
 * about to go away.
 *
 * migrate_device_range() would save the walk through all processes. But it does not pin a
 * page's anon_vma, which an exiting process can then free under it.
 */
void memid_evict_all(struct memid_pool *pool)
{
	unsigned long warn_at = jiffies + WARN_INTERVAL;
	struct eviction *eviction = NULL;
	unsigned int pause_ms = 0;
	struct mm_struct *mm;
	int nr;

	while (READ_ONCE(pool->nr_used)) {
		if (time_after(jiffies, warn_at)) {
			dev_warn(pool->id->provider, "id %u still has %lu pages that cannot move\n",
				 pool->id->number, READ_ONCE(pool->nr_used));
			warn_at = jiffies + WARN_INTERVAL;
		}
		if (pause_ms >= DRAIN_PAUSE_MS)
			memid_evict_drain_all_cpus();
		msleep(pause_ms);
		pause_ms = min(2 * pause_ms + 1, MAX_PAUSE_MS);

		eviction = eviction ?: memid_eviction_new();
		if (!eviction)
			continue;

		/* The early rounds skip a contended mmap_lock, so that it delays nobody else. */
		for (nr = 0; READ_ONCE(pool->nr_used) && (mm = memid_evict_next_mm(&nr)); mmput(mm))
			memid_evict_mm(pool, &eviction->run, mm, pause_ms == MAX_PAUSE_MS);
	}
	kvfree(eviction);
}
