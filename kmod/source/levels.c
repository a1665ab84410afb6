// SPDX-License-Identifier: GPL-2.0
/*
 * Room: free memory above the high watermark, after dropping clean page cache.
 *
 * The page allocator would go on down to the min watermark, where the next fault of any
 * process that is bound to the node calls the OOM killer. So the module keeps its own limit.
 */
#include <linux/vmstat.h>

#include "levels.h"

static long memid_zone_above_high(struct zone *zone)
{
	return zone_page_state_snapshot(zone, NR_FREE_PAGES) - high_wmark_pages(zone) -
	       zone->lowmem_reserve[ZONE_MOVABLE] - zone->nr_reserved_highatomic;
}

/* Leaves out a small remainder, which is mostly in use and takes a scan of the zone to find. */
static long memid_zone_droppable_cache(struct zone *zone)
{
	long clean = zone_page_state_snapshot(zone, NR_ZONE_INACTIVE_FILE) +
		     zone_page_state_snapshot(zone, NR_ZONE_ACTIVE_FILE) -
		     zone_page_state_snapshot(zone, NR_ZONE_WRITE_PENDING);
	long kept = high_wmark_pages(zone) - min_wmark_pages(zone);

	return max(clean - kept, 0L);
}

/* The levels of @zone if @more pages were free. */
static struct memid_levels memid_zone_levels_with(struct zone *zone, long more)
{
	long above_high = memid_zone_above_high(zone) + more;
	long cache = memid_zone_droppable_cache(zone);

	return (struct memid_levels){
		.above_high = max(above_high, 0L),
		.cache = cache,
		.room = max(above_high + cache, 0L),
	};
}

/* The free pages on per-CPU lists, beyond the first @floor of each list. */
static long memid_zone_pcp_above(struct zone *zone, long floor)
{
	long sum = 0;
	int cpu;

	if (!populated_zone(zone))
		return 0;
	for_each_online_cpu(cpu) {
		long count = READ_ONCE(per_cpu_ptr(zone->per_cpu_pageset, cpu)->count);

		sum += max(count - floor, 0L);
	}
	return sum;
}

long memid_zone_pcp_pages(struct zone *zone)
{
	return memid_zone_pcp_above(zone, 0);
}

struct memid_levels memid_zone_levels(struct zone *zone)
{
	return memid_zone_levels_with(zone, 0);
}

/* For alloc_contig_range(), which first drains the per-CPU lists. */
struct memid_levels memid_drained_levels(struct zone *zone)
{
	return memid_zone_levels_with(zone, memid_zone_pcp_pages(zone));
}

static bool memid_zone_serves_user_pages(struct zone *zone)
{
	return zone_managed_pages(zone) > zone->lowmem_reserve[ZONE_MOVABLE];
}

struct memid_levels memid_node_levels(int nid)
{
	struct memid_levels sum = {}, own;
	struct zone *zone;

	memid_for_each_zone(zone, nid) {
		if (!memid_zone_serves_user_pages(zone))
			continue;
		own = memid_zone_levels(zone);
		sum.above_high += own.above_high;
		sum.cache += own.cache;
		sum.room += own.room;
	}
	return sum;
}

/*
 * The room of @nid with what a drain of the per-CPU lists would add. A drained list
 * soon holds its share of the low watermark again, so that part does not count.
 */
unsigned long memid_node_room(int nid)
{
	unsigned long room = 0;
	struct zone *zone;

	memid_for_each_zone(zone, nid) {
		long usual = low_wmark_pages(zone) / num_online_cpus();

		if (memid_zone_serves_user_pages(zone))
			room += memid_zone_levels_with(zone,
						       memid_zone_pcp_above(zone, usual)).room;
	}
	return room;
}
