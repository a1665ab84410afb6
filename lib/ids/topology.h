/* SPDX-License-Identifier: MIT */
#ifndef MEMID_TOPOLOGY_H
#define MEMID_TOPOLOGY_H

#include "../os/nodemask.h"

/**
 * struct topology - how the nodes lie to those with CPUs. It reads each file once. Set only @cpu_nodes at first.
 * @cpu_nodes: the kernel's list of those
 * @online: its list of all nodes, once that is needed
 * @rows: likewise the distances from each
 */
struct topology {
	const char *cpu_nodes;
	char *online;
	int **rows;
};

void topology_destroy(struct topology *topology);
int topology_distance(struct topology *topology, int from, int to);
struct nodemask topology_initiators(struct topology *topology, int node);

#endif
