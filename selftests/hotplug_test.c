// SPDX-License-Identifier: GPL-2.0
/* An id whose memory goes offline and comes back, on machines/hotplug. */
#include "harness.h"
#include "paths.h"

#define LEN		(8 * MIB)
#define DIMM_NODE	1

TEST(an_id_leaves_and_returns_with_its_number)
{
	static const uint64_t dimm_first[] = { 1, 0 };
	char *addr, *later;

	use_path(LIBRARY);
	if (!exists(ID_DIR, 1) || exists(ID_DIR, 2) || node_levels(DIMM_NODE).present != 512 * MIB)
		SKIP(return, "needs the hotplug machine");

	/* 6.1 miscounts the huge pages that it moves for offlining, and warns of that. */
	addr = map_on(0, LEN, MADV_NOHUGEPAGE);
	later = map(LEN, MADV_NORMAL);
	ASSERT_EQ(0, bind_ids(addr, LEN, PMBIND_BIND, PMBIND_F_MOVE, dimm_first, 2));
	ASSERT_EQ(LEN, bytes_on(addr, LEN, DIMM_NODE));

	ASSERT_TRUE(set_node_online(DIMM_NODE, false));
	EXPECT_FALSE(exists(ID_DIR, 1));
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
