/* SPDX-License-Identifier: GPL-2.0 */
/* Shorthand for the tests of the allocators. */
#ifndef SELFTEST_ALLOC_CHECKS_H
#define SELFTEST_ALLOC_CHECKS_H

#include <memoryids.h>

#include "../harness.h"
#include "../kernel.h"

/* The errno of a call that returns NULL on failure, or 0 if it succeeds. */
#define ERRNO_OF_NULL(call) ((call) ? 0 : errno)

static inline struct memid_arena_stats stats_of(const struct memid_arena *arena)
{
	struct memid_arena_stats stats;

	memid_arena_get_stats(arena, &stats);
	return stats;
}

/* An allocation that holds the pattern of fill(). */
static inline char *filled(struct memid_arena *arena, size_t size, size_t align)
{
	char *addr = memid_arena_alloc(arena, size, align);

	if (!addr || (align && (uintptr_t)addr % align))
		die("%p for %zu bytes aligned to %zu: %s", addr, size, align, memid_last_error());
	fill(addr, size);
	return addr;
}

#endif
