// SPDX-License-Identifier: GPL-2.0
/* Where a growable buffer's memory lies. host/buf_test.c covers the rest of it. */
#include <sys/time.h>

#include "harness.h"
#include "paths.h"

FIXTURE(buf) {
	struct memid_policy hbm;
	struct memid_buf *buf;
};

LIBRARY_PATHS(buf);

FIXTURE_SETUP(buf)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
	ASSERT_EQ(0, memid_policy_parse(&self->hbm, "bind:hbm"));
	self->buf = memid_buf_new(&self->hbm, 64);
	ASSERT_NE(NULL, self->buf);
}

FIXTURE_TEARDOWN(buf)
{
	memid_buf_free(self->buf);
}

#define DATA ((char *)memid_buf_data(self->buf))

TEST_F(buf, doubles_from_4_kib_to_64_mib_wholly_in_hbm)
{
	struct memid_policy found;

	for (size_t size = 4096; size <= 64 * MIB; size *= 2) {
		ASSERT_EQ(0, memid_buf_resize(self->buf, size));
		/* Before the first touch, so that it is the buffer that has placed them. */
		EXPECT_EQ(size, bytes_on(DATA, size, HBM_NODE));
		EXPECT_TRUE(size == 4096 || intact(DATA, size / 2));
		fill(DATA, size);

		if (variant->path == LIBRARY) {
			ASSERT_EQ(0, memid_get_binding(DATA, &found, NULL, NULL));
			EXPECT_EQ(0, memcmp(&self->hbm, &found, sizeof(found)));
		}
	}
}

TEST_F(buf, outgrowing_the_list_is_enomem_with_the_buffer_intact)
{
	/* The first grows within its reservation, and the second would have to move. */
	static const size_t sizes[] = { 400 * MIB, 600 * MIB };
	size_t size = 32 * MIB;
	char *data;

	ASSERT_EQ(0, memid_buf_resize(self->buf, size));
	data = DATA;
	fill(data, size);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_resize(self->buf, sizes[i])));
		EXPECT_EQ(data, DATA);
		EXPECT_EQ(size, memid_buf_size(self->buf));
		EXPECT_EQ(size, memid_buf_capacity(self->buf));
		EXPECT_TRUE(intact(data, size));
		EXPECT_GT(node_levels(HBM_NODE).spare, (int64_t)(128 * MIB));
	}

	ASSERT_EQ(0, memid_buf_resize(self->buf, 2 * size));
	EXPECT_EQ(2 * size, bytes_on(DATA, 2 * size, HBM_NODE));
}

TEST_F(buf, outgrowing_the_list_is_enomem_under_mlockall_too)
{
	ASSERT_EQ(0, mlockall(MCL_FUTURE));
	ASSERT_EQ(0, memid_buf_resize(self->buf, MIB));
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_resize(self->buf, 400 * MIB)));
	ASSERT_EQ(0, memid_buf_resize(self->buf, 32 * MIB));
	EXPECT_EQ(32 * MIB, bytes_on(DATA, 32 * MIB, HBM_NODE));
	EXPECT_LE(32 * 1024, field(read_text("/proc/self/status"), "VmLck:"));
}

static void ignore_signal(int number) {}

TEST_F(buf, grows_through_signals)
{
	struct sigaction action = { .sa_handler = ignore_signal };
	struct itimerval often = { { 0, 2000 }, { 0, 2000 } }, never = {};

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	EXPECT_EQ(0, memid_buf_resize(self->buf, 128 * MIB));
	setitimer(ITIMER_REAL, &never, NULL);
	EXPECT_EQ(128 * MIB, bytes_on(DATA, 128 * MIB, HBM_NODE));
}

TEST_F(buf, moves_without_room_for_two_copies)
{
	uint64_t frame;
	char *before;

	ASSERT_EQ(0, memid_buf_resize(self->buf, 9 * MIB));
	ASSERT_EQ(0, memid_buf_resize(self->buf, 140 * MIB));
	before = DATA;
	fill(DATA, 140 * MIB);
	frame = frame_of(DATA);

	ASSERT_EQ(0, memid_buf_resize(self->buf, 190 * MIB));
	ASSERT_NE(before, DATA);
	EXPECT_EQ(frame, frame_of(DATA));
	EXPECT_EQ(190 * MIB, bytes_on(DATA, 190 * MIB, HBM_NODE));
	EXPECT_TRUE(intact(DATA, 140 * MIB));
}

TEST_F(buf, spills_down_its_list)
{
	struct memid_policy policy = policy_of(PMBIND_BIND, LIST(HBM_NODE, BIG_NODE));

	ASSERT_EQ(0, memid_buf_rebind(self->buf, &policy, 0));
	ASSERT_EQ(0, memid_buf_resize(self->buf, 280 * MIB));
	EXPECT_TRUE(lies_in_order(DATA, 280 * MIB, LIST(HBM_NODE, BIG_NODE)));
	EXPECT_GT(bytes_on(DATA, 280 * MIB, HBM_NODE), 190 * MIB);
}

TEST_F(buf, rebind_moves_the_contents_and_steers_growth)
{
	struct memid_policy policy = policy_of(PMBIND_BIND, LIST(BIG_NODE));

	ASSERT_EQ(0, memid_buf_resize(self->buf, MIB));
	fill(DATA, MIB);
	ASSERT_EQ(0, memid_buf_rebind(self->buf, &policy, PMBIND_F_MOVE));
	EXPECT_EQ(MIB, bytes_on(DATA, MIB, BIG_NODE));

	policy.ids[0] = 99;
	EXPECT_EQ(ENODEV, ERRNO_OF(memid_buf_rebind(self->buf, &policy, PMBIND_F_MOVE)));

	ASSERT_EQ(0, memid_buf_resize(self->buf, 32 * MIB));
	EXPECT_EQ(32 * MIB, bytes_on(DATA, 32 * MIB, BIG_NODE));
	EXPECT_TRUE(intact(DATA, MIB));
}

TEST_F(buf, a_lazy_policy_leaves_pages_to_their_faults)
{
	self->hbm.flags = MEMID_POLICY_LAZY;
	ASSERT_EQ(0, memid_buf_rebind(self->buf, &self->hbm, 0));
	ASSERT_EQ(0, memid_buf_resize(self->buf, 8 * MIB));
	EXPECT_EQ(0, bytes_present(DATA, 8 * MIB));
	fill(DATA, 8 * MIB);
	EXPECT_EQ(8 * MIB, bytes_on(DATA, 8 * MIB, HBM_NODE));
}

TEST_HARNESS_MAIN
