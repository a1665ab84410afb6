// SPDX-License-Identifier: GPL-2.0
/* memid_move() on xeon-max. CPU 0 has DDR on node 0 and HBM on node 2, and CPU 1 has nodes 1 and 3. */
#include <numaif.h>

#include "harness.h"
#include "outside.h"

#define LEN (8 * MIB)

FIXTURE(sockets) {
	struct memid_move_report report;
};

LIBRARY_PATHS(sockets);

FIXTURE_SETUP(sockets)
{
	if (!exists("/sys/devices/system/node/node1/cpu1"))
		SKIP(return, "needs two sockets");
	use_path(variant->path);
}

FIXTURE_TEARDOWN(sockets)
{
}

static bool run_on_second_cpu(struct subject *self)
{
	run_on(1);
	return true;
}

TEST_F(sockets, a_class_is_that_of_the_targets_cpus_and_not_the_callers)
{
	struct subject subject = start_subject(0, LEN, MADV_NORMAL);

	ASSERT_TRUE(tell(&subject, run_on_second_cpu));
	run_on(0);
	EXPECT_EQ(0, move_pid(subject.pid, "hbm,ddr", NULL, NULL));
	EXPECT_EQ(LEN, bytes_of(&subject, 3));
}

/* As two threads would leave it that share one block between them. */
static bool touch_from_both_sockets(struct subject *self)
{
	self->addr = map(self->len, MADV_NOHUGEPAGE);
	set_node(self->addr, self->len, 0);
	fill(self->addr, 3 * MIB);
	set_node(self->addr, self->len, 1);
	fill(self->addr, self->len);
	return true;
}

TEST_F(sockets, pages_stay_on_their_socket_where_the_target_may_run_on_both)
{
	struct memid_move_options limited = { .flags = MEMID_MOVE_LIMIT, .limit = MIB / 2 };
	struct subject subject = start_subject(0, LEN, MADV_NORMAL);
	unsigned long hbm = 1 << 2 | 1 << 3, ddr = 1 << 0 | 1 << 1;

	/* Earlier programs may have left the C library on the HBM, where it would count towards the limit. */
	ASSERT_EQ(0, migrate_pages(subject.pid, MASK_BITS, &hbm, &ddr));
	ASSERT_TRUE(tell(&subject, touch_from_both_sockets));
	EXPECT_EQ(0, move_pid(subject.pid, "hbm,ddr", NULL, NULL));
	EXPECT_EQ(3 * MIB, bytes_of(&subject, 2));
	EXPECT_EQ(5 * MIB, bytes_of(&subject, 3));

	/* The limit is for the class, on all sockets together. */
	EXPECT_EQ(0, move_pid(subject.pid, "hbm,ddr", &limited, NULL));
	EXPECT_EQ(3 * MIB, bytes_of(&subject, 0));
	EXPECT_EQ(5 * MIB, bytes_of(&subject, 1));
	EXPECT_TRUE(tell(&subject, is_intact));
}

TEST_F(sockets, an_interleave_over_both_comes_to_rest)
{
	struct subject subject = start_subject(0, LEN, MADV_NORMAL);

	EXPECT_EQ(0, move_pid(subject.pid, "interleave:hbm@all", NULL, NULL));
	EXPECT_EQ(LEN / 2, bytes_of(&subject, 2));
	EXPECT_EQ(LEN / 2, bytes_of(&subject, 3));
	EXPECT_EQ(0, move_pid(subject.pid, "interleave:hbm@all", NULL, &self->report));
	EXPECT_LT(self->report.moved, MIB / 4);
}

static bool touch_both_hbms(struct subject *self)
{
	self->addr = map(self->len, MADV_NOHUGEPAGE);
	set_node(self->addr, self->len / 2, 2);
	set_node(self->addr + self->len / 2, self->len / 2, 3);
	fill(self->addr, self->len);
	return true;
}

/* The lists are of the nodes 0, 1, 2 and of 1, 0, 3. */
TEST_F(sockets, interleaves_that_share_ids_keep_their_own_stripes_and_come_to_rest)
{
	struct subject subject = start_subject(0, 6 * HUGE_PAGE, MADV_NORMAL);

	ASSERT_TRUE(tell(&subject, touch_both_hbms));
	EXPECT_EQ(0, move_pid(subject.pid, "interleave:ddr@all,hbm", NULL, NULL));
	EXPECT_EQ(HUGE_PAGE, bytes_of(&subject, 2));
	EXPECT_EQ(HUGE_PAGE, bytes_of(&subject, 3));
	EXPECT_EQ(2 * HUGE_PAGE, bytes_of(&subject, 0));
	EXPECT_EQ(0, move_pid(subject.pid, "interleave:ddr@all,hbm", NULL, &self->report));
	EXPECT_LT(self->report.moved, MIB / 4);
}

TEST_HARNESS_MAIN
