/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_COPY_H
#define MEMID_COPY_H

#include <linux/memremap.h>

#include "../id/id.h"
#include "../memoryids-provider.h"

/* The owner of all our pagemaps, which is what lets migrate_vma select their pages. */
#define MEMID_PAGEMAP_OWNER ((void *)&memid_table)

/**
 * struct memid_devmem - the struct pages of a device's memory, and the way to their contents
 * @ops: NULL if CPUs can reach the memory
 * @data: for @ops
 * @first_pfn: its first frame
 * @pagemap: each page that is in use holds a reference to this
 */
struct memid_devmem {
	const struct memid_pool_ops *ops;
	void *data;
	unsigned long first_pfn;
	struct dev_pagemap pagemap;
};

static inline struct memid_devmem *memid_devmem_of(struct page *page)
{
	return container_of(page_pgmap(page), struct memid_devmem, pagemap);
}

static inline unsigned long memid_devmem_index(struct page *page)
{
	return page_to_pfn(page) - memid_devmem_of(page)->first_pfn;
}

int memid_copy_page(struct page *to, struct page *from);
int memid_clear_page(struct page *page, unsigned long addr);

#endif
