// SPDX-License-Identifier: MIT
/* A three-level bitmap of the pages that are already placed. Any small malloc() may query it. */
#include <stdlib.h>

#include "preload.h"

/* A bit stands for the smallest page of any machine. mmap() gives no address above 48 bits unasked. */
#define UNIT_SHIFT	12
#define LEAF_BITS	((size_t)1 << 15)
#define BRANCH_LEAVES	((size_t)1 << 10)
#define NR_BRANCHES	((size_t)1 << 11)

typedef _Atomic(void *) slot_t;

static slot_t branches[NR_BRANCHES];

/* Nodes are never freed, so readers take no lock. */
static void *node_in(slot_t *slot, size_t size, bool create)
{
	void *node = *slot, *fresh;

	if (node || !create)
		return node;
	fresh = calloc(1, size);
	if (atomic_compare_exchange_strong(slot, &node, fresh))
		return fresh;
	free(fresh);
	return node;
}

static atomic_ulong *leaf_of(size_t unit, bool create)
{
	size_t leaf = unit / LEAF_BITS;
	slot_t *branch = node_in(&branches[leaf / BRANCH_LEAVES % NR_BRANCHES],
					BRANCH_LEAVES * sizeof(void *), create);

	return branch ? node_in(&branch[leaf % BRANCH_LEAVES], LEAF_BITS / CHAR_BIT, create) : NULL;
}

/* The bits of one word from @unit on, but none from @end on. */
static unsigned long bits_of(size_t unit, size_t end)
{
	size_t count = min_size(end - unit, WORD_BITS - unit % WORD_BITS);

	return ~0UL >> (WORD_BITS - count) << unit % WORD_BITS;
}

bool is_placed(struct span span)
{
	size_t unit = (uintptr_t)span.addr >> UNIT_SHIFT, end = unit + (span.len >> UNIT_SHIFT);

	for (; unit < end; unit = round_up(unit + 1, WORD_BITS)) {
		atomic_ulong *leaf = leaf_of(unit, false);

		if (!leaf || (~leaf[unit % LEAF_BITS / WORD_BITS] & bits_of(unit, end)))
			return false;
	}
	return true;
}

void set_placed(struct span span, bool placed)
{
	size_t unit = (uintptr_t)span.addr >> UNIT_SHIFT, end = unit + (span.len >> UNIT_SHIFT);

	while (unit < end) {
		atomic_ulong *leaf = leaf_of(unit, placed);

		if (leaf && placed)
			leaf[unit % LEAF_BITS / WORD_BITS] |= bits_of(unit, end);
		else if (leaf)
			leaf[unit % LEAF_BITS / WORD_BITS] &= ~bits_of(unit, end);
		unit = round_up(unit + 1, leaf ? WORD_BITS : LEAF_BITS);
	}
}
