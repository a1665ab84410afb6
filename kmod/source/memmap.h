/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_MEMMAP_H
#define MEMID_MEMMAP_H

#include <linux/sched/signal.h>

#include "../id/id.h"
#include "levels.h"

/* In page_private() of the pages that contig.c has taken and frozen. */
#define MEMID_TAKEN ((unsigned long)&memid_frames_lock)

enum memid_frame { MEMID_FRAME_FREE, MEMID_FRAME_CACHE, MEMID_FRAME_USED };

/* How many frames are in each state. */
struct memid_page_counts {
	unsigned long nr[MEMID_FRAME_USED + 1];
};

/**
 * struct memid_memmap_walk - one pass over an id's frames
 * @id: the id
 * @zones: a mask of the indices of the zones to visit. A callback may clear bits.
 * @takes_partial_pageblocks: whether to visit those too that lie only partly in a zone
 * @cursor: where the pass starts. It is advanced for the next one.
 * @visit: is given the frames from pfn to end, which are in one pageblock, and returns
 *	where to go on. It runs under memid_frames_lock.
 * @after_visit: NULL, or is called after each visit without that lock
 * @done: a callback sets this to end the pass early
 */
struct memid_memmap_walk {
	struct memid *id;
	unsigned long zones;
	bool takes_partial_pageblocks;
	struct memid_cursor *cursor;
	unsigned long (*visit)(struct memid_memmap_walk *walk, struct zone *zone, unsigned long pfn,
			       unsigned long end);
	void (*after_visit)(struct memid_memmap_walk *walk);
	bool done;
};

static inline bool memid_memmap_walk_is_over(const struct memid_memmap_walk *walk)
{
	return walk->done || !walk->zones || fatal_signal_pending(current);
}

void memid_memmap_walk(struct memid_memmap_walk *walk);
enum memid_frame memid_frame_state(struct page *page);
struct folio *memid_frame_get_folio(struct page *page);
bool memid_folio_is_protected(struct folio *folio, bool low);
struct zone *memid_pageblock_zone(unsigned long pfn);
bool memid_pageblock_is_movable(struct zone *zone, unsigned long start);
struct memid_page_counts memid_count_frames(const struct memid *id, struct zone *zone,
					    unsigned long frames, bool allocatable);

#endif
