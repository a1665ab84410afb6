/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_REGISTRY_H
#define MEMID_HEAP_REGISTRY_H

#include <memoryids.h>
#include <stdatomic.h>

#include "tag.h"

/* The most CPUs of any kernel, and above them slots that stay empty for an unknown one. */
#define MAX_CPUS	8192
#define CPU_SLOTS	(2 * MAX_CPUS)

/**
 * struct memid_heap - a policy, which may mean another arena on each CPU
 * @arenas: the number of each CPU's arena, or NO_ARENA until a thread allocates there
 * @slot: where a thread notes the tcache that it last used for this heap
 * @text: the policy, or NULL if it came resolved
 * @first: the arena of the CPU that made the heap
 * @next: in the list of heaps
 *
 * Heaps last as long as the process.
 */
struct memid_heap {
	_Atomic uint16_t arenas[CPU_SLOTS];
	unsigned int slot;
	const char *text;
	struct arena *first;
	struct memid_heap *next;
};

struct memid_heap *heap_of_text(const char *text, unsigned int flags);
struct memid_heap *heap_of_policy(const struct memid_policy *policy);
struct memid_heap *heap_of_tag(const struct heap_tag *tag);
const char *heap_text_by_class(const struct memid_heap *heap);
struct arena *heap_arena(struct memid_heap *heap);

#endif
