// SPDX-License-Identifier: MIT
/* How far nodes are from each other. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "../base/lines.h"
#include "../base/sysfs.h"
#include "distances.h"

const char *const access_classes[NR_ACCESS_CLASSES] = { "access1", "access0" };

/* Is read_distances(), for a caller that has the kernel's list of @online nodes. */
void read_distances_among(const char *online, int from, int *distances)
{
	char path[sizeof(SYSFS_NODES "/node-2147483648/distance")], *next;
	struct lines row;
	int node;

	for (node = 0; node < MAX_NODES; node++)
		distances[node] = INT_MAX;
	snprintf(path, sizeof(path), SYSFS_NODES "/node%d/distance", from);
	if (lines_open(&row, path))
		return;

	/* The row has a column for each online node, whatever their numbers. */
	next = lines_next(&row);
	numbers_for_each(node, next ? online : NULL)
		distances[node] = (int)strtol(next, &next, 10) ?: INT_MAX;
	lines_close(&row);
}

/* The kernel's distance from one node to each of MAX_NODES, or INT_MAX where it gives none. A bind asks, so this allocates nothing. */
void read_distances(int from, int *distances)
{
	struct lines online;
	bool is_open = !lines_open(&online, SYSFS_NODES "/online");

	read_distances_among(is_open ? lines_next(&online) : NULL, from, distances);
	if (is_open)
		lines_close(&online);
}
