/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between the kernels that the module supports. Kbuild includes this ahead of
 * each source file, after the MEMID_HAS_* macros of the probes in conftest.c.
 */
#ifndef MEMID_COMPAT_H
#define MEMID_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/highmem.h>
#include <linux/memremap.h>
#include <linux/mm.h>
#include <linux/swap.h>
#include <linux/swapops.h>

#ifdef MEMID_HAS_FOLIO_BATCH_H
#include <linux/folio_batch.h>
#else
#include <linux/pagevec.h>
#endif

#ifdef MEMID_HAS_PLAIN_UEVENT
#define memid_uevent_const
#else
#define memid_uevent_const const
#endif

/* MODULE_IMPORT_NS() wants a string on some kernels, and makes one on others. */
#define MEMID_IMPORT_NS(name) MODULE_INFO(import_ns, #name)

#ifndef alloc_pages_bulk_node
#define alloc_pages_bulk_node alloc_pages_bulk_array_node
#endif

#ifndef MEMID_HAS_PAGE_PGMAP
#define page_pgmap(page) ((page)->pgmap)
#endif

#ifndef ACR_FLAGS_NONE
#define ACR_FLAGS_NONE MIGRATE_MOVABLE
#endif

#ifndef MEMID_HAS_PAGE_MOVABLE_OPS
#define page_has_movable_ops(page) __folio_test_movable(page_folio(page))
#endif

#ifdef MEMID_HAS_PAGEMAP_WITH_HINT
#define get_dev_pagemap(pfn) get_dev_pagemap(pfn, NULL)
#endif

#ifdef MEMID_HAS_PLAIN_PAGE_FLAGS
#define memid_page_flags(page) ((page)->flags)
#else
#define memid_page_flags(page) ((page)->flags.f)
#endif

/* Soft Reserved ranges have a resource tree of their own, or are in that of all memory. */
#ifdef MEMID_HAS_NO_SOFT_RESERVE_TREE
#define region_intersects_soft_reserve(start, size) \
	region_intersects(start, size, IORESOURCE_MEM, IORES_DESC_SOFT_RESERVED)
#endif

#ifdef MEMID_HAS_DEVICE_INIT_OF_PAGE
#define zone_device_page_init(page, ...) zone_device_page_init(page)
#endif

/* What the callback of a pagemap is given when one of its pages is freed. */
#ifdef MEMID_HAS_PAGE_FREE
#define folio_free			page_free
#define memid_freed			page
#define memid_freed_page(freed)		(freed)
#else
#define memid_freed			folio
#define memid_freed_page(freed)		(&(freed)->page)
#endif

/* Questions about a page table entry that is not present. */
#ifndef MEMID_HAS_SOFTLEAVES
#define memid_is_migration(pte)		is_migration_entry(pte_to_swp_entry(pte))
#define memid_is_device_private(pte)	is_device_private_entry(pte_to_swp_entry(pte))
#define memid_is_swap(pte)		(!non_swap_entry(pte_to_swp_entry(pte)))
#define memid_has_pfn(pte)		is_pfn_swap_entry(pte_to_swp_entry(pte))
#define memid_entry_pfn(pte)		swp_offset_pfn(pte_to_swp_entry(pte))
#else
#include <linux/leafops.h>

#define memid_is_migration(pte)		softleaf_is_migration(softleaf_from_pte(pte))
#define memid_is_device_private(pte)	softleaf_is_device_private(softleaf_from_pte(pte))
#define memid_is_swap(pte)		softleaf_is_swap(softleaf_from_pte(pte))
#define memid_has_pfn(pte)		softleaf_has_pfn(softleaf_from_pte(pte))
#define memid_entry_pfn(pte)		softleaf_to_pfn(softleaf_from_pte(pte))
#endif

/*
 * Whether migrate_vma moves a huge page whole. Kernels that have the flag for that but not yet
 * CONFIG_ARCH_HAS_PMD_SOFTLEAVES have never been tried, so there the page is split.
 */
#ifdef MEMID_HAS_NO_COMPOUND_MIGRATION
#define MEMID_MOVES_HUGE_PAGES		false
#define MEMID_SELECT_COMPOUND		0
#define MEMID_PFN_COMPOUND		0
#define memid_copy_huge_page(...)	(-EOPNOTSUPP)
#else
#define MEMID_MOVES_HUGE_PAGES \
	(IS_ENABLED(CONFIG_ARCH_HAS_PMD_SOFTLEAVES) && MEMID_BATCH_SIZE == PMD_SIZE)
#define MEMID_SELECT_COMPOUND		MIGRATE_VMA_SELECT_COMPOUND
#define MEMID_PFN_COMPOUND		MIGRATE_PFN_COMPOUND
#define memid_copy_huge_page(to, from)	folio_mc_copy(to, from)
#endif

#ifdef MEMID_HAS_NO_COPY_MC_HIGHPAGE
/* Returns the number of bytes that a machine check has kept it from copying. */
static inline int copy_mc_highpage(struct page *to, struct page *from)
{
#ifdef copy_mc_to_kernel
	return copy_mc_to_kernel(page_address(to), page_address(from), PAGE_SIZE);
#else
	copy_highpage(to, from);
	return 0;
#endif
}
#endif

/* Whether @page holds tags of arm64's Memory Tagging Extension. */
static inline bool memid_page_is_tagged(struct page *page)
{
#ifdef CONFIG_ARM64_MTE
	return test_bit(PG_mte_tagged, &memid_page_flags(page));
#else
	return false;
#endif
}

/* Drains this CPU's folio batches, which releasing an empty batch does as a side effect. */
static inline void memid_drain_page_batches(void)
{
#ifndef MEMID_HAS_FOLIO_BATCH_RELEASE
	__pagevec_release(&(struct pagevec){});
#else
	__folio_batch_release(&(struct folio_batch){});
#endif
}

/* The caller holds a reference to @folio, which contains @page. */
static inline bool memid_mapped_shared(struct folio *folio, struct page *page)
{
#if defined(MEMID_HAS_MAYBE_MAPPED_SHARED)
	return folio_maybe_mapped_shared(folio);
#elif defined(MEMID_HAS_LIKELY_MAPPED_SHARED)
	return folio_likely_mapped_shared(folio);
#else
	return page_mapcount(page) > 1;
#endif
}

/* The remote form, because the local one obeys the thread's protection keys. */
static inline long memid_get_user_page(struct mm_struct *mm, unsigned long addr,
				       unsigned int flags, struct page **page)
{
#ifdef MEMID_HAS_GUP_WITH_VMAS
	return get_user_pages_remote(mm, addr, 1, flags, page, NULL, NULL);
#else
	return get_user_pages_remote(mm, addr, 1, flags, page, NULL);
#endif
}

#endif
