// SPDX-License-Identifier: MIT
/*
 * Slab allocation for small buffers. Each policy in use has a slab cache, so no page ever serves
 * two policies. A slab is a region cut into slots of one size.
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../ids/numbering.h"
#include "../ids/policy.h"
#include "../vm/region.h"
#include "poison.h"
#include "slab.h"

/* Larger slabs need fewer mappings, but one live slot holds all the pages of its slab. */
#define SLOTS_PER_SLAB	1024
#define MIN_SLAB	((size_t)1 << 20)
#define MAX_SLAB	((size_t)4 << 20)

/* What is kept unused, so that a loop that makes and frees a buffer needs no system call. */
#define IDLE_SLAB_BYTES	((size_t)16 << 10)
#define IDLE_CACHES	4

/**
 * struct slab - slots of one size
 * @link: in its cache's list, while it has a slot to give
 * @cache: that cache
 * @slot_size: in bytes
 * @nr_live: the slots that are handed out
 * @fresh: the offset of the first slot that has never been handed out
 * @freed: the head of the free list, which runs through the free slots
 * @region: the memory
 */
struct slab {
	LIST_ENTRY(slab) link;
	struct slab_cache *cache;
	size_t slot_size;
	size_t nr_live;
	size_t fresh;
	char *freed;
	struct region region;
};

LIST_HEAD(slab_list, slab);

/**
 * struct slab_cache - the slabs of one policy
 * @link: in the list of caches, where the latest to fall idle comes first
 * @nr_users: the references from slab_cache_get(), and the live slots
 * @open: for each size, the slabs that have a slot to give
 * @policy: the policy, which never changes
 */
struct slab_cache {
	LIST_ENTRY(slab_cache) link;
	size_t nr_users;
	struct slab_list open[MAX_SLOT_SHIFT - MIN_SLOT_SHIFT + 1];
	struct memid_policy policy;
};

/* Guards the list, and every cache and slab. */
static pthread_mutex_t caches_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, slab_cache) caches;

static void lock_caches(void)
{
	pthread_mutex_lock(&caches_lock);
}

static void unlock_caches(void)
{
	pthread_mutex_unlock(&caches_lock);
}

/* A child must not inherit the lock from a thread that it does not have. */
static __attribute__((constructor)) void guard_caches_against_fork(void)
{
	pthread_atfork(lock_caches, unlock_caches, unlock_caches);
}

static struct slab_list *open_slabs(struct slab_cache *cache, size_t slot_size)
{
	return &cache->open[__builtin_ctzl(slot_size) - MIN_SLOT_SHIFT];
}

static struct slab *slab_new(struct slab_cache *cache, size_t slot_size)
{
	size_t size = min_size(max_size(slot_size * SLOTS_PER_SLAB, MIN_SLAB), MAX_SLAB);
	struct slab *slab = calloc(1, sizeof(*slab));

	if (!slab) {
		set_system_error("cannot allocate a slab");
		return NULL;
	}
	if (region_init(&slab->region, &cache->policy, slot_size) ||
	    region_pin(&slab->region, size)) {
		free(slab);
		return NULL;
	}
	slab->cache = cache;
	slab->slot_size = slot_size;
	LIST_INSERT_HEAD(open_slabs(cache, slot_size), slab, link);
	return slab;
}

static void slab_free(struct slab *slab)
{
	LIST_REMOVE(slab, link);
	unpoison(slab->region.base, slab->region.committed);
	region_destroy(&slab->region);
	free(slab);
}

static bool slab_is_full(const struct slab *slab)
{
	return slab->nr_live * slab->slot_size == slab->region.reserved;
}

static char *slab_take(struct slab *slab)
{
	struct region *region = &slab->region;
	size_t committed = region->committed;
	char *slot = slab->freed;

	if (!slot) {
		if (region_grow(region, slab->fresh + slab->slot_size, SIZE_MAX))
			return NULL;
		poison(region->base + committed, region->committed - committed);
		slot = region->base + slab->fresh;
		slab->fresh += slab->slot_size;
	}

	unpoison(slot, slab->slot_size);
	if (slot == slab->freed)
		memcpy(&slab->freed, slot, sizeof(slab->freed));

	slab->nr_live++;
	if (slab_is_full(slab))
		LIST_REMOVE(slab, link);
	return slot;
}

/* Frees an empty slab. The last open one of its size is only shrunk, and kept for reuse. */
static void slab_retire(struct slab *slab)
{
	struct region *region = &slab->region;

	if (LIST_FIRST(open_slabs(slab->cache, slab->slot_size)) != slab || LIST_NEXT(slab, link)) {
		slab_free(slab);
		return;
	}

	unpoison(region->base, region->committed);
	region_shrink(region, max_size(IDLE_SLAB_BYTES, slab->slot_size));
	poison(region->base, region->committed);
	slab->fresh = 0;
	slab->freed = NULL;
}

static bool same_policy(const struct memid_policy *a, const struct memid_policy *b)
{
	return a->mode == b->mode && a->flags == b->flags && a->nr_ids == b->nr_ids &&
	       NUMBERING_OF(a) == NUMBERING_OF(b) && !memcmp(a->ids, b->ids, a->nr_ids * sizeof(*a->ids));
}

static struct slab_cache *find_or_add_cache(const struct memid_policy *policy)
{
	struct region trial;
	struct slab_cache *cache;

	LIST_FOREACH(cache, &caches, link)
		if (same_policy(&cache->policy, policy))
			return cache;

	/* This maps nothing, and tells whether the policy can be bound here. */
	if (policy->mode != PMBIND_DEFAULT || policy->nr_ids)
		if (region_init(&trial, policy, 0))
			return NULL;

	cache = calloc(1, sizeof(*cache));
	if (!cache) {
		set_system_error("cannot allocate a slab cache");
		return NULL;
	}
	cache->policy = *policy;
	LIST_INSERT_HEAD(&caches, cache, link);
	return cache;
}

/* An idle cache has no full slab, so its lists hold them all. */
static void cache_free(struct slab_cache *cache)
{
	struct slab *slab, *next;

	for (size_t i = 0; i < ARRAY_SIZE(cache->open); i++) {
		for (slab = LIST_FIRST(&cache->open[i]); slab; slab = next) {
			next = LIST_NEXT(slab, link);
			slab_free(slab);
		}
	}
	LIST_REMOVE(cache, link);
	free(cache);
}

static void drop_user(struct slab_cache *cache)
{
	unsigned int nr_idle = 0;

	if (--cache->nr_users)
		return;

	LIST_REMOVE(cache, link);
	LIST_INSERT_HEAD(&caches, cache, link);
	LIST_FOREACH(cache, &caches, link) {
		if (!cache->nr_users && ++nr_idle > IDLE_CACHES) {
			cache_free(cache);
			return;
		}
	}
}

/* Takes a reference to the cache of @policy. NULL if that cannot be bound here. */
struct slab_cache *slab_cache_get(const struct memid_policy *policy)
{
	static const struct memid_policy unbound;
	struct slab_cache *cache;

	policy = policy ?: &unbound;
	if (policy_check(policy))
		return NULL;

	lock_caches();
	cache = find_or_add_cache(policy);
	if (cache)
		cache->nr_users++;
	unlock_caches();
	return cache;
}

void slab_cache_put(struct slab_cache *cache)
{
	lock_caches();
	drop_user(cache);
	unlock_caches();
}

const struct memid_policy *slab_cache_policy(const struct slab_cache *cache)
{
	return &cache->policy;
}

/* Returns a slot of @size bytes, and in @slab what slot_free() will need; or NULL. */
char *slot_alloc(struct slab_cache *cache, size_t size, struct slab **slab)
{
	char *slot;

	lock_caches();
	*slab = LIST_FIRST(open_slabs(cache, size)) ?: slab_new(cache, size);
	slot = *slab ? slab_take(*slab) : NULL;
	if (slot)
		cache->nr_users++;
	unlock_caches();
	return slot;
}

void slot_free(struct slab *slab, char *slot)
{
	struct slab_cache *cache = slab->cache;

	lock_caches();
	/* At the head, so that its pages are used again before another slab grows. */
	if (!slab_is_full(slab))
		LIST_REMOVE(slab, link);
	LIST_INSERT_HEAD(open_slabs(cache, slab->slot_size), slab, link);

	memcpy(slot, &slab->freed, sizeof(slab->freed));
	slab->freed = slot;
	poison(slot, slab->slot_size);

	if (!--slab->nr_live)
		slab_retire(slab);
	drop_user(cache);
	unlock_caches();
}

struct slab_cache *slab_cache_of(const struct slab *slab)
{
	return slab->cache;
}
