// SPDX-License-Identifier: MIT
/*
 * Cells in two dimensions. The tiles in one row of a matrix span nearly the same
 * addresses, so by address alone a lookup would have to compare itself with all
 * of them. Their columns tell them apart.
 */
#include "grid.h"

/* With fewer, a lookup would probe them all anyway. */
#define MIN_STRIPS	4

/* A view that crosses more bands than this searches them as one range. */
#define MAX_BANDS	1024

/* How many columns @view can touch, from that of its first byte on; may exceed @pitch. */
static uint64_t width_of(const struct view *view, uint64_t pitch)
{
	uint64_t width = view->last - view->first + 1;

	for (size_t i = 0; view->shape && i < view->shape->nr_dims; i++) {
		const struct dim *dim = &view->shape->dims[i];

		if (dim->stride == pitch || dim->stride % pitch == 0)
			width -= (dim->count - 1) * dim->stride;
	}
	return width;
}

static unsigned int shift_for(uint64_t len)
{
	return 64 - __builtin_clzll((len - 1) | ((1U << MIN_CELL_SHIFT) - 1));
}

/* Finds the stride of @view that gives the most strips. Returns false if that is too few. */
bool grid_for(struct grid *grid, const struct view *view)
{
	*grid = (struct grid){ .band_shift = shift_for(view->last - view->first + 1),
			       .bounds = { view->first, view->last, NULL } };

	for (size_t i = 0; i < view->shape->nr_dims; i++) {
		uint64_t pitch = view->shape->dims[i].stride;
		unsigned int shift = shift_for(width_of(view, pitch));
		uint64_t strips = ((pitch - 1) >> shift) + 1;

		if (strips > grid->strips) {
			grid->pitch = pitch;
			grid->strip_shift = shift;
			grid->strips = strips;
		}
	}
	return grid->strips >= MIN_STRIPS;
}

/* If the two have the same cells, makes @grid take in the views of @other. */
bool grid_join(struct grid *grid, const struct grid *other)
{
	if (grid->pitch != other->pitch || grid->band_shift != other->band_shift ||
	    grid->strip_shift != other->strip_shift)
		return false;

	if (other->bounds.first < grid->bounds.first)
		grid->bounds.first = other->bounds.first;
	if (other->bounds.last > grid->bounds.last)
		grid->bounds.last = other->bounds.last;
	return true;
}

uint64_t grid_cell(const struct grid *grid, uint64_t addr)
{
	return (addr >> grid->band_shift) * grid->strips +
	       (addr % grid->pitch >> grid->strip_shift);
}

/* Lists the cells in which a view that overlaps @view can start. Returns the number of scans. */
size_t grid_scans(const struct grid *grid, const struct view *view, struct grid_scan scans[2])
{
	uint64_t first_band = view->first >> grid->band_shift;
	uint64_t last_band = view->last >> grid->band_shift;
	uint64_t back = ((uint64_t)1 << grid->strip_shift) - 1, strips = grid->strips;
	uint64_t start, end, width, column, left, right;

	if (view->last < grid->bounds.first || view->first > grid->bounds.last)
		return 0;

	/* What starts in the band or the strip before may reach into this one. */
	start = (first_band - !!first_band) * strips;
	end = (last_band + 1) * strips;
	width = width_of(view, grid->pitch);
	if (back + width >= grid->pitch || last_band - first_band >= MAX_BANDS) {
		scans[0] = (struct grid_scan){ start, end, end - start, end - start };
		return 1;
	}

	column = view->first % grid->pitch;
	left = column >= back ? column - back : column + grid->pitch - back;
	right = column + width - 1;
	if (right >= grid->pitch)
		right -= grid->pitch;

	scans[0] = (struct grid_scan){ start + (left >> grid->strip_shift), end,
				       (right >> grid->strip_shift) - (left >> grid->strip_shift) + 1,
				       strips };
	if (left <= right)
		return 1;

	/* The columns wrap round the pitch. */
	scans[0].width = strips - (left >> grid->strip_shift);
	scans[1] = (struct grid_scan){ start, end, (right >> grid->strip_shift) + 1, strips };
	return 2;
}
