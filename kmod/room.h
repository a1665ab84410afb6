/* SPDX-License-Identifier: GPL-2.0 */
#ifndef MEMID_ROOM_H
#define MEMID_ROOM_H

#include <linux/mmzone.h>

void memid_room_init(void);
unsigned long memid_zone_room(struct zone *zone);
unsigned int memid_node_alloc(int nid, struct page **pages, unsigned int nr);

#endif
