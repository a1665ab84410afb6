/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_NODE_H
#define MEMID_NODE_H

#include <linux/mutex.h>

#include "levels.h"

void memid_node_init(void);
struct mutex *memid_node_contig_lock(int nid);
void memid_drain_node(int nid);
void memid_drain_lru_batches(void);
unsigned int memid_zone_alloc(struct zone *zone, struct page **pages, unsigned int nr);
unsigned int memid_node_alloc_nowait(int nid, struct page **pages, unsigned int nr);
unsigned int memid_node_alloc(int nid, struct page **pages, unsigned int nr);
struct folio *memid_node_alloc_huge(int nid);

#endif
