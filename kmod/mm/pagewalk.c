// SPDX-License-Identifier: GPL-2.0
/*
 * Reads page tables directly. No exported call tells a hole from a page that is
 * swapped out, being migrated or on a device that CPUs cannot reach, sees into an
 * unreadable mapping, or answers for a huge page in one step.
 *
 * This file only reads, and holds no page, so an answer may be stale at once. mmap_lock
 * keeps the upper tables of a mapped address from being freed, and RCU the PTE table.
 * None of this is for hugetlb mappings, whose tables follow other rules.
 */
#include "pagewalk.h"

/*
 * Returns the PMD entry for @addr, or NULL if it has no table. *@span receives the size of the
 * address range for which the answer holds, or 0 for a PUD leaf, which only a driver maps.
 */
static pmd_t *memid_find_pmd_span(struct mm_struct *mm, unsigned long addr, unsigned long *span)
{
	pgd_t *pgd = pgd_offset(mm, addr);
	pud_t *entry, pud;
	p4d_t *p4d;

	*span = P4D_SIZE;
	if (!pgd_present(READ_ONCE(*pgd)))
		return NULL;
	p4d = p4d_offset(pgd, addr);
	if (!p4d_present(READ_ONCE(*p4d)))
		return NULL;

	*span = PUD_SIZE;
	entry = pud_offset(p4d, addr);
	pud = READ_ONCE(*entry);
	if (!pud_present(pud))
		return NULL;
	if (pud_leaf(pud)) {
		*span = 0;
		return NULL;
	}

	*span = PMD_SIZE;
	return pmd_offset(entry, addr);
}

pmd_t *memid_find_pmd(struct mm_struct *mm, unsigned long addr)
{
	unsigned long span;

	return memid_find_pmd_span(mm, addr, &span);
}

static pmd_t memid_read_pmd_span(struct mm_struct *mm, unsigned long addr, unsigned long *span)
{
	pmd_t *entry = memid_find_pmd_span(mm, addr, span);

	return entry ? READ_ONCE(*entry) : __pmd(0);
}

static pmd_t memid_read_pmd(struct mm_struct *mm, unsigned long addr)
{
	unsigned long span;

	return memid_read_pmd_span(mm, addr, &span);
}

static unsigned long memid_decode_pte(pte_t pte)
{
	/* That includes PROT_NONE and NUMA hinting entries. */
	if (pte_present(pte)) {
		if (is_zero_pfn(pte_pfn(pte)))
			return MEMID_PFN_ZERO;
		return pte_special(pte) ? MEMID_PFN_UNKNOWN : pte_pfn(pte);
	}

	if (pte_none(pte))
		return MEMID_PFN_ABSENT;
	if (memid_is_migration(pte))
		return MEMID_PFN_CHANGING;
	if (memid_is_device_private(pte))
		return memid_entry_pfn(pte);
	if (memid_has_pfn(pte))
		return MEMID_PFN_UNKNOWN;
	return memid_is_swap(pte) ? MEMID_PFN_SWAPPED : MEMID_PFN_ABSENT;
}

/*
 * Takes the PTE lock, because an entry is briefly none while it is being replaced. Returns
 * whether it saw a migration entry.
 */
static bool memid_read_ptes(struct memid_scan *scan, pmd_t pmd)
{
	spinlock_t *lock = pte_lockptr(scan->mm, &pmd);	/* the PTE lock */
	pte_t *ptes = pte_offset_kernel(&pmd, scan->start);
	unsigned long *pfns = scan->pfns;
	unsigned int i, nr = scan->nr;
	bool changing = false;

	/* A batch never spans two tables. */
	BUILD_BUG_ON(MEMID_BATCH_SIZE > PMD_SIZE);

	spin_lock(lock);
	for (i = 0; i < nr; i++) {
		pfns[i] = memid_decode_pte(ptep_get(ptes + i));
		changing |= pfns[i] == MEMID_PFN_CHANGING;
	}
	spin_unlock(lock);
	return changing;
}

/*
 * The pfn of the huge zero page is not exported. But it is the only page in an anonymous
 * mapping that is not PageAnon().
 */
static bool memid_is_huge_zero_page(struct vm_area_struct *vma, unsigned long addr)
{
	struct page *page;
	bool zero;

	if (!vma_is_anonymous(vma) ||
	    memid_get_user_page(vma->vm_mm, addr, FOLL_NOFAULT | FOLL_FORCE, &page) != 1)
		return false;
	zero = !PageAnon(page);
	put_page(page);
	return zero;
}

/* Fills in @scan for its range. Returns whether any page is under migration. */
bool memid_read_entries(struct memid_scan *scan)
{
	unsigned long span;
	bool changing;
	pmd_t pmd;

	rcu_read_lock();
	pmd = memid_read_pmd_span(scan->mm, scan->start, &span);
	scan->uniform = !pmd_present(pmd) || pmd_leaf(pmd);
	changing = !scan->uniform && memid_read_ptes(scan, pmd);
	rcu_read_unlock();

	scan->huge = false;
	if (!scan->uniform)
		return changing;

	if (pmd_none(pmd)) {
		scan->pfns[0] = span ? MEMID_PFN_ABSENT : MEMID_PFN_UNKNOWN;
	} else if (!pmd_present(pmd)) {
		scan->pfns[0] = MEMID_PFN_CHANGING;
	} else if (!pmd_write(pmd) && memid_is_huge_zero_page(scan->vma, scan->start)) {
		scan->pfns[0] = MEMID_PFN_ZERO;
	} else {
		scan->pfns[0] = pmd_pfn(pmd) + PHYS_PFN(scan->start & ~PMD_MASK);
		scan->huge = true;
	}
	return scan->pfns[0] == MEMID_PFN_CHANGING;
}

static bool memid_pte_maps_range(pmd_t pmd, unsigned long addr, unsigned long first_pfn,
				 unsigned long nr_pages)
{
	pte_t pte = ptep_get(pte_offset_kernel(&pmd, addr));

	if (pte_present(pte))
		return pte_pfn(pte) - first_pfn < nr_pages;
	return !pte_none(pte) && memid_is_device_private(pte) &&
	       memid_entry_pfn(pte) - first_pfn < nr_pages;
}

/*
 * Looks, in one batch from *@addr on, for a run of PTEs that map frames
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
	pmd = memid_read_pmd_span(mm, *addr, &span);
	if (!pmd_present(pmd) || pmd_leaf(pmd)) {
		*addr = min(end, ALIGN(*addr + 1, span ?: PUD_SIZE));
	} else {
		end = min(end, ALIGN(*addr + 1, MEMID_BATCH_SIZE));
		while (*addr < end && !memid_pte_maps_range(pmd, *addr, first_pfn, nr_pages))
			*addr += PAGE_SIZE;
		while (*addr + nr * PAGE_SIZE < end &&
		       memid_pte_maps_range(pmd, *addr + nr * PAGE_SIZE, first_pfn, nr_pages))
			nr++;
	}
	rcu_read_unlock();
	return nr;
}

/* Whether someone else is migrating the huge page at @addr, or holds its lock. */
bool memid_huge_page_busy(struct mm_struct *mm, unsigned long addr)
{
	pmd_t pmd = memid_read_pmd(mm, addr);

	if (pmd_none(pmd))
		return false;
	return !pmd_present(pmd) || (pmd_trans_huge(pmd) && PageLocked(pmd_page(pmd)));
}
