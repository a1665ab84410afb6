/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_SCAN_H
#define MEMID_SCAN_H

#include <linux/mmu_notifier.h>

/* Pages handled under one hold of mmap_lock. A batch is aligned to its size. */
#define MEMID_BATCH_PAGES	512UL
#define MEMID_BATCH_SIZE	(MEMID_BATCH_PAGES << PAGE_SHIFT)

/* What a scan gives in place of a frame number. */
#define MEMID_PFN_ABSENT	0UL
#define MEMID_PFN_ZERO		(-1UL)
#define MEMID_PFN_SWAPPED	(-2UL)
#define MEMID_PFN_CHANGING	(-3UL)	/* resident, but being faulted or migrated just now */
#define MEMID_PFN_UNKNOWN	(-4UL)	/* resident, but not on a frame that can be told */

/**
 * struct memid_scan - a snapshot of where a batch of the caller's pages lies
 * @notifier: needed by hmm_range_fault()
 * @seq: likewise
 * @vma: the mapping that holds the batch, valid while mmap_lock is
 * @start: the address of the batch
 * @nr: its length in pages
 * @huge: whether one page table entry maps all of it
 * @pfns: a frame number or MEMID_PFN_* for each page. No reference is held, so
 *	a frame may have a new use by the time that it is looked at.
 */
struct memid_scan {
	struct mmu_interval_notifier notifier;
	unsigned long seq;
	struct vm_area_struct *vma;
	unsigned long start;
	unsigned int nr;
	bool huge;
	unsigned long pfns[MEMID_BATCH_PAGES];
};

/*
 * Registering a notifier fails on any pending signal. EINTR would tell the
 * caller that its binding stands, so handle the signal and start again.
 */
static inline int memid_restartable(int err)
{
	return err == -EINTR ? -ERESTARTNOINTR : err;
}

bool memid_range_mapped(struct mm_struct *mm, unsigned long start, unsigned long end);
int memid_scan_open(struct memid_scan *scan, unsigned long start, unsigned long end);
void memid_scan_close(struct memid_scan *scan);
int memid_scan_batch(struct memid_scan *scan, unsigned long start, unsigned long end);

#endif
