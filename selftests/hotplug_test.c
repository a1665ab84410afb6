// SPDX-License-Identifier: GPL-2.0
/* An id whose memory goes offline and comes back, on machines/hotplug. */
#include "harness.h"
#include "paths.h"

#define LEN		(8 * MIB)
#define DIMM_NODE	1
#define BLOCK		(128 * MIB)
#define FIRST_BLOCK	32	/* the DIMM begins at 4 GiB */

static int set_block(int index, const char *state)
{
	return try_write(state, "/sys/devices/system/node/node1/memory%d/state", FIRST_BLOCK + index);
}

FIXTURE(hotplug) {};

FIXTURE_SETUP(hotplug)
{
	set_module(false);
	use_path(LIBRARY);
	if (!exists(ID_DIR, 1) || exists(ID_DIR, 2) || node_levels(DIMM_NODE).present != 4 * BLOCK)
		SKIP(return, "needs the hotplug machine");
}

FIXTURE_TEARDOWN(hotplug)
{
	set_node_online(DIMM_NODE, true);
}

TEST_F(hotplug, udev_hears_of_each_change_of_size)
{
	int socket = listen_to_uevents();

	ASSERT_EQ(0, set_block(1, "offline"));
	EXPECT_STREQ("change memoryid1", uevents(socket, "memoryids"));
	EXPECT_EQ(3 * BLOCK, number_in(1, "size"));
	EXPECT_STREQ("0x100000000-0x107ffffff\n0x110000000-0x11fffffff",
		     read_text(ID_DIR "/ranges", 1));

	set_node_online(DIMM_NODE, false);
	EXPECT_STREQ("change memoryid1, change memoryid1, remove memoryid1",
		     uevents(socket, "memoryids"));

	ASSERT_EQ(0, set_block(2, "online_movable"));
	EXPECT_STREQ("add memoryid1", uevents(socket, "memoryids"));
	EXPECT_EQ(BLOCK, number_in(1, "size"));
}

TEST_F(hotplug, the_library_notices_without_a_restart)
{
	struct memid_policy policy;

	EXPECT_EQ(0, memid_policy_parse(&policy, "bind:ddr@1"));
	ASSERT_TRUE(set_node_online(DIMM_NODE, false));
	EXPECT_EQ(ENODEV, ERRNO_OF(memid_policy_parse(&policy, "bind:ddr@1")));
	ASSERT_TRUE(set_node_online(DIMM_NODE, true));
	EXPECT_EQ(0, memid_policy_parse(&policy, "bind:ddr@1"));
	EXPECT_EQ(1, policy.ids[0]);
}

TEST_F(hotplug, a_declared_range_leaves_and_returns_like_any_id)
{
	char *addr = map_on(0, LEN, MADV_NOHUGEPAGE);
	struct frames block = { PAGES((FIRST_BLOCK + 1) * BLOCK), PAGES((FIRST_BLOCK + 2) * BLOCK) };

	write_text("0x108000000-0x10fffffff hbm", IDS_DIR "/declare");
	ASSERT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(2)));
	ASSERT_EQ(LEN, bytes_in(addr, LEN, block));

	ASSERT_EQ(0, set_block(1, "offline"));
	EXPECT_FALSE(exists(ID_DIR, 2));
	EXPECT_STREQ("whole-node", read_text(ID_DIR "/source", 1));

	ASSERT_EQ(0, set_block(1, "online_movable"));
	EXPECT_STREQ("hbm", read_text(ID_DIR "/class", 2));
	EXPECT_EQ(3 * BLOCK, number_in(1, "size"));
	EXPECT_EQ(0, bind_list(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, NULL, LIST(2)));
	EXPECT_EQ(LEN, bytes_in(addr, LEN, block));
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_F(hotplug, an_id_leaves_and_returns_with_its_number)
{
	static const uint64_t dimm_first[] = { 1, 0 };
	char *addr, *later;

	/* 6.1 miscounts the huge pages that it moves for offlining, and warns of that. */
	addr = map_on(0, LEN, MADV_NOHUGEPAGE);
	later = map(LEN, MADV_NORMAL);
	ASSERT_EQ(0, bind_ids(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, dimm_first, 2));
	ASSERT_EQ(LEN, bytes_on(addr, LEN, DIMM_NODE));

	ASSERT_TRUE(set_node_online(DIMM_NODE, false));
	EXPECT_FALSE(exists(ID_DIR, 1));
	EXPECT_EQ(ENOENT, call(MEMORYIDS_IOC_NEXT_ID, &(struct memoryids_id_args){ sizeof(struct memoryids_id_args), .id = 1 }));
	EXPECT_TRUE(intact(addr, LEN));
	EXPECT_EQ(ENODEV, bind_ids(later, LEN, PMBIND_BIND, PMBIND_F_POPULATE, dimm_first, 1));
	EXPECT_EQ(0, bind_ids(later, LEN, PMBIND_BIND, PMBIND_F_POPULATE, dimm_first, 2));
	EXPECT_EQ(LEN, bytes_on(later, LEN, 0));

	ASSERT_TRUE(set_node_online(DIMM_NODE, true));
	EXPECT_EQ(DIMM_NODE, node_of_id(1));
	EXPECT_EQ(512 * MIB, field(read_text(ID_DIR "/size", 1), ""));
	EXPECT_EQ(0, bind_ids(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, dimm_first, 2));
	EXPECT_EQ(LEN, bytes_on(addr, LEN, DIMM_NODE));
	EXPECT_TRUE(intact(addr, LEN));
}

TEST_HARNESS_MAIN
