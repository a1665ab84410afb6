// SPDX-License-Identifier: GPL-2.0
/* What the library reads on a mock of a large machine without the module, and what it makes of that. */
#include <memoryids.h>
#include <sys/mman.h>

#include "../../lib/base/sysfs.h"
#include "../../lib/base/util.h"
#include "../../lib/ids/classes.h"
#include "../../lib/ids/ids.h"
#include "../../lib/ids/policy.h"
#include "../../lib/os/budget.h"
#include "../../lib/os/estimate.h"
#include "../../lib/os/room.h"
#include "../../tools/bench/scale/mock.h"
#include "../harness.h"

#define GIB	(((uint64_t)1 << 30) / page_size())
#define MIB	(GIB / 1024)
#define HBM	(MOCK_NODES - 1)

FIXTURE(large) {
	struct mock mock;
	struct mock_zone *hbm;
};

FIXTURE_SETUP(large)
{
	self->mock = mock_default(192);
	self->hbm = &self->mock.zones[HBM][MOCK_NORMAL];
}

FIXTURE_TEARDOWN(large)
{
	mock_end();
}

/* What @text means for the first CPU of @node. */
static const char *resolve(const struct mock *mock, const char *text, int node)
{
	static char result[MEMID_POLICY_TEXT_MAX];
	struct memid_list *ids = list_new_unmeasured();
	struct memid_policy policy;
	int err = !ids || policy_resolve_for(&policy, text, ids, node * mock->nr_cpus / MOCK_CLUSTERS, node) ||
		  memid_policy_format(&policy, result, sizeof(result));

	memid_list_free(ids);
	return err ? memid_last_error() : result;
}

TEST_F(large, a_parse_reads_no_more_for_more_cpus)
{
	struct memid_policy policy;

	for (int variant = 0; variant < 8; variant++) {
		self->mock.nr_cpus = variant & 1 ? 1536 : 192;
		self->mock.has_kmem = variant & 2;
		self->mock.has_hmat = variant & 4;
		mock_write(&self->mock);

		ASSERT_EQ(0, memid_policy_parse(&policy, "hbm,ddr,bandwidth,latency"));
		EXPECT_EQ(0, mock_counts.zoneinfos);
		EXPECT_LT(mock_counts.lookups, 9 * MOCK_NODES);
		EXPECT_LT(mock_counts.bytes, 2048 * MOCK_NODES);
		EXPECT_STREQ(self->mock.has_hmat ? "preferred:13,5" : "preferred:5", resolve(&self->mock, "hbm,ddr", 5));
	}
}

/* What the kernel sets aside differs between nodes of one size, and must not order them. */
TEST_F(large, capacity_ranks_by_the_size_that_the_list_shows)
{
	self->mock.zones[1][MOCK_NORMAL].managed -= GIB;
	self->mock.zones[6][MOCK_NORMAL].present++;
	mock_write(&self->mock);

	EXPECT_STREQ("preferred:3,11,6,0,1,2,4,5,7,8,9,10,12,13,14,15", resolve(&self->mock, "capacity", 3));
	EXPECT_EQ(1, mock_counts.zoneinfos);
}

TEST_F(large, the_list_has_every_node_from_one_pass)
{
	struct memid_list *ids;
	char cpus[32];

	self->mock.has_hmat = false;
	for (int node = 0; node < MOCK_NODES; node++)
		self->mock.zones[node][MOCK_NORMAL].free = (node + 1) * GIB / 2;
	mock_write(&self->mock);
	ids = memid_list_new();
	ASSERT_NE(NULL, ids);
	EXPECT_EQ(1, mock_counts.zoneinfos);
	ASSERT_EQ(MOCK_NODES, memid_list_count(ids));

	for (int node = 0; node < MOCK_NODES; node++) {
		const struct memid_info *info = memid_list_get(ids, node);
		struct node_memory memory;

		ASSERT_EQ(0, read_node_memory(node, &memory));
		EXPECT_EQ((node < MOCK_CLUSTERS ? 64 : 16) * GIB, info->size / page_size());
		EXPECT_EQ(memory.room + memory.parked, info->free / page_size());
		snprintf(cpus, sizeof(cpus), "%d-%d", node % MOCK_CLUSTERS * 24, node % MOCK_CLUSTERS * 24 + 23);
		EXPECT_STREQ(cpus, info->local_cpulist);
	}
	memid_list_free(ids);
}

TEST_F(large, a_node_between_clusters_has_the_cpus_of_each)
{
	struct memid_list *ids;

	mock_write(&self->mock);
	mock_path(SYSFS_NODES "/node%d/access1/initiators/node6/", HBM);
	mock_path(SYSFS_NODES "/node%d/access1/initiators/node0/", HBM);
	ids = memid_list_new();
	ASSERT_NE(NULL, ids);
	EXPECT_STREQ("0-23,144-191", memid_list_get(ids, HBM)->local_cpulist);
	memid_list_free(ids);
}

/* Without an HMAT only its size tells the HBM of a Xeon Max. In the guest, a balloon makes a large node look small. */
TEST_F(large, a_parse_sees_the_classes_that_the_list_shows)
{
	self->mock.has_hmat = false;
	*self->hbm = self->mock.zones[1][MOCK_NORMAL];
	for (int variant = 0; variant < 4; variant++) {
		struct memid_machine machine = { .cpu = MEMID_CPU_XEON_MAX, .is_guest = variant & 2 };
		struct memid_list *ids = calloc(1, sizeof(*ids));
		bool measures = variant & 1;

		self->hbm->ballooned = machine.is_guest ? 56 * GIB : 0;
		mock_write(&self->mock);
		ASSERT_EQ(0, list_add_nodes(ids, machine, measures));
		EXPECT_EQ(measures || machine.is_guest, mock_counts.zoneinfos);
		for (int node = 0; node < MOCK_NODES; node++)
			EXPECT_STREQ(node < MOCK_CLUSTERS || node == HBM ? "ddr" : "hbm", ids->entries[node].class_name);
		memid_list_free(ids);
	}
}

static void add_window(int index, const char *name, const char *value)
{
	FILE *file = fopen(mock_path("/sys/bus/cxl/devices/root0/decoder0.%d/%s", index, name), "w");

	if (!file || fputs(value, file) < 0 || fclose(file))
		abort();
}

/* Each node has three blocks of 2 GiB. The windows hold all those of node 9, two of node 10 and one of node 11. */
TEST_F(large, a_node_that_lies_mostly_in_cxl_windows_is_cxl)
{
	mock_write(&self->mock);
	for (int block = 0; block < 3 * MOCK_NODES; block++)
		mock_path(SYSFS_NODES "/node%d/memory%d/", block / 3, block);
	add_window(0, "start", "0xd80000000\n");
	add_window(0, "size", "0x200000000\n");
	add_window(1, "size", "0x10000000000\n");
	add_window(2, "start", "0x1000000000\n");
	add_window(2, "size", "0x100000000\n");
	EXPECT_STREQ("preferred:9,10", resolve(&self->mock, "cxl@all", 0));
}

static int populate(size_t pages)
{
	struct memid_policy policy = { .mode = PMBIND_BIND, .nr_ids = 1, .ids = { HBM } };
	char *addr = mmap(NULL, pages * page_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int code = ERRNO_OF(memid_bind(addr, pages * page_size(), &policy, PMBIND_F_POPULATE));

	munmap(addr, pages * page_size());
	return code;
}

TEST_F(large, a_bind_reads_no_zoneinfo_while_free_pages_or_cache_are_ample)
{
	for (int is_cache = 0; is_cache < 2; is_cache++) {
		self->hbm->free = is_cache ? 64 * MIB : 4 * GIB;
		self->hbm->cache = is_cache ? 4 * GIB : 0;
		mock_write(&self->mock);
		EXPECT_EQ(0, populate(66 * MIB));
		EXPECT_EQ(0, mock_counts.zoneinfos);
	}
}

TEST_F(large, a_bind_notices_at_once_that_root_has_raised_the_watermarks)
{
	self->hbm->free = 4 * GIB;
	mock_write(&self->mock);
	EXPECT_EQ(0, populate(1));

	self->mock.scale_factor = 1500;
	mock_write(&self->mock);
	EXPECT_EQ(ENOMEM, populate(1));
}

/* The pages that a first spend of a budget claims. */
static size_t first_claim(uint64_t kept_cache)
{
	struct budget budget = { .kept_cache = kept_cache };
	size_t pages = budget_spend(&budget, HBM, 1) > 0 ? budget.claim.pages : 0;

	budget_close(&budget);
	return pages;
}

TEST_F(large, a_claim_is_a_share_of_the_exact_room_however_full_the_node)
{
	struct node_memory memory;

	self->mock.min_free_kbytes = 1024;
	self->hbm->cache = GIB;
	for (uint64_t free = 0; free < 3 * GIB; free += GIB / 4) {
		self->hbm->free = free;
		mock_write(&self->mock);
		ASSERT_EQ(0, read_node_memory(HBM, &memory));
		EXPECT_EQ(min_size(64 * MIB, memory.room / CLAIM_SHARE), first_claim(0));
		EXPECT_EQ(min_size(64 * MIB, memory.above_high / CLAIM_SHARE), first_claim(GIB));
	}
}

TEST_F(large, without_any_one_of_its_files_the_estimate_gives_way_to_zoneinfo)
{
	static const char *const paths[] = {
		"/proc/buddyinfo", "/proc/sys/vm/min_free_kbytes", "/proc/sys/vm/watermark_scale_factor",
		"/proc/sys/vm/watermark_boost_factor", "/proc/sys/vm/lowmem_reserve_ratio",
		"/sys/devices/system/memory/block_size_bytes", "/sys/devices/system/node/node0/meminfo",
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		mock_write(&self->mock);
		ASSERT_TRUE(surely_has_room(0, GIB, 0));
		ASSERT_EQ(0, unlink(mock_path("%s", paths[i])));
		EXPECT_FALSE(surely_has_room(0, 1, 0))
			TH_LOG("without %s", paths[i]);
	}
	EXPECT_STREQ("preferred:8,0", resolve(&self->mock, "hbm,ddr", 0));
	EXPECT_EQ(1, mock_counts.zoneinfos);
}

/* Each of these makes one term of the reserve far larger than the slack in the others. */
static void raise_minimum(struct mock *mock)
{
	mock->min_free_kbytes = 4 << 20;
	mock->zones[HBM][MOCK_NORMAL] = (struct mock_zone){ .present = 4096 * GIB, .managed = 4096 * GIB, .free = 64 * GIB };
	mock->scale_factor = 1;
}

static void raise_scale(struct mock *mock)
{
	mock->scale_factor = 500;
}

static void raise_boost(struct mock *mock)
{
	mock->min_free_kbytes = 1024;
	mock->boost_factor = 1000000;
}

static void raise_protection(struct mock *mock)
{
	mock->zones[HBM][MOCK_MOVABLE] = mock->zones[HBM][MOCK_NORMAL];
	mock->ratios[MOCK_NORMAL] = 2;
}

static void plug_in_movable_memory(struct mock *mock)
{
	mock->zones[HBM][MOCK_NORMAL] = (struct mock_zone){};
	mock->zones[HBM][MOCK_MOVABLE] = (struct mock_zone){ .present = 16384 * GIB, .managed = 16384 * GIB, .free = 256 * GIB };
	mock->scale_factor = 1;
	mock->min_free_kbytes = 1 << 20;
}

static void inflate_balloon(struct mock *mock)
{
	mock->zones[HBM][MOCK_NORMAL] = (struct mock_zone){
		.present = 2048 * GIB, .managed = 2048 * GIB, .ballooned = 2032 * GIB, .free = 16 * GIB,
	};
}

static void dirty_the_cache(struct mock *mock)
{
	mock->zones[HBM][MOCK_NORMAL].free = 3 * GIB;
	mock->zones[HBM][MOCK_NORMAL].cache = 12 * GIB;
	mock->zones[HBM][MOCK_NORMAL].dirty = 8 * GIB;
}

TEST_F(large, the_estimate_never_passes_the_room_even_under_the_highest_boost)
{
	static void (*const changes[])(struct mock *) = {
		raise_minimum, raise_scale, raise_boost, raise_protection, plug_in_movable_memory, inflate_balloon,
		dirty_the_cache,
	};

	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		struct mock mock = mock_default(MOCK_CLUSTERS);
		struct node_memory memory;

		mock.is_boosted = true;
		changes[i](&mock);
		mock_write(&mock);
		EXPECT_TRUE(surely_has_room(HBM, GIB, 0))
			TH_LOG("change %zu", i);
		for (int node = 0; node < MOCK_NODES; node++) {
			ASSERT_EQ(0, read_node_memory(node, &memory));
			EXPECT_FALSE(surely_has_room(node, memory.room + 1, 0))
				TH_LOG("change %zu, node %d", i, node);
			EXPECT_FALSE(surely_has_room(node, memory.above_high + 1, ALL_CACHE));
		}
	}
}

TEST_HARNESS_MAIN
