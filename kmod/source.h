/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_SOURCE_H
#define MEMID_SOURCE_H

#include "id.h"

/**
 * struct memid_source - how the pages of an id are obtained
 * @name: for sysfs
 * @is_node: whether a node policy can stand for the id
 * @room: estimates the room of @id, in pages
 * @alloc: allocates up to @nr pages from that room, unlocked and with one
 *	reference each. Fewer means that @id is full. It may sleep, and runs in
 *	the binding task with mmap_lock held.
 */
struct memid_source {
	const char *name;
	bool is_node;
	unsigned long (*room)(const struct memid *id);
	unsigned int (*alloc)(struct memid *id, struct page **pages, unsigned int nr);
};

const struct memid_source *memid_source_of(const struct memid *id);
unsigned int memid_alloc(struct memid *id, struct page **pages, unsigned int nr);

#endif
