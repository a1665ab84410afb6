// SPDX-License-Identifier: GPL-2.0
/*
 * Physical ranges that root makes ids of their own, for firmware that hides one
 * kind of memory in another's node. origin.c hands their frames to those ids,
 * also when they come online later.
 */
#include <linux/pageblock-flags.h>

#include "discover.h"

/* The declared id that shares an address with @range, or NULL. */
static struct memid *memid_declare_find_overlap(const struct range *range)
{
	unsigned long number;
	struct memid *id;

	memid_for_each(number, id)
		if (id->declared_class && id->declared.start <= range->end &&
		    range->start <= id->declared.end)
			return id;
	return NULL;
}

static bool memid_declare_matches(const struct memid *id, const struct range *range)
{
	return id->declared.start == range->start && id->declared.end == range->end;
}

/* The one node that has RAM online in @range, or an error. */
static int memid_declare_find_node(const struct range *range)
{
	struct memid_span span;
	int nid = -ENXIO;

	memid_for_each_span(&span) {
		if (span.end <= PHYS_PFN(range->start) || span.start > PHYS_PFN(range->end) ||
		    memid_is_device(span.id))
			continue;
		if (nid >= 0 && nid != span.id->nid)
			return -EXDEV;
		nid = span.id->nid;
	}
	return nid;
}

/* Sets or withdraws the declaration of @id, and assigns the frames of its range again. */
static int memid_declare_reassign(struct memid *id, enum memid_class class)
{
	unsigned long start = PHYS_PFN(id->declared.start), end = PHYS_PFN(id->declared.end) + 1;
	int err;

	WRITE_ONCE(id->declared_class, class);
	err = memid_discover_range(id->nid, start, end);
	return memid_notify_change() ?: err;
}

static int memid_declare_locked(const struct range *range, enum memid_class class)
{
	char name[sizeof("0xffffffffffffffff-0xffffffffffffffff")];
	struct memid *id = memid_declare_find_overlap(range);
	int nid = memid_declare_find_node(range);

	if (id && !memid_declare_matches(id, range))
		return -EBUSY;
	if (nid < 0)
		return nid;

	snprintf(name, sizeof(name), "0x%llx-0x%llx", range->start, range->end);
	id = id ?: memid_get_or_create(nid, MEMID_ORIGIN_DECLARED, name);
	if (IS_ERR(id))
		return PTR_ERR(id);

	id->declared = *range;
	return memid_declare_reassign(id, class);
}

/* Declaring a range again only sets its class. */
int memid_declare(const struct range *range, enum memid_class class)
{
	int err;

	/* contig.c works on whole pageblocks, and cannot allocate from a partial one. */
	if (class == MEMID_CLASS_AUTO || class == MEMID_CLASS_DEVICE ||
	    range->start > range->end || range->end >> MAX_PHYSMEM_BITS ||
	    !IS_ALIGNED(range->start | (range->end + 1), PFN_PHYS(pageblock_nr_pages)))
		return -EINVAL;

	mutex_lock(&memid_lock);
	err = memid_declare_locked(range, class);
	mutex_unlock(&memid_lock);
	return err;
}

int memid_undeclare(const struct range *range)
{
	struct memid *id;
	int err = -ENOENT;

	mutex_lock(&memid_lock);
	id = memid_declare_find_overlap(range);
	if (id && memid_declare_matches(id, range))
		err = memid_declare_reassign(id, MEMID_CLASS_AUTO);
	mutex_unlock(&memid_lock);
	return err;
}
