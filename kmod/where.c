// SPDX-License-Identifier: GPL-2.0
/* Describes the caller's address space: a range as extents, and a mapping's advice. */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "id.h"
#include "scan.h"
#include "where.h"

/**
 * struct query - the state of one call
 * @extents: the caller's array
 * @max_extents: its length
 * @nr_extents: how much of it is filled
 * @open: the extent that is still growing
 * @scan: the current batch
 */
struct query {
	struct memid_extent __user *extents;
	u32 max_extents;
	u32 nr_extents;
	struct memid_extent open;
	struct memid_scan scan;
};

/* Describes a run of the batch from its @i-th page on. */
static struct memid_extent describe(struct memid_scan *scan, unsigned int i)
{
	struct memid_extent run = { .addr = memid_scan_address(scan, i), .id = -1, .node = -1 };
	struct memid *id;

	run.len = PFN_PHYS(memid_scan_run(scan, i, &id));
	switch (memid_scan_pfn(scan, i)) {
	case MEMID_PFN_ABSENT:
		run.state = MEMID_ABSENT;
		return run;
	case MEMID_PFN_ZERO:
		run.state = MEMID_ZERO;
		return run;
	case MEMID_PFN_SWAPPED:
		run.state = MEMID_SWAPPED;
		return run;
	}

	run.state = id ? MEMID_RESIDENT : MEMID_UNKNOWN;
	if (id) {
		run.id = id->number;
		run.node = id->nid;
	}
	return run;
}

static bool is_full(const struct query *query)
{
	return query->nr_extents == query->max_extents;
}

static int close_extent(struct query *query)
{
	if (!query->open.len || is_full(query))
		return 0;
	if (copy_to_user(&query->extents[query->nr_extents++], &query->open, sizeof(query->open)))
		return -EFAULT;
	return 0;
}

/* Runs without mmap_lock, because writing to the caller's array may fault. */
static int add_batch(struct query *query)
{
	struct memid_extent run, *open = &query->open;
	unsigned int i;
	int err = 0;

	for (i = 0; i < query->scan.nr && !err; i += PHYS_PFN(run.len)) {
		run = describe(&query->scan, i);
		if (open->len && open->state == run.state && open->id == run.id) {
			open->len += run.len;
		} else {
			err = close_extent(query);
			*open = run;
		}
	}
	return err;
}

static int describe_range(struct query *query, unsigned long addr, unsigned long end)
{
	int err;

	while (addr < end && !is_full(query)) {
		err = fatal_signal_pending(current) ? -EINTR : memid_scan_lock(&query->scan, addr);
		if (err)
			return err;
		err = memid_scan_batch(&query->scan, addr, end);
		mmap_read_unlock(current->mm);

		err = err ?: add_batch(query);
		if (err)
			return err;
		addr += query->scan.nr * PAGE_SIZE;
		cond_resched();
	}
	return close_extent(query);
}

/* Returns the number of extents filled for [@start, @end), which is not empty. */
long memid_where(unsigned long start, unsigned long end, struct memid_extent __user *extents,
		 u32 max_extents)
{
	struct query *query = kvzalloc(sizeof(*query), GFP_KERNEL_ACCOUNT);
	long ret;

	if (!query)
		return -ENOMEM;
	query->extents = extents;
	query->max_extents = max_extents;

	memid_scan_open(&query->scan, current->mm);
	ret = describe_range(query, start, end) ?: (long)query->nr_extents;
	memid_scan_close(&query->scan);
	kvfree(query);
	return ret;
}

/* Gives the MEMORYIDS_ADVICE_* of the mapping at @addr, and the bytes from there to its end. */
int memid_advice(unsigned long addr, u64 *len, u64 *advice)
{
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(current->mm))
		return -EINTR;

	vma = vma_lookup(current->mm, addr);
	if (vma) {
		*len = vma->vm_end - addr;
		*advice = MEMORYIDS_ADVICE_NONE;
		if (vma->vm_flags & VM_HUGEPAGE)
			*advice = MEMORYIDS_ADVICE_HUGE;
		if (vma->vm_flags & VM_NOHUGEPAGE)
			*advice = MEMORYIDS_ADVICE_NOHUGE;
	}
	mmap_read_unlock(current->mm);
	return vma ? 0 : -EFAULT;
}
