/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_ROOM_H
#define MEMID_ROOM_H

#include <linux/mmzone.h>

/* The zones of @nid that user pages can come from, in the page allocator's order. */
#define memid_for_each_zone(zone, nid) \
	for ((zone) = &NODE_DATA(nid)->node_zones[ZONE_MOVABLE]; (zone); \
	     (zone) = zone_idx(zone) ? (zone) - 1 : NULL)

/* In pages. @spare is the part of @room that is free already. */
struct memid_levels {
	unsigned long spare;
	unsigned long room;
};

void memid_room_init(void);
struct memid_levels memid_drained_levels(struct zone *zone);
struct memid_levels memid_node_levels(int nid);
unsigned long memid_node_room(int nid);
unsigned int memid_zone_alloc(struct zone *zone, struct page **pages, unsigned int nr);
unsigned int memid_node_alloc(int nid, struct page **pages, unsigned int nr);
struct folio *memid_node_alloc_huge(int nid);

#endif
