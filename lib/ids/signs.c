// SPDX-License-Identifier: MIT
/* The signs of common/evidence.h without the module, as far as sysfs and /proc tell them. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../base/lines.h"
#include "../base/sysfs.h"
#include "classes.h"
#include "signs.h"

/* A range of physical addresses that CXL decodes. */
struct window {
	uint64_t start;
	uint64_t size;
};

static bool glob_in_node(int node, const char *prefix, glob_t *found)
{
	char pattern[sizeof(SYSFS_NODES "/node-2147483648/memory[0-9]*")];

	snprintf(pattern, sizeof(pattern), SYSFS_NODES "/node%d/%s[0-9]*", node, prefix);
	return !glob(pattern, GLOB_NOSORT, NULL, found);
}

static bool has_offline_cpus(void)
{
	char *offline = sysfs_line(SYSFS_CPUS "/offline");
	bool has = offline && *offline;

	free(offline);
	return has;
}

/* Adds to @cpu_nodes, which is NULL without NUMA, those whose CPUs are all offline. */
struct nodemask nodes_with_cpus(const char *cpu_nodes)
{
	char *online = cpu_nodes && has_offline_cpus() ? sysfs_line(SYSFS_NODES "/online") : NULL;
	struct nodemask nodes = {};
	glob_t cpus;
	int node;

	numbers_for_each(node, cpu_nodes ?: "0")
		nodemask_add(&nodes, node);
	numbers_for_each(node, online) {
		if (!nodemask_has(&nodes, node) && glob_in_node(node, "cpu", &cpus)) {
			nodemask_add(&nodes, node);
			globfree(&cpus);
		}
	}
	free(online);
	return nodes;
}

/* What the parent of a dax device says, whose memory kmem has given to a node. */
static void add_dax_device(const char *link, const struct nodemask *nodes, unsigned int *signs)
{
	uint64_t node = sysfs_number("%s/target_node", link);
	char path[PATH_MAX];
	ssize_t len = readlink(link, path, sizeof(path) - 1);

	if (len < 0 || node >= MAX_NODES || !nodemask_has(nodes, (int)node))
		return;
	path[len] = '\0';
	signs[node] |= strstr(path, "/ndbus") ? MEMID_SIGN_PERSISTENT : 0;
	signs[node] |= strstr(path, "/decoder") ? MEMID_SIGN_CXL_WINDOW : 0;
	signs[node] |= strstr(path, "/hmem") ? MEMID_SIGN_SOFT_RESERVED : 0;
}

static uint64_t read_hex(const char *directory, const char *name)
{
	char *line = sysfs_line("%s/%s", directory, name);
	uint64_t value = line ? strtoull(line, NULL, 16) : 0;

	free(line);
	return value;
}

static uint64_t read_block_size(void)
{
	return read_hex("/sys/devices/system/memory", "block_size_bytes");
}

/* Most of it, because a block at the edge of a node may also belong to the next. */
static bool lies_in_windows(int node, const struct window *windows, size_t count, uint64_t block_size)
{
	size_t inside = 0;
	glob_t blocks;
	bool most;

	if (!glob_in_node(node, "memory", &blocks))
		return false;
	for (size_t i = 0; i < blocks.gl_pathc; i++) {
		int block = number_after("memory", strrchr(blocks.gl_pathv[i], '/') + 1);

		for (const struct window *window = windows; window < windows + count; window++)
			inside += (uint64_t)block * block_size - window->start < window->size;
	}
	most = inside > blocks.gl_pathc / 2;
	globfree(&blocks);
	return most;
}

/* Only root may read where a window starts. */
static void add_cxl_windows(const struct nodemask *nodes, unsigned int *signs)
{
	struct window *windows;
	uint64_t block_size;
	size_t count = 0;
	glob_t decoders;

	if (glob("/sys/bus/cxl/devices/root*/decoder*", 0, NULL, &decoders))
		return;
	windows = calloc(decoders.gl_pathc, sizeof(*windows));
	for (size_t i = 0; windows && i < decoders.gl_pathc; i++) {
		windows[count].start = read_hex(decoders.gl_pathv[i], "start");
		if (windows[count].start)
			windows[count++].size = read_hex(decoders.gl_pathv[i], "size");
	}
	globfree(&decoders);

	block_size = read_block_size();
	for (int node = 0; count && node < MAX_NODES; node++)
		if (nodemask_has(nodes, node) && lies_in_windows(node, windows, count, block_size))
			signs[node] |= MEMID_SIGN_CXL_WINDOW;
	free(windows);
}

/* The name of a node of the device tree ends in its address. */
static void add_device_tree_node(const char *compatible, const struct nodemask *nodes, unsigned int *signs)
{
	uint64_t address = strtoull(strrchr(compatible, '@') + 1, NULL, 16);
	char *text = sysfs_line("%s", compatible);
	uint64_t block_size = text && !strcmp(text, MEMID_COHERENT_DEVICE_MEMORY) ? read_block_size() : 0;

	free(text);
	for (int node = 0; block_size && node < MAX_NODES; node++)
		if (nodemask_has(nodes, node) &&
		    sysfs_exists(SYSFS_NODES "/node%d/memory%llu", node, (unsigned long long)(address / block_size)))
			signs[node] |= MEMID_SIGN_DEVICE_TREE;
}

static void add_nvidia_gpu(const char *numa_status, const struct nodemask *nodes, unsigned int *signs)
{
	uint64_t node = lines_number(numa_status, "Node:", UINT64_MAX);

	if (node < MAX_NODES && nodemask_has(nodes, (int)node))
		signs[node] |= MEMID_SIGN_NVIDIA_GPU;
}

static void add_each(const char *pattern, void (*add)(const char *path, const struct nodemask *nodes, unsigned int *signs),
		     const struct nodemask *nodes, unsigned int *signs)
{
	glob_t files;

	if (!nodemask_count(nodes) || glob(pattern, GLOB_NOSORT, NULL, &files))
		return;
	for (size_t i = 0; i < files.gl_pathc; i++)
		add(files.gl_pathv[i], nodes, signs);
	globfree(&files);
}

/* NVIDIA's driver takes a GPU's lock to answer, so it is asked only if the firmware says nothing. */
void add_signs_of_cpuless_nodes(const struct nodemask *nodes, unsigned int signs[MAX_NODES])
{
	struct nodemask rest = *nodes;
	char *initiators;
	int node;

	if (!nodemask_count(nodes))
		return;
	add_each("/sys/bus/dax/drivers/kmem/dax*", add_dax_device, nodes, signs);
	add_cxl_windows(nodes, signs);

	initiators = sysfs_line(SYSFS_NODES "/has_generic_initiator");
	numbers_for_each(node, initiators) {
		signs[node] |= nodemask_has(nodes, node) ? MEMID_SIGN_GENERIC_INITIATOR : 0;
		nodemask_remove(&rest, node);
	}
	free(initiators);

	add_each("/sys/firmware/devicetree/base/memory@*/compatible", add_device_tree_node, &rest, signs);
	for (node = 0; node < MAX_NODES; node++)
		if (signs[node] & MEMID_SIGN_DEVICE_TREE)
			nodemask_remove(&rest, node);
	add_each("/proc/driver/nvidia/gpus/*/numa_status", add_nvidia_gpu, &rest, signs);
}
