/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_HEATMAP_H
#define MEMID_MOVE_HEATMAP_H

#include "../heat/levels.h"
#include "survey.h"

/* Base pages and huge pages are sampled with windows of their own. */
enum { SIZE_BASE, SIZE_HUGE, NR_SIZES };

/* One for each score of each size, and one for pages that have not been sampled enough. */
#define MAX_LEVELS	(NR_SIZES * NR_SCORES + 1)

/**
 * struct granule - pages that share one history: a page if the target is small, and at most a block
 * @history: the samples that found it accessed
 * @moved_at: 0, or the heatmap's time when it was last moved
 * @stuck_at: 0, or the time when it last would not move
 */
struct granule {
	uint32_t history;
	uint16_t moved_at;
	uint16_t stuck_at;
};

/**
 * struct region - the granules of one block, whichever processes map it
 * @key: that of the block
 * @granules: the index of its first granule
 * @first: the page of the block at which that begins
 * @nr: how many granules. The last takes in any pages that are left over.
 * @shift: the binary logarithm of the pages in each
 * @size: SIZE_BASE or SIZE_HUGE
 * @age: that of its histories, up to HISTORY
 * @sampled: the low bits of the number of the latest sample that has aged them
 */
struct region {
	uint64_t key;
	uint32_t granules;
	uint16_t first;
	uint16_t nr;
	uint8_t shift;
	uint8_t size;
	uint8_t age;
	uint8_t sampled;
};

/* Where the process with the index @process has the first granule of a region. */
struct view {
	char *addr;
	uint32_t process;
	uint32_t region;
};

/**
 * struct heatmap - what is known of the use of a target's pages. All zeroes is nothing.
 * @processes: those of the latest survey
 * @views: one for each block of that survey
 * @nr_views: how many
 * @regions: in order of key
 * @nr_regions: how many
 * @granules: those of all regions
 * @probed: the pages of each size that a sample probes
 * @windows: those of each size
 * @samples: how many have been taken
 * @changed_at: that count when the accesses last went to other pages
 * @cost: the mean CPU time of a sample
 * @scan_cost: about the time that it takes to probe one page
 * @cpus: how many CPUs the target has kept busy, or 0 until that is known
 * @cpu_time: its CPU time when that was last worked out
 * @cpu_time_at: when that was
 * @coverage: the share of the pages under an accessed bit of each size that one access is taken to reach
 * @time: seconds, as of the latest survey. It wraps, and is never 0.
 * @level_of: the level of each score of each size
 * @unknown: the level of pages that have not been sampled enough, just above any that are idle
 * @rates: the accesses a second to each base page of each level, lowest first
 */
struct heatmap {
	struct process *processes;
	struct view *views;
	size_t nr_views;
	struct region *regions;
	size_t nr_regions;
	struct granule *granules;
	size_t probed[NR_SIZES];
	struct windows windows[NR_SIZES];
	uint64_t samples;
	uint64_t changed_at;
	uint64_t cost;
	uint64_t scan_cost;
	double cpus;
	uint64_t cpu_time;
	uint64_t cpu_time_at;
	double coverage[NR_SIZES];
	uint16_t time;
	uint8_t level_of[NR_SIZES][NR_SCORES];
	uint8_t unknown;
	double rates[MAX_LEVELS];
};

/* heatmap.c */
int heatmap_update(struct heatmap *heat, struct survey *survey);
void heatmap_mark(struct heatmap *heat, const struct run *run, bool is_stuck);
void heatmap_clear(struct heatmap *heat);
uint8_t level_with(const struct heatmap *heat, double rate);
struct granule *granule_at(const struct heatmap *heat, const struct run *run, uint32_t page, uint32_t *pages_left);

/* Sleeps until the monotonic clock reads @time. Returns 0, or else ends the sample with its result. */
typedef int (*sample_wait)(void *context, uint64_t time);

/* sample.c */
uint64_t sample_period(const struct heatmap *heat);
int take_sample(struct heatmap *heat, int device, uint64_t period, sample_wait wait, void *context);

/* Whether the histories hold nothing from before the latest change, with a cycle to spare. */
static inline bool heatmap_is_settled(const struct heatmap *heat)
{
	return heat->samples >= heat->changed_at + HISTORY + CYCLE;
}

/* How many base pages one accessed bit stands for. */
static inline size_t pages_per_bit(unsigned int size)
{
	return size == SIZE_HUGE ? huge_page_size() / page_size() : 1;
}

#endif
