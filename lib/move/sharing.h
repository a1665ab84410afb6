/* SPDX-License-Identifier: MIT */
#ifndef MEMID_MOVE_SHARING_H
#define MEMID_MOVE_SHARING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/**
 * struct shared_page - a page that has several mappings
 * @key: its frame number if the caller may see that, or else a hash of what it holds
 * @mappings: how many of them the target has
 * @is_internal: whether it is known to have all
 */
struct shared_page {
	uint64_t key;
	uint32_t mappings;
	bool is_internal;
};

/**
 * struct sharing - the shared pages of a target. All zeroes is none.
 * @pages: in the order in which they were found
 * @count: how many
 * @slots: a hash table of one more than their indices, at most half full
 * @nr_slots: its length, a power of two
 */
struct sharing {
	struct shared_page *pages;
	size_t count;
	size_t *slots;
	size_t nr_slots;
};

int sharing_add(struct sharing *sharing, uint64_t key);
bool sharing_find_internal(struct sharing *sharing);
void sharing_free(struct sharing *sharing);

static inline uint64_t mix_bits(uint64_t value)
{
	value *= 0x9e3779b97f4a7c15;
	return value ^ value >> 32;
}

#endif
