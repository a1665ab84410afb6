/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_ARENA_H
#define MEMID_HEAP_ARENA_H

#include <memoryids.h>
#include <pthread.h>
#include <stdbool.h>

#include "run.h"
#include "slab.h"
#include "tag.h"

#define MAX_ARENAS 1024

/**
 * struct arena - the memory of one resolved policy, which all threads share
 * @policy: its ids, with the stamp of their numbering
 * @tag: that of the only heap that uses it, or NULL if heaps share it
 * @number: from 1
 * @lazy: whether pages are left to their faults
 * @chunk_size: the unit in which its segments are populated and purged
 * @grow_lock: serializes commits for requests that are smaller than a chunk
 * @lock: guards @free_runs, the bounds and state of every run, and the time of every chunk
 * @free_runs: by length
 * @shards: its slabs, split into groups to spread lock contention
 *
 * Arenas last as long as the process. Locks nest in this order: the registry's,
 * a shard's, @grow_lock, @lock.
 */
struct arena {
	struct memid_policy policy;
	const struct heap_tag *tag;
	unsigned int number;
	bool lazy;
	size_t chunk_size;
	pthread_mutex_t grow_lock;
	pthread_mutex_t lock;
	struct run_list free_runs[NR_RUN_LISTS];
	struct shard shards[NR_SHARDS];
};

/* Whether new mappings get MADV_HUGEPAGE. Only the Python package sets this, in its own copy of the heap. */
extern bool arenas_want_thp;

struct arena *arena_by_number(unsigned int number);
int arena_bind(const struct arena *arena, char *addr, size_t len);
int arena_populate(const struct arena *arena, char *addr, size_t len);
void arenas_decay(uint32_t now);
void arenas_purge(void);

/* The caller holds the registry's lock. */
struct arena *arena_of_policy(const struct memid_policy *policy, const struct heap_tag *tag);
void arenas_lock(void);
void arenas_unlock(void);

#endif
