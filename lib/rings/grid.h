/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_GRID_H
#define MEMID_RINGS_GRID_H

#include "view.h"

/* Cells are numbered below 2^62, which leaves room to count past the last. */
#define MIN_CELL_SHIFT 2

/**
 * struct grid - cells for narrow strided views, such as the tiles of one matrix
 * @pitch: an address modulo this is its column
 * @band_shift: a band is 2^this addresses, and no view is longer
 * @strip_shift: a strip is 2^this columns, and no view is wider
 * @strips: how many there are. A cell is one strip of one band.
 * @bounds: contains all the views
 */
struct grid {
	uint64_t pitch;
	unsigned int band_shift;
	unsigned int strip_shift;
	uint64_t strips;
	struct view bounds;
};

/* Runs of @width cells, which start at @cell and at every @step after it, below @end. */
struct grid_scan {
	uint64_t cell;
	uint64_t end;
	uint64_t width;
	uint64_t step;
};

bool grid_for(struct grid *grid, const struct view *view);
bool grid_join(struct grid *grid, const struct grid *other);
uint64_t grid_cell(const struct grid *grid, uint64_t addr);
size_t grid_scans(const struct grid *grid, const struct view *view, struct grid_scan scans[2]);

#endif
