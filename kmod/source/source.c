// SPDX-License-Identifier: GPL-2.0
/* The page sources, and which of them serves an id. */
#include <linux/sizes.h>

#include "contig.h"
#include "memmap.h"
#include "node.h"
#include "pool.h"
#include "reclaim.h"
#include "source.h"

/* Page cache is dropped in steps of at least this, to be worth the search. */
#define MIN_DROP_PAGES	(SZ_4M >> PAGE_SHIFT)

/* Others may take what a drop has freed. After this many such drops, the node counts as full. */
#define MAX_DROP_RETRIES	8

/* A search of a whole node that has found too little is not repeated this soon. */
#define SEARCH_PAUSE	HZ

/* How many of the frames that @zone spans belong to @id, and how many to other RAM. */
static unsigned long memid_frames_in_zone(const struct memid *id, struct zone *zone,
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

static unsigned long memid_whole_node_room(const struct memid *id)
{
	return memid_node_room(id->nid);
}

static unsigned long memid_room_in_zone(const struct memid *id, struct zone *zone, bool allocatable)
{
	unsigned long others, own = memid_frames_in_zone(id, zone, &others);
	struct memid_page_counts counts;
	struct memid_levels levels;

	if (!own)
		return 0;
	levels = memid_drained_levels(zone);
	if (!others && !allocatable)
		return levels.room;

	/* In a zone of its own, the page allocator finds whatever is free. */
	counts = memid_count_frames(id, zone, own, allocatable);
	if (others)
		levels.above_high = min(levels.above_high, counts.nr[MEMID_FRAME_FREE]);
	return min(levels.above_high + counts.nr[MEMID_FRAME_CACHE], levels.room);
}

static unsigned long memid_room_in_zones(const struct memid *id, bool allocatable)
{
	unsigned long room = 0;
	struct zone *zone;

	memid_for_each_zone(zone, id->nid)
		room += memid_room_in_zone(id, zone, allocatable);
	return room;
}

static unsigned long memid_shared_node_room(const struct memid *id)
{
	return memid_room_in_zones(id, false);
}

static unsigned long memid_shared_node_reach(const struct memid *id)
{
	return memid_room_in_zones(id, true);
}

/* Frees those of @pages that are not @id's: ids can change at any moment. */
static unsigned int memid_filter_pages(const struct memid *id, struct page **pages, unsigned int nr)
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

/*
 * The mask of zones in which dropping cache would make room. It is 0 if the last search with
 * @cursor has just found too little, and the cache has not grown since.
 */
static unsigned long memid_zones_to_search(const struct memid *id,
					   const struct memid_cursor *cursor)
{
	unsigned long left = READ_ONCE(cursor->cache_left), zones = 0;
	struct zone *zone;

	if (left && memid_node_levels(id->nid).cache < left + MIN_DROP_PAGES &&
	    jiffies - READ_ONCE(cursor->searched) < SEARCH_PAUSE)
		return 0;

	memid_for_each_zone(zone, id->nid) {
		struct memid_levels levels = memid_zone_levels(zone);

		if (levels.room > levels.above_high)
			zones |= BIT(zone_idx(zone));
	}
	return zones;
}

static void memid_record_search(const struct memid *id, struct memid_cursor *cursor,
				bool found_enough)
{
	/* A search that a kill has cut short says nothing about the node. */
	if (fatal_signal_pending(current))
		return;
	WRITE_ONCE(cursor->cache_left, found_enough ? 0 : memid_node_levels(id->nid).cache);
	WRITE_ONCE(cursor->searched, jiffies);
}

/* Drops cache until about @nr more pages are free above the high watermark. False if none went. */
static bool memid_make_room(struct memid *id, unsigned long nr)
{
	unsigned long dropped, zones = memid_zones_to_search(id, &id->reclaim_cursor);
	struct memid_levels levels = memid_node_levels(id->nid);
	unsigned long below_high = levels.above_high + levels.cache - levels.room;

	nr = min(levels.cache, below_high + max_t(unsigned long, nr, MIN_DROP_PAGES));
	if (!zones || !nr)
		return false;

	dropped = memid_drop_cache(id, zones, nr);
	memid_record_search(id, &id->reclaim_cursor, dropped >= nr);
	return dropped;
}

/* First what is free, then page cache, and last other clean pages, as MADV_FREE leaves. */
static unsigned int memid_whole_node_alloc(const struct memid_target *target, struct memid *id,
					   struct page **pages, unsigned int nr)
{
	unsigned int more, retries = 0, got = memid_node_alloc(id->nid, pages, nr);
	unsigned long zones;

	while (got < nr && retries < MAX_DROP_RETRIES && memid_make_room(id, nr - got)) {
		more = memid_node_alloc(id->nid, pages + got, nr - got);
		retries = more ? 0 : retries + 1;
		got += more;
	}

	zones = got < nr ? memid_zones_to_search(id, &id->contig_cursor) : 0;
	if (zones) {
		got += memid_contig_alloc(id, zones, pages + got, nr - got);
		memid_record_search(id, &id->contig_cursor, got == nr);
	}
	return memid_filter_pages(id, pages, got);
}

/*
 * The page allocator knows zones but not ids. It is by far the cheaper way, so it
 * serves what is free in the zones that @id has to itself.
 */
static unsigned int memid_shared_node_alloc(const struct memid_target *target, struct memid *id,
					    struct page **pages, unsigned int nr)
{
	unsigned long others, zones_with_room = 0;
	unsigned int got = 0;
	struct zone *zone;

	memid_for_each_zone(zone, id->nid) {
		if (got == nr || !memid_frames_in_zone(id, zone, &others))
			continue;
		if (!others)
			got += memid_filter_pages(id, pages + got,
						  memid_zone_alloc(zone, pages + got, nr - got));
		if (got < nr && memid_drained_levels(zone).room)
			zones_with_room |= BIT(zone_idx(zone));
	}
	return got + memid_contig_alloc(id, zones_with_room, pages + got, nr - got);
}

static const struct memid_source whole_node_source = {
	.name = "whole-node",
	.kind = MEMID_SOURCE_WHOLE_NODE,
	.room = memid_whole_node_room,
	.reach = memid_whole_node_room,
	.alloc = memid_whole_node_alloc,
};

static const struct memid_source shared_node_source = {
	.name = "shared-node",
	.kind = MEMID_SOURCE_SHARED_NODE,
	.room = memid_shared_node_room,
	.reach = memid_shared_node_reach,
	.alloc = memid_shared_node_alloc,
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

/* Allocates from @id as struct memid_source describes, if @target may use it now. */
unsigned int memid_alloc(const struct memid_target *target, struct memid *id, struct page **pages,
			 unsigned int nr)
{
	if (!memid_target_can_use(target, id))
		return 0;
	return memid_source_of(id)->alloc(target, id, pages, nr);
}

/* Likewise, but safe under mmap_lock. It gets only what is free on a whole node. */
unsigned int memid_alloc_nowait(const struct memid_target *target, struct memid *id,
				struct page **pages, unsigned int nr)
{
	if (!memid_target_can_use(target, id) || !memid_is_node(id))
		return 0;
	return memid_filter_pages(id, pages, memid_node_alloc_nowait(id->nid, pages, nr));
}

/* The same for one huge page. Returns NULL if there is none. */
struct folio *memid_alloc_huge(const struct memid_target *target, struct memid *id)
{
	struct memid_span span = {};
	struct folio *folio;

	if (!memid_target_can_use(target, id) || !memid_is_node(id))
		return NULL;

	folio = memid_node_alloc_huge(id->nid);
	if (folio && (memid_of_pfn(folio_pfn(folio), &span) != id ||
		      span.end - folio_pfn(folio) < folio_nr_pages(folio))) {
		folio_put(folio);
		return NULL;
	}
	return folio;
}
