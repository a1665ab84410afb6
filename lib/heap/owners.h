/* SPDX-License-Identifier: MIT */
#ifndef MEMID_HEAP_OWNERS_H
#define MEMID_HEAP_OWNERS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Every segment and every huge allocation starts on a multiple of SEGMENT_SIZE, so
 * the high bits of a block's address tell whose it is. mmap() gives out no address
 * above 48 bits unless it is asked to.
 */
#define SEGMENT_SHIFT	26
#define SEGMENT_SIZE	((size_t)1 << SEGMENT_SHIFT)
#define OWNERS_FANOUT	((size_t)1 << (48 - SEGMENT_SHIFT) / 2)

/* The number of no arena. */
#define NO_ARENA	0

/**
 * struct owner - the first member of a segment, and of a huge allocation
 * @arena_number: that of the segment's arena, or NO_ARENA in a huge allocation
 */
struct owner {
	unsigned int arena_number;
};

/**
 * struct owners_leaf - the owners of OWNERS_FANOUT neighbouring steps of SEGMENT_SIZE
 * @owners: or NULL
 * @lengths: how much of each step is ours, as a small mapping leaves the rest to others
 * @arena_numbers: a copy of each owner's, which saves a free one load in a row; or NO_ARENA
 */
struct owners_leaf {
	struct owner *_Atomic owners[OWNERS_FANOUT];
	_Atomic uint32_t lengths[OWNERS_FANOUT];
	_Atomic uint16_t arena_numbers[OWNERS_FANOUT];
};

extern struct owners_leaf *_Atomic owners_root[OWNERS_FANOUT] __attribute__((visibility("hidden")));

/* An entry changes only while no live block leads to it, so readers take no lock. */
static inline struct owners_leaf *leaf_of(const void *ptr)
{
	uintptr_t high = ((uintptr_t)ptr >> SEGMENT_SHIFT) / OWNERS_FANOUT;

	return high < OWNERS_FANOUT ? owners_root[high] : NULL;
}

static inline size_t index_in_leaf(const void *ptr)
{
	return ((uintptr_t)ptr >> SEGMENT_SHIFT) % OWNERS_FANOUT;
}

static inline struct owner *owner_of(const void *ptr)
{
	struct owners_leaf *leaf = leaf_of(ptr);

	return leaf ? leaf->owners[index_in_leaf(ptr)] : NULL;
}

/* Whether @ptr, a live block of any allocator, is a heap's. It reads no owner, which may be going away. */
static inline bool has_owner(const void *ptr)
{
	return owner_of(ptr) && (uintptr_t)ptr % SEGMENT_SIZE < leaf_of(ptr)->lengths[index_in_leaf(ptr)];
}

int owner_add(const char *base, size_t len, struct owner *owner);
void owner_remove(const char *base);

#endif
