// SPDX-License-Identifier: MIT
/* Passes over the holes of an address space. */
#include <sys/ioctl.h>

#include "pagemap.h"

/* Moves *@addr to the next page in use, or to @end. Returns false on a kernel that cannot. */
bool pagemap_skip_hole(int pagemap, uint64_t *addr, uint64_t end)
{
	struct page_region region = {};
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.start = *addr,
		.end = end,
		.vec = (uintptr_t)&region,
		.vec_len = 1,
		.max_pages = 1,
		.category_inverted = PAGE_IS_PFNZERO,
		.category_mask = PAGE_IS_PFNZERO,
		.category_anyof_mask = PAGE_IS_PRESENT | PAGE_IS_SWAPPED,
		.return_mask = PAGE_IS_PRESENT | PAGE_IS_SWAPPED,
	};
	int nr = ioctl(pagemap, PAGEMAP_SCAN, &scan);

	if (nr >= 0)
		*addr = nr ? region.start : end;
	return nr >= 0;
}
