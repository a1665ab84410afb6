// SPDX-License-Identifier: MIT
/* Huge allocations, which grow without a copy and are given back at once. */
#include <stdlib.h>
#include <sys/mman.h>

#include "../base/util.h"
#include "../vm/vm.h"
#include "arena.h"
#include "fail.h"
#include "huge.h"
#include "registry.h"

/* Arrays that all start on a huge page would compete for the same sets of every cache. */
#define COLOURS 16

/* Keeps a sum of a size, an alignment and a segment clear of overflow. */
#define MAX_SIZE (SIZE_MAX / 4)

/*
 * Returns whether it could. A kept range cannot use first touch: the rebalancer would move all
 * pages to one CPU's list.
 */
static bool leave_to_first_touch(const struct huge *huge, char *addr, size_t len)
{
	const struct memid_policy *policy = &huge->arena->policy;
	const char *text = heap_text_by_class(huge->heap);
	char numbers[MEMID_POLICY_TEXT_MAX];
	int cancel_state;
	bool done;

	if (policy->mode != PMBIND_PREFERRED || (policy->flags & MEMID_POLICY_KEEP) || huge->end < HUGE_MIN)
		return false;

	/* Without a text by class, the policy holds for every CPU. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	done = (text || !memid_policy_format(policy, numbers, sizeof(numbers))) &&
	       !memid_bind_first_touch(addr, len, text ?: numbers);
	pthread_setcancelstate(cancel_state, NULL);
	return done;
}

static int place_pages(const struct huge *huge, char *addr, size_t len)
{
	if (leave_to_first_touch(huge, addr, len))
		return 0;
	return huge->arena->lazy ? arena_bind(huge->arena, addr, len) : arena_populate(huge->arena, addr, len);
}

/* Commits @huge from the offset @from to its end. */
static int commit_pages(const struct huge *huge, size_t from)
{
	char *addr = huge->base + from;
	size_t len = huge->end - from;

	if (vm_commit(addr, len))
		return fail_as_library();
	/* Advise before the bind, which reads the advice and overrides it if necessary. */
	if (huge->mode == HUGE_PLACED_WITH_THP)
		madvise(addr, len, MADV_HUGEPAGE);
	if (huge->mode == HUGE_BARE || !place_pages(huge, addr, len))
		return 0;
	vm_decommit(addr, len);
	return -1;
}

/* Gives @huge a new mapping that leads to @owner, and commits it from the offset @from. */
static int map_block(struct huge *huge, struct owner *owner, size_t from, size_t align)
{
	/* Only a block that is huge by its size gets headroom. */
	huge->reserved = huge->end < HUGE_MIN ? huge->end : round_up(huge->end, SEGMENT_SIZE);
	huge->base = vm_reserve(huge->reserved, max_size(align, SEGMENT_SIZE), 0);
	if (!huge->base)
		return fail_as_library();
	if (commit_pages(huge, from) || owner_add(huge->base, huge->reserved, owner)) {
		vm_release(huge->base, huge->reserved);
		return -1;
	}
	return 0;
}

static int check_fits(size_t size, size_t align)
{
	if (size > MAX_SIZE || align > MAX_SIZE)
		return fail_with(ENOMEM, "the request is larger than an address space");
	return 0;
}

/* The block is all zeroes. */
void *huge_alloc(struct memid_heap *heap, size_t size, size_t align, enum huge_mode mode)
{
	static atomic_uint colour;
	struct huge *huge = check_fits(size, align) ? NULL : metadata_new(sizeof(*huge));

	if (!huge)
		return NULL;
	huge->heap = heap;
	huge->arena = heap_arena(heap);
	huge->mode = mode == HUGE_PLACED && arenas_want_thp ? HUGE_PLACED_WITH_THP : mode;
	huge->start = (colour++ % COLOURS * page_size()) & ~((align ?: 1) - 1);
	huge->end = huge->start + round_up(size ?: 1, page_size());

	if (map_block(huge, &huge->owner, 0, align)) {
		free(huge);
		return NULL;
	}
	return huge_address(huge);
}

static void move_block(const struct huge *old, char *to)
{
	owner_remove(old->base);
	vm_move(to, old->base, old->end, &old->arena->policy);
	vm_release(old->base + old->end, old->reserved - old->end);

	/* The rebalancer and first touch each keep a record, which does not move with the pages. */
	if ((old->arena->policy.flags & MEMID_POLICY_KEEP) || old->arena->policy.mode == PMBIND_HOT)
		arena_bind(old->arena, to, old->end);
	else
		leave_to_first_touch(old, to, old->end);
}

/* Returns the block, which may have moved but is not copied, or NULL with @huge intact. */
void *huge_resize(struct huge *huge, size_t size)
{
	struct huge resized = *huge;

	if (check_fits(size, 0))
		return NULL;
	resized.end = huge->start + round_up(size ?: 1, page_size());

	if (resized.end > huge->reserved) {
		if (map_block(&resized, &huge->owner, huge->end, 0))
			return NULL;
		move_block(huge, resized.base);
	} else if (resized.end > huge->end) {
		if (commit_pages(&resized, huge->end))
			return NULL;
	} else if (resized.end < huge->end) {
		vm_decommit(huge->base + resized.end, huge->end - resized.end);
	}
	*huge = resized;
	return huge_address(huge);
}

void huge_free(struct huge *huge)
{
	owner_remove(huge->base);
	vm_release(huge->base, huge->reserved);
	free(huge);
}
