// SPDX-License-Identifier: GPL-2.0
/*
 * What the kernel knows about the machine, and about a node: what else is on it, its nearest
 * CPUs and its performance attributes.
 *
 * The kernel merges the HMAT with devices' own tables and publishes the result
 * in nodeN/accessM/initiators, but exports no getter. This file reads those
 * attributes through their kobjects, which works wherever sysfs is mounted.
 */
#include <linux/cpu.h>
#include <linux/device.h>
#include <linux/topology.h>

#include "topology.h"

#define NODE_NAME_SIZE sizeof("node-2147483648")

const char *const memid_perf_names[MEMID_NR_PERF] = {
	[MEMID_READ_BANDWIDTH]	= "read_bandwidth",
	[MEMID_WRITE_BANDWIDTH]	= "write_bandwidth",
	[MEMID_READ_LATENCY]	= "read_latency",
	[MEMID_WRITE_LATENCY]	= "write_latency",
};

/* access1 is measured from the nearest CPUs, and access0 from initiators of any kind. */
static const char *const access_classes[] = { "access1", "access0" };

static void memid_identify_cpu(struct memid_machine *machine)
{
#if defined(CONFIG_X86)
	const struct cpuinfo_x86 *cpu = &boot_cpu_data;

	machine->is_guest = boot_cpu_has(X86_FEATURE_HYPERVISOR);
	if (cpu->x86_vendor == X86_VENDOR_INTEL)
		machine->cpu = memid_intel_cpu(cpu->x86, cpu->x86_model, cpu->x86_model_id);
	else if (cpu->x86_vendor == X86_VENDOR_AMD)
		machine->cpu = memid_amd_cpu(cpu->x86, cpu->x86_model);
#elif defined(CONFIG_ARM64)
	machine->cpu = memid_arm64_cpu(read_cpuid_id());
#endif
}

/* CPUs that are offline count, or their RAM would pass for HBM or for a device's. */
static bool memid_node_has_cpus(int nid)
{
	unsigned int cpu;

	if (node_state(nid, N_CPU))
		return true;
	for_each_present_cpu(cpu)
		if (cpu_to_node(cpu) == nid)
			return true;
	return false;
}

struct memid_machine memid_describe_machine(void)
{
	struct memid_machine machine = { .nr_nodes = num_possible_nodes() };
	int nid;

	memid_identify_cpu(&machine);
	for_each_online_node(nid)
		machine.nr_cpu_nodes += memid_node_has_cpus(nid);
	return machine;
}

/* A generic port, which leads to CXL memory, is another entry of the SRAT and sets no state. */
unsigned int memid_node_signs(int nid)
{
	return (memid_node_has_cpus(nid) ? MEMID_SIGN_CPUS : 0) |
	       (node_state(nid, N_GENERIC_INITIATOR) ? MEMID_SIGN_GENERIC_INITIATOR : 0);
}

/*
 * Finds a device on a bus that is not exported. The caller puts it. All devices
 * are in one kset, but kset_find_obj() will not do: names repeat across buses.
 */
struct device *memid_get_device(const char *bus, const char *name)
{
	struct device *any = get_cpu_device(raw_smp_processor_id()), *found = NULL;
	struct kset *devices = any ? any->kobj.kset : NULL;
	struct kobject *kobj;

	if (!devices)
		return NULL;

	spin_lock(&devices->list_lock);
	list_for_each_entry(kobj, &devices->list, entry) {
		struct device *dev = kobj_to_dev(kobj);

		if (dev->bus && !strcmp(dev->bus->name, bus) && !strcmp(kobject_name(kobj), name)) {
			found = get_device(dev);
			break;
		}
	}
	spin_unlock(&devices->list_lock);
	return found;
}

struct device *memid_get_node_device(int nid)
{
	char name[NODE_NAME_SIZE];

	snprintf(name, sizeof(name), "node%d", nid);
	return memid_get_device("node", name);
}

static struct device *memid_get_access_device(int nid, const char *class)
{
	struct device *node = memid_get_node_device(nid);
	struct device *access;

	if (!node)
		return NULL;
	access = device_find_child_by_name(node, class);
	put_device(node);
	return access;
}

/*
 * Looks up initiators/@name below @access. The caller puts it. The directory
 * goes away only with the node, and a node with memory online stays.
 */
static struct kernfs_node *memid_get_initiators_entry(struct device *access, const char *name)
{
	struct kernfs_node *dir = access->kobj.sd, *entry;

	dir = dir ? sysfs_get_dirent(dir, "initiators") : NULL;
	entry = dir ? sysfs_get_dirent(dir, name) : NULL;
	sysfs_put(dir);
	return entry;
}

static unsigned int memid_read_perf(struct device *access, const char *name, char *page)
{
	struct kernfs_node *entry = memid_get_initiators_entry(access, name);
	struct device_attribute *attr;
	unsigned int value;

	if (!entry)
		return 0;

	attr = container_of(entry->priv, struct device_attribute, attr);
	if (attr->show(access, attr, page) <= 0 || kstrtouint(page, 10, &value))
		value = 0;
	sysfs_put(entry);
	return value;
}

/* Fills in those of @perf that are still 0, as far as they are known. */
void memid_node_perf(int nid, unsigned int perf[MEMID_NR_PERF])
{
	char *page = (char *)get_zeroed_page(GFP_KERNEL | __GFP_NOFAIL);
	unsigned int class, i;

	for (class = 0; class < ARRAY_SIZE(access_classes); class++) {
		struct device *access = memid_get_access_device(nid, access_classes[class]);

		for (i = 0; access && i < MEMID_NR_PERF; i++)
			if (!perf[i])
				perf[i] = memid_read_perf(access, memid_perf_names[i], page);
		put_device(access);
	}
	free_page((unsigned long)page);
}

static void memid_add_listed_initiators(int nid, const char *class, nodemask_t *initiators)
{
	struct device *access = memid_get_access_device(nid, class);
	char name[NODE_NAME_SIZE];
	struct kernfs_node *link;
	int other;

	if (!access)
		return;

	for_each_node_state(other, N_CPU) {
		snprintf(name, sizeof(name), "node%d", other);
		link = memid_get_initiators_entry(access, name);
		if (link)
			node_set(other, *initiators);
		sysfs_put(link);
	}
	put_device(access);
}

static void memid_add_closest_initiators(int nid, nodemask_t *initiators)
{
	int other, least = INT_MAX;

	for_each_node_state(other, N_CPU)
		least = min(least, node_distance(other, nid));
	for_each_node_state(other, N_CPU)
		if (node_distance(other, nid) == least)
			node_set(other, *initiators);
}

/* The nodes whose CPUs are nearest to @nid. */
void memid_node_initiators(int nid, nodemask_t *initiators)
{
	unsigned int class;

	nodes_clear(*initiators);
	if (node_state(nid, N_CPU))
		node_set(nid, *initiators);

	for (class = 0; class < ARRAY_SIZE(access_classes); class++)
		if (nodes_empty(*initiators))
			memid_add_listed_initiators(nid, access_classes[class], initiators);

	if (nodes_empty(*initiators))
		memid_add_closest_initiators(nid, initiators);
}

/* The CPUs that are nearest to @nid, as text for the caller to free; or NULL. */
char *memid_node_cpulist(int nid)
{
	nodemask_t initiators;
	cpumask_var_t cpus;
	char *text;
	int other;

	if (!zalloc_cpumask_var(&cpus, GFP_KERNEL))
		return NULL;

	memid_node_initiators(nid, &initiators);
	for_each_node_mask(other, initiators)
		cpumask_or(cpus, cpus, cpumask_of_node(other));
	text = kasprintf(GFP_KERNEL, "%*pbl", cpumask_pr_args(cpus));
	free_cpumask_var(cpus);
	return text;
}
