// SPDX-License-Identifier: GPL-2.0
/* Describes an address space: a range as extents, and a mapping's advice. */
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/userfaultfd_k.h>

#include "../mm/migrate.h"
#include "query.h"

/* A query for runs looks only this far ahead, since its answer ages while the caller acts on it. */
#define RUNS_LOOKAHEAD	SZ_1G

/* The stride at which pages are sampled for being part of a large folio. */
#define LARGE_STRIDE	32

/**
 * struct query - the state of one call
 * @start: where the range starts
 * @end: where it ends
 * @extents: the caller's array
 * @max_extents: its length
 * @nr_extents: how much of it is filled
 * @open: the extent that is still growing
 * @scan: the current batch
 * @pfns: its frames
 */
struct query {
	unsigned long start;
	unsigned long end;
	struct memid_extent __user *extents;
	u32 max_extents;
	u32 nr_extents;
	struct memid_extent open;
	struct memid_scan scan;
	unsigned long pfns[MEMID_BATCH_PAGES];
};

/* Describes a run of the batch from its @i-th page on. */
static struct memid_extent memid_query_describe(struct memid_scan *scan, unsigned int i)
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

static bool memid_query_is_full(const struct query *query)
{
	return query->nr_extents == query->max_extents;
}

static int memid_query_close_extent(struct query *query)
{
	if (!query->open.len || memid_query_is_full(query))
		return 0;
	if (copy_to_user(&query->extents[query->nr_extents++], &query->open, sizeof(query->open)))
		return -EFAULT;
	return 0;
}

/* Runs without mmap_lock, because writing to the caller's array may fault. */
static int memid_query_add_extent(struct query *query, const struct memid_extent *extent)
{
	struct memid_extent *open = &query->open;
	int err;

	if (open->len && open->state == extent->state && open->id == extent->id &&
	    open->kind == extent->kind) {
		open->len += extent->len;
		return 0;
	}
	err = memid_query_close_extent(query);
	*open = *extent;
	return err;
}

/*
 * This and memid_query_add_run() add what lies at *@addr, advance *@addr past it, and release
 * mmap_lock.
 */
static int memid_query_add_batch(struct query *query, unsigned long *addr)
{
	int err = memid_scan_batch(&query->scan, *addr, query->end);
	struct memid_extent extent;
	unsigned int i;

	memid_scan_unlock(&query->scan);
	for (i = 0; i < query->scan.nr && !err; i += PHYS_PFN(extent.len)) {
		extent = memid_query_describe(&query->scan, i);
		err = memid_query_add_extent(query, &extent);
	}
	*addr += PFN_PHYS(query->scan.nr);
	return err;
}

static u32 memid_query_vma_kind(struct vm_area_struct *vma)
{
	u32 flags = (vma->vm_flags & VM_HUGEPAGE ? MEMID_KIND_F_HUGE_ADVICE : 0) |
		    (userfaultfd_armed(vma) ? MEMID_KIND_F_USERFAULTFD : 0);

	switch (memid_vma_skip_reason(vma)) {
	case MEMID_MOVABLE:
		return flags | MEMID_KIND_BASE;
	case PMBIND_LEFT_FILE:
		return flags | MEMID_KIND_FILE;
	case PMBIND_LEFT_HUGETLB:
		return flags | MEMID_KIND_HUGETLB;
	case PMBIND_LEFT_KSM:
		return flags | MEMID_KIND_KSM;
	default:
		return flags | MEMID_KIND_SPECIAL;
	}
}

/* For a batch of private anonymous memory. */
static u32 memid_query_batch_kind(const struct query *query)
{
	const struct memid_scan *scan = &query->scan;
	bool whole = memid_scan_in_whole_pmd(scan, query->start, query->end);
	unsigned int i;

	if (scan->huge)
		return whole ? MEMID_KIND_HUGE : MEMID_KIND_BASE;
	if (scan->uniform) {
		whole &= scan->pfns[0] == MEMID_PFN_ABSENT && memid_vma_populatable(scan->vma) &&
			 !(scan->vma->vm_flags & VM_NOHUGEPAGE);
		return whole ? MEMID_KIND_EMPTY : MEMID_KIND_BASE;
	}

	for (i = 0; i < scan->nr; i += LARGE_STRIDE)
		if (memid_page_is_large(scan, i))
			return MEMID_KIND_LARGE;
	return memid_page_is_large(scan, scan->nr - 1) ? MEMID_KIND_LARGE : MEMID_KIND_BASE;
}

static int memid_query_add_run(struct query *query, unsigned long *addr)
{
	struct memid_scan *scan = &query->scan;
	struct memid_extent first, run = {
		.addr = *addr,
		.len = min(query->end, scan->vma->vm_end) - *addr,
		.state = MEMID_UNKNOWN,
		.id = -1,
		.node = -1,
		.kind = memid_query_vma_kind(scan->vma),
	};
	bool anonymous = (run.kind & MEMID_KIND_MASK) == MEMID_KIND_BASE;
	int err = anonymous ? memid_scan_batch(scan, *addr, query->end) : 0;

	if (anonymous && !err) {
		run.len = PFN_PHYS(scan->nr);
		run.kind |= memid_query_batch_kind(query);
		first = memid_query_describe(scan, 0);
		first.kind = run.kind;
		if (first.len == run.len)
			run = first;
	}
	memid_scan_unlock(scan);
	*addr += run.len;
	return err ?: memid_query_add_extent(query, &run);
}

static int memid_query_range(struct query *query, bool runs)
{
	unsigned long addr = query->start;
	int err;

	while (addr < query->end && !memid_query_is_full(query)) {
		err = fatal_signal_pending(current) ? -EINTR : memid_scan_lock(&query->scan, addr);
		err = err ?: runs ? memid_query_add_run(query, &addr) :
				    memid_query_add_batch(query, &addr);
		if (err)
			return err;
		if (runs && addr - query->start >= RUNS_LOOKAHEAD && IS_ALIGNED(addr, PMD_SIZE))
			break;
		cond_resched();
	}
	return memid_query_close_extent(query);
}

/* Returns the number of extents filled for [@start, @end), which is not empty. */
long memid_where(const struct memid_target *target, unsigned long start, unsigned long end,
		 bool runs, struct memid_extent __user *extents, u32 max_extents)
{
	struct query *query = kvmalloc(sizeof(*query), GFP_KERNEL_ACCOUNT);
	long ret;

	if (!query)
		return -ENOMEM;
	memset(query, 0, offsetof(struct query, scan));
	query->start = start;
	query->end = end;
	query->extents = extents;
	query->max_extents = max_extents;

	memid_scan_open(&query->scan, target->mm, query->pfns, false);
	ret = memid_query_range(query, runs) ?: (long)query->nr_extents;
	memid_scan_close(&query->scan);
	kvfree(query);
	return ret;
}

/* Gives the MEMORYIDS_ADVICE_* of the mapping at @addr, and the bytes from there to its end. */
int memid_advice(const struct memid_target *target, unsigned long addr, u64 *len, u64 *advice)
{
	struct vm_area_struct *vma;

	if (mmap_read_lock_killable(target->mm))
		return -EINTR;

	vma = vma_lookup(target->mm, addr);
	if (vma) {
		*len = vma->vm_end - addr;
		*advice = MEMORYIDS_ADVICE_NONE;
		if (vma->vm_flags & VM_HUGEPAGE)
			*advice = MEMORYIDS_ADVICE_HUGE;
		if (vma->vm_flags & VM_NOHUGEPAGE)
			*advice = MEMORYIDS_ADVICE_NOHUGE;
	}
	mmap_read_unlock(target->mm);
	return vma ? 0 : -EFAULT;
}
