// SPDX-License-Identifier: MIT
/* The geometry of strided views: whether two share a byte, and whether one covers another. */
#include <string.h>

#include "view.h"

#define MAX_SUM_DIMS (2 * MEMID_ACCESS_DIMS)

/*
 * Overlap is a knapsack problem, so the search is bounded. Two views of one
 * array leave it at most two candidates in each dimension, and end it within a
 * hundred steps. Shared strides get more for views that interleave with
 * themselves, such as sliding windows.
 */
#define STEPS_IF_SHARED		(1U << 20)
#define STEPS_OTHERWISE		(1U << 10)

static uint64_t extent_of(const struct dim *dim)
{
	return (dim->count - 1) * dim->stride;
}

/* Adds @dim to the @nr @dims, which stay distinct and falling. Returns their new number. */
static size_t add_dim(struct dim *dims, size_t nr, struct dim dim)
{
	size_t at = 0;

	while (at < nr && dims[at].stride > dim.stride)
		at++;
	if (at < nr && dims[at].stride == dim.stride) {
		dims[at].count += dim.count - 1;
		return nr;
	}
	for (size_t i = nr; i > at; i--)
		dims[i] = dims[i - 1];
	dims[at] = dim;
	return nr + 1;
}

/* Joins runs that touch into longer ones. Returns how many dimensions remain. */
static size_t join_runs(const struct dim *dims, size_t nr, uint64_t *len)
{
	while (nr && dims[nr - 1].stride <= *len)
		*len += extent_of(&dims[--nr]);
	return nr;
}

enum view_result view_init_strided(struct view *view, struct shape *shape,
				   const struct memid_access *access)
{
	uint64_t addr = (uintptr_t)access->addr, total = (uint64_t)access->len - 1, below = 0;
	size_t nr = 0;

	for (size_t i = 0; i < MEMID_ACCESS_DIMS; i++)
		if (!access->dims[i].count && access->dims[i].stride)
			return VIEW_EMPTY;

	for (size_t i = 0; i < MEMID_ACCESS_DIMS; i++) {
		int64_t stride = access->dims[i].stride;
		struct dim dim = { access->dims[i].count,
				   stride < 0 ? -(uint64_t)stride : (uint64_t)stride };
		uint64_t extent;

		if (dim.count < 2 || !dim.stride)
			continue;
		if (__builtin_mul_overflow(dim.count - 1, dim.stride, &extent) ||
		    __builtin_add_overflow(total, extent, &total))
			return VIEW_OVERFLOWS;
		if (stride < 0)
			below += extent;
		nr = add_dim(shape->dims, nr, dim);
	}
	if (total >= MAX_VIEW_BYTES || below > addr || total - below > UINTPTR_MAX - addr)
		return VIEW_OVERFLOWS;

	shape->len = access->len;
	shape->nr_dims = join_runs(shape->dims, nr, &shape->len);
	*view = (struct view){ addr - below, addr - below + total, shape->nr_dims ? shape : NULL };
	return VIEW_OK;
}

/* How many indices along @dim do not lead past @offset. */
static uint64_t candidates(const struct dim *dim, uint64_t offset)
{
	uint64_t fit = offset / dim->stride + 1;

	return fit < dim->count ? fit : dim->count;
}

/* Whether @offset lies in a run of @len bytes along @dims; also true if @steps do not tell. */
static bool reaches(const struct dim *dims, size_t nr, uint64_t len, uint64_t offset,
		    unsigned int steps)
{
	/* For each dimension: the offset to make up, its untried indices, and what the rest add. */
	uint64_t wanted[MAX_SUM_DIMS], untried[MAX_SUM_DIMS], slack[MAX_SUM_DIMS];
	size_t at = 0;

	if (!nr)
		return offset < len;

	slack[nr - 1] = len - 1;
	for (size_t i = nr - 1; i; i--)
		slack[i - 1] = slack[i] + extent_of(&dims[i]);
	wanted[0] = offset;
	untried[0] = candidates(dims, offset);

	while (steps--) {
		uint64_t rest = wanted[at] - (untried[at] - 1) * dims[at].stride;

		/* Indices are tried downwards, so the next would leave even more. */
		if (!untried[at] || rest > slack[at]) {
			if (!at--)
				return false;
			continue;
		}
		untried[at]--;
		if (++at == nr)
			break;
		wanted[at] = rest;
		untried[at] = candidates(&dims[at], rest);
	}
	return true;
}

static uint64_t run_length(const struct view *view)
{
	return view->shape ? view->shape->len : view->last - view->first + 1;
}

static size_t nr_dims(const struct view *view)
{
	return view->shape ? view->shape->nr_dims : 0;
}

/*
 * A view looks the same from its last byte as from its first. So the two meet
 * if an offset into @a and an offset into @b add up to the distance from the
 * first byte of @a to the last of @b. Those sums are a shape again, in which a
 * stride that the views share is one dimension.
 */
bool strided_views_overlap(const struct view *a, const struct view *b)
{
	uint64_t len = run_length(a) + run_length(b) - 1;
	struct dim sum[MAX_SUM_DIMS];
	size_t nr = 0;
	bool shared;

	for (; nr < nr_dims(a); nr++)
		sum[nr] = a->shape->dims[nr];
	for (size_t i = 0; i < nr_dims(b); i++)
		nr = add_dim(sum, nr, b->shape->dims[i]);
	shared = nr == nr_dims(a) || nr == nr_dims(b);

	nr = join_runs(sum, nr, &len);
	return reaches(sum, nr, len, b->last - a->first,
		       shared ? STEPS_IF_SHARED : STEPS_OTHERWISE);
}

/*
 * Finds the first byte of @inner in @outer. From there, each dimension of @inner
 * must step along the coarsest one of @outer that is no coarser, or else stay
 * within the run.
 */
bool strided_view_covers(const struct view *outer, const struct view *inner)
{
	uint64_t offset = inner->first - outer->first, in_run = inner->last - inner->first;
	size_t next = 0;

	for (size_t i = 0; i < outer->shape->nr_dims; i++) {
		const struct dim *dim = &outer->shape->dims[i];
		uint64_t index = offset / dim->stride;

		offset %= dim->stride;
		for (; next < nr_dims(inner) && inner->shape->dims[next].stride >= dim->stride;
		     next++) {
			const struct dim *own = &inner->shape->dims[next];

			if (own->stride % dim->stride)
				return false;
			index += extent_of(own) / dim->stride;
			in_run -= extent_of(own);
		}
		if (index >= dim->count)
			return false;
	}
	return offset + in_run < outer->shape->len;
}

bool shapes_equal(const struct shape *a, const struct shape *b)
{
	return a->len == b->len && a->nr_dims == b->nr_dims &&
	       !memcmp(a->dims, b->dims, a->nr_dims * sizeof(*a->dims));
}
