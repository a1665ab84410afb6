/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_VIEW_H
#define MEMID_RINGS_VIEW_H

#include <memoryids/rings.h>

/* Keeps the sum of two extents, and every shift by a size class, clear of overflow. */
#define MAX_VIEW_BYTES ((uint64_t)1 << 60)

struct dim {
	uint64_t count;
	uint64_t stride;
};

/*
 * Runs of @len bytes, repeated along @dims. The strides are distinct, falling
 * and larger than @len, and the counts are at least 2.
 */
struct shape {
	uint64_t len;
	size_t nr_dims;
	struct dim dims[MEMID_ACCESS_DIMS];
};

/* The bytes from @first to @last inclusive: those of @shape, or all if that is NULL. */
struct view {
	uint64_t first;
	uint64_t last;
	const struct shape *shape;
};

enum view_result { VIEW_OK, VIEW_EMPTY, VIEW_OVERFLOWS };

enum view_result view_init_strided(struct view *view, struct shape *shape,
				   const struct memid_access *access);
bool strided_views_overlap(const struct view *a, const struct view *b);
bool strided_view_covers(const struct view *outer, const struct view *inner);
bool shapes_equal(const struct shape *a, const struct shape *b);

/* 0 if no dimension is used. */
static inline size_t dims_bits(const struct memid_access *access)
{
	size_t any = 0;

#pragma GCC unroll 5
	for (size_t i = 0; i < MEMID_ACCESS_DIMS; i++)
		any |= access->dims[i].count | (size_t)access->dims[i].stride;
	return any;
}

/* @view will point to @shape if it needs one. */
static inline enum view_result view_init(struct view *view, struct shape *shape,
					 const struct memid_access *access)
{
	uint64_t first = (uintptr_t)access->addr, extent = (uint64_t)access->len - 1;

	if (!access->len)
		return VIEW_EMPTY;
	if (dims_bits(access))
		return view_init_strided(view, shape, access);
	if (extent >= MAX_VIEW_BYTES || extent > UINTPTR_MAX - first)
		return VIEW_OVERFLOWS;

	*view = (struct view){ first, first + extent, NULL };
	return VIEW_OK;
}

/* May give a false positive, but never a false negative. */
static inline bool views_overlap(const struct view *a, const struct view *b)
{
	return a->first <= b->last && b->first <= a->last &&
	       (!(a->shape || b->shape) || strided_views_overlap(a, b));
}

/* May give a false negative, but never a false positive. */
static inline bool view_covers(const struct view *outer, const struct view *inner)
{
	return outer->first <= inner->first && inner->last <= outer->last &&
	       (!outer->shape || strided_view_covers(outer, inner));
}

static inline bool views_equal(const struct view *a, const struct view *b)
{
	return a->first == b->first && a->last == b->last &&
	       (a->shape && b->shape ? shapes_equal(a->shape, b->shape) : a->shape == b->shape);
}

#endif
