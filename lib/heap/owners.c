// SPDX-License-Identifier: MIT
/* A radix tree of two levels, from an address to its owner. Leaves are never freed. */
#include <stdlib.h>

#include "../base/util.h"
#include "fail.h"
#include "owners.h"

struct owners_leaf *_Atomic owners_root[OWNERS_FANOUT];

int owner_add(const char *base, size_t len, struct owner *owner)
{
	uintptr_t index = (uintptr_t)base >> SEGMENT_SHIFT;
	size_t high = index / OWNERS_FANOUT;

	if (!owners_root[high]) {
		struct owners_leaf *leaf = metadata_new(sizeof(*leaf)), *none = NULL;

		if (!leaf)
			return -1;
		if (!atomic_compare_exchange_strong(&owners_root[high], &none, leaf))
			free(leaf);
	}
	owners_root[high]->lengths[index % OWNERS_FANOUT] = (uint32_t)min_size(len, SEGMENT_SIZE);
	owners_root[high]->owners[index % OWNERS_FANOUT] = owner;
	return 0;
}

/* This comes before the addresses are unmapped, as another thread may get them at once. */
void owner_remove(const char *base)
{
	uintptr_t index = (uintptr_t)base >> SEGMENT_SHIFT;

	owners_root[index / OWNERS_FANOUT]->owners[index % OWNERS_FANOUT] = NULL;
}
