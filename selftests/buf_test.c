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

static int node_at(const void *addr)
{
	return node_of((const char *)addr - (uintptr_t)addr % PAGE);
}

TEST_F(buf, rebinding_a_small_one_leaves_its_neighbours_in_hbm)
{
	struct memid_policy policy = policy_of(PMBIND_BIND, LIST(BIG_NODE));
	struct memid_buf *others[2];
	char *shared;

	for (int i = 0; i < 2; i++) {
		others[i] = memid_buf_new(&self->hbm, 64);
		ASSERT_EQ(0, memid_buf_append(others[i], "near", 5));
	}
	shared = memid_buf_data(others[0]);
	ASSERT_EQ(0, memid_buf_append(self->buf, "far", 4));
	ASSERT_EQ((uintptr_t)shared / PAGE, (uintptr_t)DATA / PAGE);

	ASSERT_EQ(0, memid_buf_rebind(self->buf, &policy, PMBIND_F_MOVE | PMBIND_F_STRICT));
	EXPECT_EQ(BIG_NODE, node_at(DATA));
	EXPECT_STREQ("far", DATA);

	/* Without a flag it stays until it grows. */
	ASSERT_EQ(0, memid_buf_rebind(others[1], &policy, 0));
	EXPECT_EQ(HBM_NODE, node_at(memid_buf_data(others[1])));
	ASSERT_EQ(0, memid_buf_resize(others[1], 200));
	EXPECT_EQ(BIG_NODE, node_at(memid_buf_data(others[1])));

	EXPECT_EQ(shared, memid_buf_data(others[0]));
	EXPECT_EQ(HBM_NODE, node_at(shared));
	EXPECT_STREQ("near", shared);

	/* Nor does the slot that it left go to a buffer of the new policy. */
	others[1] = memid_buf_new(&policy, 64);
	ASSERT_EQ(0, memid_buf_resize(others[1], 4));
	EXPECT_EQ(BIG_NODE, node_at(memid_buf_data(others[1])));
}

TEST_F(buf, shrink_to_fit_makes_room_for_another)
{
	struct memid_buf *other = memid_buf_new(&self->hbm, 64);

	ASSERT_EQ(0, memid_buf_resize(self->buf, 130 * MIB));
	ASSERT_EQ(0, memid_buf_resize(self->buf, MIB));
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_resize(other, 130 * MIB)));
	ASSERT_EQ(0, memid_buf_shrink_to_fit(self->buf));
	ASSERT_EQ(0, memid_buf_resize(other, 130 * MIB));
	EXPECT_EQ(130 * MIB, bytes_on(memid_buf_data(other), 130 * MIB, HBM_NODE));
	memid_buf_free(other);
}

TEST_F(buf, a_block_grows_from_140_to_200_mib_in_hbm_and_then_fails_cleanly)
{
	char *block = memid_block_alloc(&self->hbm, 1, 64, 64), *before;
	uint64_t frame;

	ASSERT_NE(NULL, block);
	EXPECT_EQ(HBM_NODE, node_at(block));
	block = memid_block_realloc(block, 9, MIB, 0);
	before = memid_block_realloc(block, 140, MIB, 0);
	ASSERT_NE(NULL, before);
	fill(before, MIB);
	frame = frame_of(before);

	block = memid_block_realloc(before, 200, MIB, 0);
	ASSERT_NE(NULL, block);
	EXPECT_NE(before, block);
	EXPECT_EQ(frame, frame_of(block));

	EXPECT_EQ(NULL, memid_block_realloc(block, 300, MIB, 1024 * MIB));
	EXPECT_EQ(ENOMEM, errno);
	EXPECT_EQ(200 * MIB, bytes_on(block, 200 * MIB, HBM_NODE));
	EXPECT_TRUE(intact(block, MIB));
	EXPECT_EQ(0, memid_block_free(block));
}

TEST_HARNESS_MAIN
