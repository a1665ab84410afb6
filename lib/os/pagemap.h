/* SPDX-License-Identifier: MIT */
/* The interface of /proc/PID/pagemap, as far as the system's headers lack it. */
#ifndef MEMID_PAGEMAP_H
#define MEMID_PAGEMAP_H

#include <linux/fs.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PM_PRESENT	(1ULL << 63)
#define PM_SWAP		(1ULL << 62)
#define PM_FILE		(1ULL << 61)
#define PM_EXCLUSIVE	(1ULL << 56)
#define PM_FRAME	((1ULL << 55) - 1)

/*
 * With PM_SWAP, those bits are a type and then an offset. Swap areas take the
 * types from 0 up, and the kernel keeps at most the last nine. In those the offset
 * is the frame of a page that is moving or is on a device that is not coherent, or
 * else a few bits that mark an empty entry.
 */
#define SWAP_TYPE_BITS		5
#define SWAP_TYPE		((1U << SWAP_TYPE_BITS) - 1)
#define FIRST_SPECIAL_TYPE	23
#define MAX_MARKER		7

/* Since Linux 6.7. */
#ifndef PAGEMAP_SCAN
#define PAGEMAP_SCAN	_IOWR('f', 16, struct pm_scan_arg)
#define PAGE_IS_PRESENT	(1 << 3)
#define PAGE_IS_SWAPPED	(1 << 4)
#define PAGE_IS_PFNZERO	(1 << 5)
#define PAGE_IS_HUGE	(1 << 6)

struct page_region {
	__u64 start, end, categories;
};

struct pm_scan_arg {
	__u64 size, flags;
	__u64 start, end, walk_end;
	__u64 vec, vec_len, max_pages;
	__u64 category_inverted, category_mask, category_anyof_mask, return_mask;
};
#endif

bool pagemap_skip_hole(int pagemap, uint64_t *addr, uint64_t end);
bool pagemap_find_used(int pagemap, const char *addr, size_t len, size_t *hole, size_t *used);
bool pagemap_is_base_page(int pagemap, const char *addr);

#endif
