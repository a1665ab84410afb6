// SPDX-License-Identifier: MIT
/* A radix tree of two levels, from an address to its owner. Leaves are never freed. */
#include <stdlib.h>

#include "../base/util.h"
#include "fail.h"
#include "owners.h"

struct owners_leaf *_Atomic owners_root[OWNERS_FANOUT];

int owner_add(const char *base, size_t len, struct owner *owner)
{
	size_t high = ((uintptr_t)base >> SEGMENT_SHIFT) / OWNERS_FANOUT, index = index_in_leaf(base);

	if (!owners_root[high]) {
		struct owners_leaf *leaf = metadata_new(sizeof(*leaf)), *none = NULL;

		if (!leaf)
			return -1;
		if (!atomic_compare_exchange_strong(&owners_root[high], &none, leaf))
			free(leaf);
	}
	owners_root[high]->lengths[index] = (uint32_t)min_size(len, SEGMENT_SIZE);
	owners_root[high]->owners[index] = owner;
	owners_root[high]->arena_numbers[index] = (uint16_t)owner->arena_number;
	return 0;
}

/* This comes before the addresses are unmapped, as another thread may get them at once. */
void owner_remove(const char *base)
{
	leaf_of(base)->arena_numbers[index_in_leaf(base)] = NO_ARENA;
	leaf_of(base)->owners[index_in_leaf(base)] = NULL;
}
