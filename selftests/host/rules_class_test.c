// SPDX-License-Identifier: GPL-2.0
/* The class rule of kmod/id/class.c. */
#include <linux/topology.h>

#include "../../kmod/id/class.h"
#include "../../kmod/id/topology.h"
#include "../harness.h"
#include "rules_machines.h"

struct xarray memid_table;
struct cpuinfo_x86 boot_cpu_data;

static const struct model *machine;
static struct memid ids[MODEL_NODES];

bool node_state(int nid, enum node_states state)
{
	return nid < machine->nr_cpu_nodes;
}

int shim_node_distance(int from, int to)
{
	return model_distance(machine, from, to);
}

void memid_node_initiators(int nid, nodemask_t *initiators)
{
	const struct model_id *id;

	*initiators = 0;
	model_for_each_id(id, machine)
		if (id->node == nid)
			*initiators |= 1UL << id->initiator;
}

static void boot(const char *name)
{
	static const enum memid_origin origins[] = {
		[RAM] = MEMID_ORIGIN_RAM,
		[PMEM] = MEMID_ORIGIN_PMEM,
		[CXL] = MEMID_ORIGIN_CXL,
		[DEVICE] = MEMID_ORIGIN_DEVICE,
	};

	machine = models;
	while (strcmp(machine->name, name) != 0)
		machine++;

	boot_cpu_data = (struct cpuinfo_x86){ X86_VENDOR_INTEL, 6, machine->xeon_phi };
	memid_table = (struct xarray){};
	for (size_t i = 0; machine->ids[i].expected; i++) {
		ids[i] = (struct memid){
			.nid = machine->ids[i].node,
			.origin = origins[machine->ids[i].origin],
			.nr_pages = 1,
			.firmware[MEMID_READ_BANDWIDTH] = machine->ids[i].bandwidth,
			.firmware[MEMID_READ_LATENCY] = machine->ids[i].latency,
		};
		memid_table.entries[i] = &ids[i];
	}
}

static const char *class_of(size_t i)
{
	static char text[64];

	snprintf(text, sizeof(text), "%s %s", memid_class_name(&ids[i]),
		 memid_class_reason(&ids[i]));
	return text;
}

TEST(every_id_of_every_machine_has_its_class)
{
	for (size_t m = 0; m < ARRAY_SIZE(models); m++) {
		boot(models[m].name);
		for (size_t i = 0; machine->ids[i].expected; i++) {
			EXPECT_STREQ(machine->ids[i].expected, class_of(i))
				TH_LOG("%s: id %zu", machine->name, i);
		}
	}
}

TEST(only_intel_family_6_has_mcdram)
{
	boot("knl");
	boot_cpu_data.x86_vendor = X86_VENDOR_AMD;
	EXPECT_STREQ("ddr default", class_of(1));
	boot("knl");
	boot_cpu_data.x86 = 15;
	EXPECT_STREQ("ddr default", class_of(1));
}

TEST(ram_that_has_gone_offline_is_no_baseline)
{
	boot("each socket is its own baseline");
	ids[0].nr_pages = 0;
	EXPECT_STREQ("ddr default", class_of(2));
}

TEST(a_bandwidth_that_root_writes_changes_no_class)
{
	boot("four-tiers");
	ids[0].perf[MEMID_READ_BANDWIDTH] = 1000000;
	ids[2].perf[MEMID_READ_BANDWIDTH] = 9000000;
	EXPECT_STREQ("hbm bandwidth", class_of(1));
	EXPECT_STREQ("ddr default", class_of(2));
}

TEST(an_override_beats_a_declaration_and_that_beats_the_rule)
{
	boot("four-tiers");
	ids[1].declared_class = MEMID_CLASS_CXL;
	EXPECT_STREQ("cxl declared", class_of(1));
	ids[1].class = MEMID_CLASS_PMEM;
	EXPECT_STREQ("pmem override", class_of(1));
	ids[1].class = memid_class_parse("auto\n");
	EXPECT_STREQ("cxl declared", class_of(1));
}

TEST(each_name_parses_to_its_class_and_no_other_word_does)
{
	static const char *const names[] = { "ddr", "hbm", "pmem", "cxl", "device" };

	boot("plain");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		ids[0].class = memid_class_parse(names[i]);
		EXPECT_STREQ(names[i], memid_class_name(&ids[0]));
	}
	EXPECT_EQ(-EINVAL, memid_class_parse("dram"));
}

TEST_HARNESS_MAIN
