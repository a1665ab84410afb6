// SPDX-License-Identifier: GPL-2.0
/*
 * What the memory map says of an id's frames. It is read without references, so
 * any answer may be stale.
 */
#include <linux/hash.h>
#include <linux/math64.h>
#include <linux/memory_hotplug.h>

#include "memmap.h"

/* Frames looked at for an estimate. Its error is about 0.3% of the id's size. */
#define SAMPLES		32768

/* Page blocks read to learn what share of that is within reach. It errs by about 2%. */
#define BLOCK_SAMPLES	512

/* What is free includes the per-CPU lists, and by mistake the tails of some kernel buffers. */
enum memid_frame memid_frame_state(struct page *page)
{
	const unsigned long not_clean = BIT(PG_swapbacked) | BIT(PG_dirty) | BIT(PG_writeback) |
					BIT(PG_unevictable) | BIT(PG_locked);
	struct page *head = compound_head(page);
	unsigned long flags = READ_ONCE(memid_page_flags(head));

	if (page_ref_count(head))
		return (flags & BIT(PG_lru)) && !(flags & not_clean) ? MEMID_FRAME_CACHE :
								       MEMID_FRAME_USED;
	if (flags & (BIT(PG_head) | BIT(PG_reserved)) || (page_has_type(head) && !PageBuddy(head)))
		return MEMID_FRAME_USED;
	return page_private(head) == MEMID_TAKEN ? MEMID_FRAME_USED : MEMID_FRAME_FREE;
}

/* The zone of the page block that holds @pfn, if all of it is online and in one. */
struct zone *memid_zone_of_block(unsigned long pfn)
{
	struct page *first = pfn_to_online_page(pageblock_start_pfn(pfn));
	struct page *last = pfn_to_online_page(pageblock_end_pfn(pfn) - 1);

	if (!first || !last || page_zone(first) != page_zone(last))
		return NULL;
	return page_zone(first);
}

static unsigned long visit_pageblock(struct memid_memmap_walk *walk, unsigned long pfn,
				     unsigned long end)
{
	struct zone *zone = memid_zone_of_block(pfn);

	if (!zone || zone_to_nid(zone) != walk->id->nid || !(walk->zones & BIT(zone_idx(zone))))
		return end;
	return walk->visit(walk, zone, pfn, end);
}

static void walk_range(struct memid_memmap_walk *walk, unsigned long pfn, unsigned long end)
{
	struct memid_span span;

	while (pfn < end && !memid_memmap_walk_is_over(walk)) {
		/* A pageblock at a time, so that offlining never waits for long. */
		down_read(&memid_frames_lock);
		span.end = pfn;
		if (!memid_next_span(&span))
			pfn = end;
		else if (span.id != walk->id)
			pfn = span.end;
		else if (pfn < span.start)
			pfn = span.start;
		else
			pfn = visit_pageblock(walk, pfn, min(span.end, pageblock_end_pfn(pfn)));
		up_read(&memid_frames_lock);

		if (walk->after_visit)
			walk->after_visit(walk);
		WRITE_ONCE(walk->cursor->pfn, pfn);
		cond_resched();
	}
}

void memid_memmap_walk(struct memid_memmap_walk *walk)
{
	unsigned long from = READ_ONCE(walk->cursor->pfn);

	walk_range(walk, from, ULONG_MAX);
	walk_range(walk, 0, from);
}

/* Whether alloc_contig_range() refuses the whole page block on account of @page. */
static bool closes_block(struct zone *zone, struct page *page)
{
	/* Not PG_lru alone, which a page lacks for as long as it is in a per-CPU batch. */
	const unsigned long user_page = BIT(PG_lru) | BIT(PG_swapbacked) | BIT(PG_uptodate);
	struct page *head = compound_head(page);
	unsigned long flags = READ_ONCE(memid_page_flags(head));

	if (flags & BIT(PG_reserved))
		return true;
	if (zone_idx(zone) == ZONE_MOVABLE || (flags & user_page) || page_has_movable_ops(head))
		return false;
	return page_ref_count(head) || (flags & BIT(PG_head));
}

static bool is_block_open(struct zone *zone, unsigned long start)
{
	unsigned long pfn;

	if (memid_zone_of_block(start) != zone)
		return false;
	for (pfn = start; pfn < start + pageblock_nr_pages; pfn++)
		if (closes_block(zone, pfn_to_page(pfn)))
			return false;
	return true;
}

/* Goes by one frame in every @stride. @open, if given, gets those that are in open blocks. */
static struct memid_page_counts sample(const struct memid *id, struct zone *zone,
				       unsigned long stride, struct memid_page_counts *open)
{
	unsigned long pfn, block = ULONG_MAX;
	struct memid_page_counts all = {};
	struct memid_span span;
	bool is_open = false;

	down_read(&memid_frames_lock);
	memid_for_each_span(&span) {
		unsigned long end = min(span.end, zone_end_pfn(zone));

		if (span.id != id)
			continue;
		for (pfn = max(span.start, zone->zone_start_pfn); pfn < end; pfn += stride) {
			/* At a varying offset, or a regular pattern of use could fool it. */
			unsigned long step = min(stride, end - pfn);
			unsigned long chosen = pfn + hash_long(pfn, 31) % step;
			struct page *page = pfn_to_online_page(chosen);
			enum memid_frame state;

			if (!page || page_zone(page) != zone)
				continue;
			state = memid_frame_state(page);
			all.nr[state] += step;
			if (!open || state == MEMID_FRAME_USED)
				continue;
			if (block != pageblock_start_pfn(chosen)) {
				block = pageblock_start_pfn(chosen);
				is_open = is_block_open(zone, block);
				cond_resched();
			}
			open->nr[state] += is_open ? step : 0;
		}
		cond_resched();
	}
	up_read(&memid_frames_lock);
	return all;
}

/*
 * Estimates the states of the @frames frames that @id has in @zone. With
 * @within_reach, which takes longer, those that contig.c cannot get count as used.
 */
struct memid_page_counts memid_count_frames(const struct memid *id, struct zone *zone,
					    unsigned long frames, bool within_reach)
{
	unsigned long usable, stride = DIV_ROUND_UP(frames, SAMPLES);
	struct memid_page_counts counts = sample(id, zone, stride, NULL), seen, open = {};
	enum memid_frame state;

	if (!within_reach)
		return counts;

	/* Where there are too many blocks, stride so as to meet BLOCK_SAMPLES usable frames. */
	usable = counts.nr[MEMID_FRAME_FREE] + counts.nr[MEMID_FRAME_CACHE];
	if (frames > BLOCK_SAMPLES * pageblock_nr_pages)
		stride = max(stride, usable / BLOCK_SAMPLES);

	seen = sample(id, zone, stride, &open);
	for (state = MEMID_FRAME_FREE; state < MEMID_FRAME_USED; state++) {
		unsigned long closed = seen.nr[state] - open.nr[state];

		if (closed)
			closed = mul_u64_u64_div_u64(counts.nr[state], closed, seen.nr[state]);
		counts.nr[state] -= closed;
		counts.nr[MEMID_FRAME_USED] += closed;
	}
	return counts;
}
