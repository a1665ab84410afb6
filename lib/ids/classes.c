// SPDX-License-Identifier: MIT
/*
 * The classes of kmod/id/class.c without the module, as far as sysfs tells them.
 * ids_test holds the two to each other on every model.
 */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#if defined(__x86_64__) || defined(__i386__)
#include <cpuid.h>
#endif

#include "../base/error.h"
#include "../base/sysfs.h"
#include "distances.h"
#include "ids.h"

enum origin { ORIGIN_RAM, ORIGIN_PMEM, ORIGIN_CXL };

/**
 * struct machine - what the rule goes by
 * @list: the nodes that have memory
 * @cpu_nodes: those that have CPUs, or NULL without NUMA
 * @origins: one for each entry of @list
 */
struct machine {
	struct memid_list *list;
	const char *cpu_nodes;
	enum origin *origins;
};

static bool has_cpus(const struct machine *machine, int node)
{
	return !machine->cpu_nodes || numbers_contain(machine->cpu_nodes, node);
}

/* Whether kmem has given @node the memory of a dax device that lies below an @ancestor. */
static bool has_dax_below(int node, const char *ancestor)
{
	char path[PATH_MAX];
	bool found = false;
	glob_t devices;

	if (glob("/sys/bus/dax/drivers/kmem/dax*", 0, NULL, &devices))
		return false;
	for (size_t i = 0; i < devices.gl_pathc && !found; i++)
		found = realpath(devices.gl_pathv[i], path) && strstr(path, ancestor) &&
			sysfs_number("%s/target_node", devices.gl_pathv[i]) == (uint64_t)node;
	globfree(&devices);
	return found;
}

static uint64_t read_hex(const char *directory, const char *name)
{
	char *line = sysfs_line("%s/%s", directory, name);
	uint64_t value = line ? strtoull(line, NULL, 16) : 0;

	free(line);
	return value;
}

/* Only root may read where a window starts. */
static size_t count_blocks_in(const glob_t *blocks, const char *window)
{
	uint64_t block_size = read_hex("/sys/devices/system/memory", "block_size_bytes");
	uint64_t start = read_hex(window, "start"), size = read_hex(window, "size");
	size_t count = 0;

	for (size_t i = 0; start && i < blocks->gl_pathc; i++) {
		int block = number_after("memory", strrchr(blocks->gl_pathv[i], '/') + 1);

		count += (uint64_t)block * block_size - start < size;
	}
	return count;
}

/* Most of it, because a block at the edge of a node may also belong to the next. */
static bool lies_in_cxl_windows(int node)
{
	char pattern[sizeof(SYSFS_NODES "/node-2147483648/memory[0-9]*")];
	glob_t windows, blocks;
	size_t inside = 0;
	bool most = false;

	if (glob("/sys/bus/cxl/devices/root*/decoder*", 0, NULL, &windows))
		return false;

	snprintf(pattern, sizeof(pattern), SYSFS_NODES "/node%d/memory[0-9]*", node);
	if (!glob(pattern, GLOB_NOSORT, NULL, &blocks)) {
		for (size_t i = 0; i < windows.gl_pathc; i++)
			inside += count_blocks_in(&blocks, windows.gl_pathv[i]);
		most = inside > blocks.gl_pathc / 2;
		globfree(&blocks);
	}
	globfree(&windows);
	return most;
}

/* A node with CPUs is taken for its RAM, even if it holds more. */
static enum origin origin_of(const struct machine *machine, int node)
{
	if (has_cpus(machine, node))
		return ORIGIN_RAM;
	if (has_dax_below(node, "/ndbus"))
		return ORIGIN_PMEM;
	return has_dax_below(node, "/decoder") || lies_in_cxl_windows(node) ? ORIGIN_CXL : ORIGIN_RAM;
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

/* RAM beside CPUs comes first, or CPUs without any would compare their HBM with itself. */
static bool is_nearer(const struct machine *machine, const struct memid_info *a,
		      const struct memid_info *b, int from)
{
	int to_a, to_b;

	if (has_cpus(machine, a->node) != has_cpus(machine, b->node))
		return has_cpus(machine, a->node);

	to_a = node_distance(from, a->node);
	to_b = node_distance(from, b->node);
	return to_a != to_b ? to_a < to_b : a->read_latency < b->read_latency;
}

static bool outruns_ram(const struct machine *machine, const struct memid_info *info)
{
	int from = first_initiator(info->node, machine->cpu_nodes);
	const struct memid_info *ram = NULL;

	for (size_t i = 0; from >= 0 && i < machine->list->count; i++) {
		const struct memid_info *other = &machine->list->entries[i];

		if (machine->origins[i] == ORIGIN_RAM && (!ram || is_nearer(machine, other, ram, from)))
			ram = other;
	}
	return ram && ram->read_bandwidth && info->read_bandwidth > 2 * ram->read_bandwidth;
}

static bool set_class(struct memid_info *info, const char *name, const char *reason)
{
	info->class_name = strdup(name);
	info->class_reason = strdup(reason);
	return info->class_name && info->class_reason;
}

/* Returns false if it runs out of memory. */
static bool classify(const struct machine *machine, struct memid_info *info, enum origin origin)
{
	bool cpuless = !has_cpus(machine, info->node);

	if (origin == ORIGIN_PMEM)
		return set_class(info, "pmem", "persistent");
	if (origin == ORIGIN_CXL)
		return set_class(info, "cxl", "cxl-window");
	if (cpuless && outruns_ram(machine, info))
		return set_class(info, "hbm", "bandwidth");
	if (cpuless && is_xeon_phi())
		return set_class(info, "hbm", "cpu-model");
	return set_class(info, "ddr", "default");
}

int classify_nodes(struct memid_list *list, const char *cpu_nodes)
{
	struct machine machine = { list, cpu_nodes, calloc(list->count + 1, sizeof(enum origin)) };
	bool done = machine.origins;

	for (size_t i = 0; done && i < list->count; i++)
		machine.origins[i] = origin_of(&machine, list->entries[i].node);
	for (size_t i = 0; done && i < list->count; i++)
		done = classify(&machine, &list->entries[i], machine.origins[i]);

	free(machine.origins);
	return done ? 0 : fail(ENOMEM, "out of memory while listing the nodes");
}
