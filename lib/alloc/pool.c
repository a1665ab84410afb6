// SPDX-License-Identifier: MIT
/*
 * The pages that small buffers share. There is one pool for each policy in use,
 * so no page ever serves two policies. A pool is made of slabs, and a slab is a
 * region cut into slots of one size.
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
#include "pool.h"

/* Larger slabs need fewer mappings, but one live slot holds all the pages of its slab. */
#define SLOTS_PER_SLAB	1024
#define MIN_SLAB	((size_t)1 << 20)
#define MAX_SLAB	((size_t)4 << 20)

/* What is kept unused, so that a loop that makes and frees a buffer needs no system call. */
#define IDLE_SLAB_BYTES	((size_t)16 << 10)
#define IDLE_POOLS	4

/**
 * struct slab - slots of one size
 * @link: in its pool's list, while it has a slot to give
 * @pool: that pool
 * @slot_size: in bytes
 * @nr_live: the slots that are handed out
 * @fresh: the offset of the first slot that never was
 * @freed: the latest slot to come back, which holds the address of the one before
 * @region: the memory
 */
struct slab {
	LIST_ENTRY(slab) link;
	struct pool *pool;
	size_t slot_size;
	size_t nr_live;
	size_t fresh;
	char *freed;
	struct region region;
};

LIST_HEAD(slab_list, slab);

/**
 * struct pool - the slabs of one policy
 * @link: in the list of pools, where the latest to fall idle comes first
 * @nr_users: the references from pool_get(), and the live slots
 * @open: for each size, the slabs that have a slot to give
 * @policy: the policy, which never changes
 */
struct pool {
	LIST_ENTRY(pool) link;
	size_t nr_users;
	struct slab_list open[MAX_SLOT_SHIFT - MIN_SLOT_SHIFT + 1];
	struct memid_policy policy;
};

/* Guards the list, and every pool and slab. */
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, pool) pools;

static void lock_pools(void)
{
	pthread_mutex_lock(&pools_lock);
}

static void unlock_pools(void)
{
	pthread_mutex_unlock(&pools_lock);
}

/* A child must not inherit the lock from a thread that it does not have. */
static __attribute__((constructor)) void guard_pools_against_fork(void)
{
	pthread_atfork(lock_pools, unlock_pools, unlock_pools);
}

static struct slab_list *open_slabs(struct pool *pool, size_t slot_size)
{
	return &pool->open[__builtin_ctzl(slot_size) - MIN_SLOT_SHIFT];
}

static struct slab *slab_new(struct pool *pool, size_t slot_size)
{
	size_t size = min_size(max_size(slot_size * SLOTS_PER_SLAB, MIN_SLAB), MAX_SLAB);
	struct slab *slab = calloc(1, sizeof(*slab));

	if (!slab) {
		set_system_error("cannot allocate a slab");
		return NULL;
	}
	if (region_init(&slab->region, &pool->policy, slot_size) ||
	    region_pin(&slab->region, size)) {
		free(slab);
		return NULL;
	}
	slab->pool = pool;
	slab->slot_size = slot_size;
	LIST_INSERT_HEAD(open_slabs(pool, slot_size), slab, link);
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

/* An empty slab goes, unless it is the only open one of its size. Then most of its pages go. */
static void slab_retire(struct slab *slab)
{
	struct region *region = &slab->region;

	if (LIST_FIRST(open_slabs(slab->pool, slab->slot_size)) != slab || LIST_NEXT(slab, link)) {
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

static struct pool *find_or_add_pool(const struct memid_policy *policy)
{
	struct region trial;
	struct pool *pool;

	LIST_FOREACH(pool, &pools, link)
		if (same_policy(&pool->policy, policy))
			return pool;

	/* This maps nothing, and tells whether the policy can be bound here. */
	if (policy->mode != PMBIND_DEFAULT || policy->nr_ids)
		if (region_init(&trial, policy, 0))
			return NULL;

	pool = calloc(1, sizeof(*pool));
	if (!pool) {
		set_system_error("cannot allocate a pool");
		return NULL;
	}
	pool->policy = *policy;
	LIST_INSERT_HEAD(&pools, pool, link);
	return pool;
}

/* An idle pool has no full slab, so its lists hold them all. */
static void pool_free(struct pool *pool)
{
	struct slab *slab, *next;

	for (size_t i = 0; i < ARRAY_SIZE(pool->open); i++) {
		for (slab = LIST_FIRST(&pool->open[i]); slab; slab = next) {
			next = LIST_NEXT(slab, link);
			slab_free(slab);
		}
	}
	LIST_REMOVE(pool, link);
	free(pool);
}

static void drop_user(struct pool *pool)
{
	unsigned int nr_idle = 0;

	if (--pool->nr_users)
		return;

	LIST_REMOVE(pool, link);
	LIST_INSERT_HEAD(&pools, pool, link);
	LIST_FOREACH(pool, &pools, link) {
		if (!pool->nr_users && ++nr_idle > IDLE_POOLS) {
			pool_free(pool);
			return;
		}
	}
}

/* Takes a reference to the pool of @policy. NULL if that cannot be bound here. */
struct pool *pool_get(const struct memid_policy *policy)
{
	static const struct memid_policy unbound;
	struct pool *pool;

	policy = policy ?: &unbound;
	if (policy_check(policy))
		return NULL;

	lock_pools();
	pool = find_or_add_pool(policy);
	if (pool)
		pool->nr_users++;
	unlock_pools();
	return pool;
}

void pool_put(struct pool *pool)
{
	lock_pools();
	drop_user(pool);
	unlock_pools();
}

const struct memid_policy *pool_policy(const struct pool *pool)
{
	return &pool->policy;
}

/* Returns a slot of @size bytes, and in @slab what slot_free() will need; or NULL. */
char *slot_alloc(struct pool *pool, size_t size, struct slab **slab)
{
	char *slot;

	lock_pools();
	*slab = LIST_FIRST(open_slabs(pool, size)) ?: slab_new(pool, size);
	slot = *slab ? slab_take(*slab) : NULL;
	if (slot)
		pool->nr_users++;
	unlock_pools();
	return slot;
}

void slot_free(struct slab *slab, char *slot)
{
	struct pool *pool = slab->pool;

	lock_pools();
	/* At the head, so that its pages are used again before another slab grows. */
	if (!slab_is_full(slab))
		LIST_REMOVE(slab, link);
	LIST_INSERT_HEAD(open_slabs(pool, slab->slot_size), slab, link);

	memcpy(slot, &slab->freed, sizeof(slab->freed));
	slab->freed = slot;
	poison(slot, slab->slot_size);

	if (!--slab->nr_live)
		slab_retire(slab);
	drop_user(pool);
	unlock_pools();
}

struct pool *slab_pool(const struct slab *slab)
{
	return slab->pool;
}
