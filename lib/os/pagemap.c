// SPDX-License-Identifier: MIT
/* Asks PAGEMAP_SCAN where the holes and the huge pages of an address space are. */
#include <sys/ioctl.h>

#include "../base/util.h"
#include "pagemap.h"

/*
 * Finds the first @run of up to @max_pages pages in use that are in no @ignored category. It is empty, and at @end,
 * if there is none. No other page lies between it and *@next. Returns false on a kernel that cannot tell.
 */
static bool find_run(int pagemap, uint64_t start, uint64_t end, uint64_t ignored, size_t max_pages,
		     struct page_region *run, uint64_t *next)
{
	struct pm_scan_arg scan = {
		.size = sizeof(scan),
		.start = start,
		.end = end,
		.vec = (uintptr_t)run,
		.vec_len = 1,
		.max_pages = max_pages,
		.category_inverted = ignored,
		.category_mask = ignored,
		.category_anyof_mask = PAGE_IS_PRESENT | PAGE_IS_SWAPPED,
		.return_mask = PAGE_IS_PRESENT | PAGE_IS_SWAPPED,
	};

	*run = (struct page_region){ .start = end, .end = end };
	/* The kernel's answer lacks the tag that an address may have. */
	if (ioctl(pagemap, PAGEMAP_SCAN, &scan) < 0 || run->start < start)
		return false;
	*next = scan.walk_end;
	return true;
}

/* Moves *@addr to the next page in use that is not the zero page, or to @end. Returns false on a kernel that cannot. */
bool pagemap_skip_hole(int pagemap, uint64_t *addr, uint64_t end)
{
	struct page_region run;
	uint64_t next;

	if (!find_run(pagemap, *addr, end, PAGE_IS_PFNZERO, 1, &run, &next))
		return false;
	*addr = run.start;
	return true;
}

/*
 * Of the @len bytes at @addr, the first *@hole have no page, not even the zero page. The next *@used lie in one block,
 * and hold all of its pages. Returns false on a kernel that cannot tell.
 */
bool pagemap_find_used(int pagemap, const char *addr, size_t len, size_t *hole, size_t *used)
{
	uint64_t start = (uintptr_t)addr, next;
	struct page_region run;

	if (!find_run(pagemap, start, start + len, 0, BLOCK_BYTES / page_size(), &run, &next))
		return false;
	*hole = run.start - start;
	*used = block_length(addr + *hole, len - *hole);
	if (next >= run.start + *used)
		*used = min_size(*used, run.end - run.start);
	return true;
}

/* Whether the page at @addr is in use, and not mapped as part of a huge page. Returns false on a kernel that cannot tell. */
bool pagemap_is_base_page(int pagemap, const char *addr)
{
	uint64_t start = (uintptr_t)addr, next;
	struct page_region run;

	return find_run(pagemap, start, start + page_size(), PAGE_IS_HUGE, 1, &run, &next) && run.start == start;
}
