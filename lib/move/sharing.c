// SPDX-License-Identifier: MIT
/* Counts each shared page of a target once, and tells whether anyone else maps it. */
#include <unistd.h>

#include "array.h"
#include "sharing.h"

#define FIRST_SLOTS	1024
#define COUNTS_PER_READ	512

static size_t *slot_for(const struct sharing *sharing, uint64_t key)
{
	size_t mask = sharing->nr_slots - 1, at = mix_bits(key) & mask;

	while (sharing->slots[at] && sharing->pages[sharing->slots[at] - 1].key != key)
		at = (at + 1) & mask;
	return &sharing->slots[at];
}

static int grow_table(struct sharing *sharing)
{
	size_t nr_slots = 2 * sharing->nr_slots ?: FIRST_SLOTS, *slots = calloc(nr_slots, sizeof(*slots));

	if (!slots)
		return fail_out_of_memory();
	free(sharing->slots);
	sharing->slots = slots;
	sharing->nr_slots = nr_slots;
	for (size_t i = 0; i < sharing->count; i++)
		*slot_for(sharing, sharing->pages[i].key) = i + 1;
	return 0;
}

/* Counts a mapping of a page. Returns 1 if it is the first, 0 if not, or -1. */
int sharing_add(struct sharing *sharing, uint64_t key)
{
	struct shared_page page = { key, 1 };
	size_t *slot;

	if (2 * sharing->count >= sharing->nr_slots && grow_table(sharing))
		return -1;

	slot = slot_for(sharing, key);
	if (*slot) {
		sharing->pages[*slot - 1].mappings++;
		return 0;
	}
	if (array_append(sharing->pages, sharing->count, page))
		return -1;
	*slot = sharing->count;
	return 1;
}

/* Whether the target has every mapping of the @nr pages from @first on. Their keys are frames. */
bool sharing_is_internal(const struct sharing *sharing, int kpagecount, size_t first, size_t nr)
{
	const struct shared_page *page = sharing->pages + first, *end = page + nr;
	uint64_t counts[COUNTS_PER_READ];
	size_t adjacent;

	for (; page < end; page += adjacent) {
		for (adjacent = 1; adjacent < COUNTS_PER_READ && page + adjacent < end; adjacent++)
			if (page[adjacent].key != page->key + adjacent)
				break;
		if (pread(kpagecount, counts, adjacent * sizeof(*counts), (off_t)(page->key * sizeof(*counts))) !=
		    (ssize_t)(adjacent * sizeof(*counts)))
			return false;
		for (size_t i = 0; i < adjacent; i++)
			if (counts[i] > page[i].mappings)
				return false;
	}
	return true;
}

void sharing_free(struct sharing *sharing)
{
	free(sharing->pages);
	free(sharing->slots);
}
