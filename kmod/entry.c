// SPDX-License-Identifier: GPL-2.0
/*
 * The little that has to be read from page tables directly, because no exported
 * call tells a hole from a page that is swapped out, being migrated
 * or on a device that CPUs cannot reach.
 *
 * It only reads, as fast GUP does, so an answer may be stale at once. mmap_lock
 * keeps the upper tables of a mapped address, and RCU the last one. None of
 * this is for hugetlb mappings, whose tables follow other rules.
 */
#include "entry.h"

/* *@span receives the size of the address range for which the answer holds. */
static pmd_t read_pmd_span(struct mm_struct *mm, unsigned long addr, unsigned long *span)
{
	pgd_t *pgd = pgd_offset(mm, addr);
	p4d_t *p4d;
	pud_t pud;

	*span = P4D_SIZE;
	if (!pgd_present(READ_ONCE(*pgd)))
		return __pmd(0);
	p4d = p4d_offset(pgd, addr);
	if (!p4d_present(READ_ONCE(*p4d)))
		return __pmd(0);

	*span = PUD_SIZE;
	pud = READ_ONCE(*pud_offset(p4d, addr));
	if (!pud_present(pud) || pud_leaf(pud))
		return __pmd(0);

	*span = PMD_SIZE;
	return READ_ONCE(*pmd_offset(&pud, addr));
}

static pmd_t read_pmd(struct mm_struct *mm, unsigned long addr)
{
	unsigned long span;

	return read_pmd_span(mm, addr, &span);
}

static unsigned long explain_hole(pmd_t pmd, unsigned long addr)
{
	pte_t pte;

	if (pmd_none(pmd))
		return MEMID_PFN_ABSENT;
	if (!pmd_present(pmd) || pmd_leaf(pmd))
		return MEMID_PFN_CHANGING;

	pte = ptep_get(pte_offset_kernel(&pmd, addr));
	if (pte_none(pte))
		return MEMID_PFN_ABSENT;
	if (pte_present(pte))
		return MEMID_PFN_CHANGING;

	if (memid_is_migration(pte))
		return MEMID_PFN_CHANGING;
	if (memid_is_device_private(pte))
		return memid_entry_pfn(pte);
	if (memid_has_pfn(pte))
		return MEMID_PFN_UNKNOWN;
	return memid_is_swap(pte) ? MEMID_PFN_SWAPPED : MEMID_PFN_ABSENT;
}

/* Corrects those pages of @scan that only look absent. Returns whether any is changing. */
bool memid_explain_holes(struct memid_scan *scan)
{
	bool changing = false;
	unsigned int i;
	pmd_t pmd;

	/* A batch never spans two tables. */
	BUILD_BUG_ON(MEMID_BATCH_SIZE > PMD_SIZE);

	rcu_read_lock();
	pmd = read_pmd(scan->vma->vm_mm, scan->start);
	for (i = 0; i < scan->nr; i++) {
		if (scan->pfns[i] != MEMID_PFN_ABSENT)
			continue;
		scan->pfns[i] = explain_hole(pmd, scan->start + i * PAGE_SIZE);
		changing |= scan->pfns[i] == MEMID_PFN_CHANGING;
	}
	rcu_read_unlock();
	return changing;
}

static bool maps_frame_in(pmd_t pmd, unsigned long addr, unsigned long first_pfn,
			  unsigned long nr_pages)
{
	pte_t pte = ptep_get(pte_offset_kernel(&pmd, addr));

	if (pte_present(pte))
		return pte_pfn(pte) - first_pfn < nr_pages;
	return !pte_none(pte) && memid_is_device_private(pte) &&
	       memid_entry_pfn(pte) - first_pfn < nr_pages;
}

/*
 * Looks, in one batch from *@addr on, for a run of small entries that map frames
 * of the given range. Returns its length in pages and moves *@addr to it, or
 * returns 0 and moves *@addr past what it has ruled out.
 */
unsigned int memid_find_frames(struct mm_struct *mm, unsigned long *addr, unsigned long end,
			       unsigned long first_pfn, unsigned long nr_pages)
{
	unsigned int nr = 0;
	unsigned long span;
	pmd_t pmd;

	rcu_read_lock();
	pmd = read_pmd_span(mm, *addr, &span);
	if (!pmd_present(pmd) || pmd_leaf(pmd)) {
		*addr = min(end, ALIGN(*addr + 1, span));
	} else {
		end = min(end, ALIGN(*addr + 1, MEMID_BATCH_SIZE));
		while (*addr < end && !maps_frame_in(pmd, *addr, first_pfn, nr_pages))
			*addr += PAGE_SIZE;
		while (*addr + nr * PAGE_SIZE < end &&
		       maps_frame_in(pmd, *addr + nr * PAGE_SIZE, first_pfn, nr_pages))
			nr++;
	}
	rcu_read_unlock();
	return nr;
}

/* Whether someone else is migrating the huge page at @addr, or holds its lock. */
bool memid_huge_page_busy(struct mm_struct *mm, unsigned long addr)
{
	pmd_t pmd = read_pmd(mm, addr);

	if (pmd_none(pmd))
		return false;
	return !pmd_present(pmd) || (pmd_trans_huge(pmd) && PageLocked(pmd_page(pmd)));
}
