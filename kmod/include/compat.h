/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module needs from the kernel, and every difference between the
 * kernels that it supports. Kbuild includes this ahead of each source file.
 */
#ifndef MEMID_COMPAT_H
#define MEMID_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "memoryids needs Linux 6.1 or later"
#endif

/* The pitfalls of migrate_vma change from release to release, without any compile error. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(7, 4, 0) && !defined(MEMORYIDS_UNTESTED)
#error "memoryids supports Linux up to 7.3; to try this kernel anyway, pass MEMORYIDS_UNTESTED=1"
#endif

#if !defined(CONFIG_64BIT) || !defined(CONFIG_NUMA) || !defined(CONFIG_MEMORY_HOTPLUG)
#error "memoryids needs a 64-bit kernel with CONFIG_NUMA and CONFIG_MEMORY_HOTPLUG"
#endif

#if !defined(CONFIG_DEVICE_MIGRATION) || !defined(CONFIG_HMM_MIRROR) || \
	!defined(CONFIG_MMU_NOTIFIER)
#error "memoryids needs CONFIG_DEVICE_MIGRATION, CONFIG_HMM_MIRROR and CONFIG_MMU_NOTIFIER"
#endif

#ifndef CONFIG_CONTIG_ALLOC
#error "memoryids needs CONFIG_CONTIG_ALLOC, which CONFIG_COMPACTION brings"
#endif

#include <linux/memremap.h>
#include <linux/mm.h>
#include <linux/swap.h>
#include <linux/swapops.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 1, 0)
#include <linux/pagevec.h>
#else
#include <linux/folio_batch.h>
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define memid_uevent_const
#else
#define memid_uevent_const const
#endif

/* Whether migrate_vma takes a page out of the swap cache so that it can go to a device. */
#define MEMID_FREES_SWAP_CACHE (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 6, 0))

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define MEMID_IMPORT_NS(name) MODULE_IMPORT_NS(name)
#else
#define MEMID_IMPORT_NS(name) MODULE_IMPORT_NS(#name)
#endif

#ifndef alloc_pages_bulk_node
#define alloc_pages_bulk_node alloc_pages_bulk_array_node
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
#define page_pgmap(page) ((page)->pgmap)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define ACR_FLAGS_NONE MIGRATE_MOVABLE
#define page_has_movable_ops(page) __folio_test_movable(page_folio(page))
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define get_dev_pagemap(pfn) get_dev_pagemap(pfn, NULL)
#define memid_page_flags(page) ((page)->flags)
#else
#define memid_page_flags(page) ((page)->flags.f)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 19, 0)
#define zone_device_page_init(page, ...) zone_device_page_init(page)

/* What the callback of a pagemap is given when one of its pages is freed. */
#define folio_free			page_free
#define memid_freed			page
#define memid_freed_page(freed)		(freed)

/* Questions about a page table entry that is not present. */
#define memid_is_migration(pte)		is_migration_entry(pte_to_swp_entry(pte))
#define memid_is_device_private(pte)	is_device_private_entry(pte_to_swp_entry(pte))
#define memid_is_swap(pte)		(!non_swap_entry(pte_to_swp_entry(pte)))
#define memid_has_pfn(pte)		is_pfn_swap_entry(pte_to_swp_entry(pte))
#define memid_entry_pfn(pte)		swp_offset_pfn(pte_to_swp_entry(pte))
#else
#include <linux/leafops.h>

#define memid_freed			folio
#define memid_freed_page(freed)		(&(freed)->page)

#define memid_is_migration(pte)		softleaf_is_migration(softleaf_from_pte(pte))
#define memid_is_device_private(pte)	softleaf_is_device_private(softleaf_from_pte(pte))
#define memid_is_swap(pte)		softleaf_is_swap(softleaf_from_pte(pte))
#define memid_has_pfn(pte)		softleaf_has_pfn(softleaf_from_pte(pte))
#define memid_entry_pfn(pte)		softleaf_to_pfn(softleaf_from_pte(pte))
#endif

/* Whether migrate_vma moves a huge page whole. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 3, 0)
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

/* Drains this CPU's folio batches, which releasing an empty batch does as a side effect. */
static inline void memid_drain_page_batches(void)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0)
	__pagevec_release(&(struct pagevec){});
#else
	__folio_batch_release(&(struct folio_batch){});
#endif
}

/* The caller holds a reference to @folio, which contains @page. */
static inline bool memid_mapped_shared(struct folio *folio, struct page *page)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
	return page_mapcount(page) > 1;
#elif LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
	return folio_likely_mapped_shared(folio);
#else
	return folio_maybe_mapped_shared(folio);
#endif
}

/* The remote form, because the local one obeys the thread's protection keys. */
static inline long memid_get_user_page(struct mm_struct *mm, unsigned long addr,
				       unsigned int flags, struct page **page)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 5, 0)
	return get_user_pages_remote(mm, addr, 1, flags, page, NULL, NULL);
#else
	return get_user_pages_remote(mm, addr, 1, flags, page, NULL);
#endif
}

#endif
