/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_MAP_H
#define MEMID_RINGS_MAP_H

#include "grid.h"
#include "tasks.h"

/*
 * An even group holds the reads of one size class, and the next odd group its writes.
 * From FIRST_GRID_GROUP on, each such pair belongs to a grid instead.
 */
#define MAP_GRIDS		32
#define FIRST_GRID_GROUP	64
#define MAP_GROUPS		(FIRST_GRID_GROUP + 2 * MAP_GRIDS)

/**
 * struct map_entry - one access of one task
 * @first: its lowest address
 * @last: its highest
 * @task: whose it is, or NO_TASK once a later write has retired it. 56 bits last
 *	for a century at ten million tasks a second.
 * @group: its mode, and its size class or grid
 * @strided: whether it has a shape
 * @older: the next entry of its bucket
 * @dup: an older read of the same view, which this entry has replaced in the bucket
 */
struct map_entry {
	uint64_t first;
	uint64_t last;
	int64_t task : 56;
	uint64_t group : 7;
	uint64_t strided : 1;
	uint32_t older;
	uint32_t dup;
};

/**
 * struct access_map - the accesses of unfinished tasks, by address
 * @entries: the pool: a circular queue, indexed by the low bits of an entry's number
 * @shapes: their shapes, in parallel; NULL until one has needed it
 * @buckets: the number of the newest entry of each
 * @summary: bitmaps of the cells that may have entries
 * @capacity: the length of @entries, a power of two or 0
 * @oldest: all entries with lower numbers are retired
 * @next: the number of the next entry
 * @rebuild_at: the value of @next at which to renumber the entries
 * @groups: a bit for each group that may have entries
 * @straddling: a bit for each group of a size class that may have an entry in two cells
 * @visits: how many buckets and entries lookups have examined
 * @heights: the levels of @summary that are kept for each group
 * @summarised: whether any of those is not 0
 * @grids: one is in use while either of its groups has its bit
 *
 * All zeroes is an empty map.
 */
struct access_map {
	struct map_entry *entries;
	struct shape *shapes;
	uint32_t *buckets;
	uint64_t *summary;
	uint32_t capacity;
	uint32_t oldest;
	uint32_t next;
	uint32_t rebuild_at;
	uint64_t groups[MAP_GROUPS / 64];
	uint64_t straddling;
	uint64_t visits;
	uint8_t heights[MAP_GROUPS];
	bool summarised;
	struct grid grids[MAP_GRIDS];
};

/**
 * struct map_request - one access of the task that is being submitted
 * @view: its bytes
 * @mode: MEMID_READ, or MEMID_WRITE whether or not it also reads
 * @task: the task
 * @promised: the entries of any map that a lookup must leave free for the task
 */
struct map_request {
	struct view view;
	unsigned int mode;
	int64_t task;
	size_t promised;
};

int access_map_reserve(struct access_map *map, const struct tasks *tasks, size_t count,
		       bool strided);
void access_map_lookup(struct access_map *map, struct tasks *tasks,
		       const struct map_request *request, unsigned int modes);
void access_map_add(struct access_map *map, const struct map_request *request);
void access_map_destroy(struct access_map *map);

#endif
