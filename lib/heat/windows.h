/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAT_WINDOWS_H
#define MEMID_HEAT_WINDOWS_H

#include <stdbool.h>
#include <stdint.h>

/* The samples of one cycle of windows, and those that are remembered. */
#define CYCLE		8
#define HISTORY		32

/**
 * struct observation - the totals of one sample
 * @asked: the window that was asked for, in nanoseconds
 * @measured: what it came to
 * @probed: the pages that were probed
 * @active: those that any remembered sample has found accessed, this one included
 * @hits: those that this one has
 * @earlier: those that the sample one cycle before did
 * @repeats: those that both did
 */
struct observation {
	uint64_t asked;
	uint64_t measured;
	uint64_t probed;
	uint64_t active;
	uint64_t hits;
	uint64_t earlier;
	uint64_t repeats;
};

/* The latest samples of one size of page. All zeroes is none yet. */
struct windows {
	struct observation recent[HISTORY];
	uint64_t count;
};

uint64_t windows_next(const struct windows *windows);
bool windows_note(struct windows *windows, const struct observation *observation);
double windows_rate(const struct windows *windows, unsigned int back, double hits);

#endif
