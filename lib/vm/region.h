/* SPDX-License-Identifier: MIT */
#ifndef MEMID_REGION_H
#define MEMID_REGION_H

#include <memoryids.h>

#include "../base/export.h"

/* The greatest size or alignment. It keeps a sum of three clear of overflow. */
#define REGION_MAX_SIZE	(SIZE_MAX / 4)

/**
 * struct region - reserved address space, bound as a whole and committed in steps
 * @base: its start; NULL until the first commit
 * @start: where its pages begin: 0, unless region_spill() has left some behind
 * @committed: the offset up to which it may be used, in whole pages
 * @reserved: the bytes up to which it grows in place
 * @align: the alignment of @base
 * @pinned: whether @base is final
 * @policy: where its pages go
 *
 * Allocators get their memory here, and make no system call of their own.
 */
struct region {
	char *base;
	size_t start;
	size_t committed;
	size_t reserved;
	size_t align;
	bool pinned;
	struct memid_policy policy;
};

/**
 * struct old_range - the pages that a region has left at an earlier address
 * @base: what the region's base was. Only the pages themselves are still mapped.
 * @start: the offset of the first
 * @end: the offset after the last
 */
struct old_range {
	char *base;
	size_t start;
	size_t end;
};

int check_alignment(size_t align);
int check_size(size_t size);

int region_init(struct region *region, const struct memid_policy *policy, size_t align);
int region_commit(struct region *region, size_t size);
int region_commit_aligned(struct region *region, size_t size, size_t align);
int region_grow(struct region *region, size_t size, size_t max);
void region_shrink(struct region *region, size_t size);
int region_pin(struct region *region, size_t max);
int region_rebind(struct region *region, const struct memid_policy *policy, unsigned int flags);
void region_destroy(struct region *region);

int region_spill(struct region *region, size_t keep, size_t size, size_t align,
		 struct old_range *old);
int region_absorb(struct region *region, struct old_range *old, size_t keep);
void old_range_destroy(const struct old_range *range);

EXPORT_PRIVATE(region_init);
EXPORT_PRIVATE(region_commit);
EXPORT_PRIVATE(region_shrink);
EXPORT_PRIVATE(region_pin);
EXPORT_PRIVATE(region_destroy);

#endif
