// SPDX-License-Identifier: GPL-2.0
/* Reads where a process's pages lie, without faulting any in. */
#include <linux/delay.h>
#include <linux/hmm.h>
#include <linux/hugetlb_inline.h>
#include <linux/sched/signal.h>

#include "pagewalk.h"
#include "scan.h"

/* How long to wait for somebody else's migration to end. */
#define SETTLE_TRIES	20
#define SETTLE_US	500

#define LOCK_TRIES	200
#define LOCK_PAUSE_US	100

bool memid_range_mapped(struct mm_struct *mm, unsigned long start, unsigned long end)
{
	VMA_ITERATOR(vmi, mm, start);
	struct vm_area_struct *vma;

	for_each_vma_range(vmi, vma, end) {
		if (vma->vm_start > start)
			return false;
		start = vma->vm_end;
	}
	return start >= end;
}

/* Polls for mmap_lock, for reading, for some tens of milliseconds. Returns whether it got it. */
bool memid_mmap_trylock(struct mm_struct *mm)
{
	unsigned int tries = 0;

	while (!mmap_read_trylock(mm)) {
		if (++tries == LOCK_TRIES)
			return false;
		usleep_range(LOCK_PAUSE_US, 2 * LOCK_PAUSE_US);
	}
	return true;
}

/*
 * hmm_range_fault() needs a notifier, but a snapshot may go stale. If this advanced the
 * sequence number, a thread that kept changing the range could make the scan retry for ever.
 */
static bool memid_scan_invalidate(struct mmu_interval_notifier *notifier,
				  const struct mmu_notifier_range *range, unsigned long seq)
{
	return true;
}

static const struct mmu_interval_notifier_ops scan_ops = {
	.invalidate = memid_scan_invalidate,
};

/* @pfns has room for the longest batch that will be scanned. */
void memid_scan_open(struct memid_scan *scan, struct mm_struct *mm, unsigned long *pfns,
		     bool nowait)
{
	*scan = (struct memid_scan){ .mm = mm, .nowait = nowait, .pfns = pfns };
}

void memid_scan_close(struct memid_scan *scan)
{
	if (scan->watching)
		mmu_interval_notifier_remove(&scan->notifier);
}

/* Takes mmap_lock for reading, ready to scan at @addr. A failure leaves it unlocked. */
int memid_scan_lock(struct memid_scan *scan, unsigned long addr)
{
	int err;

	for (;;) {
		if (scan->nowait)
			err = memid_mmap_trylock(scan->mm) ? 0 : -ETIMEDOUT;
		else
			err = mmap_read_lock_killable(scan->mm);
		if (err)
			return err;
		scan->vma = vma_lookup(scan->mm, addr);
		if (scan->vma && (scan->watching || !is_vm_hugetlb_page(scan->vma)))
			return 0;
		mmap_read_unlock(scan->mm);
		if (!scan->vma)
			return -EFAULT;
		if (scan->nowait)
			return -EAGAIN;

		err = mmu_interval_notifier_insert(&scan->notifier, scan->mm, addr, PAGE_SIZE,
						   &scan_ops);
		if (err)
			return memid_restartable(err);
		scan->seq = mmu_interval_read_begin(&scan->notifier);
		scan->watching = true;
	}
}

static void memid_scan_set_uniform(struct memid_scan *scan, unsigned long pfn)
{
	scan->uniform = true;
	scan->huge = false;
	scan->pfns[0] = pfn;
}

/* The tables of hugetlb can be shared and freed by rules of their own, so leave them to hmm. */
static int memid_scan_hugetlb(struct memid_scan *scan)
{
	struct hmm_range range = {
		.notifier = &scan->notifier,
		.notifier_seq = scan->seq,
		.start = scan->start,
		.end = memid_scan_address(scan, scan->nr),
		.hmm_pfns = scan->pfns,
	};
	unsigned int i;
	int err;

	if (!(scan->vma->vm_flags & VM_READ)) {
		memid_scan_set_uniform(scan, MEMID_PFN_UNKNOWN);
		return 0;
	}

	err = hmm_range_fault(&range);
	if (err)
		return err;

	scan->uniform = false;
	scan->huge = false;
	for (i = 0; i < scan->nr; i++) {
		unsigned long entry = scan->pfns[i];

		/* For an empty entry, hmm counts up from frame 0. */
		if (entry & HMM_PFN_VALID)
			scan->pfns[i] = entry & ~HMM_PFN_FLAGS;
		else if (entry & HMM_PFN_ERROR)
			scan->pfns[i] = MEMID_PFN_UNKNOWN;
		else
			scan->pfns[i] = MEMID_PFN_ABSENT;
	}
	return 0;
}

/*
 * Scans from @start to the end of its batch, of its mapping or to @end, whichever
 * comes first. The caller holds mmap_lock, and @scan->vma contains @start.
 */
int memid_scan_batch(struct memid_scan *scan, unsigned long start, unsigned long end)
{
	unsigned int tries;

	end = min3(end, scan->vma->vm_end, ALIGN(start + 1, MEMID_BATCH_SIZE));
	scan->start = start;
	scan->nr = (end - start) >> PAGE_SHIFT;

	if (is_vm_hugetlb_page(scan->vma))
		return memid_scan_hugetlb(scan);
	if (scan->vma->vm_flags & (VM_IO | VM_PFNMAP)) {
		memid_scan_set_uniform(scan, MEMID_PFN_UNKNOWN);
		return 0;
	}

	for (tries = 0; memid_read_entries(scan) && tries < SETTLE_TRIES; tries++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		usleep_range(SETTLE_US, 2 * SETTLE_US);
	}
	return 0;
}

/*
 * Returns the length of a run of pages from @first on that all lie on *@id, or,
 * where that is NULL, are all in the same state.
 */
unsigned int memid_scan_run(struct memid_scan *scan, unsigned int first, struct memid **id)
{
	unsigned long pfn = memid_scan_pfn(scan, first), start = pfn, nr_frames = 1;
	unsigned int i = first + 1;

	*id = pfn == MEMID_PFN_ABSENT ? NULL : memid_of_pfn(pfn, &scan->span);
	if (*id) {
		start = max(scan->span.start, MEMID_PFN_ABSENT + 1);
		nr_frames = scan->span.end - start;
	}

	if (scan->huge)
		return min_t(unsigned long, scan->nr - first, start + nr_frames - pfn);
	if (scan->uniform)
		return scan->nr - first;

	while (i < scan->nr && scan->pfns[i] - start < nr_frames)
		i++;
	return i - first;
}
