// SPDX-License-Identifier: MIT
/* The heaps of the process, and the arenas to which they resolve. */
#include <pthread.h>
#include <sched.h>
#include <string.h>

#include "arena.h"
#include "fail.h"
#include "registry.h"
#include "thread.h"

/* Guards additions to the heaps, to the arenas, and to what a heap has resolved. */
static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static struct memid_heap *heaps;

static void before_fork(void)
{
	pthread_mutex_lock(&registry_lock);
	arenas_lock();
}

static void after_fork(void)
{
	arenas_unlock();
	pthread_mutex_unlock(&registry_lock);
}

/* Registered first, these fork handlers run innermost, so the program's own may allocate. */
__attribute__((constructor(101))) static void start_heaps(void)
{
	classes_init();
	threads_init();
	pthread_atfork(before_fork, after_fork, after_fork);
}

/* Resolving reads files, which are cancellation points. Returns the state to restore. */
static int lock_registry(void)
{
	int cancel_state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&registry_lock);
	return cancel_state;
}

static void unlock_registry(int cancel_state)
{
	pthread_mutex_unlock(&registry_lock);
	pthread_setcancelstate(cancel_state, NULL);
}

static unsigned int this_cpu(void)
{
	int cpu = sched_getcpu();

	return cpu < 0 ? 0 : (unsigned int)cpu % MAX_CPUS;
}

/* Loading or unloading the module changes the numbering of ids, and with it the stamp. */
static bool same_numbering(const struct memid_policy *a, const struct memid_policy *b)
{
	return a->reserved[0] == b->reserved[0];
}

/* Whether an item starts with a digit. Those after '@' and '*' are nodes and weights. */
static bool names_id_by_number(const char *text)
{
	for (;; text++) {
		text += strspn(text, " \t\r\n");
		if (*text >= '0' && *text <= '9')
			return true;
		text += strcspn(text, ":,");
		if (!*text)
			return false;
	}
}

/* The text of @heap, or NULL if it has none or names an id by number. */
const char *heap_text_by_class(const struct memid_heap *heap)
{
	return heap->text && !names_id_by_number(heap->text) ? heap->text : NULL;
}

/* Resolves @text for one CPU, which it stores in @cpu even if it fails. */
static int resolve(struct memid_policy *policy, unsigned int *cpu, const char *text,
		   unsigned int flags, const struct heap_tag *tag)
{
	do {
		*cpu = this_cpu();
		if (memid_policy_parse(policy, text))
			return fail_as_library();
	} while (*cpu != this_cpu());
	policy->flags = flags;
	while (tag && tag->first_only && policy->nr_ids > 1)
		policy->ids[--policy->nr_ids] = 0;
	return 0;
}

static struct memid_heap *heap_new(const char *text, const struct memid_policy *policy,
				   const struct heap_tag *tag)
{
	size_t text_size = text ? strlen(text) + 1 : 0;
	struct arena *arena = arena_of_policy(policy, tag);
	struct memid_heap *heap = arena ? metadata_new(sizeof(*heap) + text_size) : NULL;

	if (!heap)
		return NULL;
	heap->text = text ? memcpy(heap + 1, text, text_size) : NULL;
	heap->slot = heaps ? (heaps->slot + 1) % HEAP_SLOTS : 0;
	heap->first = arena;
	heap->next = heaps;
	heaps = heap;
	return heap;
}

/* With @numbering, only a heap that was made under the same one will do. */
static struct memid_heap *find_text(const char *text, unsigned int flags, const struct heap_tag *tag,
				    const struct memid_policy *numbering)
{
	for (struct memid_heap *heap = heaps; heap; heap = heap->next)
		if (heap->text && !strcmp(heap->text, text) && heap->first->policy.flags == flags &&
		    heap->first->tag == tag && (!numbering || same_numbering(&heap->first->policy, numbering)))
			return heap;
	return NULL;
}

static struct memid_heap *find_or_make(const char *text, unsigned int flags, const struct heap_tag *tag)
{
	int cancel_state = lock_registry();
	struct memid_heap *heap = names_id_by_number(text) ? NULL : find_text(text, flags, tag, NULL);
	struct memid_policy policy;
	unsigned int cpu;

	if (!heap && !resolve(&policy, &cpu, text, flags, tag)) {
		heap = find_text(text, flags, tag, &policy);
		if (!heap) {
			heap = heap_new(text, &policy, tag);
			if (heap)
				heap->arenas[cpu] = (uint16_t)heap->first->number;
		}
	}
	unlock_registry(cancel_state);
	return heap;
}

struct memid_heap *heap_of_text(const char *text, unsigned int flags)
{
	return find_or_make(text, flags, NULL);
}

struct memid_heap *heap_of_tag(const struct heap_tag *tag)
{
	return find_or_make(tag->text, 0, tag);
}

struct memid_heap *heap_of_policy(const struct memid_policy *policy)
{
	int cancel_state = lock_registry();
	struct memid_heap *heap = heaps;

	while (heap && (heap->text || memcmp(&heap->first->policy, policy, sizeof(*policy)) != 0))
		heap = heap->next;
	heap = heap ?: heap_new(NULL, policy, NULL);
	unlock_registry(cancel_state);
	return heap;
}

/*
 * NULL where the first arena has to serve: the heap came resolved, its numbers have
 * changed their meaning, or the program has since lost sight of sysfs.
 */
static struct arena *resolve_again(const struct memid_heap *heap, unsigned int *cpu)
{
	const struct memid_policy *first = &heap->first->policy;
	struct memid_policy policy;

	if (!heap->text || resolve(&policy, cpu, heap->text, first->flags, heap->first->tag))
		return NULL;
	if (names_id_by_number(heap->text) && !same_numbering(&policy, first))
		return NULL;
	return arena_of_policy(&policy, heap->first->tag);
}

/* The arena that @heap means on the calling CPU. */
struct arena *heap_arena(struct memid_heap *heap)
{
	unsigned int cpu = this_cpu(), number = heap->arenas[cpu];
	struct arena *arena;
	int cancel_state;

	if (number != NO_ARENA)
		return arena_by_number(number);

	cancel_state = lock_registry();
	arena = resolve_again(heap, &cpu) ?: heap->first;
	heap->arenas[cpu] = (uint16_t)arena->number;
	unlock_registry(cancel_state);
	return arena;
}
