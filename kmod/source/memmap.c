// SPDX-License-Identifier: GPL-2.0
/*
 * What the memmap says of an id's frames. It is read without references, so
 * any answer may be stale.
 */
#include <linux/hash.h>
#include <linux/math64.h>
#include <linux/memcontrol.h>
#include <linux/memory_hotplug.h>

#include "memmap.h"

/* Frames looked at for an estimate. Its error is about 0.3% of the id's size. */
#define SAMPLES		32768

/* Pageblocks sampled to learn what share of the room is allocatable. The error is about 2%. */
#define PAGEBLOCK_SAMPLES	512

/*
 * Pages on per-CPU lists count as free. So do the tail pages of a high-order allocation that
 * is not compound, which look the same.
 */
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

/* The folio of @page, with a reference, or NULL if it is free or changes meanwhile. */
struct folio *memid_frame_get_folio(struct page *page)
{
	struct folio *folio = page_folio(page);

	if (!folio_try_get(folio))
		return NULL;
	if (page_folio(page) == folio)
		return folio;
	folio_put(folio);
	return NULL;
}

/*
 * Whether memory.min, or with @low also memory.low, shields @folio from reclaim. The kernel
 * does not export its rule. Here a cgroup is shielded with its descendants while its usage is
 * within its own setting and that of each ancestor. The caller holds a reference.
 */
bool memid_folio_is_protected(struct folio *folio, bool low)
{
	unsigned long shielded = 0;
#ifdef CONFIG_MEMCG
	struct page_counter *counter;
	struct mem_cgroup *memcg;

	rcu_read_lock();
	memcg = folio_test_lru(folio) ? folio_memcg(folio) : NULL;
	counter = memcg ? &memcg->memory : NULL;
	for (; counter && counter->parent; counter = counter->parent) {
		unsigned long setting = READ_ONCE(counter->min), usage = page_counter_read(counter);

		if (low)
			setting = max(setting, READ_ONCE(counter->low));
		if (!shielded || shielded > setting)
			shielded = usage <= setting ? usage : 0;
	}
	rcu_read_unlock();
#endif
	return shielded;
}

/* The zone of the frames [@start, @end), which lie in one pageblock, if all are online in one. */
static struct zone *memid_frames_zone(unsigned long start, unsigned long end)
{
	struct page *first = pfn_to_online_page(start), *last = pfn_to_online_page(end - 1);

	if (!first || !last || page_zone(first) != page_zone(last))
		return NULL;
	return page_zone(first);
}

/* The same for the pageblock that holds @pfn. */
struct zone *memid_pageblock_zone(unsigned long pfn)
{
	return memid_frames_zone(pageblock_start_pfn(pfn), pageblock_end_pfn(pfn));
}

static unsigned long memid_memmap_visit_pageblock(struct memid_memmap_walk *walk, unsigned long pfn,
						  unsigned long end)
{
	struct zone *zone = memid_pageblock_zone(pfn);

	/* A pageblock can have 512 MiB, which is too much to pass over at each end of a zone. */
	if (!zone && walk->takes_partial_pageblocks) {
		end = min(end, ALIGN(pfn + 1, PAGES_PER_SUBSECTION));
		zone = memid_frames_zone(pfn, end);
	}
	if (!zone || zone_to_nid(zone) != walk->id->nid || !(walk->zones & BIT(zone_idx(zone))))
		return end;
	return walk->visit(walk, zone, pfn, end);
}

static void memid_memmap_walk_range(struct memid_memmap_walk *walk, unsigned long pfn,
				    unsigned long end)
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
			pfn = memid_memmap_visit_pageblock(walk, pfn,
							   min(span.end, pageblock_end_pfn(pfn)));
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

	memid_memmap_walk_range(walk, from, ULONG_MAX);
	memid_memmap_walk_range(walk, 0, from);
}

/* Whether alloc_contig_range() refuses the whole pageblock on account of @page. */
static bool memid_page_is_unmovable(struct zone *zone, struct page *page)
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

bool memid_pageblock_is_movable(struct zone *zone, unsigned long start)
{
	unsigned long pfn;

	if (memid_pageblock_zone(start) != zone)
		return false;
	for (pfn = start; pfn < start + pageblock_nr_pages; pfn++)
		if (memid_page_is_unmovable(zone, pfn_to_page(pfn)))
			return false;
	return true;
}

/*
 * Samples one frame in every @stride. @movable, if given, receives the counts of those in
 * pageblocks that hold no unmovable page.
 */
static struct memid_page_counts memid_memmap_sample(const struct memid *id, struct zone *zone,
						    unsigned long stride,
						    struct memid_page_counts *movable)
{
	unsigned long pfn, pageblock = ULONG_MAX;
	struct memid_page_counts all = {};
	struct memid_span span;
	bool is_movable = false;

	down_read(&memid_frames_lock);
	memid_for_each_span(&span) {
		unsigned long end = min(span.end, zone_end_pfn(zone));

		if (span.id != id)
			continue;
		for (pfn = max(span.start, zone->zone_start_pfn); pfn < end; pfn += stride) {
			/* Vary the offset, or a regular pattern of use could bias it. */
			unsigned long step = min(stride, end - pfn);
			unsigned long chosen = pfn + hash_long(pfn, 31) % step;
			struct page *page = pfn_to_online_page(chosen);
			enum memid_frame state;

			if (!page || page_zone(page) != zone)
				continue;
			state = memid_frame_state(page);
			all.nr[state] += step;
			if (!movable || state == MEMID_FRAME_USED)
				continue;
			if (pageblock != pageblock_start_pfn(chosen)) {
				pageblock = pageblock_start_pfn(chosen);
				is_movable = memid_pageblock_is_movable(zone, pageblock);
				cond_resched();
			}
			movable->nr[state] += is_movable ? step : 0;
		}
		cond_resched();
	}
	up_read(&memid_frames_lock);
	return all;
}

/*
 * Estimates the states of the @frames frames that @id has in @zone. With
 * @allocatable, which takes longer, those that contig.c cannot get count as used.
 */
struct memid_page_counts memid_count_frames(const struct memid *id, struct zone *zone,
					    unsigned long frames, bool allocatable)
{
	unsigned long usable, stride = DIV_ROUND_UP(frames, SAMPLES);
	struct memid_page_counts counts = memid_memmap_sample(id, zone, stride, NULL);
	struct memid_page_counts seen, movable = {};
	enum memid_frame state;

	if (!allocatable)
		return counts;

	/* Where there are many pageblocks, sample about PAGEBLOCK_SAMPLES usable frames. */
	usable = counts.nr[MEMID_FRAME_FREE] + counts.nr[MEMID_FRAME_CACHE];
	if (frames > PAGEBLOCK_SAMPLES * pageblock_nr_pages)
		stride = max(stride, usable / PAGEBLOCK_SAMPLES);

	seen = memid_memmap_sample(id, zone, stride, &movable);
	for (state = MEMID_FRAME_FREE; state < MEMID_FRAME_USED; state++) {
		unsigned long unmovable = seen.nr[state] - movable.nr[state];

		if (unmovable)
			unmovable = mul_u64_u64_div_u64(counts.nr[state], unmovable,
							seen.nr[state]);
		counts.nr[state] -= unmovable;
		counts.nr[MEMID_FRAME_USED] += unmovable;
	}
	return counts;
}
