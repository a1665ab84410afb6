/* SPDX-License-Identifier: MIT */
#ifndef MEMID_ROOM_H
#define MEMID_ROOM_H

#include <stdint.h>

/**
 * struct node_memory - the levels of a node, in pages
 * @size: all that it has
 * @spare: free above the high watermark
 * @room: that, and the clean page cache
 * @margin: free above the min watermark, where a move fails
 * @parked: free on per-CPU lists, beyond what the kernel always keeps there. None of the
 *	figures above counts these.
 * @parking_cpu: the CPU with the longest of those lists
 */
struct node_memory {
	uint64_t size;
	uint64_t spare;
	uint64_t room;
	uint64_t margin;
	uint64_t parked;
	int parking_cpu;
};

uint64_t hugetlb_room(int node, size_t size);
int read_node_memory(int node, struct node_memory *memory);

#endif
