// SPDX-License-Identifier: MIT
/* The arenas of the process, and when they give memory back. */
#include <string.h>

#include "../vm/vm.h"
#include "arena.h"
#include "fail.h"

#define DECAY_SECONDS 10

bool arenas_want_thp;

/* An entry is set before the count includes it, so readers take no lock. */
static struct arena *arenas[MAX_ARENAS + 1];
static atomic_uint nr_arenas;

struct arena *arena_by_number(unsigned int number)
{
	return arenas[number];
}

static struct arena *arena_new(const struct memid_policy *policy, const struct heap_tag *tag)
{
	bool lazy = (policy->flags & MEMID_POLICY_LAZY) || policy->mode == PMBIND_DEFAULT;
	struct arena *arena;

	if (nr_arenas == MAX_ARENAS) {
		fail_with(ENOMEM, "no room for another heap; a process can have 1024 lists of ids");
		return NULL;
	}
	/* The range is empty, so this only checks the policy. */
	if (memid_bind(NULL, 0, policy, lazy ? 0 : PMBIND_F_POPULATE)) {
		fail_as_library();
		return NULL;
	}
	arena = metadata_new(sizeof(*arena));
	if (!arena)
		return NULL;

	arena->policy = *policy;
	arena->tag = tag;
	arena->number = nr_arenas + 1;
	arena->lazy = lazy;
	arena->chunk_size = lazy ? LAZY_CHUNK : POPULATED_CHUNK;
	pthread_mutex_init(&arena->grow_lock, NULL);
	pthread_mutex_init(&arena->lock, NULL);
	for (unsigned int i = 0; i < NR_SHARDS; i++)
		pthread_mutex_init(&arena->shards[i].lock, NULL);

	arenas[arena->number] = arena;
	nr_arenas = arena->number;
	return arena;
}

/* Policies are compared whole: the same ids under another stamp are other memory. */
struct arena *arena_of_policy(const struct memid_policy *policy, const struct heap_tag *tag)
{
	for (unsigned int number = 1; number <= nr_arenas; number++)
		if (arenas[number]->tag == tag && !memcmp(&arenas[number]->policy, policy, sizeof(*policy)))
			return arenas[number];
	return arena_new(policy, tag);
}

int arena_bind(const struct arena *arena, char *addr, size_t len)
{
	if (arena->policy.mode == PMBIND_DEFAULT)
		return 0;
	return vm_bind(addr, len, &arena->policy) ? fail_as_library() : 0;
}

/* PMBIND_F_MOVE is for pages that a neighbour's huge page fault has already brought in. */
int arena_populate(const struct arena *arena, char *addr, size_t len)
{
	unsigned int flags = PMBIND_F_MOVE | (arena->tag && arena->tag->never_spills ? PMBIND_F_STRICT : 0);

	return vm_populate(addr, len, &arena->policy, flags) ? fail_as_library() : 0;
}

static void purge_all(uint32_t freed_before)
{
	for (unsigned int number = 1; number <= nr_arenas; number++)
		runs_purge(arenas[number], freed_before);
}

/* The first caller of each second does the work for all arenas, also those that nobody uses. */
void arenas_decay(uint32_t now)
{
	static _Atomic uint32_t latest;

	if (now > DECAY_SECONDS && atomic_exchange(&latest, now) != now)
		purge_all(now - DECAY_SECONDS);
}

void arenas_purge(void)
{
	purge_all(UINT32_MAX);
}

void arenas_lock(void)
{
	for (unsigned int number = 1; number <= nr_arenas; number++) {
		for (unsigned int i = 0; i < NR_SHARDS; i++)
			pthread_mutex_lock(&arenas[number]->shards[i].lock);
		pthread_mutex_lock(&arenas[number]->grow_lock);
		pthread_mutex_lock(&arenas[number]->lock);
	}
}

void arenas_unlock(void)
{
	for (unsigned int number = 1; number <= nr_arenas; number++) {
		pthread_mutex_unlock(&arenas[number]->lock);
		pthread_mutex_unlock(&arenas[number]->grow_lock);
		for (unsigned int i = 0; i < NR_SHARDS; i++)
			pthread_mutex_unlock(&arenas[number]->shards[i].lock);
	}
}
