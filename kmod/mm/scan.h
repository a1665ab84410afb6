/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_SCAN_H
#define MEMID_SCAN_H

#include <linux/memoryids.h>
#include <linux/mmu_notifier.h>

#include "../id/id.h"

/* Pages handled under one hold of mmap_lock. A batch is aligned to its size. */
#define MEMID_BATCH_SIZE	((unsigned long)PMBIND_STRIPE_BYTES)
#define MEMID_BATCH_PAGES	(MEMID_BATCH_SIZE >> PAGE_SHIFT)

/* What a scan gives in place of a frame number. */
#define MEMID_PFN_ABSENT	0UL
#define MEMID_PFN_ZERO		(-1UL)
#define MEMID_PFN_SWAPPED	(-2UL)
#define MEMID_PFN_CHANGING	(-3UL)	/* resident, but being migrated just now */
#define MEMID_PFN_UNKNOWN	(-4UL)	/* resident, but the frame is not known */

/**
 * struct memid_scan - a snapshot of where a batch of a process's pages lies
 * @mm: the address space
 * @nowait: whether to fail rather than wait long for mmap_lock
 * @watching: whether the next two are set up, as they are from the first hugetlb page on
 * @notifier: needed by hmm_range_fault()
 * @seq: likewise
 * @span: speeds up memid_of_pfn()
 * @vma: the mapping that holds the batch, valid while mmap_lock is
 * @start: the address of the batch
 * @nr: its length in pages
 * @uniform: whether one page table entry covers all of it. Only @pfns[0] is set then.
 * @huge: whether that entry maps a huge page
 * @pfns: a frame number or MEMID_PFN_* for each page. No reference is held, so
 *	a frame may have a new use by the time that it is looked at.
 */
struct memid_scan {
	struct mm_struct *mm;
	bool nowait;
	bool watching;
	struct mmu_interval_notifier notifier;
	unsigned long seq;
	struct memid_span span;
	struct vm_area_struct *vma;
	unsigned long start;
	unsigned int nr;
	bool uniform;
	bool huge;
	unsigned long *pfns;
};

static inline unsigned long memid_scan_pfn(const struct memid_scan *scan, unsigned int i)
{
	if (scan->uniform)
		return scan->pfns[0] + (scan->huge ? i : 0);
	return scan->pfns[i];
}

static inline unsigned long memid_scan_address(const struct memid_scan *scan, unsigned int i)
{
	return scan->start + i * PAGE_SIZE;
}

/* Whether the PMD range around the batch lies wholly in its VMA and in [@start, @end). */
static inline bool memid_scan_in_whole_pmd(const struct memid_scan *scan, unsigned long start,
					   unsigned long end)
{
	unsigned long pmd_start = scan->start & PMD_MASK;

	return pmd_start >= max(start, scan->vma->vm_start) &&
	       min(end, scan->vma->vm_end) - pmd_start >= PMD_SIZE;
}

static inline void memid_scan_unlock(struct memid_scan *scan)
{
	mmap_read_unlock(scan->mm);
}

/*
 * Registering a notifier fails on any pending signal. EINTR would tell the
 * caller that its binding stands, so handle the signal and start again.
 */
static inline int memid_restartable(int err)
{
	return err == -EINTR ? -ERESTARTNOINTR : err;
}

bool memid_range_mapped(struct mm_struct *mm, unsigned long start, unsigned long end);
bool memid_mmap_trylock(struct mm_struct *mm);
void memid_scan_open(struct memid_scan *scan, struct mm_struct *mm, unsigned long *pfns,
		     bool nowait);
void memid_scan_close(struct memid_scan *scan);
int memid_scan_lock(struct memid_scan *scan, unsigned long addr);
int memid_scan_batch(struct memid_scan *scan, unsigned long start, unsigned long end);
unsigned int memid_scan_run(struct memid_scan *scan, unsigned int first, struct memid **id);

#endif
