// SPDX-License-Identifier: MIT
/* Classes: the rule of common/evidence.h applied to nodes, and questions about the result. */
#include <stdlib.h>
#include <string.h>

#include "../base/error.h"
#include "../base/sysfs.h"
#include "classes.h"
#include "signs.h"
#include "topology.h"

static unsigned int count_possible_nodes(void)
{
	char *possible = sysfs_line(SYSFS_NODES "/possible");
	unsigned int count = 0;
	int node;

	numbers_for_each(node, possible ?: "0")
		count++;
	free(possible);
	return count;
}

/* A node with CPUs is taken for its RAM, even if it holds more. */
static void read_signs(const struct memid_list *list, const struct nodemask *with_cpus, unsigned int signs[MAX_NODES])
{
	struct nodemask cpuless = {};

	for (const struct memid_info *info = list->entries; info < list->entries + list->count; info++) {
		if (nodemask_has(with_cpus, info->node))
			signs[info->node] = MEMID_SIGN_CPUS;
		else
			nodemask_add(&cpuless, info->node);
	}
	add_signs_of_cpuless_nodes(&cpuless, signs);
}

static struct memid_memory describe(const struct memid_info *info, const unsigned int *signs)
{
	return (struct memid_memory){
		.node = info->node,
		.signs = signs[info->node],
		.size = info->size,
		.bandwidth = (unsigned int)info->read_bandwidth,
		.latency = (unsigned int)info->read_latency,
	};
}

static void add_neighbours(struct memid_evidence *evidence, const struct memid_evidence *all, size_t count,
			   struct topology *topology)
{
	struct nodemask initiators = topology_initiators(topology, evidence->own.node);
	int first = 0;

	evidence->nr_clusters = nodemask_count(&initiators);
	if (!evidence->nr_clusters)
		return;
	while (!nodemask_has(&initiators, first))
		first++;

	evidence->distance = topology_distance(topology, first, evidence->own.node);
	for (size_t i = 0; i < count; i++)
		memid_evidence_add_neighbour(evidence, &all[i].own, topology_distance(topology, first, all[i].own.node));
}

/* The evidence for each entry of @list, for the caller to free, or NULL. */
static struct memid_evidence *gather(const struct memid_list *list, const char *cpu_nodes,
				     struct memid_machine machine)
{
	struct memid_evidence *all = calloc(list->count + 1, sizeof(*all));
	struct nodemask with_cpus = nodes_with_cpus(cpu_nodes);
	struct topology topology = { .cpu_nodes = cpu_nodes };
	unsigned int signs[MAX_NODES] = {};

	if (!all)
		return NULL;

	read_signs(list, &with_cpus, signs);
	machine.nr_nodes = count_possible_nodes();
	machine.nr_cpu_nodes = nodemask_count(&with_cpus);
	for (size_t i = 0; i < list->count; i++)
		all[i] = (struct memid_evidence){ .machine = machine, .own = describe(&list->entries[i], signs) };
	for (size_t i = 0; i < list->count; i++)
		if (!memid_has_cpus(&all[i].own))
			add_neighbours(&all[i], all, list->count, &topology);
	topology_destroy(&topology);
	return all;
}

/* @cpu_nodes is NULL without NUMA, and @machine is what identify_cpu() gives. */
int classify_nodes(struct memid_list *list, const char *cpu_nodes, struct memid_machine machine)
{
	struct memid_evidence *all = gather(list, cpu_nodes, machine);
	bool done = all;

	for (size_t i = 0; done && i < list->count; i++) {
		struct memid_verdict verdict = memid_judge(&all[i]);
		struct memid_info *info = &list->entries[i];

		info->class_name = strdup(memid_name_of_class(verdict.class));
		info->class_reason = strdup(verdict.reason);
		done = info->class_name && info->class_reason;
	}

	free(all);
	return done ? 0 : fail(ENOMEM, "out of memory while listing the nodes");
}

/* The evidence for one entry of @list, as memid_evidence_format() writes it. The caller frees it. */
char *read_evidence(const struct memid_list *list, const struct memid_info *info)
{
	char text[MEMID_EVIDENCE_TEXT_SIZE], *cpu_nodes;
	struct memid_evidence *all;

	if (memid_has_module())
		return sysfs_line(SYSFS_IDS "/memoryid%u/class_evidence", info->id);

	cpu_nodes = sysfs_line(SYSFS_NODES "/has_cpu");
	all = gather(list, cpu_nodes, identify_cpu());
	free(cpu_nodes);
	if (!all)
		return NULL;
	memid_evidence_format(&all[info - list->entries], text);
	free(all);
	return strdup(text);
}

/* The nodes that have memory and no CPUs. Most machines have none, and that is cheap to see. */
static struct nodemask read_cpuless_nodes(void)
{
	char *memory_nodes = sysfs_line(SYSFS_NODES "/has_memory"), *cpu_nodes = sysfs_line(SYSFS_NODES "/has_cpu");
	struct nodemask with_cpus = nodes_with_cpus(cpu_nodes), nodes = {};
	int node;

	numbers_for_each(node, memory_nodes)
		if (!nodemask_has(&with_cpus, node))
			nodemask_add(&nodes, node);
	free(cpu_nodes);
	free(memory_nodes);
	return nodes;
}

static bool has_class_by_default(const struct memid_info *info)
{
	char *reason = info->class_reason ? NULL : sysfs_line(SYSFS_IDS "/memoryid%u/class_reason", info->id);
	bool by_default = !strcmp(info->class_reason ?: reason ?: "", "default");

	free(reason);
	return by_default;
}

/* The first node without CPUs that is ddr only by default, or -1. */
int find_unexplained_node(void)
{
	struct nodemask cpuless = read_cpuless_nodes();
	struct memid_list *ids = nodemask_count(&cpuless) ? list_new_unmeasured() : NULL;
	int node = -1;

	for (size_t i = 0; ids && i < ids->count && node < 0; i++)
		if (nodemask_has(&cpuless, ids->entries[i].node) && has_class_by_default(&ids->entries[i]))
			node = ids->entries[i].node;
	memid_list_free(ids);
	return node;
}
