/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_BATCH_H
#define MEMID_BATCH_H

#include "../mm/migrate.h"
#include "request.h"
#include "reserve.h"

/**
 * struct memid_placement - the state of one thread in one call
 * @request: what was asked, and the counts
 * @order: the ranks of the ids
 * @has_drained: whether the per-CPU LRU batches have been drained for it
 * @pending: the pages of the batch that are not counted yet
 * @populating: those that were absent, and so may move without PMBIND_F_MOVE
 * @limits: for each, the rank that it must get below; 0 if this attempt leaves it out
 * @scan: where they lie
 * @reserve: new pages for them
 * @run: those that are being moved
 * @arrays: the storage of the last three
 */
struct memid_placement {
	struct memid_request *request;
	struct memid_order order;
	bool has_drained;
	DECLARE_BITMAP(pending, MEMID_BATCH_PAGES);
	DECLARE_BITMAP(populating, MEMID_BATCH_PAGES);
	u8 limits[MEMID_BATCH_PAGES];
	struct memid_scan scan;
	struct memid_reserve reserve;
	struct memid_run run;
	unsigned long arrays[];
};

static inline bool memid_asked(const struct memid_placement *p, unsigned int flag)
{
	return p->request->flags & flag;
}

struct memid_placement *memid_placement_new(struct memid_request *request);
void memid_placement_free(struct memid_placement *p);
int memid_batch_begin(struct memid_placement *p, unsigned long addr, unsigned long end);
bool memid_batch_has_misplaced(struct memid_placement *p);
int memid_batch_place(struct memid_placement *p, unsigned long *next);

#endif
