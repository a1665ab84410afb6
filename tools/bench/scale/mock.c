// SPDX-License-Identifier: MIT
/* Writes the files of a machine like a two-socket Xeon Max with four clusters in each, as Linux 6.12 would. */
#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../../lib/base/sysfs.h"
#include "../../../lib/base/util.h"
#include "mock.h"

#define GIB		((uint64_t)1 << 30)
#define BLOCK_SIZE	(2 * GIB)

/* About as many lines of other statistics as the kernel prints. */
#define NODE_STATS	48
#define ZONE_STATS	14
#define MEMINFO_STATS	24

static const char *const zone_names[] = { "DMA", "DMA32", "Normal", "Movable", "Device" };

struct watermarks {
	uint64_t boost, min, low, high;
};

/* A sixty-fourth is the memory map. */
static struct mock_zone idle_zone(uint64_t bytes)
{
	uint64_t present = bytes / page_size(), managed = present - present / 64;

	return (struct mock_zone){ .present = present, .managed = managed, .free = managed - managed / 32 };
}

/* Each cluster has 64 GiB of DDR and 16 GiB of HBM. The settings are the kernel's defaults. */
struct mock mock_default(int nr_cpus)
{
	struct mock mock = {
		.nr_cpus = nr_cpus,
		.has_hmat = true,
		.min_free_kbytes = 405504,
		.scale_factor = 10,
		.boost_factor = 15000,
		.ratios = { 256, 256, 32 },
	};

	for (int node = 0; node < MOCK_NODES; node++)
		mock.zones[node][MOCK_NORMAL] = idle_zone((node < MOCK_CLUSTERS ? 64 : 16) * GIB);
	mock.zones[0][MOCK_DMA] = idle_zone(GIB / 64);
	mock.zones[0][MOCK_DMA32] = idle_zone(2 * GIB - GIB / 64);
	mock.zones[0][MOCK_NORMAL] = idle_zone(62 * GIB);
	return mock;
}

static FILE *create(const char *path)
{
	return fopen(path, "we") ?: (err(EXIT_FAILURE, "%s", path), NULL);
}

__attribute__((format(printf, 2, 3))) static void write_line(const char *path, const char *format, ...)
{
	FILE *file = create(path);
	va_list args;

	va_start(args, format);
	vfprintf(file, format, args);
	va_end(args);
	fputc('\n', file);
	fclose(file);
}

static struct mock_zone sum_of_zones(const struct mock *mock, int node)
{
	struct mock_zone sum = {};

	for (const struct mock_zone *zone = mock->zones[node]; zone < mock->zones[node] + MOCK_ZONES; zone++) {
		sum.present += zone->present;
		sum.managed += zone->managed - zone->ballooned;
		sum.free += zone->free;
		sum.cache += zone->cache;
		sum.dirty += zone->dirty;
	}
	return sum;
}

static struct watermarks watermarks_of(const struct mock *mock, int node, int type)
{
	uint64_t managed = mock->zones[node][type].managed, lowmem = 0, share, gap;
	struct watermarks marks = {};

	for (int other = 0; other < MOCK_NODES; other++)
		for (int low = 0; low < MOCK_MOVABLE; low++)
			lowmem += mock->zones[other][low].managed;
	share = mock->min_free_kbytes * 1024 / page_size() * managed / lowmem;
	gap = max_size(share / 4, managed * mock->scale_factor / 10000);

	marks.min = type == MOCK_MOVABLE ? min_size(max_size(managed / 1024, 32), 128) : share;
	if (mock->is_boosted && mock->boost_factor && managed)
		marks.boost = max_size((marks.min + 2 * gap) * mock->boost_factor / 10000, huge_page_size() / page_size());
	marks.min += marks.boost;
	marks.low = marks.min + gap;
	marks.high = marks.low + gap;
	return marks;
}

static void print_protection(FILE *file, const struct mock *mock, int node, int type)
{
	uint64_t ratio = mock->zones[node][type].managed ? mock->ratios[type] : 0, above = 0;

	fputs("        protection: (0", file);
	for (int other = 1; other < MOCK_ZONES; other++) {
		above += other > type ? mock->zones[node][other].managed : 0;
		fprintf(file, ", %" PRIu64, ratio ? above / ratio : 0);
	}
	fputs(")\n", file);
}

static void print_stats(FILE *file, int count)
{
	while (count--)
		fputs("      nr_other_pages 123456\n", file);
}

static void print_zone(FILE *file, const struct mock *mock, int node, int type)
{
	const struct mock_zone *zone = &mock->zones[node][type];
	struct watermarks marks = watermarks_of(mock, node, type);

	fprintf(file, "Node %d, zone %8s\n", node, zone_names[type]);
	print_stats(file, type == MOCK_NORMAL ? NODE_STATS : 0);
	fprintf(file, "  pages free     %" PRIu64 "\n        boost    %" PRIu64 "\n", zone->free, marks.boost);
	fprintf(file, "        min      %" PRIu64 "\n        low      %" PRIu64 "\n", marks.min, marks.low);
	fprintf(file, "        high     %" PRIu64 "\n        present  %" PRIu64 "\n", marks.high, zone->present);
	fprintf(file, "        managed  %" PRIu64 "\n", zone->managed - zone->ballooned);
	print_protection(file, mock, node, type);
	if (!zone->present)
		return;

	fprintf(file, "      nr_zone_inactive_file %" PRIu64 "\n      nr_zone_active_file 0\n", zone->cache);
	fprintf(file, "      nr_zone_write_pending %" PRIu64 "\n", zone->dirty);
	print_stats(file, ZONE_STATS);
	fputs("  pagesets\n", file);
	for (int cpu = 0; cpu < mock->nr_cpus; cpu++) {
		fprintf(file, "    cpu: %d\n              count: %d\n", cpu, cpu % 64);
		fputs("              high:  1024\n              batch: 63\n  vm stats threshold: 125\n", file);
	}
}

/* All that is free lies in blocks of the largest order, or else in single pages. */
static void write_zones(const struct mock *mock)
{
	FILE *zoneinfo = create(mock_path("/proc/zoneinfo")), *buddyinfo = create(mock_path("/proc/buddyinfo"));

	for (int node = 0; node < MOCK_NODES; node++) {
		for (int type = 0; type < MOCK_ZONES; type++) {
			uint64_t free = mock->zones[node][type].free;

			print_zone(zoneinfo, mock, node, type);
			if (!mock->zones[node][type].present)
				continue;
			fprintf(buddyinfo, "Node %d, zone %8s ", node, zone_names[type]);
			for (int order = 0; order <= 10; order++)
				fprintf(buddyinfo, "%6" PRIu64 " ", !order ? free % 1024 : order == 10 ? free / 1024 : 0);
			fputc('\n', buddyinfo);
		}
	}
	fclose(buddyinfo);
	fclose(zoneinfo);
}

static void write_meminfo(const struct mock *mock, int node)
{
	FILE *file = create(mock_path(SYSFS_NODES "/node%d/meminfo", node));
	struct mock_zone sum = sum_of_zones(mock, node);
	const struct {
		const char *name;
		uint64_t pages;
	} lines[] = {
		{ "MemTotal:", sum.managed }, { "MemFree:", sum.free }, { "MemUsed:", sum.managed - sum.free },
		{ "SwapCached:", 0 }, { "Active:", 0 }, { "Inactive:", sum.cache }, { "Active(anon):", 0 },
		{ "Inactive(anon):", 0 }, { "Active(file):", 0 }, { "Inactive(file):", sum.cache }, { "Unevictable:", 0 },
		{ "Mlocked:", 0 }, { "Dirty:", sum.dirty }, { "Writeback:", 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines) + MEMINFO_STATS; i++)
		fprintf(file, "Node %d %-15s %8" PRIu64 " kB\n", node, i < ARRAY_SIZE(lines) ? lines[i].name : "Other:",
			i < ARRAY_SIZE(lines) ? lines[i].pages * page_size() / 1024 : 0);
	fclose(file);
}

static void write_distances(int from)
{
	FILE *file = create(mock_path(SYSFS_NODES "/node%d/distance", from));

	for (int to = 0; to < MOCK_NODES; to++) {
		int one = from % MOCK_CLUSTERS, other = to % MOCK_CLUSTERS;
		int distance = one == other ? 10 : one / (MOCK_CLUSTERS / 2) == other / (MOCK_CLUSTERS / 2) ? 12 : 21;

		fprintf(file, "%s%d", to ? " " : "", distance + (from != to && max_size(from, to) >= MOCK_CLUSTERS ? 3 : 0));
	}
	fputc('\n', file);
	fclose(file);
}

static void write_ratings(int node)
{
	static const char *const kinds[] = { "read", "write" };
	bool is_hbm = node >= MOCK_CLUSTERS;

	for (int class = 0; class < 2; class++) {
		mock_path(SYSFS_NODES "/node%d/access%d/initiators/node%d/", node, class, node % MOCK_CLUSTERS);
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			write_line(mock_path(SYSFS_NODES "/node%d/access%d/initiators/%s_bandwidth", node, class, kinds[i]),
				   "%d", is_hbm ? 409600 : 76800);
			write_line(mock_path(SYSFS_NODES "/node%d/access%d/initiators/%s_latency", node, class, kinds[i]),
				   "%d", is_hbm ? 130 : 110);
		}
	}
}

static void write_dax_device(int node)
{
	char *device = strdup(mock_path("/sys/devices/platform/hmem.%d/dax%d.0", node, node));

	write_line(mock_path("/sys/devices/platform/hmem.%d/dax%d.0/target_node", node, node), "%d", node);
	if (!device || symlink(device, mock_path("/sys/bus/dax/drivers/kmem/dax%d.0", node)))
		err(EXIT_FAILURE, "a dax device");
	free(device);
}

static void write_node(const struct mock *mock, int node)
{
	int per_cluster = mock->nr_cpus / MOCK_CLUSTERS;
	const char *cpulist = mock_path(SYSFS_NODES "/node%d/cpulist", node);

	if (node < MOCK_CLUSTERS)
		write_line(cpulist, "%d-%d", node * per_cluster, (node + 1) * per_cluster - 1);
	else
		write_line(cpulist, "%s", "");
	write_meminfo(mock, node);
	write_distances(node);
	if (mock->has_hmat)
		write_ratings(node);
	if (mock->has_kmem && node >= MOCK_CLUSTERS)
		write_dax_device(node);
}

/* From now on the library sees @mock, until the next such call or mock_end(). */
void mock_write(const struct mock *mock)
{
	uint64_t managed = 0, present = 0;
	const uint64_t *ratios = mock->ratios;

	for (int node = 0; node < MOCK_NODES; node++) {
		managed += sum_of_zones(mock, node).managed * page_size();
		present += round_up(sum_of_zones(mock, node).present * page_size(), BLOCK_SIZE);
	}
	mock_begin(managed, present / BLOCK_SIZE);

	write_line(mock_path("/proc/sys/vm/min_free_kbytes"), "%" PRIu64, mock->min_free_kbytes);
	write_line(mock_path("/proc/sys/vm/watermark_scale_factor"), "%" PRIu64, mock->scale_factor);
	write_line(mock_path("/proc/sys/vm/watermark_boost_factor"), "%" PRIu64, mock->boost_factor);
	write_line(mock_path("/proc/sys/vm/lowmem_reserve_ratio"), "%" PRIu64 "\t%" PRIu64 "\t%" PRIu64 "\t0\t0",
		   ratios[MOCK_DMA], ratios[MOCK_DMA32], ratios[MOCK_NORMAL]);
	write_zones(mock);

	write_line(mock_path("/sys/devices/system/memory/block_size_bytes"), "%" PRIx64, BLOCK_SIZE);
	write_line(mock_path(SYSFS_CPUS "/online"), "0-%d", mock->nr_cpus - 1);
	write_line(mock_path(SYSFS_CPUS "/offline"), "%s", "");
	write_line(mock_path(SYSFS_NODES "/possible"), "0-%d", MOCK_NODES - 1);
	write_line(mock_path(SYSFS_NODES "/online"), "0-%d", MOCK_NODES - 1);
	write_line(mock_path(SYSFS_NODES "/has_memory"), "0-%d", MOCK_NODES - 1);
	write_line(mock_path(SYSFS_NODES "/has_cpu"), "0-%d", MOCK_CLUSTERS - 1);
	write_line(mock_path(SYSFS_NODES "/has_generic_initiator"), "%s", "");
	for (int node = 0; node < MOCK_NODES; node++)
		write_node(mock, node);
	mock_counts = (struct mock_counts){};
}
