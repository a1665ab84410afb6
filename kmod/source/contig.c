// SPDX-License-Identifier: GPL-2.0
/*
 * Contiguous allocation by pfn range, for pages that the page allocator cannot be asked for.
 *
 * It searches the id's memmap for runs of frames that are free or hold clean
 * cache, and takes them with alloc_contig_range(). A run holds nothing else,
 * because that call would migrate it, perhaps off the id that it is bound to.
 * A stale answer from the memmap costs a failed attempt, or moves a page as
 * compaction might.
 */
#include "contig.h"
#include "memmap.h"
#include "node.h"

/*
 * alloc_contig_range() interrupts every CPU, however short the range. So the search starts
 * with long runs, and accepts shorter ones for a while once a full scan has found too few.
 */
static const unsigned int shortest_run[] = { 256, 16, 1 };
#define LAST_LEVEL	(ARRAY_SIZE(shortest_run) - 1)
#define LEVEL_TIMEOUT	(10 * HZ)

/**
 * struct contig - the state of one call
 * @walk: over the id's frames, in those zones that still have room
 * @pages: receives the pages, which are frozen until the end
 * @nr: how many are wanted
 * @got: how many there are so far
 */
struct contig {
	struct memid_memmap_walk walk;
	struct page **pages;
	unsigned int nr;
	unsigned int got;
};

/*
 * Allocates the @len frames at @pfn, of which @free are free, if at least @least of them can
 * be kept. Returns false if alloc_contig_range() fails, as it does for every run in a
 * pageblock that holds an unmovable page.
 */
static bool memid_contig_take_run(struct contig *c, struct zone *zone, unsigned long pfn,
				  unsigned long len, unsigned long free, unsigned long least)
{
	/* alloc_contig_range() ignores watermarks, so keep only as many pages as they allow. */
	struct memid_levels levels = memid_drained_levels(zone);
	unsigned long i, keep = min(len - free + min(free, levels.above_high), levels.room);

	if (!levels.room)
		c->walk.zones &= ~BIT(zone_idx(zone));
	if (keep < least)
		return true;
	if (alloc_contig_range(pfn, pfn + len, ACR_FLAGS_NONE, GFP_KERNEL | __GFP_NOWARN))
		return false;

	/*
	 * Freeze the refcount. Otherwise the next alloc_contig_range() sees unmovable
	 * pages and rejects the whole pageblock.
	 */
	for (i = 0; i < keep; i++) {
		c->pages[c->got++] = pfn_to_page(pfn + i);
		set_page_private(pfn_to_page(pfn + i), MEMID_TAKEN);
		page_ref_freeze(pfn_to_page(pfn + i), 1);
	}
	c->walk.done = c->got == c->nr;
	if (keep < len)
		free_contig_range(pfn + keep, len - keep);
	return true;
}

/* Freezing fails on a page with a speculative reference. Such a page still has our reference. */
static void memid_contig_unfreeze(struct contig *c)
{
	unsigned int i;

	for (i = 0; i < c->got; i++) {
		set_page_private(c->pages[i], 0);
		if (!page_ref_count(c->pages[i]))
			page_ref_unfreeze(c->pages[i], 1);
	}
}

/* alloc_contig_range() would drop cache whatever its cgroup's protection. */
static bool memid_contig_is_protected(struct page *page, unsigned int level)
{
	struct folio *folio = memid_frame_get_folio(page);
	bool protected;

	if (!folio)
		return false;
	protected = memid_folio_is_protected(folio, level < LAST_LEVEL);
	folio_put(folio);
	return protected;
}

/* Takes the runs in [@pfn, @end). Returns where it stopped. */
static unsigned long memid_contig_scan_pageblock(struct memid_memmap_walk *walk, struct zone *zone,
						 unsigned long pfn, unsigned long end)
{
	struct contig *c = container_of(walk, struct contig, walk);
	unsigned int level = walk->cursor->level;

	while (pfn < end && !memid_memmap_walk_is_over(walk)) {
		unsigned long len = 0, free = 0, wanted = c->nr - c->got;
		unsigned long least = min_t(unsigned long, shortest_run[level], wanted);

		for (; pfn + len < end && len < wanted; len++) {
			struct page *page = pfn_to_page(pfn + len);
			enum memid_frame state = memid_frame_state(page);

			/*
			 * A frame that looks free but is not in the buddy allocator may be in
			 * use, and would fail a long run. Only the last level accepts it.
			 */
			if (state == MEMID_FRAME_FREE && level < LAST_LEVEL &&
			    !is_free_buddy_page(page))
				break;
			if (state == MEMID_FRAME_USED ||
			    (state == MEMID_FRAME_CACHE && memid_contig_is_protected(page, level)))
				break;
			free += state == MEMID_FRAME_FREE;
		}
		if (len >= least && !memid_contig_take_run(c, zone, pfn, len, free, least))
			return end;
		pfn += len ?: 1;
	}
	return pfn;
}

/* Allocates up to @nr pages from the room that @id has in @zones, a mask of zone indices. */
unsigned int memid_contig_alloc(struct memid *id, unsigned long zones, struct page **pages,
				unsigned int nr)
{
	struct memid_cursor *cursor = &id->contig_cursor;
	struct mutex *lock = memid_node_contig_lock(id->nid);
	struct contig c = {
		.walk = {
			.id = id,
			.zones = zones,
			.cursor = cursor,
			.visit = memid_contig_scan_pageblock,
		},
		.pages = pages,
		.nr = nr,
	};

	if (!nr || !zones || mutex_lock_killable(lock))
		return 0;

	if (time_after(jiffies, cursor->lowered + LEVEL_TIMEOUT))
		cursor->level = 0;

	for (;;) {
		memid_memmap_walk(&c.walk);
		if (memid_memmap_walk_is_over(&c.walk) || cursor->level == LAST_LEVEL)
			break;
		cursor->level++;
		cursor->lowered = jiffies;
	}
	mutex_unlock(lock);
	memid_contig_unfreeze(&c);
	return c.got;
}
