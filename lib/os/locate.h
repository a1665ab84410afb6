/* SPDX-License-Identifier: MIT */
#ifndef MEMID_LOCATE_H
#define MEMID_LOCATE_H

#include <memoryids.h>

#include "target.h"

/* Where a page is: a node's number, or one of these. */
#define PAGE_ABSENT	(-MEMID_ABSENT)
#define PAGE_ZERO	(-MEMID_ZERO)
#define PAGE_SWAPPED	(-MEMID_SWAPPED)
#define PAGE_UNKNOWN	(-MEMID_UNKNOWN)

/**
 * struct locator - finds the pages of one huge-page-sized block at a time
 * @target: whose pages they are
 * @settles: set to wait for pages that the kernel is migrating, which look swapped out.
 *	That also brings back those in the swap cache, or on a device out of CPUs' reach.
 * @pagemap: the process's pagemap, or -1
 * @where: the answer for each page
 * @pages: their addresses
 * @entries: their pagemap entries
 * @in_core: what mincore(2) says of them
 */
struct locator {
	const struct target *target;
	bool settles;
	int pagemap;
	int *where;
	void **pages;
	uint64_t *entries;
	unsigned char *in_core;
};

int locator_init(struct locator *locator, const struct target *target);
void locator_destroy(struct locator *locator);
int locate(struct locator *locator, char *addr, size_t nr);

#endif
