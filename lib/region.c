// SPDX-License-Identifier: MIT
/*
 * Regions. A reservation ends in one more page that is never committed, which
 * stops an overrun and lets is_one_mapping() ask without changing anything.
 */
#include <string.h>
#include <sys/mman.h>

#include "error.h"
#include "region.h"
#include "request.h"
#include "util.h"

/* Address space is cheap, so reserve far ahead, but not without limit. */
#define RESERVE_FACTOR	16
#define MAX_HEADROOM	((size_t)1 << (sizeof(size_t) > 4 ? 36 : 26))

/* Keeps every sum here clear of overflow. */
#define MAX_SIZE	(SIZE_MAX / 4)

static int bind_whole(const struct region *region)
{
	return bind_reservation(region->base, region->reserved, &region->policy);
}

int region_init(struct region *region, const struct memid_policy *policy, size_t align)
{
	if ((align & (align - 1)) || align > MAX_SIZE)
		return fail(EINVAL, "an alignment is a power of two that fits in memory, not %zu",
			    align);

	*region = (struct region){ .align = max_size(align, page_size()) };
	if (!policy)
		return 0;

	/* The range is still empty, so this only checks the policy. */
	region->policy = *policy;
	return bind_whole(region);
}

/* Keeps errno. */
static void unmap(char *addr, size_t len)
{
	int saved = errno;

	if (len)
		munmap(addr, len);
	errno = saved;
}

void region_destroy(struct region *region)
{
	if (region->base)
		unmap(region->base, region->reserved + page_size());
}

static int map_reservation(struct region *region, size_t size, size_t align)
{
	size_t len = size + align, head;
	char *addr = mmap(NULL, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (addr == MAP_FAILED)
		return fail_system("cannot reserve %zu bytes of address space", size);

	head = round_up((uintptr_t)addr, align) - (uintptr_t)addr;
	region->base = addr + head;
	region->reserved = size;
	unmap(addr, head);
	unmap(region->base + size + page_size(), len - head - size - page_size());
	return 0;
}

/* Gives @region a new reservation of at least @size bytes, and binds it. */
static int reserve(struct region *region, size_t size)
{
	size_t ample = size + min_size(size, MAX_HEADROOM / RESERVE_FACTOR) * (RESERVE_FACTOR - 1);
	size_t align = max_size(region->align, ample < huge_page_size() ? 0 : huge_page_size());

	/* Under RLIMIT_AS, what is needed may fit where what is wanted does not. */
	if (map_reservation(region, round_up(ample, page_size()), align) &&
	    map_reservation(region, size, region->align))
		return -1;

	if (region->policy.mode != PMBIND_DEFAULT && bind_whole(region)) {
		region_destroy(region);
		return -1;
	}
	return 0;
}

static int populate(const struct region *region, char *addr, size_t len)
{
	struct memid_report report;
	uint64_t placed = 0;
	int err;

	err = bind_through_signals(addr, len, &region->policy, PMBIND_F_POPULATE, &report);
	if (err || region->policy.mode != PMBIND_BIND)
		return err;

	for (size_t i = 0; i < region->policy.nr_ids; i++)
		placed += report.placed[i];
	if (placed < len / page_size())
		return fail(ENOMEM, "%zu new bytes could not all be placed on the listed ids", len);
	return 0;
}

/*
 * Under mlockall(), mprotect() would fault the pages in before anyone has looked
 * for room. The range is empty, so MADV_DONTNEED only tells whether it is locked.
 */
static int make_writable(char *addr, size_t len)
{
	if ((madvise(addr, len, MADV_DONTNEED) && mlock2(addr, len, MLOCK_ONFAULT)) ||
	    mprotect(addr, len, PROT_READ | PROT_WRITE))
		return fail_system("cannot commit %zu bytes", len);
	return 0;
}

/* Makes the reservation usable from @region->committed up to @size. */
static int extend(struct region *region, size_t size)
{
	char *addr = region->base + region->committed;
	size_t len = size - region->committed;
	int saved;

	if (make_writable(addr, len))
		return -1;

	if ((region->policy.flags & MEMID_POLICY_LAZY) || !populate(region, addr, len)) {
		region->committed = size;
		return 0;
	}

	/* Give back what was placed. MADV_DONTNEED refuses locked pages. */
	saved = errno;
	if (madvise(addr, len, MADV_DONTNEED))
		madvise(addr, len, MADV_DONTNEED_LOCKED);
	mprotect(addr, len, PROT_NONE);
	errno = saved;
	return -1;
}

/*
 * mremap() refuses a source of several mappings only after it has unmapped the
 * destination. So first ask it to grow in place, which can only fail here.
 */
static bool is_one_mapping(char *addr, size_t len)
{
	return mremap(addr, len, len + page_size(), 0) != MAP_FAILED || errno != EFAULT;
}

/*
 * Hands the pages at @from over to @to, which is writable, and unmaps @from.
 * Other threads may map that address at once, so each piece is unmapped once.
 */
static void transfer(char *to, char *from, size_t len)
{
	size_t piece;

	for (; len; to += piece, from += piece, len -= piece) {
		for (piece = len; piece > page_size() && !is_one_mapping(from, piece);)
			piece = round_up(piece / 2, piece > 2 * huge_page_size() ?
						    huge_page_size() : page_size());

		if (mremap(from, piece, piece, MREMAP_MAYMOVE | MREMAP_FIXED, to) == MAP_FAILED) {
			memcpy(to, from, piece);
			unmap(from, piece);
		}
	}
}

/*
 * Grows into a new reservation. The new pages come first, so that a failure
 * leaves the old ones where they are, and those then follow by their page
 * tables, so that there never has to be room for two copies.
 */
static int relocate(struct region *region, size_t size)
{
	struct region next = *region;

	if (reserve(&next, size))
		return -1;
	if (extend(&next, size))
		goto destroy_next;

	if (region->base) {
		if (make_writable(next.base, region->committed))
			goto destroy_next;
		transfer(next.base, region->base, region->committed);
		unmap(region->base + region->committed,
		      region->reserved - region->committed + page_size());

		/* The node policy came along. If the record cannot, the pages are still placed. */
		if (next.policy.mode != PMBIND_DEFAULT)
			bind_whole(&next);
	}
	*region = next;
	return 0;

destroy_next:
	region_destroy(&next);
	return -1;
}

/* Commits at least @size bytes, which may change @region->base. A failure changes nothing. */
int region_commit(struct region *region, size_t size)
{
	if (size <= region->committed)
		return 0;
	if (size > MAX_SIZE)
		return fail(ENOMEM, "%zu bytes are more than an address space holds", size);

	size = round_up(size, page_size());
	return size <= region->reserved ? extend(region, size) : relocate(region, size);
}

int region_rebind(struct region *region, const struct memid_policy *policy, unsigned int flags)
{
	int err = memid_bind(region->base, region->committed, policy, flags);
	int code = errno;

	if (err && !binding_stands(code))
		return -1;

	region->policy = policy ? *policy : (struct memid_policy){};
	if (bind_whole(region))
		return -1;
	errno = code;
	return err;
}
