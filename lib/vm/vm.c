// SPDX-License-Identifier: MIT
/* Reserves, binds, commits, populates, moves and releases address space. */
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "../bind/bind.h"
#include "../bind/steer.h"
#include "../os/mapping.h"
#include "vm.h"

/* Returns inaccessible address space, or NULL. @align is at least a page. */
char *vm_reserve(size_t len, size_t align, int map_flags)
{
	size_t slack = align - page_size(), head;
	char *area = mmap(NULL, len + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | map_flags, -1, 0);

	if (area == MAP_FAILED) {
		set_system_error("cannot reserve %zu bytes of address space (see ulimit -v and -l)", len);
		return NULL;
	}
	head = -(uintptr_t)area & (align - 1);
	vm_release(area, head);
	vm_release(area + head + len, slack - head);
	return area + head;
}

/* Places nothing. Unless @policy is lazy, the caller will populate the range before it is used. */
int vm_bind(char *addr, size_t len, const struct memid_policy *policy)
{
	bool lazy = policy->flags & MEMID_POLICY_LAZY;

	return bind_for_allocator(addr, len, policy, 0, NULL, lazy ? 0 : BIND_DEFER);
}

/*
 * Makes an empty range writable. Under mlockall(), mprotect() would fault its pages in before
 * any check for room, so a locked range gets MLOCK_ONFAULT. MADV_DONTNEED detects the lock.
 */
int vm_commit(char *addr, size_t len)
{
	bool locked = madvise(addr, len, MADV_DONTNEED) && errno == EINVAL;

	if ((locked && mlock2(addr, len, MLOCK_ONFAULT)) || mprotect(addr, len, PROT_READ | PROT_WRITE))
		return fail_system("cannot commit %zu bytes (see vm.overcommit_memory)", len);
	return 0;
}

static size_t pages_placed(const struct memid_report *report, const struct memid_policy *policy)
{
	size_t pages = 0;

	for (size_t i = 0; i < policy->nr_ids; i++)
		pages += report->placed[i];
	return pages;
}

/* Binds and populates, with any further PMBIND_F_* @flags. A failure may leave pages to purge. */
int vm_populate(char *addr, size_t len, const struct memid_policy *policy, unsigned int flags)
{
	struct memid_report report;

	if (bind_for_allocator(addr, len, policy, PMBIND_F_POPULATE | flags, &report, 0))
		return -1;
	if (policy->mode == PMBIND_BIND && pages_placed(&report, policy) < len / page_size())
		return fail(ENOMEM, "%zu new bytes could not all be placed on the listed ids", len);
	return 0;
}

/*
 * Populates and moves the pages of another allocator, and leaves its mappings as they are.
 * Returns the bytes that need no more room, which include resident pages that cannot move.
 */
size_t vm_populate_foreign(char *addr, size_t len, const struct memid_policy *policy)
{
	struct memid_report report;
	size_t pages;

	/* A program that is out of descriptors is not out of memory. */
	if (bind_for_allocator(addr, len, policy, PMBIND_F_POPULATE | PMBIND_F_MOVE, &report, BIND_NO_TRACE) &&
	    (errno == EMFILE || errno == ENFILE))
		return len;

	pages = pages_placed(&report, policy) + report.left[PMBIND_LEFT_SHARED] +
		report.left[PMBIND_LEFT_BUSY] + report.left[PMBIND_LEFT_HUGE];
	if (policy->mode != PMBIND_BIND)
		pages += report.left[PMBIND_LEFT_NO_ROOM];
	return min_size(pages * page_size(), len);
}

/* The bytes at the start of a range that lie in one mapping, by bisection. */
static size_t first_mapping(char *addr, size_t len)
{
	size_t low = 1, high = len / page_size();

	if (high == 1 || is_one_mapping(addr, len))
		return len;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (is_one_mapping(addr, middle * page_size()))
			low = middle;
		else
			high = middle;
	}
	return low * page_size();
}

/*
 * A failed mremap() may have unmapped its destination. If that cannot be mapped again, the
 * contents are split between two addresses and cannot be recovered.
 */
static void move_by_copy(char *to, char *from, size_t len, const struct memid_policy *policy)
{
	if (vm_commit(to, len) &&
	    mmap(to, len, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
		abort();
	if (policy->mode != PMBIND_DEFAULT)
		vm_bind(to, len, policy);
	memcpy(to, from, len);
	vm_release(from, len);
}

/*
 * Moves pages into a reservation by their page tables, one mapping at a time as mremap()
 * requires. The node policy moves with them, but the module's binding does not. Another thread
 * may map @from at once, so the caller must not release it again.
 */
void vm_move(char *to, char *from, size_t len, const struct memid_policy *policy)
{
	steer_forget(from, len);
	for (size_t piece; len; to += piece, from += piece, len -= piece) {
		piece = first_mapping(from, len);
		if (mremap(from, piece, piece, MREMAP_MAYMOVE | MREMAP_FIXED, to) == MAP_FAILED)
			move_by_copy(to, from, piece, policy);
	}
}

/* Frees the pages. The range stays writable and bound, and reads as zeroes. */
void vm_purge(char *addr, size_t len)
{
	int saved = errno;

	if (drop_pages(addr, len))
		explicit_bzero(addr, len);
	errno = saved;
}

/* Frees the pages. The range stays reserved and bound. */
void vm_decommit(char *addr, size_t len)
{
	int saved = errno;

	steer_forget(addr, len);
	drop_pages(addr, len);
	mprotect(addr, len, PROT_NONE);
	errno = saved;
}

void vm_release(char *addr, size_t len)
{
	int saved = errno;

	steer_forget(addr, len);
	if (len)
		munmap(addr, len);
	errno = saved;
}
