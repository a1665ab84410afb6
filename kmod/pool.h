/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_POOL_H
#define MEMID_POOL_H

#include <linux/memremap.h>

#include "id.h"
#include "memoryids-provider.h"

/* The owner of every pool's pagemap, which is what lets migrate_vma select its pages. */
#define MEMID_POOL_OWNER ((void *)&memid_table)

/**
 * struct memid_pool - the memory of a device, as pages
 * @id: the id that it is
 * @ops: NULL if it is coherent
 * @data: for @ops
 * @frames: the unused physical addresses that stand for it if it is not
 * @first_pfn: its first frame
 * @nr_pages: its size
 * @lock: guards the members from here to @users
 * @used: the pages that are out
 * @nr_used: how many those are
 * @next: where to look for a free page first
 * @holders: for each page that is out, whose quota it counts against
 * @users: those who have any
 * @pagemap: each page that is out holds this, and so the pool
 */
struct memid_pool {
	struct memid *id;
	const struct memid_pool_ops *ops;
	void *data;
	struct resource *frames;
	unsigned long first_pfn;
	unsigned long nr_pages;
	spinlock_t lock;	/* a page can be freed from an interrupt */
	unsigned long *used;
	unsigned long nr_used;
	unsigned long next;
	struct pool_user **holders;
	struct list_head users;
	struct dev_pagemap pagemap;
};

/* pool.c */
unsigned long memid_pool_room(const struct memid *id);
unsigned int memid_pool_alloc(struct memid *id, struct page **pages, unsigned int nr);
int memid_copy_page(struct page *to, struct page *from);
int memid_clear_page(struct page *page, unsigned long addr);

/* recall.c */
vm_fault_t memid_recall_page(struct vm_fault *vmf);
void memid_recall_all(struct memid_pool *pool);

#endif
