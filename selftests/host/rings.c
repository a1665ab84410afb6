// SPDX-License-Identifier: GPL-2.0
#include "rings.h"

int64_t waits[MAX_WAITS];
size_t nr_waits;
uint64_t seed = 1;

void note_wait(int64_t task, void *context)
{
	if (nr_waits == MAX_WAITS)
		die("too many waits");
	waits[nr_waits++] = task;
}

/* Whether the waits were exactly @tasks, which are distinct, in any order. */
bool waited_for(const int64_t *tasks, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t at = 0;

		while (at < nr_waits && waits[at] != tasks[i])
			at++;
		if (at == nr_waits)
			return false;
	}
	return nr_waits == count;
}

static void check(bool ok)
{
	if (!ok)
		die("%s", memid_last_error());
}

struct memid_rings *new_rings(size_t count, size_t size)
{
	struct memid_ring_config configs[MEMID_RINGS_DEFAULT] = {};
	struct memid_rings *rings;

	for (size_t i = 0; i < count; i++)
		configs[i].size = size;
	rings = memid_rings_new_each(configs, count);
	check(rings);
	return rings;
}

void begin(struct memid_rings *rings)
{
	check(!memid_scope_begin(rings));
}

void end(struct memid_rings *rings)
{
	check(!memid_scope_end(rings));
}

char *alloc(struct memid_rings *rings, size_t size)
{
	char *addr = memid_scope_try_alloc(rings, size, 1);

	check(addr);
	return addr;
}

int64_t submit(struct memid_rings *rings, const struct memid_access *accesses, size_t count)
{
	int64_t task;

	nr_waits = 0;
	task = memid_task_submit(rings, accesses, count, note_wait, NULL);
	check(task >= 0);
	return task;
}

void complete(struct memid_rings *rings, int64_t task)
{
	check(!memid_task_complete(rings, task));
}

struct memid_ring_stats stats_of(struct memid_rings *rings, size_t ring)
{
	struct memid_ring_stats stats;

	check(!memid_rings_stats(rings, ring, &stats));
	return stats;
}

size_t pick(size_t limit)
{
	seed = seed * 6364136223846793005ULL + 1;
	return (seed >> 32) * limit >> 32;
}
