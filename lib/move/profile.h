/* SPDX-License-Identifier: MIT */
/* For memid-stat, which has words of its own, so this includes nothing else of the library. */
#ifndef MEMID_MOVE_PROFILE_H
#define MEMID_MOVE_PROFILE_H

#include <memoryids.h>

#include "../base/export.h"

/* A profile looks at this many moments, each of which sums up this many samples. */
#define PROFILE_MOMENTS	25
#define PROFILE_SPAN	8

/**
 * struct heat_extent - resident pages that share one history
 * @addr: where they start
 * @len: their bytes
 * @id: their id, or -1
 * @history: the samples that found them accessed, the newest lowest
 * @rate: the accesses a second to each base page, or a negative number if they were not sampled
 * @is_huge: whether they are one huge page
 */
struct heat_extent {
	uint64_t addr;
	uint64_t len;
	int id;
	uint32_t history;
	double rate;
	bool is_huge;
};

/**
 * struct profile - how a process has used its memory for a while
 * @extents: in order of address, for the caller to free
 * @count: how many
 * @seconds: how long it was watched
 * @times: the seconds from the start to each moment
 * @rates: for base and for huge pages, the rate that a number of hits means at each moment
 */
struct profile {
	struct heat_extent *extents;
	size_t count;
	double seconds;
	double times[PROFILE_MOMENTS];
	double rates[2][PROFILE_MOMENTS][PROFILE_SPAN + 1];
};

/* Is told the percentage that is done. */
typedef void (*profile_progress)(unsigned int percent);

int take_profile(struct memid_target *target, double seconds, profile_progress progress, struct profile *profile);
EXPORT_PRIVATE(take_profile);

/* The accesses a second to each base page of @extent around @moment, which is from 0 for the first. */
static inline double rate_at(const struct profile *profile, const struct heat_extent *extent, unsigned int moment)
{
	uint32_t hits = extent->history >> (PROFILE_MOMENTS - 1 - moment) & ((1U << PROFILE_SPAN) - 1);

	return profile->rates[extent->is_huge][moment][__builtin_popcount(hits)];
}

#endif
