// SPDX-License-Identifier: MIT
/* Which CPUs are nearest to each node. */
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

#include "../base/sysfs.h"
#include "distances.h"
#include "topology.h"

void topology_destroy(struct topology *topology)
{
	for (int node = 0; topology->rows && node < MAX_NODES; node++)
		free(topology->rows[node]);
	free(topology->rows);
	free(topology->online);
}

/* The kernel's figure, or INT_MAX where it gives none. */
int topology_distance(struct topology *topology, int from, int to)
{
	topology->online = topology->online ?: sysfs_line(SYSFS_NODES "/online");
	topology->rows = topology->rows ?: calloc(MAX_NODES, sizeof(*topology->rows));
	if (!topology->rows)
		return INT_MAX;
	if (!topology->rows[from]) {
		topology->rows[from] = malloc(MAX_NODES * sizeof(**topology->rows));
		if (!topology->rows[from])
			return INT_MAX;
		read_distances_among(topology->online, from, topology->rows[from]);
	}
	return topology->rows[from][to];
}

static struct nodemask declared_initiators(int node, const char *access_class, const char *cpu_nodes)
{
	char path[sizeof(SYSFS_NODES "/node-2147483648/access0/initiators")];
	struct nodemask initiators = {};
	const struct dirent *link;
	DIR *folder;

	snprintf(path, sizeof(path), SYSFS_NODES "/node%d/%s/initiators", node, access_class);
	folder = opendir(path);
	if (!folder)
		return initiators;
	while ((link = readdir(folder)))
		if (numbers_contain(cpu_nodes, number_after("node", link->d_name)))
			nodemask_add(&initiators, number_after("node", link->d_name));
	closedir(folder);
	return initiators;
}

/* The nodes whose CPUs are nearest to @node. */
struct nodemask topology_initiators(struct topology *topology, int node)
{
	struct nodemask initiators = {};
	int other, least = INT_MAX;

	if (numbers_contain(topology->cpu_nodes, node))
		nodemask_add(&initiators, node);
	for (size_t i = 0; i < ARRAY_SIZE(access_classes) && !nodemask_count(&initiators); i++)
		initiators = declared_initiators(node, access_classes[i], topology->cpu_nodes);
	if (nodemask_count(&initiators))
		return initiators;

	numbers_for_each(other, topology->cpu_nodes) {
		int distance = topology_distance(topology, other, node);

		if (distance < least)
			initiators = (struct nodemask){};
		if (distance <= least) {
			least = distance;
			nodemask_add(&initiators, other);
		}
	}
	return initiators;
}
