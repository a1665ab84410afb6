/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_SLAB_H
#define MEMID_HEAP_SLAB_H

#include <pthread.h>
#include <sys/queue.h>

#include "classes.h"

/* More shards would mean less contention, and more slabs that are partly empty. */
#define NR_SHARDS 16

struct arena;

LIST_HEAD(slab_list, slab);

/**
 * struct shard - the slabs from which some of an arena's threads allocate
 * @lock: guards @partial, and the free blocks of every slab of the shard
 * @partial: for each class, the slabs that have both free blocks and others
 */
struct shard {
	pthread_mutex_t lock;
	struct slab_list partial[NR_CLASSES];
};

size_t slabs_take(struct arena *arena, unsigned int shard_nr, unsigned int class, void **blocks,
		  size_t count);
void slabs_give(void *const *blocks, size_t count);

#endif
