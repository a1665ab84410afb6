// SPDX-License-Identifier: MIT
/* Huge allocations, which grow without a copy and are given back at once. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "../base/util.h"
#include "arena.h"
#include "fail.h"
#include "huge.h"
#include "pages.h"
#include "registry.h"

/* Arrays that all start on a huge page would compete for the same sets of every cache. */
#define COLOURS 16

/* Keeps a sum of a size, an alignment and a segment clear of overflow. */
#define MAX_SIZE (SIZE_MAX / 4)

/* A kept range cannot use first touch: the rebalancer would move all pages to one CPU's list. */
static int give_pages(const struct huge *huge, char *addr, size_t len)
{
	const struct memid_policy *policy = &huge->arena->policy;
	bool by_touch = policy->mode == PMBIND_PREFERRED && !(policy->flags & MEMID_POLICY_KEEP) &&
			huge->end >= HUGE_MIN;

	if (by_touch && pages_leave_to_first_touch(addr, len, heap_text_by_class(huge->heap), policy))
		return 0;
	if (huge->arena->lazy)
		return pages_bind(addr, len, policy);
	return pages_populate(addr, len, policy);
}

static void close_pages(char *addr, size_t len)
{
	pages_discard(addr, len);
	mprotect(addr, len, PROT_NONE);
}

/* Opens @huge from the offset @from to its end. */
static int open_pages(const struct huge *huge, size_t from)
{
	char *addr = huge->base + from;
	size_t len = huge->end - from;

	if (pages_make_writable(addr, len))
		return -1;
	/* Advise before the bind, which reads the advice and overrides it if necessary. */
	if (huge->wants_thp)
		madvise(addr, len, MADV_HUGEPAGE);
	if (!give_pages(huge, addr, len))
		return 0;
	close_pages(addr, len);
	return -1;
}

/* Gives @huge a new mapping that leads to @owner, and opens it from the offset @from. */
static int map_block(struct huge *huge, struct owner *owner, size_t from, size_t align)
{
	/* Only a block that is huge by its size gets headroom. */
	huge->reserved = huge->end < HUGE_MIN ? huge->end : round_up(huge->end, SEGMENT_SIZE);
	huge->base = pages_reserve(huge->reserved, max_size(align, SEGMENT_SIZE), 0);
	if (!huge->base)
		return -1;
	if (open_pages(huge, from) || owner_add(huge->base, owner)) {
		munmap(huge->base, huge->reserved);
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
void *huge_alloc(struct memid_heap *heap, size_t size, size_t align, bool wants_thp)
{
	static atomic_uint colour;
	struct huge *huge = check_fits(size, align) ? NULL : metadata_new(sizeof(*huge));

	if (!huge)
		return NULL;
	huge->heap = heap;
	huge->arena = heap_arena(heap);
	huge->wants_thp = wants_thp;
	huge->start = (colour++ % COLOURS * page_size()) & ~((align ?: 1) - 1);
	huge->end = huge->start + round_up(size ?: 1, page_size());

	if (map_block(huge, &huge->owner, 0, align)) {
		free(huge);
		return NULL;
	}
	return huge_address(huge);
}

/* Others may map the holes that a move leaves, so only what has stayed is unmapped. */
static void move_pages_over(const struct huge *old, char *to)
{
	const struct memid_policy *policy = &old->arena->policy;
	size_t moved;

	owner_remove(old->base);
	moved = pages_move(old->base, to, old->end);
	if (moved < old->end) {
		/* The process is out of mappings. If even this fails, there is no way back. */
		if (mmap(to + moved, old->end - moved, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
			abort();
		pages_bind(to + moved, old->end - moved, policy);
		memcpy(to + moved, old->base + moved, old->end - moved);
	}
	if (moved < old->reserved)
		munmap(old->base + moved, old->reserved - moved);

	/* The rebalancer needs the module's binding, which mremap() does not move. */
	if (policy->flags & MEMID_POLICY_KEEP)
		pages_bind(to, old->end, policy);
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
		move_pages_over(huge, resized.base);
	} else if (resized.end > huge->end) {
		if (open_pages(&resized, huge->end))
			return NULL;
	} else if (resized.end < huge->end) {
		close_pages(huge->base + resized.end, huge->end - resized.end);
	}
	*huge = resized;
	return huge_address(huge);
}

void huge_free(struct huge *huge)
{
	owner_remove(huge->base);
	munmap(huge->base, huge->reserved);
	free(huge);
}
