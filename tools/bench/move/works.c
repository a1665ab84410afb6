// SPDX-License-Identifier: MIT
/* What is timed. Each contender leaves the array on the target, and is negative if it fails. */
#include <numaif.h>
#include <sys/mman.h>

#include "move.h"

static long move_by_us(const struct stage *stage, struct array *array)
{
	return memid_bind(array->addr, array->len, &stage->to.policy, PMBIND_F_MOVE);
}

/* The rehearsal opens the device. */
static long move_with_device_held(const struct stage *stage, struct array *array)
{
	memid_hold_device(1);
	return move_by_us(stage, array);
}

static long move_by_mbind(const struct stage *stage, struct array *array)
{
	return mbind(array->addr, array->len, MPOL_BIND, stage->to.mask, MAX_NODES + 1, MPOL_MF_MOVE);
}

static long move_each_page(const struct stage *stage, struct array *array)
{
	(void)stage;
	return move_pages(0, array->nr_pages, array->pages, array->nodes, array->status, 0);
}

/* Much the faster form, for a caller who knows that the pages are huge. */
static long move_each_huge_page(const struct stage *stage, struct array *array)
{
	(void)stage;
	return move_pages(0, array->nr_heads, array->heads, array->nodes, array->status, 0);
}

static long move_by_hwloc(const struct stage *stage, struct array *array)
{
	return hwloc_set_area_membind(stage->topology, array->addr, array->len, stage->to.nodeset,
				      HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_MIGRATE | HWLOC_MEMBIND_BYNODESET);
}

static long populate_by_us(const struct stage *stage, struct array *array)
{
	return memid_bind(array->addr, array->len, &stage->to.policy, PMBIND_F_POPULATE);
}

static long populate_by_madvise(const struct stage *stage, struct array *array)
{
	return mbind(array->addr, array->len, MPOL_BIND, stage->to.mask, MAX_NODES + 1, 0) ?:
	       madvise(array->addr, array->len, MADV_POPULATE_WRITE);
}

static long ask_us(const struct stage *stage, struct array *array)
{
	struct memid_extent extent;

	if (memid_where(array->addr, array->len, &extent, 1) != 1)
		return -1;
	return extent.node == stage->to.node ? 0 : -1;
}

static long ask_move_pages(const struct stage *stage, struct array *array)
{
	(void)stage;
	return move_pages(0, array->nr_pages, array->pages, NULL, array->status, 0);
}

/* Faults and unmaps, which is where an mmu notifier would show. */
static long churn(const struct stage *stage, struct array *array)
{
	(void)stage;
	return madvise(array->addr, array->len, MADV_POPULATE_WRITE) ?:
	       madvise(array->addr, array->len, MADV_DONTNEED) ?:
	       populate_by_madvise(stage, array);
}

#define SIDE(label, function, where) { .name = (label), .run = (function), .start = (where) }

#define MOVERS(by_us, by_move_pages) { \
	SIDE("memid_bind", by_us, ON_SOURCE), SIDE("mbind", move_by_mbind, ON_SOURCE), \
	SIDE("move_pages", by_move_pages, ON_SOURCE), SIDE("hwloc", move_by_hwloc, ON_SOURCE) }
#define POPULATORS { \
	SIDE("memid_bind", populate_by_us, UNTOUCHED), \
	SIDE("mbind + madvise", populate_by_madvise, UNTOUCHED) }
#define STAYERS { SIDE("memid_bind", move_by_us, ON_TARGET), SIDE("our move", move_by_us, ON_SOURCE) }
#define ASKERS { SIDE("memid_where", ask_us, ON_TARGET), SIDE("move_pages", ask_move_pages, ON_TARGET) }

const struct work works[] = {
	{ "base", "move 64 MiB of base pages", 64 * MIB, false, false, 1, 3, MOVERS(move_by_us, move_each_page) },
	{ "huge", "move 64 MiB of huge pages", 64 * MIB, true, false, 1, 1.3,
	  MOVERS(move_by_us, move_each_huge_page) },
	{ "small", "move 16 KiB", 16 << 10, false, false, 50, 1, MOVERS(move_by_us, move_each_page) },
	{ "held", "move 16 KiB, device held", 16 << 10, false, false, 50, 1.5, MOVERS(move_with_device_held, move_each_page) },
	{ "first", "move 16 KiB, first call", 16 << 10, false, true, 1, 0.9, MOVERS(move_by_us, move_each_page) },
	{ "populate-base", "populate 64 MiB of base pages", 64 * MIB, false, false, 1, 1, POPULATORS },
	{ "populate-huge", "populate 64 MiB of huge pages", 64 * MIB, true, false, 1, 1, POPULATORS },
	{ "in-place-base", "bind 64 MiB in place, base pages", 64 * MIB, false, false, 1, 20, STAYERS },
	{ "in-place-huge", "bind 64 MiB in place, huge pages", 64 * MIB, true, false, 1, 20, STAYERS },
	{ "where-base", "locate 64 MiB of base pages", 64 * MIB, false, false, 1, 3, ASKERS },
	{ "where-huge", "locate 64 MiB of huge pages", 64 * MIB, true, false, 1, 20, ASKERS },
	{ "linear", "move 320 MiB of base pages", 320 * MIB, false, false, 1, 0,
	  { SIDE("memid_bind", move_by_us, ON_SOURCE),
	    { "10 x our 32 MiB", move_by_us, ON_SOURCE, 32 * MIB } } },
	{ "unbound", "fault 16 MiB twice, never binding", 16 * MIB, false, false, 1, 0,
	  { SIDE("madvise", churn, UNTOUCHED) } },
	{}
};
