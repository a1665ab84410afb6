/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_POOL_H
#define MEMID_POOL_H

#include "../mm/copy.h"
#include "../mm/target.h"

/**
 * struct memid_pool - the memory of a device, as pages
 * @id: the id that it is
 * @frames: the unused physical addresses that stand for it if it is not coherent
 * @nr_pages: its size
 * @lock: guards the members from here to @users
 * @used: a bitmap of the allocated pages
 * @nr_used: how many those are
 * @next: where to look for a free page first
 * @holders: for each allocated page, whose quota it counts against
 * @users: the users who have allocated pages
 * @devmem: its pages
 */
struct memid_pool {
	struct memid *id;
	struct resource *frames;
	unsigned long nr_pages;
	spinlock_t lock;	/* a page can be freed from an interrupt */
	unsigned long *used;
	unsigned long nr_used;
	unsigned long next;
	struct pool_user **holders;
	struct list_head users;
	struct memid_devmem devmem;
};

/* pool.c */
unsigned long memid_pool_room(const struct memid *id);
unsigned int memid_pool_alloc(const struct memid_target *target, struct memid *id,
			      struct page **pages, unsigned int nr);

/* evict.c */
vm_fault_t memid_evict_page(struct vm_fault *vmf);
void memid_evict_all(struct memid_pool *pool);

#endif
