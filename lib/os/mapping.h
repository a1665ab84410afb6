/* SPDX-License-Identifier: MIT */
/* Steps on anonymous mappings. They are inline, because regions and heaps are in two libraries. */
#ifndef MEMID_MAPPING_H
#define MEMID_MAPPING_H

#include <errno.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "../base/util.h"

/*
 * Makes an empty range writable. Under mlockall(), mprotect() would fault the pages in
 * before anyone has looked for room. MADV_DONTNEED only tells whether it is locked.
 */
static inline int open_empty_range(char *addr, size_t len)
{
	if (madvise(addr, len, MADV_DONTNEED) && errno == EINVAL && mlock2(addr, len, MLOCK_ONFAULT))
		return -1;
	return mprotect(addr, len, PROT_READ | PROT_WRITE);
}

/* Gives pages back. MADV_DONTNEED refuses locked ones. */
static inline int drop_pages(char *addr, size_t len)
{
	return madvise(addr, len, MADV_DONTNEED) ? madvise(addr, len, MADV_DONTNEED_LOCKED) : 0;
}

/*
 * mremap() refuses a source of several mappings only after it has unmapped the
 * destination. So first ask it to grow in place, which makes the same check.
 */
static inline bool is_one_mapping(char *addr, size_t len)
{
	if (mremap(addr, len, len + page_size(), 0) == MAP_FAILED)
		return errno != EFAULT;
	munmap(addr + len, page_size());
	return true;
}

#endif
