// SPDX-License-Identifier: MIT
/* Regions: reservations that grow at their end. Each is followed by a guard page. */
#include <sys/resource.h>

#include "../base/error.h"
#include "../base/util.h"
#include "../ids/policy.h"
#include "region.h"
#include "vm.h"

/* Address space is cheap, so reserve far ahead, but not without limit. */
#define RESERVE_FACTOR	16
#define MAX_HEADROOM	((size_t)1 << (sizeof(size_t) > 4 ? 36 : 26))

/* Under RLIMIT_AS, a region's headroom is at most the limit divided by this. */
#define LIMIT_SHARE	64

/* Committed pages are populated and fast memory is scarce, so limit the doubling. */
#define MAX_GROWTH_STEP	((size_t)2 << 20)

int check_alignment(size_t align)
{
	if ((align & (align - 1)) || align > REGION_MAX_SIZE)
		return fail(EINVAL, "an alignment is a power of two that fits in memory, not %zu",
			    align);
	return 0;
}

int check_size(size_t size)
{
	if (size > REGION_MAX_SIZE)
		return fail(ENOMEM, "%zu bytes are more than an address space holds", size);
	return 0;
}

static int bind_whole(const struct region *region)
{
	return vm_bind(region->base, region->reserved, &region->policy);
}

int region_init(struct region *region, const struct memid_policy *policy, size_t align)
{
	if (check_alignment(align))
		return -1;

	*region = (struct region){ .align = max_size(align, page_size()) };
	if (!policy)
		return 0;

	/* The range is still empty, so this only checks the policy. */
	region->policy = *policy;
	return bind_whole(region);
}

void region_destroy(struct region *region)
{
	if (region->base)
		vm_release(region->base, region->reserved + page_size());
}

/* The address space that a region of @size bytes would like to have. */
static size_t with_headroom(size_t size)
{
	size_t headroom = min_size(size, MAX_HEADROOM / RESERVE_FACTOR) * (RESERVE_FACTOR - 1);
	struct rlimit limit;

	if (!getrlimit(RLIMIT_AS, &limit) && limit.rlim_cur != RLIM_INFINITY)
		headroom = min_size(headroom, limit.rlim_cur / LIMIT_SHARE);
	return round_up(size + headroom, page_size());
}

/* Gives @region a new reservation of at least @size bytes, and binds it. */
static int reserve(struct region *region, size_t size)
{
	size_t wanted = region->pinned ? size : with_headroom(size);
	size_t align = max_size(region->align, wanted < huge_page_size() ? 0 : huge_page_size());

	region->reserved = wanted;
	region->base = vm_reserve(wanted + page_size(), align, 0);
	if (!region->base) {
		/* It may still fit without the headroom. */
		region->reserved = size;
		region->base = vm_reserve(size + page_size(), region->align, 0);
	}
	if (!region->base)
		return -1;

	if (region->policy.mode != PMBIND_DEFAULT && bind_whole(region)) {
		region_destroy(region);
		return -1;
	}
	return 0;
}

/* Gives back the address space past @size, none of which is committed. */
static void cut_reservation(struct region *region, size_t size)
{
	if (size >= region->reserved)
		return;
	vm_release(region->base + size + page_size(), region->reserved - size);
	region->reserved = size;
}

/* Makes the reservation usable from @region->committed up to @size. */
static int extend(struct region *region, size_t size)
{
	char *addr = region->base + region->committed;
	size_t len = size - region->committed;

	if (vm_commit(addr, len))
		return -1;

	if (!(region->policy.flags & MEMID_POLICY_LAZY) && vm_populate(addr, len, &region->policy, 0)) {
		vm_decommit(addr, len);
		return -1;
	}
	region->committed = size;
	return 0;
}

/* Moves the pages between two offsets from @base to the same offsets in @region. */
static int take_pages(const struct region *region, char *base, size_t start, size_t end)
{
	if (vm_commit(region->base + start, end - start))
		return -1;
	vm_move(region->base + start, base + start, end - start, &region->policy);

	/* Record the binding at the new address. If that fails, the pages are still placed. */
	if (region->policy.mode != PMBIND_DEFAULT)
		bind_whole(region);
	return 0;
}

/*
 * Moves @region to a new reservation for @span bytes, with @size of them
 * committed. @next is a copy of it, with whatever else is to change.
 *
 * The new pages come first, so that a failure leaves the old ones where they
 * are, and those then follow by their page tables, so that there never has to be
 * room for two copies.
 */
static int relocate(struct region *region, struct region *next, size_t span, size_t size)
{
	if (reserve(next, max_size(span, region->committed)))
		return -1;
	if (size > next->committed && extend(next, size))
		goto destroy_next;

	if (region->base) {
		if (take_pages(next, region->base, next->start, region->committed))
			goto destroy_next;
		vm_release(region->base, region->start);
		vm_release(region->base + region->committed,
			   region->reserved - region->committed + page_size());
	}
	*region = *next;
	return 0;

destroy_next:
	region_destroy(next);
	return -1;
}

static int fail_pinned(const struct region *region, size_t size)
{
	return fail(ENOMEM, "the address is pinned with space for %zu bytes, not %zu",
		    region->reserved, size);
}

/* region_commit(), which also raises the alignment to @align. */
int region_commit_aligned(struct region *region, size_t size, size_t align)
{
	struct region next;

	if (check_size(size))
		return -1;
	size = round_up(size, page_size());
	align = max_size(align, region->align);

	if (size <= region->reserved && !((uintptr_t)region->base % align)) {
		if (size > region->committed && extend(region, size))
			return -1;
		region->align = align;
		return 0;
	}
	if (region->pinned)
		return fail_pinned(region, size);

	next = *region;
	next.align = align;
	return relocate(region, &next, size, size);
}

/* Commits at least @size bytes, which may change @region->base. A failure changes nothing. */
int region_commit(struct region *region, size_t size)
{
	return size <= region->committed ? 0 : region_commit_aligned(region, size, 0);
}

/* region_commit() with geometric growth, which does not go past @max. */
int region_grow(struct region *region, size_t size, size_t max)
{
	size_t step = min_size(region->committed, MAX_GROWTH_STEP);
	size_t wanted = min_size(region->committed + step, max);

	if (size <= region->committed)
		return 0;
	/* Do not relocate only to commit ahead. */
	if (size <= region->reserved)
		wanted = min_size(wanted, region->reserved);

	/* If committing ahead fails, @size alone may still fit. */
	if (size < wanted && !region_commit(region, wanted))
		return 0;
	return region_commit(region, size);
}

/* Gives back the pages past @size, which is no less than @region->start. It never moves. */
void region_shrink(struct region *region, size_t size)
{
	if (size >= region->committed)
		return;

	size = round_up(size, page_size());
	vm_decommit(region->base + size, region->committed - size);
	region->committed = size;
	if (!region->pinned)
		cut_reservation(region, with_headroom(size));
}

/* Reserves @max bytes or what is committed, which may move @region for the last time. */
int region_pin(struct region *region, size_t max)
{
	struct region next = *region;

	if (check_size(max))
		return -1;
	max = max_size(round_up(max, page_size()), region->committed);
	if (region->pinned)
		return max > region->reserved ? fail_pinned(region, max) : 0;

	next.pinned = true;
	if (!region->base || max > region->reserved)
		return relocate(region, &next, max, 0);

	cut_reservation(region, max);
	region->pinned = true;
	return 0;
}

/*
 * Commits @size bytes in a new reservation, and leaves the pages below @keep where
 * they are, as @old. That is a page boundary. A failure changes nothing.
 */
int region_spill(struct region *region, size_t keep, size_t size, size_t align,
		 struct old_range *old)
{
	struct region next = *region;

	if (check_size(size))
		return -1;
	size = round_up(size, page_size());

	*old = (struct old_range){ .base = region->base, .start = region->start, .end = keep };
	next.start = keep;
	next.align = max_size(align, region->align);
	return relocate(region, &next, size, size);
}

/* Takes the pages of @old from the page boundary @keep on. @old ends at @region->start. */
int region_absorb(struct region *region, struct old_range *old, size_t keep)
{
	if (take_pages(region, old->base, keep, old->end))
		return -1;
	old->end = keep;
	region->start = keep;
	return 0;
}

int region_rebind(struct region *region, const struct memid_policy *policy, unsigned int flags)
{
	char *addr = region->base ? region->base + region->start : NULL;
	int err = memid_bind(addr, region->committed - region->start, policy, flags);
	int code = errno;

	if (err && !binding_stands(code))
		return -1;

	region->policy = policy_after_rebind(policy, flags);
	if (bind_whole(region))
		return -1;
	errno = code;
	return err;
}

void old_range_destroy(const struct old_range *range)
{
	vm_release(range->base + range->start, range->end - range->start);
}
