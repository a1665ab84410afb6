/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_POOL_H
#define MEMID_RINGS_POOL_H

#include <stdlib.h>

#define CACHE_LINE 64

/* An array for free(), of whole cache lines. A record whose size divides one costs one miss. */
static inline void *pool_alloc(size_t count, size_t size)
{
	size_t bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? NULL : aligned_alloc(CACHE_LINE, bytes);
}

#endif
