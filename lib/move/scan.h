/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_SCAN_H
#define MEMID_MOVE_SCAN_H

#include "../os/maps.h"
#include "machine.h"
#include "process.h"

#define UNKNOWN_KIND UINT32_MAX

/**
 * struct scan - finds the pages of another process, a block at a time
 * @machine: the ids
 * @reveals: whether it may read from a page to learn where that is
 * @is_alone: whether the target has no other process
 * @process: the process, which is open
 * @mapping: the mapping that is being scanned
 * @addr: the start of the block
 * @nr: its pages. A hugetlb page is one, and is all of its block. So may a transparent huge page be.
 * @unit: the bytes of each
 * @kind: the MEMID_KIND_* of a block that is all on one id, if the module has told it; or UNKNOWN_KIND
 * @run: the latest answer to a query for runs, which may reach over many blocks
 * @found: the bytes that were resident in the mapping's earlier blocks
 * @hole: those that were not, since the last block that had a page
 * @rss: the mapping's resident bytes, or SIZE_MAX until they are needed
 * @places: where each page of the block is
 * @entries: their pagemap entries
 * @pages: scratch for move_pages(2), and for the module's probe
 * @extents: scratch for the module's query
 */
struct scan {
	const struct machine *machine;
	bool reveals;
	bool is_alone;
	const struct process *process;
	const struct mapping *mapping;
	char *addr;
	size_t nr;
	size_t unit;
	uint32_t kind;
	struct memid_extent run;
	size_t found;
	size_t hole;
	size_t rss;
	int *places;
	uint64_t *entries;
	void **pages;
	struct memid_extent *extents;
};

int scan_init(struct scan *scan, const struct machine *machine, bool reveals);
void scan_destroy(struct scan *scan);
void scan_begin(struct scan *scan, const struct process *process, const struct mapping *mapping);
int scan_next(struct scan *scan);
bool scan_may_be_huge_page(const struct scan *scan);
void scan_folios(struct scan *scan, uint8_t *order, bool *is_huge);

#endif
