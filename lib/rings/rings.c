// SPDX-License-Identifier: MIT
/* A set of rings: making, describing and freeing it. */
#include <stdlib.h>

#include "../base/error.h"
#include "../base/util.h"
#include "rings.h"

/* Every access is compared with the bounds of each ring in use. */
#define MAX_RINGS 64

static int check_configs(const struct memid_ring_config *configs, size_t count)
{
	if (!count || count > MAX_RINGS)
		return fail(EINVAL, "there can be from 1 to %d rings, not %zu", MAX_RINGS, count);
	if (!configs)
		return fail(EINVAL, "the descriptions of the rings are at NULL");

	for (size_t i = 0; i < count; i++)
		for (size_t word = 0; word < ARRAY_SIZE(configs->reserved); word++)
			if (configs[i].reserved[word])
				return fail(EINVAL, "ring %zu: the reserved fields must be 0", i);
	return 0;
}

struct memid_rings *memid_rings_new_each(const struct memid_ring_config *configs, size_t count)
{
	struct memid_rings *rings;

	if (check_configs(configs, count))
		return NULL;

	rings = calloc(1, sizeof(*rings) + count * sizeof(*rings->levels));
	if (!rings) {
		set_error(ENOMEM, "no memory for %zu rings", count);
		return NULL;
	}
	rings->nr_levels = count;
	if (tasks_init(&rings->tasks))
		goto free_rings;
	for (size_t i = 0; i < count; i++) {
		rings->levels[i].pins = NO_PINS;
		if (ring_init(&rings->levels[i].ring, configs[i].policy, configs[i].size))
			goto free_rings;
	}

	/* An impossible size is best refused now. Deeper rings may never be needed. */
	if (ring_open(&rings->levels[0].ring))
		goto free_rings;
	rings->nr_open = 1;
	return rings;

free_rings:
	memid_rings_free(rings);
	return NULL;
}

struct memid_rings *memid_rings_new(const struct memid_policy *policy, size_t ring_bytes)
{
	struct memid_ring_config configs[MEMID_RINGS_DEFAULT];

	for (size_t i = 0; i < ARRAY_SIZE(configs); i++)
		configs[i] = (struct memid_ring_config){ .policy = policy, .size = ring_bytes };
	return memid_rings_new_each(configs, ARRAY_SIZE(configs));
}

void memid_rings_free(struct memid_rings *rings)
{
	int saved = errno;

	if (!rings)
		return;

	tasks_destroy(&rings->tasks);
	for (size_t i = 0; i < rings->nr_levels; i++) {
		access_map_destroy(&rings->levels[i].map);
		free(rings->levels[i].pins.pool);
		ring_destroy(&rings->levels[i].ring);
	}
	access_map_destroy(&rings->fallback);
	free(rings->uses);
	free(rings);
	errno = saved;
}

int memid_rings_stats(struct memid_rings *rings, size_t ring, struct memid_ring_stats *stats)
{
	struct level *level;

	if (!rings || !stats)
		return fail(EINVAL, "the rings or their statistics are at NULL");
	if (ring >= rings->nr_levels)
		return fail(ERANGE, "there is no ring %zu; the last is %zu", ring,
			    rings->nr_levels - 1);

	level = &rings->levels[ring];
	level_reclaim(level, &rings->tasks);
	*stats = (struct memid_ring_stats){
		.size = level->ring.size,
		.used = ring_used(&level->ring),
		.peak = ring_peak(&level->ring),
		.committed = level->ring.region.committed - level->ring.released,
		.needed = level->needed,
		.stalls = level->stalls,
	};
	return 0;
}

int memid_rings_find(const struct memid_rings *rings, const void *addr)
{
	int ring;

	if (!rings)
		return fail_no_rings();

	ring = rings_meeting(rings, (uintptr_t)addr, (uintptr_t)addr);
	return ring < 0 ? fail(ENOENT, "%p lies in no ring", addr) : ring;
}
