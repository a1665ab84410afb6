/* SPDX-License-Identifier: MIT */
#ifndef MEMID_BUF_H
#define MEMID_BUF_H

#include <memoryids.h>

/**
 * struct memid_buf - a size on top of a slot or a region
 * @data: the contents; NULL while it has neither
 * @size: the bytes in use
 * @capacity: the bytes at @data
 * @align: the alignment of @data
 * @cache: its policy, and the source of its next slot
 * @slab: the slab of @data if that is a slot. After a rebind it may be another cache's.
 * @region: the region of @data otherwise
 *
 * A policy and a region are ten times the size of this, so it only points to them.
 */
struct memid_buf {
	char *data;
	size_t size;
	size_t capacity;
	size_t align;
	struct slab_cache *cache;
	struct slab *slab;
	struct region *region;
};

int buf_init(struct memid_buf *buf, const struct memid_policy *policy, size_t align);
int buf_refit(struct memid_buf *buf, size_t capacity, size_t align);
void buf_destroy(struct memid_buf *buf);

#endif
