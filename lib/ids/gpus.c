// SPDX-License-Identifier: MIT
/*
 * The kernel takes a GPU's node for memory like any other, so a fault that finds its own nodes
 * full falls back there. This finds where that can happen. It goes by the ids that the process
 * remembers, and reads no file on a machine without such a node.
 */
#include "distances.h"
#include "gpus.h"
#include "numbering.h"

static struct nodemask allowed_but_unlisted(struct nodemask nodes, const struct nodemask *listed)
{
	struct nodemask allowed = nodemask_count(&nodes) ? target_allowed_nodes(&own_target) : nodes;

	for (size_t i = 0; i < ARRAY_SIZE(nodes.words); i++)
		nodes.words[i] &= allowed.words[i] & ~listed->words[i];
	return nodes;
}

/* The GPUs' nodes that the caller's faults can reach, other than the @listed ones. */
struct nodemask unlisted_gpus(const struct nodemask *listed)
{
	return allowed_but_unlisted(remembered_gpu_nodes(), listed);
}

static void find_extremes(const struct nodemask *nodes, const int *distances, int *least, int *most)
{
	*least = INT_MAX;
	*most = 0;
	for (int node = 0; node < MAX_NODES; node++) {
		if (nodemask_has(nodes, node) && distances[node] < *least)
			*least = distances[node];
		if (nodemask_has(nodes, node) && distances[node] > *most)
			*most = distances[node];
	}
}

/*
 * If a fault that starts on node @from would reach an unlisted GPU before all host memory is
 * full, returns the host's nodes that are farther than any @listed one. A policy that prefers
 * them too keeps its order, and leaves the GPU for last. Otherwise it returns none.
 */
struct nodemask hosts_behind_gpus(const struct nodemask *listed, int from)
{
	struct nodemask gpus = unlisted_gpus(listed), hosts;
	int distances[MAX_NODES], nearest_gpu, farthest_host, farthest_listed, unused;

	if (!nodemask_count(&gpus))
		return gpus;

	hosts = allowed_but_unlisted(remembered_host_nodes(), listed);
	read_distances(from, distances);
	find_extremes(&gpus, distances, &nearest_gpu, &unused);
	find_extremes(&hosts, distances, &unused, &farthest_host);
	find_extremes(listed, distances, &unused, &farthest_listed);
	for (int node = 0; node < MAX_NODES; node++)
		if (farthest_host < nearest_gpu || distances[node] <= farthest_listed)
			nodemask_remove(&hosts, node);
	return hosts;
}
