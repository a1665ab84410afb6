/* SPDX-License-Identifier: MIT */
/* Small operations on anonymous mappings. */
#ifndef MEMID_MAPPING_H
#define MEMID_MAPPING_H

#include <errno.h>
#include <stdbool.h>
#include <sys/mman.h>

#include "../base/util.h"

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
