/* SPDX-License-Identifier: MIT */
#ifndef MEMID_LOCATE_H
#define MEMID_LOCATE_H

#include <memoryids.h>

/* Where a page is: a node's number, or one of these. */
#define PAGE_ABSENT	(-MEMID_ABSENT)
#define PAGE_ZERO	(-MEMID_ZERO)
#define PAGE_SWAPPED	(-MEMID_SWAPPED)
#define PAGE_UNKNOWN	(-MEMID_UNKNOWN)

/**
 * struct locator - finds the pages of one huge-page-sized block at a time
 * @pagemap: /proc/self/pagemap, or -1
 * @where: the answer for each page
 * @pages: their addresses
 * @entries: their pagemap entries
 */
struct locator {
	int pagemap;
	int *where;
	void **pages;
	uint64_t *entries;
};

bool can_move_pages(void);
int check_mapped(const void *addr, size_t len);
int locator_init(struct locator *locator);
void locator_destroy(struct locator *locator);
int locate(struct locator *locator, char *addr, size_t nr);

#endif
