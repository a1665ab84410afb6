/* SPDX-License-Identifier: MIT */
#ifndef MEMID_ROOM_H
#define MEMID_ROOM_H

#include <stddef.h>
#include <stdint.h>

#include "../base/lines.h"

/**
 * struct node_memory - the levels of a node, in pages
 * @size: all that it has
 * @above_high: free above the high watermark
 * @below_high: what is lacking to that watermark, without its boost
 * @room: @above_high, and the clean page cache
 * @above_low: free above the low watermark, where a fault goes elsewhere and a move wakes kswapd
 * @above_min: free above the min watermark, where a move fails
 * @on_cpus: free on per-CPU lists, which none of the counts above counts
 * @parked: the part of that beyond what the kernel usually keeps there
 * @on_own_cpu: the part on the caller's CPU
 * @on_other_cpu: the longest list of any other
 * @other_cpu: whose that is
 */
struct node_memory {
	uint64_t size;
	uint64_t above_high;
	uint64_t below_high;
	uint64_t room;
	uint64_t above_low;
	uint64_t above_min;
	uint64_t on_cpus;
	uint64_t parked;
	uint64_t on_own_cpu;
	uint64_t on_other_cpu;
	int other_cpu;
};

/* One pass over /proc/zoneinfo, which has got to @node. */
struct zoneinfo {
	struct lines lines;
	long node;
};

uint64_t hugetlb_room(int node, size_t size);
uint64_t free_in_huge_blocks(int node);
int zoneinfo_open(struct zoneinfo *zoneinfo);
void zoneinfo_read(struct zoneinfo *zoneinfo, int node, struct node_memory *memory);
void zoneinfo_close(struct zoneinfo *zoneinfo);
int read_node_memory(int node, struct node_memory *memory);

#endif
