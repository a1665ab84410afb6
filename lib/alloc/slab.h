/* SPDX-License-Identifier: MIT */
#ifndef MEMID_SLAB_H
#define MEMID_SLAB_H

#include <memoryids.h>

/* A slot's size is a power of two between these, and is also its alignment. */
#define MIN_SLOT_SHIFT	4
#define MAX_SLOT_SHIFT	17
#define MIN_SLOT	((size_t)1 << MIN_SLOT_SHIFT)
#define MAX_SLOT	((size_t)1 << MAX_SLOT_SHIFT)

struct slab_cache;
struct slab;

struct slab_cache *slab_cache_get(const struct memid_policy *policy);
void slab_cache_put(struct slab_cache *cache);
const struct memid_policy *slab_cache_policy(const struct slab_cache *cache);

char *slot_alloc(struct slab_cache *cache, size_t size, struct slab **slab);
void slot_free(struct slab *slab, char *slot);
struct slab_cache *slab_cache_of(const struct slab *slab);

#endif
