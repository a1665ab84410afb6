// SPDX-License-Identifier: MIT
/* Ids without the module: one for each node that has memory. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../base/error.h"
#include "../base/sysfs.h"
#include "../base/util.h"
#include "../os/estimate.h"
#include "../os/room.h"
#include "classes.h"
#include "distances.h"
#include "topology.h"

static void print_run(FILE *stream, int first, int last)
{
	if (first < 0)
		return;
	fprintf(stream, "%s%d", ftell(stream) ? "," : "", first);
	if (last > first)
		fprintf(stream, "-%d", last);
}

static bool any_contains(char *const *cpulists, size_t count, int cpu)
{
	for (size_t i = 0; i < count; i++)
		if (numbers_contain(cpulists[i], cpu))
			return true;
	return false;
}

/* The CPUs of @count lists as one, as the kernel would write it. */
static char *merge_cpulists(char *const *cpulists, size_t count)
{
	char *online = sysfs_line(SYSFS_CPUS "/online"), *text = NULL;
	int cpu, first = -1, last = -1;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	numbers_for_each(cpu, stream ? online : NULL) {
		if (!any_contains(cpulists, count, cpu))
			continue;
		if (first < 0 || cpu > last + 1) {
			print_run(stream, first, last);
			first = cpu;
		}
		last = cpu;
	}
	if (stream) {
		print_run(stream, first, last);
		fclose(stream);
	}
	free(online);
	return text;
}

static char *nearest_cpus(int node, struct topology *topology)
{
	char *cpulists[MAX_NODES], *text;
	struct nodemask initiators;
	size_t count = 0;
	int other;

	if (!topology->cpu_nodes)
		return sysfs_line(SYSFS_CPUS "/online") ?: strdup("");

	initiators = topology_initiators(topology, node);
	numbers_for_each(other, topology->cpu_nodes)
		if (nodemask_has(&initiators, other))
			cpulists[count++] = sysfs_line(SYSFS_NODES "/node%d/cpulist", other);
	if (count == 1 && cpulists[0])
		return cpulists[0];

	text = merge_cpulists(cpulists, count);
	while (count)
		free(cpulists[--count]);
	return text;
}

static int list_add_node(struct memid_list *list, int node, struct topology *topology, bool measures)
{
	char directory[sizeof(SYSFS_NODES "/node-2147483648/access0/initiators")];
	struct memid_info *info = list_append(list);

	if (!info)
		return -1;

	info->id = (unsigned int)node;
	info->node = node;
	info->coherent = true;
	for (size_t i = 0; i < ARRAY_SIZE(access_classes); i++) {
		int folder;

		snprintf(directory, sizeof(directory), SYSFS_NODES "/node%d/%s/initiators", node,
			 access_classes[i]);
		folder = open(directory, O_PATH | O_CLOEXEC);
		if (folder < 0)
			continue;
		read_performance(info, folder, measures);
		close(folder);
		if (info->read_bandwidth || info->read_latency)
			break;
	}
	info->local_cpulist = nearest_cpus(node, topology);
	return info->local_cpulist ? 0 : fail(ENOMEM, "out of memory while listing the nodes");
}

static int measure_nodes(struct memid_list *list)
{
	struct node_memory memory;
	struct zoneinfo zoneinfo;

	if (zoneinfo_open(&zoneinfo))
		return -1;
	for (struct memid_info *info = list->entries; info < list->entries + list->count; info++) {
		zoneinfo_read(&zoneinfo, info->node, &memory);
		info->size = memory.size * page_size();
		info->free = (memory.room + memory.parked) * page_size();
	}
	zoneinfo_close(&zoneinfo);
	return 0;
}

/*
 * The rule for classes looks at a size only on a Xeon Max. On real hardware it tells apart sizes that differ by whole
 * DIMMs, so a node's managed pages will do. A guest's node can have any size, and a balloon can take most of it.
 */
static bool estimate_sizes(struct memid_list *list, const struct memid_machine *machine)
{
	if (machine->cpu == MEMID_CPU_XEON_MAX && machine->is_guest)
		return false;
	for (struct memid_info *info = list->entries; info < list->entries + list->count; info++) {
		info->size = managed_pages(info->node) * page_size();
		if (!info->size)
			return false;
	}
	return true;
}

static int measure_and_classify(struct memid_list *list, const char *cpu_nodes, struct memid_machine machine, bool measures)
{
	list->lacks_sizes = !measures && estimate_sizes(list, &machine);
	if ((!list->lacks_sizes && measure_nodes(list)) || classify_nodes(list, cpu_nodes, machine))
		return -1;
	for (size_t i = 0; list->lacks_sizes && i < list->count; i++)
		list->entries[i].size = 0;
	return 0;
}

/*
 * @machine is what identify_cpu() gives. Without @measures the sizes and the room may be left 0, because only
 * /proc/zoneinfo has them, and that grows with the number of CPUs.
 */
int list_add_nodes(struct memid_list *list, struct memid_machine machine, bool measures)
{
	char *memory_nodes = sysfs_line(SYSFS_NODES "/has_memory");
	struct topology topology = {};
	int node, err = 0;
	char *cpu_nodes;

	/* A kernel without NUMA shows no nodes, and calls all memory node 0. */
	if (!memory_nodes && errno != ENOENT)
		return fail_system("cannot read " SYSFS_NODES);

	cpu_nodes = sysfs_line(SYSFS_NODES "/has_cpu");
	topology.cpu_nodes = cpu_nodes;
	numbers_for_each(node, memory_nodes ?: "0")
		err = err ?: list_add_node(list, node, &topology, measures);
	topology_destroy(&topology);
	err = err ?: measure_and_classify(list, cpu_nodes, machine, measures);

	free(cpu_nodes);
	free(memory_nodes);
	return err;
}
