// SPDX-License-Identifier: GPL-2.0
/*
 * Free pages of a node, from the page allocator. It stops at the high watermark, and
 * never lets the allocator reclaim or wake kswapd.
 */
#include <linux/gfp.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "memmap.h"
#include "node.h"

#define GFP_FREE_NORMAL	(__GFP_MOVABLE | __GFP_HARDWALL | __GFP_THISNODE | __GFP_NOMEMALLOC | \
			 __GFP_NOWARN)
#define GFP_FREE_PAGE	(GFP_FREE_NORMAL | __GFP_HIGHMEM)

#define MIN_DRAIN_PAGES	(SZ_512K >> PAGE_SHIFT)
#define MAX_BULK_ORDER	8
#define MAX_STALLS	8
#define DRAIN_TRIES	4
#define FRAGMENTS_PER_CALL 16

/**
 * struct node_state - what the callers on one node share
 * @claimed: pages being allocated now, so that two callers never count on the same room
 * @contig_lock: keeps two calls of alloc_contig_range() from isolating the same pageblock,
 *	and guards the ids' cursors for that
 */
static struct node_state {
	atomic_long_t claimed;
	struct mutex contig_lock;	/* never taken under mmap_lock */
} nodes[MAX_NUMNODES];

/* The gfp modifier that makes each zone the first that the page allocator tries. */
static const gfp_t zone_modifiers[ZONE_MOVABLE + 1] = {
#ifdef CONFIG_ZONE_DMA
	[ZONE_DMA]	= __GFP_DMA,
#endif
#ifdef CONFIG_ZONE_DMA32
	[ZONE_DMA32]	= __GFP_DMA32,
#endif
	[ZONE_MOVABLE]	= __GFP_HIGHMEM,
};

struct mutex *memid_node_contig_lock(int nid)
{
	return &nodes[nid].contig_lock;
}

static gfp_t memid_node_gfp(struct zone *zone)
{
	return zone ? GFP_FREE_NORMAL | zone_modifiers[zone_idx(zone)] : GFP_FREE_PAGE;
}

/*
 * Rather than mix movable and unmovable pages in a pageblock of ZONE_NORMAL, alloc_pages()
 * goes down to ZONE_DMA32. The bulk allocator does not, if it is asked for two pages or more.
 */
static int memid_zone_alloc_fragments(struct zone *zone, struct page **pages, int nr)
{
	int i, count, got = 0, before = -1;

	while (got < nr && got > before) {
		struct page *found[FRAGMENTS_PER_CALL] = {};

		before = got;
		count = alloc_pages_bulk_node(memid_node_gfp(zone), zone_to_nid(zone),
					      ARRAY_SIZE(found), found);
		for (i = 0; i < count; i++) {
			if (got < nr && page_zone(found[i]) == zone)
				pages[got++] = found[i];
			else
				__free_page(found[i]);
		}
	}
	return got;
}

/* From @zone alone, or if that is NULL from any zone of @nid. */
static struct page *memid_node_alloc_order(int nid, struct zone *zone, unsigned int order)
{
	struct page *page = alloc_pages_node(nid, memid_node_gfp(zone), order);

	if (page && zone && page_zone(page) != zone) {
		__free_pages(page, order);
		return NULL;
	}
	return page;
}

/* Pins the anonymous page at @pfn, so that it cannot be migrated. Returns NULL for any other. */
static struct folio *memid_drain_pin(unsigned long pfn)
{
	struct folio *folio = memid_frame_get_folio(pfn_to_page(pfn));

	if (!folio || folio_test_anon(folio))
		return folio;
	folio_put(folio);
	return NULL;
}

/*
 * drain_all_pages() is not exported, but alloc_contig_range() calls it once it has isolated a
 * movable pageblock. So ask that for one frame: a free one, or in a full zone an anonymous
 * page that is pinned and so stays where it is. Returns whether the pageblock at @pfn would do.
 */
static bool memid_drain_by_pageblock(struct zone *zone, unsigned long pfn)
{
	unsigned long end = pageblock_end_pfn(pfn);
	struct folio *pinned = NULL;

	/* Skip isolated zones: an older kernel would undo another caller's isolation. */
	if (!memid_of_pfn(pfn, &(struct memid_span){}) || READ_ONCE(zone->nr_isolate_pageblock) ||
	    !memid_pageblock_is_movable(zone, pfn))
		return false;
	while (memid_frame_state(pfn_to_page(pfn)) != MEMID_FRAME_FREE) {
		pinned = memid_drain_pin(pfn);
		if (pinned)
			break;
		if (++pfn == end)
			return false;
	}

	if (!alloc_contig_range(pfn, pfn + 1, ACR_FLAGS_NONE, GFP_KERNEL | __GFP_NOWARN))
		free_contig_range(pfn, 1);
	if (pinned)
		folio_put(pinned);
	return true;
}

/* Drains through the first pageblock from *@pfn on that will do. Returns false if none does. */
static bool memid_drain_once(struct zone *zone, unsigned long *pfn)
{
	struct mutex *lock = memid_node_contig_lock(zone_to_nid(zone));
	bool done = false;

	if (mutex_lock_killable(lock))
		return false;
	for (; !done && *pfn < zone_end_pfn(zone); *pfn += pageblock_nr_pages) {
		down_read(&memid_frames_lock);
		done = memid_drain_by_pageblock(zone, *pfn);
		up_read(&memid_frames_lock);
		cond_resched();
	}
	mutex_unlock(lock);
	return done;
}

/* Makes the pages on the per-CPU lists of @zone count as free. Returns whether it has tried. */
static bool memid_drain_zone(struct zone *zone)
{
	unsigned long pfn = pageblock_align(zone->zone_start_pfn);
	int tries = 0;

	while (tries < DRAIN_TRIES && memid_zone_pcp_pages(zone) >= MIN_DRAIN_PAGES &&
	       memid_drain_once(zone, &pfn))
		tries++;
	return tries;
}

/*
 * Drops the references that the per-CPU LRU batches hold, as move_pages(2) does first.
 * lru_add_drain_all() is not exported either, and alloc_contig_range() calls it too.
 */
void memid_drain_lru_batches(void)
{
	struct zone *zone;
	int nid;

	for_each_node_state(nid, N_MEMORY) {
		memid_for_each_zone(zone, nid) {
			unsigned long pfn = pageblock_align(zone->zone_start_pfn);

			if (populated_zone(zone) && memid_drain_once(zone, &pfn))
				return;
		}
	}
}

void memid_drain_node(int nid)
{
	struct zone *zone;

	memid_for_each_zone(zone, nid)
		memid_drain_zone(zone);
}

/*
 * High-order allocations are faster, and bypass the per-CPU lists. Order-0 allocations refill
 * those lists with megabytes, which then no longer count as free.
 */
static int memid_node_alloc_bulk(int nid, struct zone *zone, struct page **pages, int nr)
{
	unsigned int i, order = MAX_BULK_ORDER;
	int got = 0;

	while (got < nr) {
		struct page *page;

		order = min_t(unsigned int, order, ilog2(nr - got));
		if (order <= PAGE_ALLOC_COSTLY_ORDER)
			order = 0;

		page = memid_node_alloc_order(nid, zone, order);
		if (!page) {
			if (!order--)
				break;
			continue;
		}
		split_page(page, order);
		for (i = 0; i < 1U << order; i++)
			pages[got++] = page + i;
	}
	return zone ? got + memid_zone_alloc_fragments(zone, pages + got, nr - got) : got;
}

/* Takes up to @nr of the pages above the high watermark that no other caller has claimed. */
static int memid_node_alloc_unclaimed(int nid, struct zone *zone, struct page **pages,
				      unsigned int nr)
{
	atomic_long_t *claimed = &nodes[nid].claimed;
	long others = atomic_long_fetch_add(nr, claimed);
	long free = (zone ? memid_zone_levels(zone) : memid_node_levels(nid)).above_high;
	int got = memid_node_alloc_bulk(nid, zone, pages, clamp_t(long, free - others, 0, nr));

	atomic_long_sub(nr, claimed);
	return got;
}

/* Allocates up to @nr free pages of @zone, those on per-CPU lists included. */
unsigned int memid_zone_alloc(struct zone *zone, struct page **pages, unsigned int nr)
{
	int nid = zone_to_nid(zone);
	unsigned int got = memid_node_alloc_unclaimed(nid, zone, pages, nr);

	if (got < nr && memid_drained_levels(zone).above_high && memid_drain_zone(zone))
		got += memid_node_alloc_unclaimed(nid, zone, pages + got, nr - got);
	return got;
}

/* Allocates up to @nr pages of @nid, and neither sleeps nor takes a lock of ours. */
unsigned int memid_node_alloc_nowait(int nid, struct page **pages, unsigned int nr)
{
	return memid_node_alloc_unclaimed(nid, NULL, pages, nr);
}

/* Allocates up to @nr pages of @nid. Fewer means that no more are free, even on per-CPU lists. */
unsigned int memid_node_alloc(int nid, struct page **pages, unsigned int nr)
{
	unsigned int got = 0, stalls = 0;
	bool drained = false;

	while (got < nr && stalls < MAX_STALLS && !fatal_signal_pending(current)) {
		int taken = memid_node_alloc_unclaimed(nid, NULL, pages + got, nr - got);

		got += taken;
		if (taken) {
			stalls = 0;
		} else if (!drained) {
			drained = true;
			memid_drain_node(nid);
		} else if (!memid_node_levels(nid).above_high) {
			break;
		} else if (stalls++) {
			/* Others have a claim on what is free, and may not need all of it. */
			schedule_timeout_killable(1);
		}
	}
	return got;
}

/* A huge page of @nid, if one is free above the high watermark. */
struct folio *memid_node_alloc_huge(int nid)
{
	const unsigned int order = PMD_SHIFT - PAGE_SHIFT;
	atomic_long_t *claimed = &nodes[nid].claimed;
	struct folio *folio = NULL;
	long wanted = atomic_long_add_return(1L << order, claimed);

	if (memid_node_levels(nid).above_high >= wanted)
		folio = __folio_alloc_node(GFP_FREE_PAGE, order, nid);
	atomic_long_sub(1L << order, claimed);
	return folio;
}

void memid_node_init(void)
{
	int nid;

	for_each_node(nid)
		mutex_init(&nodes[nid].contig_lock);
}
