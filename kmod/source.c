// SPDX-License-Identifier: GPL-2.0
/* The page sources, and which of them serves an id. */
#include <linux/math64.h>

#include "room.h"
#include "source.h"

/* The part of a zone's room that falls to @id, if free pages are spread evenly. */
static unsigned long share_of_zone(const struct memid *id, struct zone *zone)
{
	unsigned long own = 0, all = 0;
	struct memid_span span;

	memid_for_each_span(&span) {
		unsigned long start = max(span.start, zone->zone_start_pfn);
		unsigned long end = min(span.end, zone_end_pfn(zone));

		if (span.id->nid != id->nid || start >= end)
			continue;
		all += end - start;
		if (span.id == id)
			own += end - start;
	}
	return own ? mul_u64_u64_div_u64(memid_zone_room(zone), own, all) : 0;
}

static unsigned long ram_room(const struct memid *id)
{
	unsigned long room = 0;
	int i;

	for (i = 0; i <= ZONE_MOVABLE; i++)
		room += share_of_zone(id, &NODE_DATA(id->nid)->node_zones[i]);
	return room;
}

static unsigned int whole_node_alloc(const struct memid *id, struct page **pages, unsigned int nr)
{
	unsigned int i, kept = 0, got = memid_node_alloc(id->nid, pages, nr);
	struct memid_span span = {};

	/* Another kind of memory may be joining the node at this moment. */
	for (i = 0; i < got; i++) {
		if (memid_of_pfn(page_to_pfn(pages[i]), &span) == id)
			pages[kept++] = pages[i];
		else
			put_page(pages[i]);
	}
	return kept;
}

static const struct memid_source whole_node_source = {
	.coherent = true,
	.room = ram_room,
	.alloc = whole_node_alloc,
};

/* The page allocator cannot tell the ids of one node apart. */
static const struct memid_source shared_node_source = {
	.coherent = true,
	.room = ram_room,
};

const struct memid_source *memid_source_of(const struct memid *id)
{
	return memid_shares_node(id) ? &shared_node_source : &whole_node_source;
}
