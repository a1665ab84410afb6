/* SPDX-License-Identifier: MIT */
/*
 * Tells AddressSanitizer which bytes are not handed out. The references are weak,
 * so an ordinary build of the library does this for any program that has ASan.
 *
 * Poison outlives a mapping: lift it before pages are moved or given back.
 */
#ifndef MEMID_POISON_H
#define MEMID_POISON_H

#include <stdbool.h>
#include <stddef.h>

void asan_poison(const void *addr, size_t len) __asm__("__asan_poison_memory_region");
void asan_unpoison(const void *addr, size_t len) __asm__("__asan_unpoison_memory_region");
#pragma weak asan_poison
#pragma weak asan_unpoison

static inline bool can_poison(void)
{
	return asan_poison && asan_unpoison;
}

static inline void poison(const void *addr, size_t len)
{
	if (can_poison())
		asan_poison(addr, len);
}

static inline void unpoison(const void *addr, size_t len)
{
	if (can_poison())
		asan_unpoison(addr, len);
}

#endif
