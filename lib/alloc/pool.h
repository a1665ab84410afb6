/* SPDX-License-Identifier: MIT */
#ifndef MEMID_POOL_H
#define MEMID_POOL_H

#include <memoryids.h>

/* A slot's size is a power of two between these, and is also its alignment. */
#define MIN_SLOT_SHIFT	4
#define MAX_SLOT_SHIFT	17
#define MIN_SLOT	((size_t)1 << MIN_SLOT_SHIFT)
#define MAX_SLOT	((size_t)1 << MAX_SLOT_SHIFT)

struct pool;
struct slab;

struct pool *pool_get(const struct memid_policy *policy);
void pool_put(struct pool *pool);
const struct memid_policy *pool_policy(const struct pool *pool);

char *slot_alloc(struct pool *pool, size_t size, struct slab **slab);
void slot_free(struct slab *slab, char *slot);
struct pool *slab_pool(const struct slab *slab);

#endif
