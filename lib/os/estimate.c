// SPDX-License-Identifier: MIT
/*
 * A lower bound on the room of a node, from files that do not grow with the number of CPUs.
 *
 * Only /proc/zoneinfo shows the watermarks, and it has a paragraph for each CPU of each zone. So
 * this bounds them by the settings from which mm/page_alloc.c works them out, in __setup_per_zone_wmarks(),
 * boost_watermark() and setup_per_zone_lowmem_reserve(). It keeps nothing between calls, so it
 * follows root's changes and hotplug at once.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "../base/sysfs.h"
#include "../base/util.h"
#include "buddy.h"
#include "estimate.h"

#define SYSCTL_VM	"/proc/sys/vm"
#define SYSFS_BLOCKS	"/sys/devices/system/memory"

#define UNKNOWN		UINT64_MAX

/* The unit of the two factors of the watermarks. */
#define FACTOR_UNIT	10000

/* A boost outlasts a change of its factor until kswapd has run, so the default always counts. */
#define DEFAULT_BOOST_FACTOR 15000

/* The highest min watermark of a movable zone. */
#define MOVABLE_MIN	128

/* No pageblock is larger than this many huge pages. */
#define PAGEBLOCK	2

/* From a node's meminfo, in pages. */
struct meminfo {
	uint64_t total, free, active_file, inactive_file, dirty, writeback;
};

/**
 * struct zones - what the free lists tell of a node
 * @count: how many of its zones have memory
 * @has_movable: whether ZONE_MOVABLE is one of them
 * @free: the pages on their lists
 * @lowmem: the machine's other kinds of zone have at least this many pages
 */
struct zones {
	unsigned int count;
	bool has_movable;
	uint64_t free;
	uint64_t lowmem;
};

static const struct field {
	const char *name;
	size_t offset;
} fields[] = {
	{ "MemTotal:",		offsetof(struct meminfo, total) },
	{ "MemFree:",		offsetof(struct meminfo, free) },
	{ "Active(file):",	offsetof(struct meminfo, active_file) },
	{ "Inactive(file):",	offsetof(struct meminfo, inactive_file) },
	{ "Dirty:",		offsetof(struct meminfo, dirty) },
	{ "Writeback:",		offsetof(struct meminfo, writeback) },
};

static uint64_t less(uint64_t value, uint64_t part)
{
	return value > part ? value - part : 0;
}

static uint64_t pages_of_kib(uint64_t kib)
{
	return kib / (page_size() / 1024);
}

/* Reads the first @nr fields, which the kernel prints in that order. Returns whether all were there. */
static bool read_meminfo(int node, struct meminfo *meminfo, size_t nr)
{
	char path[sizeof(SYSFS_NODES "/node-2147483648/meminfo")], *line;
	struct lines lines;
	size_t i = 0;

	snprintf(path, sizeof(path), SYSFS_NODES "/node%d/meminfo", node);
	if (lines_open(&lines, path))
		return false;
	while (i < nr && (line = lines_next(&lines))) {
		line = strstr(line, fields[i].name);
		if (!line)
			continue;
		*(uint64_t *)((char *)meminfo + fields[i].offset) =
			pages_of_kib(strtoull(line + strlen(fields[i].name), NULL, 10));
		i++;
	}
	lines_close(&lines);
	return i == nr;
}

/* The size of @node less what the kernel has set aside, such as the memory map; or 0. */
uint64_t managed_pages(int node)
{
	struct meminfo meminfo;

	return read_meminfo(node, &meminfo, 1) ? meminfo.total : 0;
}

static bool read_zones(int node, struct zones *zones)
{
	struct buddy_zone zone;
	struct lines lines;

	*zones = (struct zones){};
	if (lines_open(&lines, BUDDYINFO))
		return false;
	while (next_buddy_zone(&lines, &zone)) {
		zones->lowmem += zone.is_movable ? 0 : zone.free;
		if (zone.node != node)
			continue;
		zones->count++;
		zones->has_movable |= zone.is_movable;
		zones->free += zone.free;
	}
	lines_close(&lines);
	return zones->count && zones->lowmem;
}

/*
 * A balloon takes managed pages away, and leaves the watermarks as they were. Returns how many the
 * machine may have lost so, or UNKNOWN. Each block of memory is a folder, and thus a link to its parent.
 */
static uint64_t unmanaged_pages(void)
{
	uint64_t in_blocks = 0, managed;
	struct sysinfo system;
	struct stat folder;
	struct lines lines;
	const char *size;

	if (stat(SYSFS_BLOCKS, &folder) || sysinfo(&system) || lines_open(&lines, SYSFS_BLOCKS "/block_size_bytes"))
		return UNKNOWN;
	size = lines_next(&lines);
	if (size)
		in_blocks = less(folder.st_nlink, 2) * (strtoull(size, NULL, 16) / page_size());
	lines_close(&lines);

	managed = (uint64_t)system.totalram * system.mem_unit / page_size();
	return in_blocks < managed ? UNKNOWN : in_blocks - managed;
}

/* A zone keeps a share of the node's higher zones from allocations that could use those. Returns a sum, or UNKNOWN. */
static uint64_t most_protection(const struct zones *zones, uint64_t size)
{
	uint64_t pages = 0;
	struct lines lines;
	char *ratios, *rest;

	if (zones->count == 1)
		return 0;
	if (lines_open(&lines, SYSCTL_VM "/lowmem_reserve_ratio"))
		return UNKNOWN;
	ratios = lines_next(&lines);
	lines_close(&lines);
	if (!ratios)
		return UNKNOWN;

	for (;; ratios = rest) {
		uint64_t ratio = strtoull(ratios, &rest, 10);

		if (rest == ratios)
			return pages;
		pages += ratio ? size / ratio : 0;
	}
}

/* At least the high watermarks and the protection of a node's zones, or UNKNOWN. Root's settings can overflow integers. */
static uint64_t most_reserve(const struct zones *zones, uint64_t managed)
{
	uint64_t min_kib = lines_number(SYSCTL_VM "/min_free_kbytes", "", UNKNOWN);
	uint64_t scale = lines_number(SYSCTL_VM "/watermark_scale_factor", "", UNKNOWN);
	uint64_t boost = lines_number(SYSCTL_VM "/watermark_boost_factor", "", UNKNOWN);
	uint64_t unmanaged = unmanaged_pages(), size = managed + unmanaged, protection = most_protection(zones, size);
	uint64_t pageblocks = zones->count * (PAGEBLOCK * huge_page_size() / page_size());
	double min = (double)pages_of_kib(min_kib), share = min, high, sum;

	if (min_kib == UNKNOWN || scale == UNKNOWN || boost == UNKNOWN || unmanaged == UNKNOWN || protection == UNKNOWN)
		return UNKNOWN;

	/* The other zones share out the minimum by size. A movable one is spaced as if it had a share at the same rate. */
	if (zones->has_movable)
		share += min * (double)size / (double)zones->lowmem;
	high = min + MOVABLE_MIN + 2 * (share / 4 + (double)size * (double)scale / FACTOR_UNIT);

	/* A zone's boost is at most a multiple of its high watermark, or else one pageblock. */
	sum = high * (1 + (double)max_size(boost, DEFAULT_BOOST_FACTOR) / FACTOR_UNIT) + (double)(pageblocks + protection);
	return sum < (double)INT64_MAX ? (uint64_t)sum : UNKNOWN;
}

/* Whether the room of struct node_memory, less up to @kept_cache of its cache, is at least @pages. False proves nothing. */
bool surely_has_room(int node, uint64_t pages, uint64_t kept_cache)
{
	struct meminfo meminfo;
	struct zones zones;
	uint64_t cache;

	if (!read_meminfo(node, &meminfo, ARRAY_SIZE(fields)))
		return false;
	cache = less(less(meminfo.active_file + meminfo.inactive_file, meminfo.dirty + meminfo.writeback), kept_cache);
	if (meminfo.free + cache < pages || !read_zones(node, &zones))
		return false;

	/* The lists also hold pages that are isolated for hotplug, and the count those that are not yet on any. */
	return less(min_size(meminfo.free, zones.free) + cache, most_reserve(&zones, meminfo.total)) >= pages;
}
