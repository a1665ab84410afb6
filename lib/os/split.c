// SPDX-License-Identifier: MIT
/* Splits large pages, so that a part of one can move alone. */
#include <sys/mman.h>

#include "mapping.h"
#include "split.h"

/*
 * MADV_COLD refuses a locked range, so the page is unlocked for a moment. Nothing cheap
 * tells whether the lock had MLOCK_ONFAULT, but only the right kind lets the page merge
 * with its neighbours again.
 */
static bool split_locked_page(char *addr)
{
	size_t page = page_size();
	char *pair = is_one_mapping(addr, 2 * page) ? addr : addr - page;
	bool joined = is_one_mapping(pair, 2 * page);

	/* A process that is past its limit could not lock it again. */
	if (mlock2(addr, page, MLOCK_ONFAULT))
		return false;

	munlock(addr, page);
	madvise(addr, page, MADV_COLD);
	mlock2(addr, page, MLOCK_ONFAULT);
	if (!joined || !is_one_mapping(pair, 2 * page))
		mlock(addr, page);
	return true;
}

/*
 * MADV_COLD on a part of a large page splits it, and harms nothing else. Returns false if
 * the page at @addr may still be part of one. MS_INVALIDATE only tells whether it is locked.
 */
bool split_large_page(const struct target *target, char *addr)
{
	if (!target_advise(target, addr, page_size(), MADV_COLD) || errno != EINVAL ||
	    !msync(addr, page_size(), MS_INVALIDATE) || errno != EBUSY)
		return true;
	return split_locked_page(addr);
}

/* A huge page that lies only partly in a range would take its neighbours along. */
bool split_partial_huge_pages(const struct target *target, char *addr, size_t len)
{
	return (!((uintptr_t)addr % huge_page_size()) || split_large_page(target, addr)) &&
	       (!((uintptr_t)(addr + len) % huge_page_size()) ||
		split_large_page(target, addr + len - page_size()));
}
