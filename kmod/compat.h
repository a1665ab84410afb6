/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the module needs from the kernel, and every difference between the
 * kernels that it supports. Kbuild includes this ahead of each source file.
 */
#ifndef MEMID_COMPAT_H
#define MEMID_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/mm.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "memoryids needs Linux 6.1 or later"
#endif

#if !defined(CONFIG_64BIT) || !defined(CONFIG_NUMA) || !defined(CONFIG_MEMORY_HOTPLUG)
#error "memoryids needs a 64-bit kernel with CONFIG_NUMA and CONFIG_MEMORY_HOTPLUG"
#endif

#if !defined(CONFIG_DEVICE_MIGRATION) || !defined(CONFIG_HMM_MIRROR) || \
	!defined(CONFIG_MMU_NOTIFIER)
#error "memoryids needs CONFIG_DEVICE_MIGRATION, CONFIG_HMM_MIRROR and CONFIG_MMU_NOTIFIER"
#endif

/* The caller holds a reference to @folio, which contains @page. */
static inline bool memid_mapped_shared(struct folio *folio, struct page *page)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 10, 0)
	return page_mapcount(page) > 1;
#else
	return folio_likely_mapped_shared(folio);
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
