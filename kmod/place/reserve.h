/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_RESERVE_H
#define MEMID_RESERVE_H

#include "../mm/scan.h"
#include "order.h"

/**
 * struct memid_reserve - new pages for one batch, allocated ahead of its migration
 * @rank: where they are from
 * @wanted: how many the batch needs from there
 * @exhausted: whether that rank has no more than these
 * @nr: how many there are
 * @pages: the pages, each with one reference. There is room for a whole batch.
 */
struct memid_reserve {
	unsigned int rank;
	unsigned int wanted;
	bool exhausted;
	unsigned int nr;
	struct page **pages;
};

bool memid_reserve_fill_nowait(struct memid_reserve *reserve, const struct memid_target *target,
			       const struct memid_order *order, unsigned int rank,
			       unsigned int wanted);
void memid_reserve_fill(struct memid_reserve *reserve, const struct memid_target *target,
			struct memid_order *order);
void memid_reserve_release(struct memid_reserve *reserve);

#endif
