// SPDX-License-Identifier: GPL-2.0
/*
 * Discovery and sysfs. MEMORYIDS_EXPECT holds the machine's "NODE:CLASS ...",
 * in order of node and then of physical address. MEMORYIDS_CPUS holds the nearest
 * CPUs of each, as "FIRST[-LAST] ...".
 */

#include "harness.h"
#include "paths.h"

#define NODE_DIR "/sys/devices/system/node/node%d"

#define for_each_id(id) for (int id = 0; node_of_id(id) >= 0; id++)

static const char *const figures[] = {
	"read_bandwidth", "write_bandwidth", "read_latency", "write_latency",
};

static bool is_first_on_node(int id)
{
	return id_on(node_of_id(id)) == id;
}

static const char *expected_cpus(int id)
{
	const char *word = getenv("MEMORYIDS_CPUS");
	static char cpus[16];
	int len = 0;

	for (int i = 0; i <= id; i++, word += len)
		if (!word || sscanf(word, "%15s%n", cpus, &len) != 1)
			die("MEMORYIDS_CPUS has nothing for id %d", id);
	return cpus;
}

static bool is_near(int id, int cpu)
{
	char *end;
	long first = strtol(expected_cpus(id), &end, 10);

	return cpu >= first && cpu <= (*end ? strtol(end + 1, NULL, 10) : first);
}

FIXTURE(ids) {};

/* A fresh load, with nothing overwritten. */
FIXTURE_SETUP(ids)
{
	set_module(false);
	use_path(LIBRARY);
}

FIXTURE_TEARDOWN(ids) {}

TEST_F(ids, are_those_of_the_machine_in_order)
{
	const char *expected = getenv("MEMORYIDS_EXPECT");
	char found[256] = "";
	int len = 0;

	if (!expected)
		SKIP(return, "MEMORYIDS_EXPECT is not set");

	for_each_id(id)
		len += snprintf(found + len, sizeof(found) - len, "%s%d:%s", id ? " " : "",
				node_of_id(id), read_text(ID_DIR "/class", id));
	EXPECT_STREQ(expected, found);
}

TEST_F(ids, are_the_same_if_the_module_loads_before_the_memory_comes)
{
	EXPECT_EQ(0, shell("sh -c \"$MEMORYIDS_DESCRIBE\" | diff /etc/ids-as-they-came -"));
}

/* arm64 counts the firmware's memory as present in a node, though it is no RAM to Linux. */
static int64_t firmware_bytes_on(int node)
{
	uint64_t block = strtoull(read_text("/sys/devices/system/memory/block_size_bytes"), NULL, 16);
	int64_t bytes = 0;

	for (char *line = (char *)read_text("/proc/iomem"); line; line = strchr(line, '\n') ? strchr(line, '\n') + 1 : NULL) {
		bool is_outermost = *line != ' ';
		uint64_t start = strtoull(line, &line, 16), last = strtoull(line + !!*line, &line, 16);

		if (is_outermost && !strncmp(line, " : reserved", strlen(" : reserved")) &&
		    exists("/sys/devices/system/node/node%d/memory%lu", node, start / block))
			bytes += (int64_t)(last + 1 - start);
	}
	return bytes;
}

TEST_F(ids, add_up_to_their_nodes_and_to_their_ranges)
{
	int64_t sizes[MAX_ID] = {};

	for_each_id(id) {
		uint64_t size = number_in(id, "size"), sum = 0;
		char *next = (char *)read_text(ID_DIR "/ranges", id);

		while (*next) {
			sum -= strtoull(next, &next, 16);
			sum += strtoull(next + 1, &next, 16) + 1;
		}
		EXPECT_EQ(size, sum);
		EXPECT_LE(number_in(id, "free"), size);
		EXPECT_EQ(1, number_in(id, "coherent"));
		sizes[node_of_id(id)] += (int64_t)size;
	}
	for_each_id(id)
		EXPECT_EQ(node_levels(node_of_id(id)).present - firmware_bytes_on(node_of_id(id)), sizes[node_of_id(id)]);
}

TEST_F(ids, have_the_figures_of_their_node_and_the_cpus_of_the_machine)
{
	for_each_id(id) {
		int node = node_of_id(id);

		for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
			uint64_t figure = 0;

			if (is_first_on_node(id) &&
			    exists(NODE_DIR "/access0/initiators/%s", node, figures[i]))
				figure = field(read_text(NODE_DIR "/access0/initiators/%s", node,
							 figures[i]), "");
			EXPECT_EQ(figure, number_in(id, figures[i]));
		}

		EXPECT_STREQ(expected_cpus(id), read_text(ID_DIR "/local_cpulist", id));
	}
}

TEST_F(ids, are_described_alike_by_the_device)
{
	static const char *const sources[] = { "whole-node", "shared-node", "device" };
	char cpulist[64];
	struct memoryids_id_args args = { sizeof(args), .cpulist = (uintptr_t)cpulist, .cpulist_size = sizeof(cpulist) };

	ASSERT_EQ(0, try_write("cxl", ID_DIR "/class", 0) ?: try_write("11", ID_DIR "/read_bandwidth", 0) ?:
		     try_write("22", ID_DIR "/read_latency", 0));
	for_each_id(id) {
		ASSERT_EQ(0, call(MEMORYIDS_IOC_NEXT_ID, &args));
		ASSERT_EQ(id, args.id++);
		EXPECT_EQ(node_of_id(id), args.node);
		EXPECT_EQ(number_in(id, "size"), args.bytes);
		EXPECT_EQ(number_in(id, "read_bandwidth"), args.read_bandwidth);
		EXPECT_EQ(number_in(id, "read_latency"), args.read_latency);
		EXPECT_STREQ(read_text(ID_DIR "/source", id), sources[args.source]);
		EXPECT_STREQ(read_text(ID_DIR "/class", id), args.class_name);
		EXPECT_STREQ(expected_cpus(id), cpulist);
	}
	EXPECT_EQ(ENOENT, call(MEMORYIDS_IOC_NEXT_ID, &args));
	set_module(false);
}

TEST_F(ids, link_to_a_device_only_if_kmem_brought_their_memory)
{
	for_each_id(id) {
		bool kmem = !shell("grep -q ' %llx-.* : System RAM (kmem)' /proc/iomem",
				 strtoull(read_text(ID_DIR "/ranges", id), NULL, 16));

		EXPECT_EQ(kmem, exists(ID_DIR "/device", id));
		if (kmem)
			EXPECT_EQ(node_of_id(id), number_in(id, "device/target_node"));
	}
}

TEST_F(ids, can_each_be_bound)
{
	for_each_id(id) {
		char *addr = map(8 * MIB, MADV_NORMAL);
		uint64_t number = id;

		EXPECT_EQ(0, bind_ids(addr, 8 * MIB, PMBIND_BIND, PMBIND_F_POPULATE, &number, 1));
		EXPECT_EQ(8 * MIB, bytes_on(addr, 8 * MIB, node_of_id(id)));
		EXPECT_STREQ(is_first_on_node(id) && node_of_id(id + 1) != node_of_id(id) ?
			     "whole-node" : "shared-node", read_text(ID_DIR "/source", id));
	}
}

/* Returns whether the node's levels were the same before and after the read. */
static bool read_free(int id, int node, int64_t *by_id, struct levels *after)
{
	struct levels before = node_levels(node);

	*by_id = (int64_t)number_in(id, "free");
	*after = node_levels(node);
	return labs(before.spare - after->spare) + labs(before.with_cpus - after->with_cpus) <= MIB;
}

/*
 * Returns the free of @id, and in @by_kernel what zoneinfo has free at the same moment. Both count
 * the per-CPU lists whole, though the id leaves out the short part of each.
 */
static int64_t all_free(int id, int node, int64_t *by_kernel)
{
	struct levels after;
	int64_t by_id;

	write_text("1", "/proc/sys/vm/compact_memory");
	if (!within(20, read_free(id, node, &by_id, &after)))
		die("the free memory of node %d keeps changing", node);
	*by_kernel = after.spare + after.with_cpus;
	return by_id + after.with_cpus - after.parked;
}

static int first_whole_node_id(void)
{
	for_each_id(id)
		if (!strcmp(read_text(ID_DIR "/source", id), "whole-node"))
			return id;
	die("no id is a whole node");
}

/* The kernel takes and frees memory of its own meanwhile, so only it knows how much has gone. */
TEST_F(ids, have_less_free_by_what_is_taken)
{
	int id = first_whole_node_id(), node = node_of_id(id);
	int64_t before, after, by_id = all_free(id, node, &before);

	map_on(node, 48 * MIB, MADV_HUGEPAGE);
	by_id -= all_free(id, node, &after);
	ASSERT_GT(before - after, (int64_t)(16 * MIB));
	EXPECT_LE(labs(before - after - by_id), 4 * MIB);
}

TEST_F(ids, can_be_overwritten_by_root_alone)
{
	char *class = strdupa(read_text(ID_DIR "/class", 0));
	char *reason = strdupa(read_text(ID_DIR "/class_reason", 0));
	struct memid_policy policy;

	EXPECT_EQ(EINVAL, try_write("fast", ID_DIR "/class", 0));
	EXPECT_EQ(EINVAL, try_write("-1", ID_DIR "/read_latency", 0));
	EXPECT_EQ(ERANGE, try_write("4294967296", ID_DIR "/read_latency", 0));

	ASSERT_EQ(0, try_write("cxl\n", ID_DIR "/class", 0));
	EXPECT_STREQ("override", read_text(ID_DIR "/class_reason", 0));
	ASSERT_EQ(0, memid_policy_parse(&policy, "bind:cxl@0"));
	EXPECT_EQ(0, policy.ids[0]);
	ASSERT_EQ(0, try_write("auto", ID_DIR "/class", 0));
	EXPECT_STREQ(class, read_text(ID_DIR "/class", 0));
	EXPECT_STREQ(reason, read_text(ID_DIR "/class_reason", 0));

	for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
		ASSERT_EQ(0, try_write("12345", ID_DIR "/%s", 0, figures[i]));
		EXPECT_EQ(12345, number_in(0, figures[i]));
		ASSERT_EQ(0, try_write("0", ID_DIR "/%s", 0, figures[i]));
	}

	become_nobody();
	EXPECT_EQ(EACCES, try_write("hbm", ID_DIR "/class", 0));
	EXPECT_EQ(EACCES, try_write("1", ID_DIR "/read_bandwidth", 0));
	EXPECT_EQ(EACCES, ERRNO_OF(access("/sys/devices/system/memoryids/memoryid0/ranges", R_OK)));
}

TEST_F(ids, are_described_alike_without_the_module)
{
	struct memid_list *with = memid_list_new(), *without;
	size_t nodes = 0;

	ASSERT_NE(NULL, with);
	EXPECT_TRUE(memid_has_module());
	set_module(false);
	EXPECT_FALSE(memid_has_module());
	without = memid_list_new();
	ASSERT_NE(NULL, without);

	for (size_t i = 0; i < memid_list_count(with); i++) {
		const struct memid_info *id = memid_list_get(with, i), *node;

		/* A shared node passes for its first id. */
		if (i && memid_list_get(with, i - 1)->node == id->node)
			continue;
		node = memid_list_find(without, id->node);
		ASSERT_NE(NULL, node);
		nodes++;
		EXPECT_EQ(id->node, node->node);
		EXPECT_STREQ(id->class_name, node->class_name);
		EXPECT_STREQ(id->class_reason, node->class_reason);
		EXPECT_STREQ(id->local_cpulist, node->local_cpulist);
		EXPECT_EQ(id->read_bandwidth, node->read_bandwidth);
		EXPECT_EQ(id->write_latency, node->write_latency);
		EXPECT_EQ(node_levels(id->node).present, node->size);
	}
	EXPECT_EQ(nodes, memid_list_count(without));
	memid_list_free(with);
	memid_list_free(without);
}

#define EVIDENCE "memid-ls --explain %d 2>/dev/null | grep '^  evidence '"

/* The last id stands for all, because a program is slow to start. Only the module sees into a shared node. */
TEST_F(ids, have_the_same_evidence_without_the_module)
{
	int last = 0, node;
	bool is_shared;

	for_each_id(id)
		last = id;
	node = node_of_id(last);
	is_shared = !is_first_on_node(last);
	ASSERT_EQ(0, shell(EVIDENCE " >/tmp/evidence", last));
	set_module(false);
	EXPECT_EQ(is_shared, !!shell(EVIDENCE " | diff /tmp/evidence -", node));
}

TEST_F(ids, of_a_class_are_each_cpus_own)
{
	static const char *const classes[] = { "ddr", "hbm", "pmem", "cxl", "device" };

	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		run_on(cpu);
		for (size_t i = 0; i < ARRAY_SIZE(classes); i++) {
			struct memid_policy policy, by_node;
			int own = -1;

			for_each_id(id)
				if (own < 0 && is_near(id, cpu) &&
				    !strcmp(read_text(ID_DIR "/class", id), classes[i]))
					own = id;
			if (own < 0)
				continue;

			ASSERT_EQ(0, memid_policy_parse(&policy, classes[i]));
			EXPECT_EQ(own, policy.ids[0]);
			for (size_t rank = 0; rank < policy.nr_ids; rank++)
				EXPECT_TRUE(is_near((int)policy.ids[rank], cpu));

			if (!is_first_on_node(own))
				continue;
			own = node_of_id(own);
			set_module(false);
			ASSERT_EQ(0, memid_policy_parse(&by_node, classes[i]));
			EXPECT_EQ(own, by_node.ids[0]);
			EXPECT_EQ(policy.nr_ids, by_node.nr_ids);
			set_module(true);
		}
	}
}

/* That holds where all memory is HBM, and where it lies in a CXL window. */
TEST_F(ids, of_main_memory_answer_to_ddr)
{
	run_on(0);
	for (int loaded = 1; loaded >= 0; loaded--) {
		char *addr = map(8 * MIB, MADV_NORMAL);
		struct memid_policy policy;

		set_module(loaded);
		ASSERT_EQ(0, memid_policy_parse(&policy, "bind:ddr"));
		EXPECT_EQ(0, memid_bind(addr, 8 * MIB, &policy, PMBIND_F_POPULATE));
		EXPECT_EQ(8 * MIB, bytes_on(addr, 8 * MIB, 0));
	}
}

TEST_HARNESS_MAIN
