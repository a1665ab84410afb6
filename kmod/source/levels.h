/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_LEVELS_H
#define MEMID_LEVELS_H

#include <linux/mmzone.h>

/* The zones of @nid that user pages can come from, in the page allocator's order. */
#define memid_for_each_zone(zone, nid) \
	for ((zone) = &NODE_DATA(nid)->node_zones[ZONE_MOVABLE]; (zone); \
	     (zone) = zone_idx(zone) ? (zone) - 1 : NULL)

/**
 * struct memid_levels - how full a zone or a node is, in pages
 * @above_high: free above the high watermark
 * @cache: clean page cache that may be dropped
 * @room: what would be free above the high watermark after that
 */
struct memid_levels {
	unsigned long above_high;
	unsigned long cache;
	unsigned long room;
};

long memid_zone_pcp_pages(struct zone *zone);
struct memid_levels memid_zone_levels(struct zone *zone);
struct memid_levels memid_drained_levels(struct zone *zone);
struct memid_levels memid_node_levels(int nid);
unsigned long memid_node_room(int nid);

#endif
