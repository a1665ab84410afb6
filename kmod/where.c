// SPDX-License-Identifier: GPL-2.0
/* Describes a range of the caller as extents. */
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "id.h"
#include "scan.h"
#include "where.h"

/**
 * struct query - the state of one call
 * @extents: the caller's array
 * @max_extents: its length
 * @nr_extents: how much of it is filled
 * @open: the extent that is still growing
 * @span: speeds up memid_of_pfn()
 * @scan: the current batch
 */
struct query {
	struct memid_extent __user *extents;
	u32 max_extents;
	u32 nr_extents;
	struct memid_extent open;
	struct memid_span span;
	struct memid_scan scan;
};

static struct memid_extent describe(struct query *query, unsigned long addr, unsigned long pfn)
{
	struct memid_extent page = { .addr = addr, .len = PAGE_SIZE, .id = -1, .node = -1 };
	const struct memid *id;

	switch (pfn) {
	case MEMID_PFN_ABSENT:
		page.state = MEMID_ABSENT;
		return page;
	case MEMID_PFN_ZERO:
		page.state = MEMID_ZERO;
		return page;
	case MEMID_PFN_SWAPPED:
		page.state = MEMID_SWAPPED;
		return page;
	}

	id = memid_of_pfn(pfn, &query->span);
	page.state = id ? MEMID_RESIDENT : MEMID_UNKNOWN;
	if (id) {
		page.id = id->number;
		page.node = id->nid;
	}
	return page;
}

static bool is_full(const struct query *query)
{
	return query->nr_extents == query->max_extents;
}

static int close_extent(struct query *query)
{
	if (!query->open.len || is_full(query))
		return 0;
	if (copy_to_user(&query->extents[query->nr_extents++], &query->open, sizeof(query->open)))
		return -EFAULT;
	return 0;
}

/* Runs without mmap_lock, because writing to the caller's array may fault. */
static int add_batch(struct query *query)
{
	const struct memid_scan *scan = &query->scan;
	struct memid_extent *open = &query->open;
	unsigned int i;
	int err = 0;

	for (i = 0; i < scan->nr && !err; i++) {
		struct memid_extent page = describe(query, scan->start + i * PAGE_SIZE,
						    scan->pfns[i]);

		if (open->len && open->state == page.state && open->id == page.id) {
			open->len += PAGE_SIZE;
		} else {
			err = close_extent(query);
			*open = page;
		}
	}
	return err;
}

static int describe_range(struct query *query, unsigned long addr, unsigned long end)
{
	int err;

	while (addr < end && !is_full(query)) {
		if (fatal_signal_pending(current) || mmap_read_lock_killable(current->mm))
			return -EINTR;
		err = memid_scan_batch(&query->scan, addr, end);
		mmap_read_unlock(current->mm);

		err = err ?: add_batch(query);
		if (err)
			return err;
		addr += query->scan.nr * PAGE_SIZE;
		cond_resched();
	}
	return close_extent(query);
}

/* Returns the number of extents filled for [@start, @end), which is not empty. */
long memid_where(unsigned long start, unsigned long end, struct memid_extent __user *extents,
		 u32 max_extents)
{
	struct query *query = kvzalloc(sizeof(*query), GFP_KERNEL_ACCOUNT);
	long ret;

	if (!query)
		return -ENOMEM;
	query->extents = extents;
	query->max_extents = max_extents;

	ret = memid_scan_open(&query->scan, start, end);
	if (!ret) {
		ret = describe_range(query, start, end);
		memid_scan_close(&query->scan);
	}
	if (!ret)
		ret = query->nr_extents;
	kvfree(query);
	return ret;
}
