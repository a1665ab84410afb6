// SPDX-License-Identifier: GPL-2.0
/* Reads and clears the accessed bits of the pages that one probe names. */
#include <linux/hugetlb_inline.h>
#include <linux/memory_hotplug.h>
#include <linux/page_idle.h>

#include "../include/accessed.h"
#include "pagewalk.h"
#include "probe.h"

/* Two flags are set before the count of marks starts, and that has at most two bits. */
#define MAX_MARKS 5

/**
 * struct walk - one probe, cut down to its mapping
 * @vma: the mapping
 * @addr: the first page
 * @nr: how many pages
 * @stride: the distance between them, in pages
 * @action: MEMORYIDS_SAMPLE_F_CLEAR, or MEMORYIDS_SAMPLE_F_READ and MEMORYIDS_SAMPLE_F_ORDERS
 * @results: a byte for each page
 */
struct walk {
	struct vm_area_struct *vma;
	unsigned long addr;
	unsigned int nr;
	unsigned int stride;
	unsigned int action;
	u8 *results;
};

/*
 * One set bit makes reclaim spare a page, and one mark does not. It takes two to get onto the
 * active list, and the multi-generational LRU goes by whether its count of marks is full.
 */
static void memid_probe_mark_accessed(struct folio *folio)
{
	unsigned int marks = 1;
	unsigned long flags;

	folio_mark_accessed(folio);
	do {
		folio_mark_accessed(folio);
		flags = READ_ONCE(memid_page_flags(&folio->page));
	} while ((flags & LRU_GEN_MASK) && (~flags & LRU_REFS_MASK) && ++marks < MAX_MARKS);
}

/*
 * Reclaim goes by the accessed bit too, so the folio takes over what the bit said. The page table
 * lock keeps the page mapped. A device's page is on no LRU list, and is not online.
 */
static void memid_probe_tell_reclaim(unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn);
	struct folio *folio = page ? page_folio(page) : NULL;

	if (!folio)
		return;

	if (IS_ENABLED(CONFIG_PAGE_IDLE_FLAG)) {
		if (!folio_test_young(folio))
			folio_set_young(folio);
		if (folio_test_idle(folio))
			folio_clear_idle(folio);
	} else {
		memid_probe_mark_accessed(folio);
	}
}

static u8 memid_probe_order(unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn);

	/* Another part of the folio may be unmapped and split meanwhile, so this is a hint. */
	return page ? compound_order(compound_head(page)) & MEMID_SAMPLE_ORDER_MASK : 0;
}

static void memid_probe_pte(const struct walk *walk, pte_t *entry, unsigned int i)
{
	pte_t pte = ptep_get(entry);

	if (!pte_present(pte) || pte_special(pte))
		return;

	if (walk->action & MEMORYIDS_SAMPLE_F_READ) {
		walk->results[i] = pte_young(pte) ? MEMID_SAMPLE_ACCESSED : 0;
		if (walk->action & MEMORYIDS_SAMPLE_F_ORDERS)
			walk->results[i] |= memid_probe_order(pte_pfn(pte));
	} else if (pte_young(pte)) {
		memid_probe_tell_reclaim(pte_pfn(pte));
		memid_pte_clear_young(walk->vma, walk->addr + PFN_PHYS(i * walk->stride), entry);
	}
}

static bool memid_is_same_table(pmd_t now, pmd_t before)
{
	return pmd_present(now) && !pmd_leaf(now) && pmd_page(now) == pmd_page(before);
}

/* RCU keeps the table from being freed, but it may have been taken out before the lock is had. */
static void memid_probe_ptes(const struct walk *walk, pmd_t *entry, pmd_t pmd)
{
	spinlock_t *lock = pte_lockptr(walk->vma->vm_mm, &pmd);	/* the PTE lock */
	pte_t *ptes = pte_offset_kernel(&pmd, walk->addr);
	unsigned int i;

	spin_lock(lock);
	if (memid_is_same_table(READ_ONCE(*entry), pmd))
		for (i = 0; i < walk->nr; i++)
			memid_probe_pte(walk, ptes + i * walk->stride, i);
	spin_unlock(lock);
}

static void memid_probe_huge_page(const struct walk *walk, pmd_t *entry)
{
	spinlock_t *lock = pmd_lock(walk->vma->vm_mm, entry);	/* the PMD lock */
	pmd_t pmd = READ_ONCE(*entry);
	bool is_huge = pmd_present(pmd) && pmd_trans_huge(pmd);

	if (is_huge && (walk->action & MEMORYIDS_SAMPLE_F_READ)) {
		memset(walk->results,
		       MEMID_SAMPLE_HUGE | (pmd_young(pmd) ? MEMID_SAMPLE_ACCESSED : 0), walk->nr);
	} else if (is_huge && pmd_young(pmd)) {
		memid_probe_tell_reclaim(pmd_pfn(pmd));
		memid_pmd_clear_young(walk->vma, walk->addr & PMD_MASK, entry);
	}
	spin_unlock(lock);
}

/*
 * Does @action to the pages of @probe that lie in @vma, which contains the first. The probe
 * has been checked, and the caller holds mmap_lock. Other pages keep their results.
 */
void memid_probe_pages(struct vm_area_struct *vma, const struct memid_probe *probe,
		       unsigned int action, u8 *results)
{
	unsigned long within = DIV_ROUND_UP(PHYS_PFN(vma->vm_end - probe->addr), probe->stride);
	struct walk walk = {
		.vma = vma,
		.addr = probe->addr,
		.nr = min_t(unsigned long, probe->nr, within),
		.stride = probe->stride,
		.action = action,
		.results = results,
	};
	pmd_t *entry, pmd;

	/* The page tables of hugetlb can be shared, under locks that a module cannot take. */
	if (is_vm_hugetlb_page(vma) || (vma->vm_flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP)) ||
	    vma_is_dax(vma))
		return;

	rcu_read_lock();
	entry = memid_find_pmd(vma->vm_mm, walk.addr);
	pmd = entry ? READ_ONCE(*entry) : __pmd(0);
	if (pmd_present(pmd) && pmd_leaf(pmd))
		memid_probe_huge_page(&walk, entry);
	else if (pmd_present(pmd))
		memid_probe_ptes(&walk, entry, pmd);
	rcu_read_unlock();
}
