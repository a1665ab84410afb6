// SPDX-License-Identifier: GPL-2.0
/* Blocks, and the realloc that keeps their alignment. */
#include <memoryids.h>
#include <numaif.h>

#include "alloc_checks.h"

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

TEST(every_growth_keeps_prefix_and_alignment)
{
	for (size_t align = 1; align <= 4 * MIB; align *= 4) {
		char *block = memid_block_alloc(NULL, 1, 8, align);

		for (size_t size = 8, next; size < 2 * MIB; size = next) {
			next = size + 8 + size / 32 * 8;
			fill(block, size);
			block = memid_block_realloc(block, next / 8, 8, 0);
			ASSERT_NE(NULL, block);
			ASSERT_EQ(0, (uintptr_t)block % align);
			ASSERT_TRUE(intact(block, size));
		}
		EXPECT_EQ(0, memid_block_free(block));
	}
}

TEST(a_stricter_alignment_holds_whether_it_grows_or_shrinks)
{
	static const size_t sizes[] = { 0, 24, 1000, 5000, 300000 };
	static const size_t aligns[] = { 64, 2048, 4096, 65536, 64 * MIB };

	for (size_t i = 0; i < 125; i++) {
		size_t from = sizes[i % 5], to = sizes[i / 5 % 5], align = aligns[i / 25];
		/* A neighbour, so that the block does not start its page by luck. */
		char *other = memid_block_alloc(NULL, 1, from, 8);
		char *block = memid_block_alloc(NULL, 1, from, 8);

		fill(block, from);
		block = memid_block_realloc(block, 1, to, align);
		ASSERT_NE(NULL, block);
		EXPECT_EQ(0, (uintptr_t)block % align);
		EXPECT_TRUE(intact(block, smaller(from, to)));
		fill(block, to);

		/* A laxer one does not undo it. */
		block = memid_block_realloc(block, 17, to + 8, 8);
		EXPECT_EQ(0, (uintptr_t)block % align);
		EXPECT_TRUE(intact(block, to));
		EXPECT_EQ(0, memid_block_free(block) | memid_block_free(other));
	}
}

TEST(the_policy_follows_a_block_from_small_to_large_and_back)
{
	static const size_t sizes[] = { 100, 5000, 8 * MIB, 100 };
	struct memid_policy policy;
	char *block;

	ASSERT_EQ(0, memid_policy_parse(&policy, "ddr"));
	policy.flags = MEMID_POLICY_LAZY;
	block = memid_block_alloc(&policy, 1, 1, 0);

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		block = memid_block_realloc(block, 1, sizes[i], 0);
		ASSERT_NE(NULL, block);
		EXPECT_LE(bytes_present(block, sizes[i]), HUGE_PAGE);
		/* A container may deny node policies, and then preferred goes without. */
		if (!mbind(NULL, 0, MPOL_DEFAULT, NULL, 0, 0))
			EXPECT_NE(MPOL_DEFAULT, node_policy_of(block));
	}
	memid_block_free(block);
}

TEST(shrinking_by_half_returns_the_pages)
{
	char *block = memid_block_alloc(NULL, 8, MIB, 0);

	ASSERT_EQ(block, memid_block_realloc(block, 4, MIB, 0));
	EXPECT_EQ(4 * MIB, bytes_present(block, 8 * MIB));
	memid_block_free(block);
}

TEST(a_failure_leaves_the_old_block_valid)
{
	for (size_t size = 40; size < 8 * MIB; size *= 200) {
		char *block = memid_block_alloc(NULL, 1, size, 0);

		fill(block, size);
		/* The first product wraps to 8. */
		EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_block_realloc(block, SIZE_MAX / 8 + 2, 8, 0)));
		EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_block_realloc(block, SIZE_MAX, 1, 0)));
		EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_block_realloc(block, SIZE_MAX / 8, 1, MIB)));
		EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_block_realloc(block, 1, 8, SIZE_MAX / 8 + 1)));
		EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_block_realloc(block, 1, 8, 48)));
		EXPECT_TRUE(intact(block, size));

		block = memid_block_realloc(block, 2, size, 0);
		ASSERT_NE(NULL, block);
		EXPECT_TRUE(intact(block, size));
		EXPECT_EQ(0, memid_block_free(block));
	}
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_block_alloc(NULL, SIZE_MAX / 8 + 2, 8, 0)));
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_block_alloc(NULL, 1, 8, 3)));
}

TEST(empty_blocks_are_distinct_and_alive)
{
	char *a = memid_block_alloc(NULL, 0, 8, 0), *b = memid_block_realloc(NULL, 8, 8, 0);

	b = memid_block_realloc(b, 8, 0, 0);
	ASSERT_NE(NULL, a);
	ASSERT_NE(NULL, b);
	EXPECT_NE(a, b);
	EXPECT_EQ(0, memid_block_free(a) | memid_block_free(b) | memid_block_free(NULL));
}

TEST(what_is_no_block_is_refused)
{
	char *block = memid_block_alloc(NULL, 1, 64, 0), local;

	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_block_realloc(&local, 1, 1, 0)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_block_free(block + 16)));
	EXPECT_EQ(0, memid_block_free(block));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_block_free(block)));
	EXPECT_NE(NULL, strstr(memid_last_error(), "not a live block"));
}

TEST(each_of_many_blocks_is_found)
{
	static size_t *blocks[20000];

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		blocks[i] = memid_block_alloc(NULL, 1, sizeof(i), 0);
		*blocks[i] = i;
	}
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		blocks[i] = memid_block_realloc(blocks[i], 9, sizeof(i), 0);
		ASSERT_NE(NULL, blocks[i]);
		ASSERT_EQ(i, *blocks[i]);
		ASSERT_EQ(0, memid_block_free(blocks[i]));
	}
}

TEST_HARNESS_MAIN
