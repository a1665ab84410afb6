// SPDX-License-Identifier: MIT
/* A thread's tcaches, from its first small block to its exit. */
#include <pthread.h>
#include <stdlib.h>
#if __GLIBC_PREREQ(2, 35)
#include <sys/rseq.h>
#endif

#include "arena.h"
#include "fail.h"
#include "thread.h"

/* With these, the fast paths need no test for a thread that has not started. */
static const uint32_t unknown_cpu = UINT32_MAX;
static struct tcache *no_tcaches[MAX_ARENAS + 1];

static pthread_key_t exit_key;
static bool has_exit_key;

_Thread_local struct thread this_thread = {
	.cpu = &unknown_cpu,
	.tcaches = no_tcaches,
	.latest = { [0 ... HEAP_SLOTS - 1] = &empty_tcache },
};

void thread_flush(void)
{
	for (struct tcache *tcache = this_thread.list; tcache; tcache = tcache->next)
		tcache_flush(tcache);
}

/* Later destructors may still allocate and free, which they do without a tcache. */
static void at_thread_exit(void *tcaches)
{
	thread_flush();
	while (this_thread.list) {
		struct tcache *tcache = this_thread.list;

		this_thread.list = tcache->next;
		free(tcache);
	}
	for (size_t i = 0; i < HEAP_SLOTS; i++)
		this_thread.latest[i] = &empty_tcache;
	this_thread.tcaches = no_tcaches;
	this_thread.exiting = true;
	free(tcaches);
}

void threads_init(void)
{
	has_exit_key = !pthread_key_create(&exit_key, at_thread_exit);
}

static bool start_thread(void)
{
	static atomic_uint next_shard;
	struct tcache **tcaches;

	if (this_thread.exiting || !has_exit_key)
		return false;
	tcaches = metadata_new(sizeof(no_tcaches));
	if (!tcaches || pthread_setspecific(exit_key, tcaches)) {
		free(tcaches);
		return false;
	}

	this_thread.tcaches = tcaches;
	this_thread.shard_nr = next_shard++;
#ifdef RSEQ_SIG
	if (__rseq_size) {
		struct rseq *rseq = (struct rseq *)((char *)__builtin_thread_pointer() + __rseq_offset);

		this_thread.cpu = &rseq->cpu_id;
	}
#endif
	return true;
}

/* NULL if the thread has to do without. */
static struct tcache *tcache_of(struct arena *arena)
{
	struct tcache *tcache = this_thread.tcaches[arena->number];

	if (tcache || (this_thread.tcaches == no_tcaches && !start_thread()))
		return tcache;

	tcache = tcache_new(arena);
	if (tcache) {
		tcache->next = this_thread.list;
		this_thread.list = tcache;
		this_thread.tcaches[arena->number] = tcache;
	}
	return tcache;
}

void *thread_alloc(struct arena *arena, unsigned int class)
{
	struct tcache *tcache = tcache_of(arena);
	void *block = NULL;

	if (tcache)
		return tcache_alloc(tcache, this_thread.shard_nr, class);
	slabs_take(arena, this_thread.shard_nr, class, &block, 1);
	return block;
}

void thread_free(struct arena *arena, unsigned int class, void *block)
{
	struct tcache *tcache = tcache_of(arena);

	if (tcache)
		tcache_free(tcache, class, block);
	else
		slabs_give(&block, 1);
}

/* Flushes once a second, so that idle blocks in a tcache do not keep chunks from being purged. */
void thread_tick(void)
{
	uint32_t now = this_second();

	if (now == this_thread.flushed)
		return;
	this_thread.flushed = now;
	thread_flush();
	arenas_decay(now);
}
