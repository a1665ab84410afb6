// SPDX-License-Identifier: MIT
/*
 * The size and room of a node, from /proc/zoneinfo. Unlike kmod/source/node.c, this
 * counts all of the clean cache: here it is the kernel that drops it.
 */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "../base/error.h"
#include "../base/sysfs.h"
#include "../base/util.h"
#include "buddy.h"
#include "room.h"

#define ZONEINFO "/proc/zoneinfo"

/* The counters of one zone. Its "min" and "high" include a boost after fragmentation. */
struct zone {
	int64_t free, boost, min, low, high, protection, present;
	int64_t inactive_file, active_file, write_pending;
	int64_t cpu, count;
};

static const struct field {
	const char *name;
	size_t offset;
} fields[] = {
	{ "pages free ",		offsetof(struct zone, free) },
	{ "boost ",			offsetof(struct zone, boost) },
	{ "min ",			offsetof(struct zone, min) },
	{ "low ",			offsetof(struct zone, low) },
	{ "high ",			offsetof(struct zone, high) },
	{ "present ",			offsetof(struct zone, present) },
	{ "nr_zone_inactive_file ",	offsetof(struct zone, inactive_file) },
	{ "nr_zone_active_file ",	offsetof(struct zone, active_file) },
	{ "nr_zone_write_pending ",	offsetof(struct zone, write_pending) },
	{ "cpu: ",			offsetof(struct zone, cpu) },
	{ "count: ",			offsetof(struct zone, count) },
};

static const char *after(const char *line, const char *prefix)
{
	return strncmp(line, prefix, strlen(prefix)) != 0 ? NULL : line + strlen(prefix);
}

/* A low zone is kept from allocations that could have used a higher one. */
static int64_t largest_protection(const char *list)
{
	int64_t largest = 0;
	char *end;

	for (;; list = end + 1) {
		int64_t pages = strtoll(list, &end, 10);

		if (pages > largest)
			largest = pages;
		if (*end != ',')
			return largest;
	}
}

static void read_field(struct zone *zone, const char *line)
{
	const char *value = after(line, "protection: (");

	if (value)
		zone->protection = largest_protection(value);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		value = *line == *fields[i].name ? after(line, fields[i].name) : NULL;
		if (value)
			*(int64_t *)((char *)zone + fields[i].offset) = strtoll(value, NULL, 10);
	}
}

static uint64_t positive(int64_t pages)
{
	return pages > 0 ? (uint64_t)pages : 0;
}

static void add_zone(struct node_memory *memory, const struct zone *zone)
{
	int64_t free = zone->free - zone->protection;

	memory->size += positive(zone->present);
	memory->above_high += positive(free - zone->high);
	memory->below_high += positive(zone->high - zone->boost - zone->free);
	memory->room += positive(free - zone->high + zone->inactive_file + zone->active_file -
				 zone->write_pending);
	memory->above_low += positive(free - zone->low);
	memory->above_min += positive(free - zone->min);
}

/* By itself, no list shrinks below its share of the low watermark. */
static void add_cpu_list(struct node_memory *memory, const struct zone *zone, int64_t nr_cpus)
{
	memory->on_cpus += positive(zone->count);
	memory->parked += positive(zone->count - zone->low / nr_cpus);
	if (zone->cpu == sched_getcpu()) {
		memory->on_own_cpu += positive(zone->count);
	} else if (positive(zone->count) > memory->on_other_cpu) {
		memory->on_other_cpu = positive(zone->count);
		memory->other_cpu = (int)zone->cpu;
	}
}

/* The room that @node has for hugetlb pages of @size, in base pages: what is free in its pool. */
uint64_t hugetlb_room(int node, size_t size)
{
	return sysfs_number(SYSFS_NODES "/node%d/hugepages/hugepages-%zukB/free_hugepages", node,
			    size / 1024) * (size / page_size());
}

/* The free pages of @node that lie in blocks of a huge page or more. If that cannot be told, all do. */
uint64_t free_in_huge_blocks(int node)
{
	struct buddy_zone zone;
	struct lines lines;
	uint64_t pages = 0;

	if (lines_open(&lines, BUDDYINFO))
		return UINT64_MAX;
	while (next_buddy_zone(&lines, &zone))
		pages += zone.node == node ? zone.in_huge_blocks : 0;
	lines_close(&lines);
	return pages;
}

int zoneinfo_open(struct zoneinfo *zoneinfo)
{
	zoneinfo->node = -1;
	return lines_open(&zoneinfo->lines, ZONEINFO) ? fail_system("cannot tell the size or room of a node: " ZONEINFO) : 0;
}

/* The nodes of one pass over the file must ascend. */
void zoneinfo_read(struct zoneinfo *zoneinfo, int node, struct node_memory *memory)
{
	struct zone zone = {};
	int64_t nr_cpus = get_nprocs();

	*memory = (struct node_memory){};
	while (zoneinfo->node <= node) {
		/* The end of the file closes a zone, as the start of the next does. */
		const char *line = lines_next(&zoneinfo->lines);
		const char *header = line ? after(line, "Node ") : NULL;

		if (!line || header) {
			add_zone(memory, &zone);
			zone = (struct zone){};
			zoneinfo->node = header ? strtol(header, NULL, 10) : node + 1L;
		} else if (zoneinfo->node == node) {
			zone.count = 0;
			read_field(&zone, line + strspn(line, " "));
			if (zone.count)
				add_cpu_list(memory, &zone, nr_cpus);
		}
	}
}

/* Keeps errno. */
void zoneinfo_close(struct zoneinfo *zoneinfo)
{
	lines_close(&zoneinfo->lines);
}

/* The time that this takes grows with the number of CPUs. Where a lower bound will do, use estimate.c. */
int read_node_memory(int node, struct node_memory *memory)
{
	struct zoneinfo zoneinfo;

	if (zoneinfo_open(&zoneinfo))
		return -1;
	zoneinfo_read(&zoneinfo, node, memory);
	zoneinfo_close(&zoneinfo);
	return 0;
}
