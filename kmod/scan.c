// SPDX-License-Identifier: GPL-2.0
/* Reads where the caller's pages lie, without faulting any in. */
#include <linux/delay.h>
#include <linux/hmm.h>
#include <linux/hugetlb_inline.h>
#include <linux/memory_hotplug.h>
#include <linux/sched/signal.h>

#include "entry.h"
#include "scan.h"

/* How long to wait for somebody else's migration to end. */
#define SETTLE_TRIES	20
#define SETTLE_US	500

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

/*
 * A snapshot mirrors nothing, so it need not be told when it goes stale. If it
 * were, a thread that kept changing the range could make it retry for ever.
 */
static bool ignore_change(struct mmu_interval_notifier *notifier,
			  const struct mmu_notifier_range *range, unsigned long seq)
{
	return true;
}

static const struct mmu_interval_notifier_ops scan_ops = {
	.invalidate = ignore_change,
};

int memid_scan_open(struct memid_scan *scan, unsigned long start, unsigned long end)
{
	int err = mmu_interval_notifier_insert(&scan->notifier, current->mm, start, end - start,
					       &scan_ops);

	if (!err)
		scan->seq = mmu_interval_read_begin(&scan->notifier);
	return memid_restartable(err);
}

void memid_scan_close(struct memid_scan *scan)
{
	mmu_interval_notifier_remove(&scan->notifier);
}

/*
 * Looks at one page with a reference held, which is slower than hmm but also
 * sees into unreadable mappings and recognises the huge zero page.
 */
static unsigned long probe(struct vm_area_struct *vma, unsigned long addr)
{
	struct page *page;
	unsigned long pfn;

	if (memid_get_user_page(vma->vm_mm, addr, FOLL_NOFAULT | FOLL_FORCE, &page) != 1)
		return MEMID_PFN_ABSENT;

	pfn = page_to_pfn(page);
	if (is_zero_pfn(pfn) || (vma_is_anonymous(vma) && !PageAnon(page)))
		pfn = MEMID_PFN_ZERO;
	put_page(page);
	return pfn;
}

static void fill(struct memid_scan *scan, unsigned long pfn)
{
	unsigned int i;

	for (i = 0; i < scan->nr; i++)
		scan->pfns[i] = pfn;
}

static void scan_unreadable(struct memid_scan *scan)
{
	unsigned int i;

	/* On older kernels, probing a hugetlb page would fault it in. */
	if (is_vm_hugetlb_page(scan->vma)) {
		fill(scan, MEMID_PFN_UNKNOWN);
		return;
	}

	/* Reserved address space can be vast, so probe only where there is a page. */
	fill(scan, MEMID_PFN_ABSENT);
	if (!memid_explain_holes(scan))
		return;
	for (i = 0; i < scan->nr; i++)
		if (scan->pfns[i] == MEMID_PFN_CHANGING)
			scan->pfns[i] = probe(scan->vma, scan->start + i * PAGE_SIZE);
}

static unsigned long decode(struct vm_area_struct *vma, unsigned long entry)
{
	/* A NUMA hinting entry is not HMM_PFN_VALID, but has its frame number. */
	unsigned long pfn = entry & ~HMM_PFN_FLAGS;

	if (entry & HMM_PFN_ERROR)
		return MEMID_PFN_UNKNOWN;
	/* For an empty hugetlb entry, hmm counts up from frame 0. */
	if (is_vm_hugetlb_page(vma) && !(entry & HMM_PFN_VALID))
		return MEMID_PFN_ABSENT;
	return is_zero_pfn(pfn) ? MEMID_PFN_ZERO : pfn;
}

/* Whether the first and last frames are the two ends of a stretch of one large page. */
static bool one_large_page(const struct memid_scan *scan)
{
	struct page *page = pfn_to_online_page(scan->pfns[0]);

	return page && PageCompound(page) &&
	       scan->pfns[scan->nr - 1] == scan->pfns[0] + scan->nr - 1;
}

static int scan_readable(struct memid_scan *scan)
{
	struct hmm_range range = {
		.notifier = &scan->notifier,
		.notifier_seq = scan->seq,
		.start = scan->start,
		.end = scan->start + scan->nr * PAGE_SIZE,
		.hmm_pfns = scan->pfns,
	};
	unsigned long first;
	unsigned int i;
	int err;

	err = hmm_range_fault(&range);
	if (err)
		return err;

	first = scan->pfns[0];
	for (i = 0; i < scan->nr; i++)
		scan->pfns[i] = decode(scan->vma, scan->pfns[i]);

	/* hmm gives no order for a hinting entry, so judge that by its frames. */
	scan->huge = first & HMM_PFN_VALID ? hmm_pfn_to_map_order(first) : one_large_page(scan);
	if (scan->huge && vma_is_anonymous(scan->vma) &&
	    probe(scan->vma, scan->start) == MEMID_PFN_ZERO) {
		scan->huge = false;
		fill(scan, MEMID_PFN_ZERO);
	}
	return 0;
}

static int scan_once(struct memid_scan *scan)
{
	int err = 0;

	scan->huge = false;
	if (scan->vma->vm_flags & (VM_IO | VM_PFNMAP))
		fill(scan, MEMID_PFN_UNKNOWN);
	else if (scan->vma->vm_flags & VM_READ)
		err = scan_readable(scan);
	else
		scan_unreadable(scan);
	return err;
}

/*
 * Scans from @start to the end of its batch, of its mapping or to @end,
 * whichever comes first. The caller holds mmap_lock.
 */
int memid_scan_batch(struct memid_scan *scan, unsigned long start, unsigned long end)
{
	unsigned int tries;
	int err;

	scan->vma = vma_lookup(current->mm, start);
	if (!scan->vma)
		return -EFAULT;

	end = min3(end, scan->vma->vm_end, ALIGN(start + 1, MEMID_BATCH_SIZE));
	scan->start = start;
	scan->nr = (end - start) >> PAGE_SHIFT;

	for (tries = 0; ; tries++) {
		err = scan_once(scan);
		if (err || is_vm_hugetlb_page(scan->vma) || !memid_explain_holes(scan) ||
		    tries == SETTLE_TRIES)
			return err;
		if (fatal_signal_pending(current))
			return -EINTR;
		usleep_range(SETTLE_US, 2 * SETTLE_US);
	}
}
