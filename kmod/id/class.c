// SPDX-License-Identifier: GPL-2.0
/*
 * The class of an id. It is worked out at each read, because it depends on
 * other ids, and those come and go. lib/ids/classes.c applies the same rule to nodes.
 */
#include <linux/string.h>
#include <linux/topology.h>

#include "class.h"
#include "topology.h"

static const char *const class_names[] = {
	[MEMID_CLASS_AUTO]	= "auto",
	[MEMID_CLASS_DDR]	= "ddr",
	[MEMID_CLASS_HBM]	= "hbm",
	[MEMID_CLASS_PMEM]	= "pmem",
	[MEMID_CLASS_CXL]	= "cxl",
	[MEMID_CLASS_DEVICE]	= "device",
};

static bool memid_class_is_persistent(const struct memid *id)
{
	return id->origin == MEMID_ORIGIN_PMEM;
}

static bool memid_class_in_cxl_window(const struct memid *id)
{
	return id->origin == MEMID_ORIGIN_CXL;
}

/*
 * Whether @a is nearer to node @from than @b. A node with CPUs always wins. Otherwise CPUs
 * that have no RAM of their own would take their HBM as the baseline for itself.
 */
static bool memid_class_is_nearer(const struct memid *a, const struct memid *b, int from)
{
	int difference = node_distance(from, a->nid) - node_distance(from, b->nid);

	if (node_state(a->nid, N_CPU) != node_state(b->nid, N_CPU))
		return node_state(a->nid, N_CPU);
	if (difference)
		return difference < 0;
	return a->firmware[MEMID_READ_LATENCY] < b->firmware[MEMID_READ_LATENCY];
}

static const struct memid *memid_class_nearest_ram(int from)
{
	const struct memid *nearest = NULL;
	unsigned long number;
	struct memid *id;

	memid_for_each(number, id)
		if (id->origin == MEMID_ORIGIN_RAM && memid_online(id) &&
		    (!nearest || memid_class_is_nearer(id, nearest, from)))
			nearest = id;
	return nearest;
}

/*
 * Whether a CPU-less @id has more than twice the read bandwidth of the RAM of its nearest
 * CPUs. No absolute threshold works: some firmware rates plain DDR at 262,100 MB/s.
 */
static bool memid_class_beats_ram(const struct memid *id)
{
	const struct memid *ram;
	nodemask_t initiators;
	u64 baseline;

	if (node_state(id->nid, N_CPU))
		return false;

	memid_node_initiators(id->nid, &initiators);
	ram = nodes_empty(initiators) ? NULL : memid_class_nearest_ram(first_node(initiators));
	baseline = ram ? ram->firmware[MEMID_READ_BANDWIDTH] : 0;
	return baseline && id->firmware[MEMID_READ_BANDWIDTH] > 2 * baseline;
}

/* Knights Landing and Knights Mill have no HMAT that describes their MCDRAM. */
static bool memid_class_is_mcdram(const struct memid *id)
{
#ifdef CONFIG_X86
	const struct cpuinfo_x86 *cpu = &boot_cpu_data;

	return cpu->x86_vendor == X86_VENDOR_INTEL && cpu->x86 == 6 &&
	       (cpu->x86_model == 0x57 || cpu->x86_model == 0x85) &&
	       !node_state(id->nid, N_CPU);
#else
	return false;
#endif
}

/* The first match wins, and the last rule matches everything. */
static const struct rule {
	bool (*matches)(const struct memid *id);
	enum memid_class class;
	const char *reason;
} rules[] = {
	{ memid_is_device,		MEMID_CLASS_DEVICE,	"provider" },
	{ memid_class_is_persistent,	MEMID_CLASS_PMEM,	"persistent" },
	{ memid_class_in_cxl_window,	MEMID_CLASS_CXL,	"cxl-window" },
	{ memid_class_beats_ram,	MEMID_CLASS_HBM,	"bandwidth" },
	{ memid_class_is_mcdram,	MEMID_CLASS_HBM,	"cpu-model" },
	{ NULL,				MEMID_CLASS_DDR,	"default" },
};

static const struct rule *memid_class_find_rule(const struct memid *id)
{
	const struct rule *rule = rules;

	while (rule->matches && !rule->matches(id))
		rule++;
	return rule;
}

const char *memid_class_name(const struct memid *id)
{
	enum memid_class class = READ_ONCE(id->class) ?: READ_ONCE(id->declared_class);

	return class_names[class ?: memid_class_find_rule(id)->class];
}

const char *memid_class_reason(const struct memid *id)
{
	if (READ_ONCE(id->class))
		return "override";
	return READ_ONCE(id->declared_class) ? "declared" : memid_class_find_rule(id)->reason;
}

/* Returns an enum memid_class, or -EINVAL. */
int memid_class_parse(const char *name)
{
	return sysfs_match_string(class_names, name);
}
