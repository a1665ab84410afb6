// SPDX-License-Identifier: GPL-2.0
/*
 * Drops clean page cache from one id. No reclaim function is exported, and the page allocator
 * reclaims only at the min watermark. So this finds cache in the memmap, and invalidates
 * it as /proc/sys/vm/drop_caches would, but with regard for memory.min and memory.low.
 */
#include <linux/fs.h>
#include <linux/pagemap.h>
#include <linux/sched/signal.h>
#include <linux/sizes.h>

#include "memmap.h"
#include "reclaim.h"

/*
 * What may go. A scan that finds too little moves on to the next, and later scans start there
 * for a while, unless new cache has come.
 */
enum { INACTIVE_CACHE, UNMAPPED_CACHE, MAPPED_CACHE, CACHE_UNDER_LOW };
#define LEVEL_LASTS	(10 * HZ)
#define NEW_CACHE_PAGES	(SZ_4M >> PAGE_SHIFT)

/**
 * struct reclaim - the state of one call
 * @walk: over the id's frames
 * @level: what may go
 * @wanted: how many pages have yet to be freed
 * @inode: the file of the extent that has been found, or NULL. A reference to it is held, and
 *	its s_umount for reading.
 * @first: the index of the first page of that extent
 * @last: that of its last
 */
struct reclaim {
	struct memid_memmap_walk walk;
	unsigned int level;
	long wanted;
	struct inode *inode;
	pgoff_t first;
	pgoff_t last;
};

/* The folio of frame @pfn, with a reference, if it is cache that may go. */
static struct folio *memid_reclaim_get_folio(const struct reclaim *reclaim, unsigned long pfn)
{
	struct page *page = pfn_to_page(pfn);
	struct folio *folio;

	folio = memid_frame_state(page) == MEMID_FRAME_CACHE ? memid_frame_get_folio(page) : NULL;
	if (!folio)
		return NULL;
	if (folio_test_lru(folio) && !folio_test_anon(folio) && !folio_test_swapbacked(folio) &&
	    (reclaim->level >= UNMAPPED_CACHE || !folio_test_active(folio)) &&
	    (reclaim->level >= MAPPED_CACHE || !folio_mapped(folio)) &&
	    !memid_folio_is_protected(folio, reclaim->level < CACHE_UNDER_LOW))
		return folio;
	folio_put(folio);
	return NULL;
}

/* On a frozen file system the last iput() waits for a thaw, and that needs s_umount. */
static bool memid_reclaim_may_enter(struct super_block *sb)
{
	return sb->s_root && sb->s_writers.frozen == SB_UNFROZEN;
}

/* While a folio is locked its inode cannot be freed, nor can the inode's superblock. */
static void memid_reclaim_start_extent(struct reclaim *reclaim, struct folio *folio)
{
	struct inode *inode;

	if (!folio_trylock(folio))
		return;

	inode = folio->mapping ? folio->mapping->host : NULL;
	if (inode && inode->i_mapping == folio->mapping &&
	    down_read_trylock(&inode->i_sb->s_umount)) {
		reclaim->inode = memid_reclaim_may_enter(inode->i_sb) ? igrab(inode) : NULL;
		if (!reclaim->inode)
			up_read(&inode->i_sb->s_umount);
		reclaim->first = folio->index;
		reclaim->last = folio_next_index(folio) - 1;
	}
	folio_unlock(folio);
}

/* The folio is not locked. If it changes meanwhile, some other clean page of the file may go. */
static bool memid_reclaim_grow_extent(struct reclaim *reclaim, struct folio *folio)
{
	pgoff_t first = READ_ONCE(folio->index), last = first + folio_nr_pages(folio) - 1;

	if (READ_ONCE(folio->mapping) != reclaim->inode->i_mapping ||
	    (first != reclaim->last + 1 && last + 1 != reclaim->first))
		return false;
	reclaim->first = min(reclaim->first, first);
	reclaim->last = max(reclaim->last, last);
	return true;
}

/* Finds the next frames in [@pfn, @end) that hold consecutive pages of one file. */
static unsigned long memid_reclaim_find_extent(struct memid_memmap_walk *walk, struct zone *zone,
					       unsigned long pfn, unsigned long end)
{
	struct reclaim *reclaim = container_of(walk, struct reclaim, walk);
	bool joins = true;

	while (pfn < end && joins) {
		struct folio *folio = memid_reclaim_get_folio(reclaim, pfn);

		if (!folio) {
			pfn++;
			continue;
		}
		if (reclaim->inode)
			joins = memid_reclaim_grow_extent(reclaim, folio);
		else
			memid_reclaim_start_extent(reclaim, folio);
		if (joins)
			pfn = min(folio_pfn(folio) + folio_nr_pages(folio), end);
		folio_put(folio);
	}
	return pfn;
}

/* This enters the file system, so it runs without memid_frames_lock. */
static void memid_reclaim_drop_extent(struct memid_memmap_walk *walk)
{
	struct reclaim *reclaim = container_of(walk, struct reclaim, walk);
	struct inode *inode = reclaim->inode;
	struct super_block *sb;

	if (!inode)
		return;
	sb = inode->i_sb;
	if (reclaim->level >= MAPPED_CACHE)
		unmap_mapping_pages(inode->i_mapping, reclaim->first,
				    reclaim->last - reclaim->first + 1, false);
	reclaim->wanted -= invalidate_mapping_pages(inode->i_mapping, reclaim->first,
						    reclaim->last);
	iput(inode);
	up_read(&sb->s_umount);
	reclaim->inode = NULL;
	walk->done = reclaim->wanted <= 0;
}

/*
 * Frees about @nr pages of the cache that @id has in @zones, a mask of zone indices:
 * inactive pages first, then active, mapped, and those under memory.low. Returns how many.
 */
unsigned long memid_drop_cache(struct memid *id, unsigned long zones, unsigned long nr)
{
	struct memid_cursor *cursor = &id->reclaim_cursor;
	struct reclaim reclaim = {
		.walk = {
			.id = id,
			.zones = zones,
			.takes_partial_pageblocks = true,
			.cursor = cursor,
			.visit = memid_reclaim_find_extent,
			.after_visit = memid_reclaim_drop_extent,
		},
		.wanted = nr,
	};

	if (jiffies - READ_ONCE(cursor->lowered) >= LEVEL_LASTS ||
	    memid_node_levels(id->nid).cache > READ_ONCE(cursor->cache_seen) + NEW_CACHE_PAGES)
		WRITE_ONCE(cursor->level, INACTIVE_CACHE);
	reclaim.level = READ_ONCE(cursor->level);

	for (;;) {
		memid_memmap_walk(&reclaim.walk);
		if (memid_memmap_walk_is_over(&reclaim.walk) || reclaim.level == CACHE_UNDER_LOW)
			break;
		WRITE_ONCE(cursor->level, ++reclaim.level);
		WRITE_ONCE(cursor->lowered, jiffies);
	}
	WRITE_ONCE(cursor->cache_seen, memid_node_levels(id->nid).cache);
	return nr - reclaim.wanted;
}
