/* SPDX-License-Identifier: MIT */
#ifndef MEMID_RINGS_CACHELINE_H
#define MEMID_RINGS_CACHELINE_H

#include <stdlib.h>

#define CACHE_LINE 64

/* Aligned, so that an element whose size divides a cache line never spans two. Use free(). */
static inline void *cacheline_alloc(size_t count, size_t size)
{
	size_t bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? NULL : aligned_alloc(CACHE_LINE, bytes);
}

#endif
