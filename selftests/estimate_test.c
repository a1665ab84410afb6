// SPDX-License-Identifier: GPL-2.0
/* The library's lower bound on the room against the kernel's watermarks, on machines/hotplug. Its node 1 is movable. */
#include "../lib/os/estimate.h"
#include "harness.h"
#include "kernel.h"

#define VM		"/proc/sys/vm/"
#define DIMM_NODE	1
#define DIMM_BLOCK	"/sys/devices/system/node/node1/memory33/state"

FIXTURE(estimate) {};

FIXTURE_SETUP(estimate)
{
	if (!exists(DIMM_BLOCK) || is_four_tiers())
		SKIP(return, "needs the hotplug machine");
}

/* A high minimum of root's would make each later hotplug warn. Enabling huge pages brings back the kernel's own. */
FIXTURE_TEARDOWN(estimate)
{
	write_text("10", VM "watermark_scale_factor");
	write_text("1024", VM "min_free_kbytes");
	try_write("online_movable", DIMM_BLOCK);
	write_text("always", THP "/enabled");
}

/* The bound must also be of some use, or it would hold trivially. */
static void check(struct __test_metadata *_metadata)
{
	for (int node = 0; node <= DIMM_NODE; node++) {
		int64_t spare = node_levels(node).spare;

		EXPECT_FALSE(surely_has_room(node, PAGES(spare) + 1, ALL_CACHE))
			TH_LOG("node %d has %ld MiB to spare", node, (long)(spare / MIB));
		EXPECT_TRUE(surely_has_room(node, PAGES(8 * MIB), ALL_CACHE))
			TH_LOG("node %d has %ld MiB to spare", node, (long)(spare / MIB));
	}
}

TEST_F(estimate, follows_the_minimum)
{
	write_text("1024", VM "min_free_kbytes");
	check(_metadata);
	write_text("65536", VM "min_free_kbytes");
	check(_metadata);
}

TEST_F(estimate, follows_the_scale_factor)
{
	write_text("1024", VM "min_free_kbytes");
	write_text("1000", VM "watermark_scale_factor");
	check(_metadata);
}

/* Hotplug sets the minimum anew, and spaces the watermarks of a movable zone by that. */
TEST_F(estimate, follows_hotplug)
{
	write_text("1024", VM "min_free_kbytes");
	write_text("offline", DIMM_BLOCK);
	check(_metadata);
	write_text("online_movable", DIMM_BLOCK);
	check(_metadata);
}

TEST_HARNESS_MAIN
