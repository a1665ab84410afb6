/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_MIGRATE_H
#define MEMID_MIGRATE_H

#include <linux/migrate.h>

#include "scan.h"

/* Returned in place of a PMBIND_LEFT_* skip reason when there is none. */
#define MEMID_MOVABLE	(-1)

/* What a move is asked to do. */
#define MEMID_MOVE_SHARED	BIT(0)
#define MEMID_MOVE_TO_DEVICE	BIT(1)
#define MEMID_MOVE_NOWAIT	BIT(2)
/* It has been tried in vain, and the question is only why. */
#define MEMID_MOVE_FAILED	BIT(3)

/*
 * The entries that src and dst need for each page. Where setup releases the PTE lock to split a
 * large folio, and the table is gone afterwards, it records the whole range a second time.
 */
#define MEMID_RUN_ENTRIES	2

/**
 * struct memid_run - consecutive pages and the new pages to put in their place
 * @pages: the new pages. memid_migrate() leaves NULL in place of those that it has consumed.
 * @devices_only: whether to leave alone what is not on a device. Then any
 *	anonymous mapping will do, whatever its skip reason.
 * @src: for migrate_vma
 * @dst: likewise
 * @poisoned: the pages whose copy has met a machine check
 */
struct memid_run {
	struct page **pages;
	bool devices_only;
	unsigned long *src;
	unsigned long *dst;
	DECLARE_BITMAP(poisoned, MEMID_BATCH_PAGES);
};

/* Whether the @i-th page of the run took its new page. */
static inline bool memid_migrated(const struct memid_run *run, unsigned int i)
{
	return run->src[i] & MIGRATE_PFN_MIGRATE;
}

int memid_vma_skip_reason(struct vm_area_struct *vma);
bool memid_vma_populatable(struct vm_area_struct *vma);
int memid_page_skip_reason(const struct memid_scan *scan, unsigned int i, unsigned int how);
bool memid_page_is_large(const struct memid_scan *scan, unsigned int i);
int memid_migrate_to(struct page *new, unsigned long src, unsigned long *dst);
void memid_migrate(struct memid_run *run, struct vm_area_struct *vma, unsigned long start,
		   unsigned int nr, bool populate);
bool memid_migrate_huge(struct memid_run *run, struct vm_area_struct *vma, unsigned long start,
			struct folio *new);

#endif
