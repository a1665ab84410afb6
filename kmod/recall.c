// SPDX-License-Identifier: GPL-2.0
/* Brings pages of a pool back to RAM: one when a CPU touches it, and all when the pool goes. */
#include <linux/delay.h>
#include <linux/device.h>

#include "migrate.h"
#include "pool.h"

#define RECALL_BATCH	32
#define RETRY_MS	20
#define PATIENCE	(30 * HZ)

/* Returning 0 with the page still on the device makes the CPU fault again. */
vm_fault_t memid_recall_page(struct vm_fault *vmf)
{
	unsigned long src = 0, dst = 0;
	struct migrate_vma migrate = {
		.vma = vmf->vma,
		.start = vmf->address,
		.end = vmf->address + PAGE_SIZE,
		.src = &src,
		.dst = &dst,
		.pgmap_owner = MEMID_POOL_OWNER,
		.flags = MIGRATE_VMA_SELECT_DEVICE_PRIVATE,
		.fault_page = vmf->page,
	};
	struct page *new = alloc_page_vma(GFP_HIGHUSER_MOVABLE, vmf->vma, vmf->address);
	bool unreadable;

	if (!new)
		return VM_FAULT_OOM;
	if (migrate_vma_setup(&migrate)) {
		put_page(new);
		return VM_FAULT_SIGBUS;
	}

	dst = memid_migrate_to(new, src);
	unreadable = !dst && (src & MIGRATE_PFN_MIGRATE) && migrate_pfn_to_page(src);
	migrate_vma_pages(&migrate);
	migrate_vma_finalize(&migrate);
	return unreadable ? VM_FAULT_SIGBUS : 0;
}

/* Tries once to replace each of @nr pages from @pfn on. */
static void recall_run(int nid, unsigned long pfn, unsigned int nr)
{
	unsigned long src[RECALL_BATCH], dst[RECALL_BATCH];
	struct page *pages[RECALL_BATCH];
	unsigned int i;

	/* First, so that the OOM killer's victim never waits for a page that is locked here. */
	for (i = 0; i < nr; i++) {
		pages[i] = alloc_pages_node(nid, GFP_HIGHUSER_MOVABLE & ~__GFP_HARDWALL, 0);
		if (!pages[i])
			break;
	}
	nr = i;

	migrate_device_range(src, pfn, nr);
	for (i = 0; i < nr; i++)
		dst[i] = memid_migrate_to(pages[i], src[i]);
	migrate_device_pages(src, dst, nr);
	migrate_device_finalize(src, dst, nr);
}

/* No more pages are being taken, so a bit that is clear stays so. */
static void recall_used(struct memid_pool *pool)
{
	unsigned long index = 0, end;

	while ((index = find_next_bit(pool->used, pool->nr_pages, index)) < pool->nr_pages) {
		end = min(index + RECALL_BATCH, pool->nr_pages);
		end = find_next_zero_bit(pool->used, end, index + 1);
		recall_run(pool->id->nid, pool->first_pfn + index, end - index);
		index = end;
		cond_resched();
	}
}

/* Empties @pool, which is closed. There is no giving up: its memory is about to go. */
void memid_recall_all(struct memid_pool *pool)
{
	unsigned long complain_at = jiffies + PATIENCE;

	for (recall_used(pool); READ_ONCE(pool->nr_used); recall_used(pool)) {
		if (time_after(jiffies, complain_at)) {
			dev_warn(pool->id->provider, "id %u still has %lu pages that cannot move\n",
				 pool->id->number, READ_ONCE(pool->nr_used));
			complain_at = jiffies + PATIENCE;
		}
		msleep(RETRY_MS);
	}
}
