/* SPDX-License-Identifier: MIT */
#ifndef BENCH_MOCK_H
#define BENCH_MOCK_H

#include <stdbool.h>
#include <stdint.h>

/* The first half of the nodes have DDR and CPUs, and each of the others is the HBM of one of those. */
#define MOCK_NODES	16
#define MOCK_CLUSTERS	(MOCK_NODES / 2)

enum { MOCK_DMA, MOCK_DMA32, MOCK_NORMAL, MOCK_MOVABLE, MOCK_DEVICE, MOCK_ZONES };

/* In pages. A balloon has taken @ballooned of the @managed pages since the watermarks were set. */
struct mock_zone {
	uint64_t present, managed, ballooned, free, cache, dirty;
};

/**
 * struct mock - a machine without the module, as sysfs and /proc show it
 * @nr_cpus: a multiple of MOCK_CLUSTERS
 * @has_hmat: whether the firmware rates the nodes, and names their nearest CPUs
 * @has_kmem: whether the HBM is soft-reserved, and onlined through dax devices
 * @is_boosted: whether fragmentation has raised all watermarks as far as it can
 * @min_free_kbytes: this and the next three are the settings of /proc/sys/vm
 * @scale_factor: watermark_scale_factor
 * @boost_factor: watermark_boost_factor
 * @ratios: lowmem_reserve_ratio
 * @zones: the memory of each node
 */
struct mock {
	int nr_cpus;
	bool has_hmat;
	bool has_kmem;
	bool is_boosted;
	uint64_t min_free_kbytes;
	uint64_t scale_factor;
	uint64_t boost_factor;
	uint64_t ratios[MOCK_ZONES];
	struct mock_zone zones[MOCK_NODES][MOCK_ZONES];
};

/* What the library has asked of the mock. @lookups are the paths that it tried, and @files those that it could open. */
struct mock_counts {
	unsigned long lookups;
	unsigned long files;
	unsigned long zoneinfos;
	unsigned long bytes;
};

extern struct mock_counts mock_counts;

/* mock.c */
struct mock mock_default(int nr_cpus);
void mock_write(const struct mock *mock);

/* redirect.c */
__attribute__((format(printf, 1, 2))) const char *mock_path(const char *format, ...);
void mock_begin(uint64_t managed_bytes, uint64_t nr_blocks);
void mock_end(void);

#endif
