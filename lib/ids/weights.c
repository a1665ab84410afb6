// SPDX-License-Identifier: MIT
/*
 * Turns bandwidths into the list of an interleave. A sweep over it lasts as long as its slowest id
 * needs for its stripes. So each stripe goes to the id that would be done with it first, which also
 * spreads each id's stripes evenly.
 */
#include "weights.h"

/* A longer list must make a sweep this many times as fast. */
#define MIN_GAIN 1.01

/*
 * Stores the index of each stripe's id, and returns how many there are. The @count @bandwidths are
 * sorted, highest first. One that is 0 is unknown, and gets no stripe, unless all are: then each gets one.
 */
size_t deal_stripes(const uint64_t *bandwidths, size_t count, uint8_t stripes[MAX_STRIPES])
{
	double taken[MAX_STRIPES] = {}, best_speed = 0;
	size_t best = count;

	for (size_t i = 0; i < count; i++)
		stripes[i] = (uint8_t)i;
	for (size_t dealt = 1; count && bandwidths[0] && dealt <= MAX_STRIPES; dealt++) {
		size_t next = 0;
		double speed;

		for (size_t i = 1; i < count; i++)
			if ((taken[i] + 1) * (double)bandwidths[next] < (taken[next] + 1) * (double)bandwidths[i])
				next = i;
		stripes[dealt - 1] = (uint8_t)next;
		speed = (double)dealt * (double)bandwidths[next] / ++taken[next];
		if (speed > best_speed * MIN_GAIN) {
			best_speed = speed;
			best = dealt;
		}
	}
	return best;
}
