// SPDX-License-Identifier: GPL-2.0
/*
 * Room: free memory above the high watermark, after dropping clean page cache.
 *
 * The page allocator would go on down to the min watermark, where the next
 * fault of any process bound to the node calls the OOM killer. So the limit is
 * kept here, and the allocator is never allowed to swap or to wake kswapd.
 */
#include <linux/gfp.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>
#include <linux/vmstat.h>

#include "frames.h"
#include "room.h"

#define GFP_FREE_NORMAL	(__GFP_MOVABLE | __GFP_HARDWALL | __GFP_THISNODE | __GFP_NOMEMALLOC | \
			 __GFP_NOWARN)
#define GFP_FREE_PAGE	(GFP_FREE_NORMAL | __GFP_HIGHMEM)

/* Without __GFP_IO and __GFP_FS, reclaim neither swaps nor writes back. */
#define GFP_CLEAN_CACHE	(GFP_FREE_PAGE | __GFP_DIRECT_RECLAIM | __GFP_NORETRY)

#define MIN_DROP_PAGES	(SZ_4M >> PAGE_SHIFT)
#define MIN_DRAIN_PAGES	(SZ_512K >> PAGE_SHIFT)
#define MAX_BLOCK_ORDER	8
#define MAX_STALLS	8
#define DRAIN_TRIES	32

/**
 * struct node_room - what the callers on one node share
 * @claimed: pages being allocated now, so that two callers never count on the
 *	same room
 * @drop_lock: lets one caller at a time drop the node's cache, or drain its per-CPU lists
 */
static struct node_room {
	atomic_long_t claimed;
	struct mutex drop_lock;	/* nests inside mmap_lock */
} node_rooms[MAX_NUMNODES];

/* What makes each zone the first that the page allocator tries. */
static const gfp_t zone_modifiers[ZONE_MOVABLE + 1] = {
#ifdef CONFIG_ZONE_DMA
	[ZONE_DMA]	= __GFP_DMA,
#endif
#ifdef CONFIG_ZONE_DMA32
	[ZONE_DMA32]	= __GFP_DMA32,
#endif
	[ZONE_MOVABLE]	= __GFP_HIGHMEM,
};

/* The sums, in pages, over those zones of a node that user pages can come from. */
struct node_levels {
	long spare;	/* free above the high watermark */
	long cache;	/* that may be dropped */
	long room;
	long min;
	long high;
};

static long zone_free_above_high(struct zone *zone)
{
	return zone_page_state_snapshot(zone, NR_FREE_PAGES) - high_wmark_pages(zone) -
	       zone->lowmem_reserve[ZONE_MOVABLE] - zone->nr_reserved_highatomic;
}

/*
 * The last of the cache stays. While force_reclaim() holds the node at the min
 * watermark, it is what keeps a neighbour's fault from the OOM killer.
 */
static long zone_droppable_cache(struct zone *zone)
{
	long clean = zone_page_state_snapshot(zone, NR_ZONE_INACTIVE_FILE) +
		     zone_page_state_snapshot(zone, NR_ZONE_ACTIVE_FILE) -
		     zone_page_state_snapshot(zone, NR_ZONE_WRITE_PENDING);
	long cushion = high_wmark_pages(zone) - min_wmark_pages(zone);

	return max(clean - cushion, 0L);
}

/* The levels of @zone if @more pages were free. */
static struct memid_levels levels_with(struct zone *zone, long more)
{
	long above_high = zone_free_above_high(zone) + more;

	return (struct memid_levels){
		.spare = max(above_high, 0L),
		.room = max(above_high + zone_droppable_cache(zone), 0L),
	};
}

/* Pages that are free, but on per-CPU lists, beyond the first @floor of each. */
static long zone_parked(struct zone *zone, long floor)
{
	long parked = 0;
	int cpu;

	if (!populated_zone(zone))
		return 0;
	for_each_online_cpu(cpu) {
		long count = READ_ONCE(per_cpu_ptr(zone->per_cpu_pageset, cpu)->count);

		parked += max(count - floor, 0L);
	}
	return parked;
}

/* A drained list soon holds its share of the low watermark again, so no estimate counts on that. */
static long zone_parked_excess(struct zone *zone)
{
	return zone_parked(zone, low_wmark_pages(zone) / num_online_cpus());
}

/* For alloc_contig_range(), which first drains the per-CPU lists. */
struct memid_levels memid_drained_levels(struct zone *zone)
{
	return levels_with(zone, zone_parked(zone, 0));
}

static struct node_levels read_levels(int nid)
{
	struct node_levels levels = {};
	struct zone *zone;

	memid_for_each_zone(zone, nid) {
		struct memid_levels own;

		if (zone_managed_pages(zone) <= zone->lowmem_reserve[ZONE_MOVABLE])
			continue;
		own = levels_with(zone, 0);
		levels.spare += own.spare;
		levels.cache += zone_droppable_cache(zone);
		levels.room += own.room;
		levels.min += min_wmark_pages(zone);
		levels.high += high_wmark_pages(zone);
	}
	return levels;
}

/*
 * No reclaim function is exported, and the allocator reclaims only at the min
 * watermark. So allocate until it has reclaimed @nr pages' worth, and then give
 * everything back, which leaves the node above the high watermark again.
 */
static void force_reclaim(int nid, long nr)
{
	long cache, least_cache = LONG_MAX;
	struct page *page, *next;
	int stalls = 0;
	LIST_HEAD(held);

	while (nr > 0 && least_cache && stalls < MAX_STALLS && !fatal_signal_pending(current)) {
		page = alloc_pages_node(nid, GFP_CLEAN_CACHE, 0);
		if (page) {
			list_add(&page->lru, &held);
			nr--;
		} else {
			/* One round of reclaim may be too little. Go on while the cache shrinks. */
			cache = read_levels(nid).cache;
			stalls = cache < least_cache ? 0 : stalls + 1;
			least_cache = min(cache, least_cache);
		}
		cond_resched();
	}

	list_for_each_entry_safe(page, next, &held, lru) {
		list_del(&page->lru);
		__free_page(page);
	}
}

/* Turns clean cache into free pages, unless @wanted are spare. Returns whether it could. */
static bool drop_cache(int nid, long wanted)
{
	struct mutex *lock = &node_rooms[nid].drop_lock;
	struct node_levels levels;
	bool dropped = false;

	if (mutex_lock_killable(lock))
		return false;

	levels = read_levels(nid);
	if (levels.spare < wanted && levels.room > levels.spare) {
		/* Drop enough to be worth the trip down to the min watermark. */
		long step = min(levels.room, max3(levels.high, wanted, (long)MIN_DROP_PAGES));

		force_reclaim(nid, levels.high - levels.min + step);
		dropped = read_levels(nid).cache < levels.cache;
	}
	mutex_unlock(lock);
	return dropped;
}

/* From @zone alone, or if that is NULL from any zone of @nid. */
static struct page *take_block(int nid, struct zone *zone, unsigned int order)
{
	gfp_t gfp = zone ? GFP_FREE_NORMAL | zone_modifiers[zone_idx(zone)] : GFP_FREE_PAGE;
	struct page *page = alloc_pages_node(nid, gfp, order);

	if (page && zone && page_zone(page) != zone) {
		__free_pages(page, order);
		return NULL;
	}
	return page;
}

/* Returns 0, -EBUSY if the kernel refuses the block at @pfn, or -ENOENT if that frame is in use. */
static int drain_by_frame(struct zone *zone, unsigned long pfn)
{
	int err = -ENOENT;

	/* An older kernel that finds the block isolated would end that isolation. */
	down_read(&memid_frames_lock);
	if (memid_of_pfn(pfn, &(struct memid_span){}) && memid_zone_of_block(pfn) == zone &&
	    memid_frame_state(pfn_to_page(pfn)) == MEMID_FRAME_FREE &&
	    !READ_ONCE(zone->nr_isolate_pageblock)) {
		if (alloc_contig_range(pfn, pfn + 1, ACR_FLAGS_NONE, GFP_KERNEL | __GFP_NOWARN)) {
			err = -EBUSY;
		} else {
			free_contig_range(pfn, 1);
			err = 0;
		}
	}
	up_read(&memid_frames_lock);
	return err;
}

/*
 * drain_all_pages() is not exported, but alloc_contig_range() calls it. So ask that for one
 * free frame. It refuses before it drains if the block holds an unmovable page.
 */
static void drain_zone(struct zone *zone)
{
	unsigned long pfn = pageblock_align(zone->zone_start_pfn);
	int refusals = 0, err = -ENOENT;

	for (; err && refusals < DRAIN_TRIES && pfn < zone_end_pfn(zone);
	     pfn += pageblock_nr_pages) {
		err = drain_by_frame(zone, pfn);
		refusals += err == -EBUSY;
		cond_resched();
	}
}

/* Makes the pages that are parked on per-CPU lists count as free. */
static void drain_node(int nid)
{
	struct mutex *lock = &node_rooms[nid].drop_lock;
	struct zone *zone;

	if (mutex_lock_killable(lock))
		return;
	memid_for_each_zone(zone, nid)
		if (zone_parked(zone, 0) >= MIN_DRAIN_PAGES)
			drain_zone(zone);
	mutex_unlock(lock);
}

/*
 * Large blocks are faster, and they bypass the per-CPU lists. Single pages pull
 * megabytes onto those, where they no longer count as free.
 */
static int take_pages(int nid, struct zone *zone, struct page **pages, int nr)
{
	unsigned int i, order = MAX_BLOCK_ORDER;
	int got = 0;

	while (got < nr) {
		struct page *page;

		order = min_t(unsigned int, order, ilog2(nr - got));
		if (order <= PAGE_ALLOC_COSTLY_ORDER)
			order = 0;

		page = take_block(nid, zone, order);
		if (!page) {
			if (!order--)
				break;
			continue;
		}
		split_page(page, order);
		for (i = 0; i < 1U << order; i++)
			pages[got++] = page + i;
	}
	return got;
}

/* Returns how many pages it got. *@others is what other callers have claimed. */
static int take_spare(int nid, struct zone *zone, struct page **pages, unsigned int nr,
		      long *others)
{
	atomic_long_t *claimed = &node_rooms[nid].claimed;
	long spare;
	int got;

	*others = atomic_long_fetch_add(nr, claimed);
	spare = zone ? levels_with(zone, 0).spare : read_levels(nid).spare;
	got = take_pages(nid, zone, pages, clamp_t(long, spare - *others, 0, nr));
	atomic_long_sub(nr, claimed);
	return got;
}

/*
 * Allocates up to @nr of the pages that @zone has spare. It drops no cache:
 * force_reclaim() would first have to drain the zones below.
 */
unsigned int memid_zone_alloc(struct zone *zone, struct page **pages, unsigned int nr)
{
	long others;

	return take_spare(zone_to_nid(zone), zone, pages, nr, &others);
}

struct memid_levels memid_node_levels(int nid)
{
	struct node_levels levels = read_levels(nid);

	return (struct memid_levels){ .spare = levels.spare, .room = levels.room };
}

/* The room of @nid with most of what memid_node_alloc() would drain. */
unsigned long memid_node_room(int nid)
{
	unsigned long room = 0;
	struct zone *zone;

	memid_for_each_zone(zone, nid)
		if (zone_managed_pages(zone) > zone->lowmem_reserve[ZONE_MOVABLE])
			room += levels_with(zone, zone_parked_excess(zone)).room;
	return room;
}

/* Allocates up to @nr pages from the room of @nid. Fewer means that it is full. */
unsigned int memid_node_alloc(int nid, struct page **pages, unsigned int nr)
{
	unsigned int got = 0, stalls = 0;
	bool drained = false;
	long others;

	while (got < nr && stalls < MAX_STALLS && !fatal_signal_pending(current)) {
		int taken = take_spare(nid, NULL, pages + got, nr - got, &others);

		got += taken;
		if (!taken && !drained) {
			drained = true;
			drain_node(nid);
			continue;
		}
		if (taken || drop_cache(nid, others + 1)) {
			stalls = 0;
			continue;
		}
		if (!read_levels(nid).room)
			break;

		/* There is room, but others have a claim on it or have just made it. */
		if (stalls++)
			schedule_timeout_killable(1);
	}
	return got;
}

/* A huge page from what @nid has spare, if one is free as it is. */
struct folio *memid_node_alloc_huge(int nid)
{
	const unsigned int order = PMD_SHIFT - PAGE_SHIFT;
	atomic_long_t *claimed = &node_rooms[nid].claimed;
	struct folio *folio = NULL;
	long wanted = atomic_long_add_return(1L << order, claimed);

	if (read_levels(nid).spare >= wanted)
		folio = __folio_alloc_node(GFP_FREE_PAGE, order, nid);
	atomic_long_sub(1L << order, claimed);
	return folio;
}

void memid_room_init(void)
{
	int nid;

	for_each_node(nid)
		mutex_init(&node_rooms[nid].drop_lock);
}
