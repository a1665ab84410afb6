/* SPDX-License-Identifier: MIT */
#ifndef MEMID_UTIL_H
#define MEMID_UTIL_H

#include <stddef.h>
#include <stdint.h>
#include <unistd.h>

/* The most nodes that any kernel configuration has. */
#define MAX_NODES 1024

/* A block is the unit in which ids fill, and a stripe. It is a huge page with pages of 4 KiB, and less with larger ones. */
#define BLOCK_BYTES ((size_t)2 << 20)

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))

#define likely(condition)	__builtin_expect(!!(condition), 1)
#define unlikely(condition)	__builtin_expect(!!(condition), 0)

static inline size_t min_size(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline size_t max_size(size_t a, size_t b)
{
	return a > b ? a : b;
}

/* @align is a power of two. A result below @value means that it overflowed. */
static inline size_t round_up(size_t value, size_t align)
{
	return (value + align - 1) & ~(align - 1);
}

static inline size_t page_size(void)
{
	return (size_t)getpagesize();
}

/* What one page of 8-byte page table entries maps. */
static inline size_t huge_page_size(void)
{
	return page_size() * (page_size() / sizeof(uint64_t));
}

/* The bytes from @addr to the next huge page boundary above it, at most @len. */
static inline size_t huge_length(const void *addr, size_t len)
{
	return min_size(len, huge_page_size() - (uintptr_t)addr % huge_page_size());
}

/* The same for the next block. */
static inline size_t block_length(const void *addr, size_t len)
{
	return min_size(len, BLOCK_BYTES - (uintptr_t)addr % BLOCK_BYTES);
}

#endif
