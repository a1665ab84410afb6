// SPDX-License-Identifier: MIT
/* Counts each shared page of a target once, and tells whether anyone else maps it. */
#include <fcntl.h>
#include <linux/kernel-page-flags.h>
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
	struct shared_page page = { .key = key, .mappings = 1 };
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

static bool read_frames(int fd, uint64_t frame, uint64_t *values, size_t count)
{
	return pread(fd, values, count * sizeof(*values), (off_t)(frame * sizeof(*values))) == (ssize_t)(count * sizeof(*values));
}

/* Returns whether any page is internal. */
static bool compare_counts(struct sharing *sharing, int kpagecount)
{
	struct shared_page *page = sharing->pages, *end = page + sharing->count;
	uint64_t counts[COUNTS_PER_READ];
	bool any = false;
	size_t adjacent;

	for (; page < end; page += adjacent) {
		for (adjacent = 1; adjacent < COUNTS_PER_READ && page + adjacent < end; adjacent++)
			if (page[adjacent].key != page->key + adjacent)
				break;
		if (!read_frames(kpagecount, page->key, counts, adjacent))
			continue;
		for (size_t i = 0; i < adjacent; i++) {
			page[i].is_internal = counts[i] <= page[i].mappings;
			any |= page[i].is_internal;
		}
	}
	return any;
}

/* A large folio moves as one, so if one of @page and the page before it is an outsider's too, both count as that. */
static void join_folio(struct shared_page *page, int kpageflags)
{
	uint64_t flags;

	if (page->is_internal != page[-1].is_internal && page->key == page[-1].key + 1 &&
	    (!read_frames(kpageflags, page->key, &flags, 1) || (flags >> KPF_COMPOUND_TAIL & 1)))
		page->is_internal = page[-1].is_internal = false;
}

/* Marks the pages whose every mapping is the target's. The keys are frames. Returns false if there are none. */
bool sharing_find_internal(struct sharing *sharing)
{
	int fd = open("/proc/kpagecount", O_RDONLY | O_CLOEXEC);
	bool any;

	if (fd < 0)
		return false;
	any = compare_counts(sharing, fd);
	close(fd);

	fd = any ? open("/proc/kpageflags", O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return false;
	for (size_t i = 1; i < sharing->count; i++)
		join_folio(&sharing->pages[i], fd);
	for (size_t i = sharing->count; i-- > 1;)
		join_folio(&sharing->pages[i], fd);
	close(fd);
	return true;
}

void sharing_free(struct sharing *sharing)
{
	free(sharing->pages);
	free(sharing->slots);
}
