/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_THREAD_H
#define MEMID_HEAP_THREAD_H

#include "tcache.h"

/* Heaps that share a slot are a little slower if a thread uses them in turn. */
#define HEAP_SLOTS 16

/**
 * struct thread - what the heaps know of a thread
 * @cpu: where the kernel keeps the number of its CPU, if it does
 * @tcaches: by the number of their arena, and NULL where it has none
 * @latest: by the slot of a heap, the tcache that it last allocated from, or the empty one
 * @shard_nr: picks its shard of each arena
 * @flushed: the second in which it last flushed its tcaches
 * @exiting: its tcaches are gone, and it gets no more
 * @list: its tcaches
 */
struct thread {
	const uint32_t *cpu;
	struct tcache **tcaches;
	struct tcache *latest[HEAP_SLOTS];
	unsigned int shard_nr;
	uint32_t flushed;
	bool exiting;
	struct tcache *list;
};

/* The initial-exec model would be faster, but dlopen() may find no static TLS left for it. */
extern _Thread_local struct thread this_thread __attribute__((visibility("hidden")));

void threads_init(void);
void *thread_alloc(struct arena *arena, unsigned int class);
void thread_free(struct arena *arena, unsigned int class, void *block);
void thread_flush(void);
void thread_tick(void);

#endif
