/* SPDX-License-Identifier: MIT */
#ifndef MEMID_STEER_H
#define MEMID_STEER_H

#include <memoryids.h>

/**
 * struct route - where the faults of one node's CPUs should go
 * @from: that node
 * @count: the length of @nodes, which is at least 1
 * @nodes: in order
 */
struct route {
	int from;
	unsigned int count;
	int nodes[PMBIND_MAX_IDS + 1];
};

int steer_range(char *addr, size_t len, const struct route *routes, size_t nr_routes);
void steer_forget(char *addr, size_t len);

#endif
