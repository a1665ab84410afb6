// SPDX-License-Identifier: MIT
/* How far nodes are from each other. */
#include <limits.h>
#include <stdlib.h>

#include "../base/sysfs.h"
#include "distances.h"

const char *const access_classes[NR_ACCESS_CLASSES] = { "access1", "access0" };

/* Is read_distances(), for a caller that has the kernel's list of @online nodes. */
void read_distances_among(const char *online, int from, int *distances)
{
	char *row = sysfs_line(SYSFS_NODES "/node%d/distance", from);
	char *next = row;
	int node;

	for (node = 0; node < MAX_NODES; node++)
		distances[node] = INT_MAX;
	/* The row has a column for each online node, whatever their numbers. */
	numbers_for_each(node, row ? online : NULL)
		distances[node] = (int)strtol(next, &next, 10);
	free(row);
}

/* The kernel's distance from one node to each of MAX_NODES, or INT_MAX where it gives none. */
void read_distances(int from, int *distances)
{
	char *online = sysfs_line(SYSFS_NODES "/online");

	read_distances_among(online, from, distances);
	free(online);
}
