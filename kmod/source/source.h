/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_SOURCE_H
#define MEMID_SOURCE_H

#include <linux/memoryids.h>

#include "../mm/target.h"
#include "levels.h"

/**
 * struct memid_source - how the pages of an id are obtained
 * @name: for sysfs
 * @kind: the same as a MEMID_SOURCE_*
 * @room: estimates the room of @id, in pages, cheaply enough to be polled
 * @reach: estimates how much of that @alloc can get
 * @alloc: allocates up to @nr pages from that room, unlocked and with one
 *	reference each. Fewer means that @id is full. It may sleep for long, so
 *	mmap_lock is not held.
 */
struct memid_source {
	const char *name;
	u32 kind;
	unsigned long (*room)(const struct memid *id);
	unsigned long (*reach)(const struct memid *id);
	unsigned int (*alloc)(const struct memid_target *target, struct memid *id,
			      struct page **pages, unsigned int nr);
};

const struct memid_source *memid_source_of(const struct memid *id);
unsigned int memid_alloc(const struct memid_target *target, struct memid *id, struct page **pages,
			 unsigned int nr);
unsigned int memid_alloc_nowait(const struct memid_target *target, struct memid *id,
				struct page **pages, unsigned int nr);
struct folio *memid_alloc_huge(const struct memid_target *target, struct memid *id);

/* Whether a node policy, or a system call, can stand for @id. */
static inline bool memid_is_node(const struct memid *id)
{
	return memid_source_of(id)->kind == MEMID_SOURCE_WHOLE_NODE;
}

#endif
