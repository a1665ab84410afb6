// SPDX-License-Identifier: MIT
/*
 * Ids without the module: one for each node that has memory, with the classes
 * of kmod/class.c as far as sysfs tells them.
 */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "error.h"
#include "ids.h"
#include "room.h"
#include "sysfs.h"
#include "util.h"

/* The view from the nearest CPUs, then the one from initiators of any kind. */
static const char *const access_classes[] = { "access1", "access0" };

/* The kernel's distance between two nodes, or INT_MAX if it gives none. */
int node_distance(int from, int to)
{
	char *online = sysfs_line(SYSFS_NODES "/online");
	char *row = sysfs_line(SYSFS_NODES "/node%d/distance", from);
	int node, distance = INT_MAX;
	char *next = row;

	/* The row has a column for each online node, whatever their numbers. */
	numbers_for_each(node, row ? online : NULL) {
		long column = strtol(next, &next, 10);

		if (node == to)
			distance = (int)column;
	}
	free(row);
	free(online);
	return distance;
}

static bool find_declared_initiators(int node, const char *cpu_nodes, bool *initiators)
{
	bool found = false;
	int other;

	for (size_t i = 0; i < ARRAY_SIZE(access_classes) && !found; i++) {
		numbers_for_each(other, cpu_nodes) {
			initiators[other] = sysfs_exists(SYSFS_NODES "/node%d/%s/initiators/node%d",
							 node, access_classes[i], other);
			found |= initiators[other];
		}
	}
	return found;
}

/* Marks in @initiators the nodes whose CPUs are nearest to @node. */
static void find_initiators(int node, const char *cpu_nodes, bool initiators[MAX_NODES])
{
	int other, least = INT_MAX;

	memset(initiators, 0, MAX_NODES * sizeof(*initiators));
	initiators[node] = numbers_contain(cpu_nodes, node);
	if (initiators[node] || find_declared_initiators(node, cpu_nodes, initiators))
		return;

	numbers_for_each(other, cpu_nodes) {
		int distance = node_distance(other, node);

		if (distance < least)
			memset(initiators, 0, MAX_NODES * sizeof(*initiators));
		if (distance <= least) {
			least = distance;
			initiators[other] = true;
		}
	}
}

static void print_run(FILE *stream, int first, int last)
{
	if (first < 0)
		return;
	fprintf(stream, "%s%d", ftell(stream) ? "," : "", first);
	if (last > first)
		fprintf(stream, "-%d", last);
}

static bool is_initiator_cpu(int cpu, char *const cpulists[MAX_NODES])
{
	for (int node = 0; node < MAX_NODES; node++)
		if (numbers_contain(cpulists[node], cpu))
			return true;
	return false;
}

/* The CPUs of the nodes in @initiators, as the kernel would list them. */
static char *format_cpulist(const bool initiators[MAX_NODES])
{
	char *online = sysfs_line(SYSFS_CPUS "/online"), *text = NULL;
	char *cpulists[MAX_NODES] = {};
	int cpu, first = -1, last = -1;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	for (int node = 0; node < MAX_NODES; node++)
		if (initiators[node])
			cpulists[node] = sysfs_line(SYSFS_NODES "/node%d/cpulist", node);

	numbers_for_each(cpu, stream ? online : NULL) {
		if (!is_initiator_cpu(cpu, cpulists))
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

	for (int node = 0; node < MAX_NODES; node++)
		free(cpulists[node]);
	free(online);
	return text;
}

/* Whether kmem has given @node the memory of a dax device on an NVDIMM bus. */
static bool has_nvdimm(int node)
{
	char path[PATH_MAX];
	bool found = false;
	glob_t devices;

	if (glob("/sys/bus/dax/drivers/kmem/dax*", 0, NULL, &devices))
		return false;
	for (size_t i = 0; i < devices.gl_pathc && !found; i++)
		found = realpath(devices.gl_pathv[i], path) && strstr(path, "/ndbus") &&
			sysfs_number("%s/target_node", devices.gl_pathv[i]) == (uint64_t)node;
	globfree(&devices);
	return found;
}

/* Knights Landing and Knights Mill have no HMAT to tell of their MCDRAM. */
static bool is_xeon_phi(void)
{
#if defined(__x86_64__) || defined(__i386__)
	unsigned int eax, ebx, ecx, edx, model;

	if (!__get_cpuid(0, &eax, &ebx, &ecx, &edx) || ebx != signature_INTEL_ebx ||
	    !__get_cpuid(1, &eax, &ebx, &ecx, &edx))
		return false;
	model = (eax >> 4 & 0xf) | (eax >> 12 & 0xf0);
	return (eax >> 8 & 0xf) == 6 && (model == 0x57 || model == 0x85);
#else
	return false;
#endif
}

static const struct memid_info *nearest_ram(const struct memid_list *list, const char *cpu_nodes,
					    int from)
{
	const struct memid_info *nearest = NULL;
	int least = INT_MAX;

	for (size_t i = 0; i < list->count; i++) {
		const struct memid_info *info = &list->entries[i];
		int distance = node_distance(from, info->node);

		if (distance > least ||
		    (!numbers_contain(cpu_nodes, info->node) && has_nvdimm(info->node)))
			continue;
		if (!nearest || distance < least || info->read_latency < nearest->read_latency) {
			nearest = info;
			least = distance;
		}
	}
	return nearest;
}

static bool outruns_ram(const struct memid_list *list, const struct memid_info *info,
			const char *cpu_nodes, const bool initiators[MAX_NODES])
{
	const bool *first = memchr(initiators, true, MAX_NODES);
	const struct memid_info *ram;

	ram = first ? nearest_ram(list, cpu_nodes, (int)(first - initiators)) : NULL;
	return ram && ram->read_bandwidth && info->read_bandwidth > 2 * ram->read_bandwidth;
}

static void set_class(struct memid_info *info, const char *name, const char *reason)
{
	info->class_name = strdup(name);
	info->class_reason = strdup(reason);
}

static int classify(const struct memid_list *list, struct memid_info *info, const char *cpu_nodes)
{
	bool cpuless = cpu_nodes && !numbers_contain(cpu_nodes, info->node);
	bool initiators[MAX_NODES];

	find_initiators(info->node, cpu_nodes, initiators);
	info->local_cpulist = cpu_nodes ? format_cpulist(initiators) :
					  sysfs_line(SYSFS_CPUS "/online") ?: strdup("");

	/* A node with CPUs is taken for its RAM, even if it also holds PMEM. */
	if (cpuless && has_nvdimm(info->node))
		set_class(info, "pmem", "persistent");
	else if (cpuless && outruns_ram(list, info, cpu_nodes, initiators))
		set_class(info, "hbm", "bandwidth");
	else if (cpuless && is_xeon_phi())
		set_class(info, "hbm", "cpu-model");
	else
		set_class(info, "ddr", "default");

	if (!info->local_cpulist || !info->class_name || !info->class_reason)
		return fail(ENOMEM, "out of memory while listing the nodes");
	return 0;
}

static int list_add_node(struct memid_list *list, int node)
{
	char directory[sizeof(SYSFS_NODES "/node-2147483648/access0/initiators")];
	struct memid_info *info = list_append(list);
	struct node_memory memory;

	if (!info || read_node_memory(node, &memory))
		return -1;

	info->id = (unsigned int)node;
	info->node = node;
	info->size = memory.size * page_size();
	info->free = memory.room * page_size();
	info->coherent = true;
	for (size_t i = 0; i < ARRAY_SIZE(access_classes); i++) {
		snprintf(directory, sizeof(directory), SYSFS_NODES "/node%d/%s/initiators", node,
			 access_classes[i]);
		read_figures(info, directory);
		if (info->read_bandwidth || info->read_latency)
			break;
	}
	return 0;
}

int list_add_nodes(struct memid_list *list)
{
	char *memory_nodes = sysfs_line(SYSFS_NODES "/has_memory");
	char *cpu_nodes = sysfs_line(SYSFS_NODES "/has_cpu");
	int node, err = 0;

	/* A kernel without NUMA shows no nodes, and calls all memory node 0. */
	if (!memory_nodes && errno != ENOENT)
		err = fail_system("cannot read " SYSFS_NODES);
	numbers_for_each(node, memory_nodes ?: "0")
		err = err ?: list_add_node(list, node);

	for (size_t i = 0; i < list->count && !err; i++)
		err = classify(list, &list->entries[i], cpu_nodes);

	free(cpu_nodes);
	free(memory_nodes);
	return err;
}
