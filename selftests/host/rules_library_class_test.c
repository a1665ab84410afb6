// SPDX-License-Identifier: GPL-2.0
/* The evidence that the library gathers, on the machines of the module's test, with a made-up sysfs and /proc. */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "../../lib/ids/classes.h"
#include "../harness.h"
#include "rules_machines.h"

#define NODES "/sys/devices/system/node"
#define BLOCK_SIZE 0x10000000ULL

static char root[PATH_MAX / 2];

static const char *redirect(const char *path)
{
	static char inside[PATH_MAX];

	if (strncmp(path, "/sys/", strlen("/sys/")) != 0 && strncmp(path, "/proc/driver/", strlen("/proc/driver/")) != 0)
		return path;
	snprintf(inside, sizeof(inside), "%s%s", root, path);
	return inside;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typeof(open) __real_open;
typeof(access) __real_access;
typeof(openat) __real_openat;
typeof(glob) __real_glob;
typeof(opendir) __real_opendir;

int __wrap_open(const char *path, int flags, mode_t mode)
{
	return __real_open(redirect(path), flags, mode);
}

int __wrap_openat(int folder, const char *path, int flags, mode_t mode)
{
	return __real_openat(folder, redirect(path), flags, mode);
}

int __wrap_access(const char *path, int mode)
{
	return __real_access(redirect(path), mode);
}

int __wrap_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
	return __real_glob(redirect(pattern), flags, on_error, found);
}

DIR *__wrap_opendir(const char *path)
{
	return __real_opendir(redirect(path));
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* Creates the directories that lead to a path of sysfs, and returns where it really is. */
__attribute__((format(printf, 1, 2))) static const char *prepare(const char *format, ...)
{
	static char path[PATH_MAX];
	size_t len = snprintf(path, sizeof(path), "%s", root);
	va_list args;

	va_start(args, format);
	vsnprintf(path + len, sizeof(path) - len, format, args);
	va_end(args);

	for (char *slash = path + len; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	return path;
}

__attribute__((format(printf, 2, 3))) static void append(const char *path, const char *format, ...)
{
	FILE *file = fopen(path, "a");
	va_list args;

	if (!file)
		abort();
	va_start(args, format);
	vfprintf(file, format, args);
	va_end(args);
	fclose(file);
}

/* A dax device that kmem has onlined as @node, below an NVDIMM bus, a CXL decoder or hmem. */
static void add_dax_device(int node, const char *parent)
{
	char device[PATH_MAX];

	append(prepare("/sys/devices/%s/dax%d.0/target_node", parent, node), "%d", node);
	snprintf(device, sizeof(device), "%s/sys/devices/%s/dax%d.0", root, parent, node);
	if (symlink(device, prepare("/sys/bus/dax/drivers/kmem/dax%d.0", node)))
		abort();
}

static void add_distances(const struct model *model)
{
	append(prepare(NODES "/online"), "0-%d", MODEL_NODES - 1);
	append(prepare(NODES "/possible"), "0-%u", model_machine(model).nr_nodes - 1);
	for (int from = 0; from < model->nr_cpu_nodes; from++)
		for (int to = 0; to < MODEL_NODES; to++)
			append(prepare(NODES "/node%d/distance", from), " %d",
			       model_distance(model, from, to));
}

/* Without the module there are no devices, and a node with CPUs is one id of RAM. */
static bool is_a_node(const struct model *model, const struct model_id *id)
{
	return id->origin != DEVICE && ((id->origin != PMEM && id->origin != CXL) || id->node >= model->nr_cpu_nodes);
}

/* Every node has a block and a place in the device tree, but only a GPU's is compatible with something. */
static void add_origin(const struct model_id *id)
{
	static const char *const parents[NVIDIA_GPU + 1] = {
		[PMEM] = "ndbus0", [CXL] = "decoder0.0", [SOFT_RESERVED] = "platform/hmem.0",
	};
	unsigned long long block = 16384 + id->node;

	append(prepare(NODES "/node%d/memory%llu", id->node, block), "\n");
	append(prepare("/sys/firmware/devicetree/base/memory@%llx/compatible", block * BLOCK_SIZE), "%s%c",
	       id->origin == DEVICE_TREE ? "ibm,coherent-device-memory" : "", '\0');

	if (parents[id->origin])
		add_dax_device(id->node, parents[id->origin]);
	if (id->origin == GENERIC_INITIATOR)
		append(prepare(NODES "/has_generic_initiator"), "%d,", id->node);
	if (id->origin == NVIDIA_GPU)
		append(prepare("/proc/driver/nvidia/gpus/0004:0%d:00.0/numa_status", id->node),
		       "Node:      %d\nStatus:    online\n", id->node);
}

static void add_node(struct memid_list *list, const struct model_id *id)
{
	list->entries[list->count++] = (struct memid_info){
		.node = id->node,
		.size = model_size(id),
		.read_bandwidth = id->bandwidth,
		.read_latency = id->latency,
	};
	for (int from = 0; from < MODEL_CLUSTERS; from++)
		if (model_initiators(id) >> from & 1)
			append(prepare(NODES "/node%d/access1/initiators/node%d", id->node, from), "\n");
	add_origin(id);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	return remove(path);
}

static void check(struct __test_metadata *_metadata, const struct model *model)
{
	struct memid_info entries[MODEL_NODES], *info = entries;
	struct memid_list list = { .entries = entries };
	char cpu_nodes[16], text[64];
	const struct model_id *id;

	snprintf(root, sizeof(root), "/tmp/memoryids-sysfs-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(root));
	add_distances(model);
	append(prepare("/sys/devices/system/memory/block_size_bytes"), "%llx\n", BLOCK_SIZE);
	model_for_each_id(id, model)
		if (is_a_node(model, id))
			add_node(&list, id);

	snprintf(cpu_nodes, sizeof(cpu_nodes), "0-%d", model->nr_cpu_nodes - 1);
	ASSERT_EQ(0, classify_nodes(&list, cpu_nodes, (struct memid_machine){ model->cpu, model->is_guest }));
	nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);

	model_for_each_id(id, model) {
		if (!is_a_node(model, id))
			continue;
		snprintf(text, sizeof(text), "%s %s", info->class_name, info->class_reason);
		EXPECT_STREQ(id->expected, text)
			TH_LOG("%s: node %d", model->name, id->node);
		free((char *)info->class_name);
		free((char *)info->class_reason);
		info++;
	}
}

TEST(every_node_of_every_machine_has_its_class)
{
	for (size_t m = 0; m < ARRAY_SIZE(models); m++)
		check(_metadata, &models[m]);
}

TEST_HARNESS_MAIN
