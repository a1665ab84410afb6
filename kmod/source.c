// SPDX-License-Identifier: GPL-2.0
/* The page sources, and which of them serves an id. */
#include "carve.h"
#include "frames.h"
#include "pool.h"
#include "room.h"
#include "source.h"

/* How many of the frames that @zone spans belong to @id, and how many to other RAM. */
static unsigned long frames_in_zone(const struct memid *id, struct zone *zone,
				    unsigned long *others)
{
	struct memid_span span;
	unsigned long own = 0;

	*others = 0;
	memid_for_each_span(&span) {
		unsigned long start = max(span.start, zone->zone_start_pfn);
		unsigned long end = min(span.end, zone_end_pfn(zone));

		if (span.id->nid == id->nid && !memid_is_device(span.id) && start < end)
			*(span.id == id ? &own : others) += end - start;
	}
	return own;
}

static unsigned long whole_node_room(const struct memid *id)
{
	return memid_node_room(id->nid);
}

static unsigned long room_in_zone(const struct memid *id, struct zone *zone, bool within_reach)
{
	unsigned long others, own = frames_in_zone(id, zone, &others);
	struct memid_census census;
	struct memid_levels levels;

	if (!own)
		return 0;
	levels = memid_drained_levels(zone);
	if (!others && !within_reach)
		return levels.room;

	/* In a zone of its own, the page allocator finds whatever is free. */
	census = memid_count_frames(id, zone, own, within_reach);
	if (others)
		levels.spare = min(levels.spare, census.nr[MEMID_FRAME_FREE]);
	return min(levels.spare + census.nr[MEMID_FRAME_CACHE], levels.room);
}

static unsigned long room_in_zones(const struct memid *id, bool within_reach)
{
	unsigned long room = 0;
	struct zone *zone;

	memid_for_each_zone(zone, id->nid)
		room += room_in_zone(id, zone, within_reach);
	return room;
}

static unsigned long shared_node_room(const struct memid *id)
{
	return room_in_zones(id, false);
}

static unsigned long shared_node_reach(const struct memid *id)
{
	return room_in_zones(id, true);
}

/* Frees those of @pages that are not @id's: ids can change at any moment. */
static unsigned int keep_own(const struct memid *id, struct page **pages, unsigned int nr)
{
	struct memid_span span = {};
	unsigned int i, kept = 0;

	for (i = 0; i < nr; i++) {
		if (memid_of_pfn(page_to_pfn(pages[i]), &span) == id)
			pages[kept++] = pages[i];
		else
			put_page(pages[i]);
	}
	return kept;
}

static unsigned int whole_node_alloc(struct memid *id, struct page **pages, unsigned int nr)
{
	return keep_own(id, pages, memid_node_alloc(id->nid, pages, nr));
}

/*
 * The page allocator knows zones but not ids. It is by far the cheaper way, so it
 * serves what is free in the zones that @id has to itself.
 */
static unsigned int shared_node_alloc(struct memid *id, struct page **pages, unsigned int nr)
{
	unsigned long others, zones_with_room = 0;
	unsigned int got = 0;
	struct zone *zone;

	memid_for_each_zone(zone, id->nid) {
		if (got == nr || !frames_in_zone(id, zone, &others))
			continue;
		if (!others)
			got += keep_own(id, pages + got,
					memid_zone_alloc(zone, pages + got, nr - got));
		if (got < nr && memid_drained_levels(zone).room)
			zones_with_room |= BIT(zone_idx(zone));
	}
	return got + memid_carve(id, zones_with_room, pages + got, nr - got);
}

static const struct memid_source whole_node_source = {
	.name = "whole-node",
	.kind = MEMID_SOURCE_WHOLE_NODE,
	.room = whole_node_room,
	.reach = whole_node_room,
	.alloc = whole_node_alloc,
};

static const struct memid_source shared_node_source = {
	.name = "shared-node",
	.kind = MEMID_SOURCE_SHARED_NODE,
	.room = shared_node_room,
	.reach = shared_node_reach,
	.alloc = shared_node_alloc,
};

static const struct memid_source device_source = {
	.name = "device",
	.kind = MEMID_SOURCE_DEVICE,
	.room = memid_pool_room,
	.reach = memid_pool_room,
	.alloc = memid_pool_alloc,
};

const struct memid_source *memid_source_of(const struct memid *id)
{
	if (memid_is_device(id))
		return &device_source;
	return READ_ONCE(id->shares_node) ? &shared_node_source : &whole_node_source;
}

/* Allocates from @id as struct memid_source describes, if the caller may use it now. */
unsigned int memid_alloc(struct memid *id, struct page **pages, unsigned int nr)
{
	if (!memid_usable(id))
		return 0;
	return memid_source_of(id)->alloc(id, pages, nr);
}

/* One huge page from @id, or NULL. Only a whole node has them. */
struct folio *memid_alloc_huge(struct memid *id)
{
	struct memid_span span = {};
	struct folio *folio;

	if (!memid_usable(id) || !memid_is_node(id))
		return NULL;

	folio = memid_node_alloc_huge(id->nid);
	if (folio && (memid_of_pfn(folio_pfn(folio), &span) != id ||
		      span.end - folio_pfn(folio) < folio_nr_pages(folio))) {
		folio_put(folio);
		return NULL;
	}
	return folio;
}
