// SPDX-License-Identifier: GPL-2.0
/*
 * What the module needs from a kernel, and a probe for each form in which a kernel may offer it.
 * Vendors backport too much for a version number to tell. conftest.sh finds the probes that
 * compile, and compat.h acts on them.
 *
 * No form is inferred from the failure of another. The older form has a probe too, and so has the
 * absence of an optional feature. If none of them compiles, the end of this file says so.
 *
 * Warnings are off, so a probe must fail by an error. To some compilers a call of an undeclared
 * function is only a warning, but not if its name is in parentheses.
 */
#include <linux/device.h>
#include <linux/highmem.h>
#include <linux/ioport.h>
#include <linux/memremap.h>
#include <linux/migrate.h>
#include <linux/mm.h>
#include <linux/swap.h>
#include <linux/swapops.h>

#if __has_include("linux/folio_batch.h")
#include <linux/folio_batch.h>
#define FOLIO_BATCH_H 1
#else
#include <linux/pagevec.h>
#define PAGEVEC_H 1
#endif

#if __has_include("linux/leafops.h")
#include <linux/leafops.h>
#endif

#define PROBE(expression) \
	static void __PASTE(memid_conftest_, __LINE__)(void) { (void)(expression); }
#define CALL(name, ...)		PROBE((name)(__VA_ARGS__))
#define MEMBER(type, member)	PROBE(offsetof(type, member))
#define MEMBER_IS(type, member, wanted) \
	static_assert(__same_type(typeof_member(type, member), wanted))

#ifdef MEMID_HAS_COHERENT_DEVICES
PROBE(MIGRATE_VMA_SELECT_DEVICE_COHERENT)
#endif

#ifdef MEMID_HAS_FAULT_PAGE
MEMBER(struct migrate_vma, fault_page)
#endif

#ifdef MEMID_HAS_VMA_ITERATOR
PROBE(sizeof(struct vma_iterator))
#endif

#ifdef MEMID_HAS_FOLIO_BATCH_H
PROBE(FOLIO_BATCH_H)
#endif

#ifdef MEMID_HAS_PAGEVEC_H
PROBE(PAGEVEC_H)
#endif

#ifdef MEMID_HAS_CONST_UEVENT
MEMBER_IS(struct bus_type, uevent, int (*)(const struct device *, struct kobj_uevent_env *));
#endif

#ifdef MEMID_HAS_PLAIN_UEVENT
MEMBER_IS(struct bus_type, uevent, int (*)(struct device *, struct kobj_uevent_env *));
#endif

#ifdef MEMID_HAS_PAGE_PGMAP
CALL(page_pgmap, NULL)
#endif

#ifdef MEMID_HAS_PGMAP_IN_PAGE
MEMBER(struct page, pgmap)
#endif

#ifdef MEMID_HAS_PAGE_MOVABLE_OPS
CALL(page_has_movable_ops, NULL)
#endif

#ifdef MEMID_HAS_FOLIO_TEST_MOVABLE
CALL(__folio_test_movable, NULL)
#endif

#ifdef MEMID_HAS_PAGEMAP_BY_PFN
CALL(get_dev_pagemap, 0)
#endif

#ifdef MEMID_HAS_PAGEMAP_WITH_HINT
CALL(get_dev_pagemap, 0, NULL)
#endif

#ifdef MEMID_HAS_WRAPPED_PAGE_FLAGS
MEMBER_IS(struct page, flags.f, unsigned long);
#endif

#ifdef MEMID_HAS_PLAIN_PAGE_FLAGS
MEMBER_IS(struct page, flags, unsigned long);
#endif

#ifdef MEMID_HAS_DEVICE_INIT_WITH_ORDER
CALL(zone_device_page_init, NULL, NULL, 0)
#endif

#ifdef MEMID_HAS_DEVICE_INIT_OF_PAGE
CALL(zone_device_page_init, NULL)
#endif

#ifdef MEMID_HAS_FOLIO_FREE
MEMBER(struct dev_pagemap_ops, folio_free)
#endif

#ifdef MEMID_HAS_PAGE_FREE
MEMBER(struct dev_pagemap_ops, page_free)
#endif

#ifdef MEMID_HAS_SOFTLEAVES
PROBE(softleaf_from_pte)
#endif

#ifdef MEMID_HAS_SWP_OFFSET_PFN
PROBE(swp_offset_pfn)
#endif

#ifdef MEMID_HAS_FOLIO_BATCH_RELEASE
CALL(__folio_batch_release, NULL)
#endif

#ifdef MEMID_HAS_PAGEVEC_RELEASE
CALL(__pagevec_release, NULL)
#endif

#ifdef MEMID_HAS_MAYBE_MAPPED_SHARED
CALL(folio_maybe_mapped_shared, NULL)
#endif

#ifdef MEMID_HAS_LIKELY_MAPPED_SHARED
CALL(folio_likely_mapped_shared, NULL)
#endif

#ifdef MEMID_HAS_PAGE_MAPCOUNT
CALL(page_mapcount, NULL)
#endif

#ifdef MEMID_HAS_GUP_WITHOUT_VMAS
CALL(get_user_pages_remote, NULL, 0, 0, 0, NULL, NULL)
#endif

#ifdef MEMID_HAS_GUP_WITH_VMAS
CALL(get_user_pages_remote, NULL, 0, 0, 0, NULL, NULL, NULL)
#endif

#ifdef MEMID_HAS_COMPOUND_MIGRATION
PROBE(MIGRATE_VMA_SELECT_COMPOUND)
#endif

#ifdef MEMID_HAS_COPY_MC_HIGHPAGE
PROBE(copy_mc_highpage)
#endif

#ifdef MEMID_HAS_SOFT_RESERVE_TREE
CALL(region_intersects_soft_reserve, 0, 0)
#endif

/* A name can be declared anew only if the kernel lacks it. These must follow the probes for it. */
#ifdef MEMID_HAS_NO_COMPOUND_MIGRATION
enum { MIGRATE_VMA_SELECT_COMPOUND };
#endif

#ifdef MEMID_HAS_NO_COPY_MC_HIGHPAGE
enum { copy_mc_highpage };
#endif

#ifdef MEMID_HAS_NO_SOFT_RESERVE_TREE
enum { region_intersects_soft_reserve };
#endif

#if !defined(CONFIG_64BIT) || !defined(CONFIG_NUMA) || !defined(CONFIG_MEMORY_HOTPLUG)
#error "memoryids needs a 64-bit kernel with CONFIG_NUMA and CONFIG_MEMORY_HOTPLUG"
#elif !defined(CONFIG_DEVICE_MIGRATION)
#error "memoryids needs CONFIG_DEVICE_MIGRATION, which comes with ZONE_DEVICE and MIGRATION"
#elif !defined(CONFIG_HMM_MIRROR) || !defined(CONFIG_MMU_NOTIFIER)
#error "memoryids needs CONFIG_HMM_MIRROR and CONFIG_MMU_NOTIFIER"
#elif !defined(CONFIG_CONTIG_ALLOC)
#error "memoryids needs CONFIG_CONTIG_ALLOC, which comes with COMPACTION"
#elif !defined(MEMID_HAS_COHERENT_DEVICES)
#error "memoryids needs MIGRATE_VMA_SELECT_DEVICE_COHERENT, as in Linux 6.1"
#elif !defined(MEMID_HAS_FAULT_PAGE)
#error "memoryids needs fault_page in struct migrate_vma, as in Linux 6.1"
#elif !defined(MEMID_HAS_VMA_ITERATOR)
#error "memoryids needs struct vma_iterator, as in Linux 6.1"
#elif !defined(MEMID_HAS_FOLIO_BATCH_H) && !defined(MEMID_HAS_PAGEVEC_H)
#error "memoryids needs linux/folio_batch.h or linux/pagevec.h"
#elif !defined(MEMID_HAS_CONST_UEVENT) && !defined(MEMID_HAS_PLAIN_UEVENT)
#error "memoryids does not know this kernel's type of uevent in struct bus_type"
#elif !defined(MEMID_HAS_PAGE_PGMAP) && !defined(MEMID_HAS_PGMAP_IN_PAGE)
#error "memoryids needs page_pgmap(), or pgmap in struct page"
#elif !defined(MEMID_HAS_PAGE_MOVABLE_OPS) && !defined(MEMID_HAS_FOLIO_TEST_MOVABLE)
#error "memoryids needs page_has_movable_ops() or __folio_test_movable()"
#elif !defined(MEMID_HAS_PAGEMAP_BY_PFN) && !defined(MEMID_HAS_PAGEMAP_WITH_HINT)
#error "memoryids does not know this kernel's get_dev_pagemap()"
#elif !defined(MEMID_HAS_WRAPPED_PAGE_FLAGS) && !defined(MEMID_HAS_PLAIN_PAGE_FLAGS)
#error "memoryids does not know this kernel's type of flags in struct page"
#elif !defined(MEMID_HAS_DEVICE_INIT_WITH_ORDER) && !defined(MEMID_HAS_DEVICE_INIT_OF_PAGE)
#error "memoryids does not know this kernel's zone_device_page_init()"
#elif !defined(MEMID_HAS_FOLIO_FREE) && !defined(MEMID_HAS_PAGE_FREE)
#error "memoryids needs folio_free or page_free in struct dev_pagemap_ops"
#elif !defined(MEMID_HAS_SOFTLEAVES) && !defined(MEMID_HAS_SWP_OFFSET_PFN)
#error "memoryids needs softleaf_from_pte() or swp_offset_pfn()"
#elif !defined(MEMID_HAS_FOLIO_BATCH_RELEASE) && !defined(MEMID_HAS_PAGEVEC_RELEASE)
#error "memoryids needs __folio_batch_release() or __pagevec_release()"
#elif !defined(MEMID_HAS_MAYBE_MAPPED_SHARED) && !defined(MEMID_HAS_LIKELY_MAPPED_SHARED) && \
	!defined(MEMID_HAS_PAGE_MAPCOUNT)
#error "memoryids needs folio_maybe_mapped_shared() or one of its predecessors"
#elif !defined(MEMID_HAS_GUP_WITHOUT_VMAS) && !defined(MEMID_HAS_GUP_WITH_VMAS)
#error "memoryids does not know this kernel's get_user_pages_remote()"
#elif defined(MEMID_HAS_COMPOUND_MIGRATION) == defined(MEMID_HAS_NO_COMPOUND_MIGRATION)
#error "memoryids cannot tell whether this kernel has MIGRATE_VMA_SELECT_COMPOUND"
#elif defined(MEMID_HAS_COPY_MC_HIGHPAGE) == defined(MEMID_HAS_NO_COPY_MC_HIGHPAGE)
#error "memoryids cannot tell whether this kernel has copy_mc_highpage()"
#elif defined(MEMID_HAS_SOFT_RESERVE_TREE) == defined(MEMID_HAS_NO_SOFT_RESERVE_TREE)
#error "memoryids does not know this kernel's region_intersects_soft_reserve()"
#endif
