// SPDX-License-Identifier: GPL-2.0
/* The class rule of lib/ids/classes.c, on the machines of the module's, with a made-up sysfs. */
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#include "../../lib/ids/ids.h"
#include "../harness.h"
#include "rules_machines.h"

#define NODES "/sys/devices/system/node"

static char root[PATH_MAX / 2];

static const char *redirect(const char *path)
{
	static char inside[PATH_MAX];

	if (strncmp(path, "/sys/", strlen("/sys/")) != 0)
		return path;
	snprintf(inside, sizeof(inside), "%s%s", root, path);
	return inside;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
typeof(open) __real_open;
typeof(access) __real_access;
typeof(glob) __real_glob;

int __wrap_open(const char *path, int flags, mode_t mode)
{
	return __real_open(redirect(path), flags, mode);
}

int __wrap_access(const char *path, int mode)
{
	return __real_access(redirect(path), mode);
}

int __wrap_glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found)
{
	return __real_glob(redirect(pattern), flags, on_error, found);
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

static void append(const char *path, const char *before, int number)
{
	FILE *file = fopen(path, "a");

	if (!file)
		abort();
	fprintf(file, "%s%d", before, number);
	fclose(file);
}

/* A dax device that kmem has onlined as @node, below an NVDIMM bus or a CXL decoder. */
static void add_dax_device(int node, const char *parent)
{
	char device[PATH_MAX];

	append(prepare("/sys/devices/%s/dax%d.0/target_node", parent, node), "", node);
	snprintf(device, sizeof(device), "%s/sys/devices/%s/dax%d.0", root, parent, node);
	if (symlink(device, prepare("/sys/bus/dax/drivers/kmem/dax%d.0", node)))
		abort();
}

static void add_distances(const struct model *model)
{
	append(prepare(NODES "/online"), "0-", MODEL_NODES - 1);
	for (int from = 0; from < model->nr_cpu_nodes; from++)
		for (int to = 0; to < MODEL_NODES; to++)
			append(prepare(NODES "/node%d/distance", from), " ",
			       model_distance(model, from, to));
}

/* Without the module there are no devices, and a node with CPUs is one id of RAM. */
static bool is_a_node(const struct model *model, const struct model_id *id)
{
	return id->origin == RAM || (id->origin != DEVICE && id->node >= model->nr_cpu_nodes);
}

static void add_node(struct memid_list *list, const struct model_id *id)
{
	list->entries[list->count++] = (struct memid_info){
		.node = id->node,
		.read_bandwidth = id->bandwidth,
		.read_latency = id->latency,
	};
	append(prepare(NODES "/node%d/access1/initiators/node%d", id->node, id->initiator), "", 0);
	if (id->origin != RAM)
		add_dax_device(id->node, id->origin == PMEM ? "ndbus0" : "decoder0.0");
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
	model_for_each_id(id, model)
		if (is_a_node(model, id))
			add_node(&list, id);

	snprintf(cpu_nodes, sizeof(cpu_nodes), "0-%d", model->nr_cpu_nodes - 1);
	ASSERT_EQ(0, classify_nodes(&list, cpu_nodes));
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

/* The library runs CPUID itself, so only a booted machine can pass for a Xeon Phi. */
TEST(every_node_of_every_machine_but_a_xeon_phi_has_its_class)
{
	for (size_t m = 0; m < ARRAY_SIZE(models); m++)
		if (!models[m].xeon_phi)
			check(_metadata, &models[m]);
}

TEST_HARNESS_MAIN
