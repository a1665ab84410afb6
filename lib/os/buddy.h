/* SPDX-License-Identifier: MIT */
#ifndef MEMID_BUDDY_H
#define MEMID_BUDDY_H

#include "../base/lines.h"

#define BUDDYINFO "/proc/buddyinfo"

/**
 * struct buddy_zone - the free lists of a zone that has memory
 * @node: its node
 * @is_movable: whether it is ZONE_MOVABLE
 * @free: the pages on them
 * @in_huge_blocks: those that lie in blocks of a huge page or more
 */
struct buddy_zone {
	int node;
	bool is_movable;
	uint64_t free;
	uint64_t in_huge_blocks;
};

bool next_buddy_zone(struct lines *buddyinfo, struct buddy_zone *zone);

#endif
