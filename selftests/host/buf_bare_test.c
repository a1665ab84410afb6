// SPDX-License-Identifier: GPL-2.0
/* What buffers and blocks cost: copies, faults, system calls, memory and mappings. */
#include <malloc.h>
#include <memoryids.h>

#include "../harness.h"
#include "alloc_costs.h"

/* The linker sends the library's copies here. Those out of @watched are counted. */
static struct {
	const char *addr;
	size_t len;
	size_t copied;
} watched;

void *real_memmove(void *to, const void *from, size_t len) __asm__("__real_memmove");
void *counted_memmove(void *to, const void *from, size_t len) __asm__("__wrap_memmove");
void *counted_memcpy(void *to, const void *from, size_t len) __asm__("__wrap_memcpy");

void *counted_memmove(void *to, const void *from, size_t len)
{
	if ((uintptr_t)from - (uintptr_t)watched.addr < watched.len)
		watched.copied += len;
	return real_memmove(to, from, len);
}

void *counted_memcpy(void *to, const void *from, size_t len)
{
	return counted_memmove(to, from, len);
}

static void watch(const void *addr, size_t len)
{
	watched.addr = addr;
	watched.len = len;
}

#define MANY 100000

static struct memid_buf *bufs[MANY];

FIXTURE(cost) {
	struct memid_policy policy;
};

FIXTURE_VARIANT(cost) {
	const char *policy;
};

FIXTURE_VARIANT_ADD(cost, unbound) { "unbound" };
FIXTURE_VARIANT_ADD(cost, preferred) { "ddr" };

FIXTURE_SETUP(cost)
{
	ASSERT_EQ(0, memid_policy_parse(&self->policy, variant->policy));
	/* Huge pages would blur counts of faults and bytes. */
	ASSERT_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
}

FIXTURE_TEARDOWN(cost) {}

TEST_F(cost, doubling_copies_no_byte_and_faults_each_page_once)
{
	struct memid_buf *buf = memid_buf_new(&self->policy, 64);
	struct costs before = costs_now();
	int moves = 0;

	for (size_t size = PAGE; size <= 32 * MIB; size *= 2) {
		ASSERT_EQ(0, memid_buf_resize(buf, size));
		moves += watched.addr && watched.addr != memid_buf_data(buf);
		watch(memid_buf_data(buf), size);
		EXPECT_TRUE(size == PAGE || intact(watched.addr, size / 2));
		fill(memid_buf_data(buf), size);
	}
	EXPECT_GE(moves, 2);
	EXPECT_EQ(0, watched.copied);
	EXPECT_LT(costs_since(before).faults, PAGES(32 * MIB) + 100);

	/* A copy would have been seen: shrinking into shared pages makes one. */
	ASSERT_EQ(0, memid_buf_resize(buf, 256));
	ASSERT_EQ(0, memid_buf_shrink_to_fit(buf));
	EXPECT_EQ(256, watched.copied);
}

TEST_F(cost, a_large_block_is_not_copied_to_grow_or_to_realign)
{
	char *block = memid_block_alloc(&self->policy, MIB, 1, 64);
	size_t align;

	ASSERT_NE(NULL, block);
	fill(block, MIB);
	watch(block, MIB);
	block = memid_block_realloc(block, 20, MIB, 0);
	ASSERT_NE(NULL, block);
	EXPECT_NE(watched.addr, block);

	/* Twice the alignment that it happens to have. */
	align = (size_t)2 << __builtin_ctzl((uintptr_t)block);
	watch(block, 20 * MIB);
	block = memid_block_realloc(block, 1, MIB, align);
	ASSERT_NE(NULL, block);
	EXPECT_EQ(0, (uintptr_t)block % align);
	EXPECT_TRUE(intact(block, MIB));
	EXPECT_EQ(0, watched.copied);
}

TEST_F(cost, a_hundred_thousand_tiny_buffers_share_pages)
{
	size_t memory = anonymous_bytes();

	limit_address_space(8 * GIB);
	for (size_t i = 0; i < MANY; i++) {
		bufs[i] = memid_buf_new(&self->policy, 64);
		ASSERT_NE(NULL, bufs[i]);
		for (size_t j = 0; j <= i % 24; j++)
			ASSERT_EQ(0, memid_buf_append(bufs[i], &i, sizeof(i)));
	}
	EXPECT_LT(anonymous_bytes(), 64 * MIB);
	EXPECT_LT(count_mappings(), 200);

	for (size_t i = 0; i < MANY; i++) {
		const size_t *words = memid_buf_data(bufs[i]);

		ASSERT_EQ(0, (uintptr_t)words % 64);
		for (size_t j = 0; j <= i % 24; j++)
			ASSERT_EQ(i, words[j]);
		memid_buf_free(bufs[i]);
	}

	/* What remains is malloc()'s. */
	malloc_trim(0);
	EXPECT_LT(anonymous_bytes(), memory + 3 * MIB);
}

TEST_F(cost, more_buffers_of_a_page_than_there_can_be_mappings)
{
	self->policy.flags = MEMID_POLICY_LAZY;
	limit_address_space(8 * GIB);
	for (size_t i = 0; i < 70000; i++) {
		bufs[i] = memid_buf_new(&self->policy, 0);
		ASSERT_EQ(0, memid_buf_resize(bufs[i], 4096));
	}
	EXPECT_LT(count_mappings(), 600);
}

TEST_F(cost, making_and_freeing_a_tiny_buffer_again_needs_no_kernel)
{
	struct costs before = {};

	start_counting();
	for (int round = 0; round < 1000; round++) {
		struct memid_buf *buf = memid_buf_new(&self->policy, 0);

		for (int i = 0; i < 100; i++)
			ASSERT_EQ(0, memid_buf_append(buf, &i, sizeof(i)));
		memid_buf_free(buf);
		if (!round)
			before = costs_now();
	}
	EXPECT_GT(before.calls, 0);
	EXPECT_EQ(0, costs_since(before).calls);
}

TEST_F(cost, policies_that_are_no_longer_used_hold_no_memory)
{
	size_t before = address_space();
	struct memid_policy policy;

	ASSERT_EQ(0, memid_policy_parse(&policy, "capacity"));
	for (policy.nr_ids = 1; policy.nr_ids <= 64; policy.nr_ids++) {
		policy.ids[policy.nr_ids - 1] = policy.ids[0];
		ASSERT_EQ(0, memid_block_free(memid_block_alloc(&policy, 1, 1, 0)));
	}
	EXPECT_LT(address_space(), before + 8 * MIB);
}

TEST_F(cost, a_buffer_leaves_a_limited_address_space_to_others)
{
	struct memid_buf *buf = memid_buf_new(&self->policy, 0);
	size_t before = address_space();

	limit_address_space(before + 256 * MIB);
	ASSERT_EQ(0, memid_buf_resize(buf, 8 * MIB));
	EXPECT_LT(address_space(), before + 16 * MIB);
	fill(memid_buf_data(buf), 8 * MIB);
	EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_resize(buf, 256 * MIB)));
	EXPECT_TRUE(intact(memid_buf_data(buf), 8 * MIB));
}

TEST_F(cost, five_gib_do_not_wrap)
{
	struct memid_buf *buf;
	char *block;

	self->policy.flags = MEMID_POLICY_LAZY;
	buf = memid_buf_new(&self->policy, 0);
	block = memid_block_alloc(&self->policy, 5 << 10, MIB, 0);
	if (!can_overcommit(5 * GIB)) {
		EXPECT_EQ(NULL, block);
		EXPECT_EQ(ENOMEM, ERRNO_OF(memid_buf_resize(buf, 5 * GIB)));
		return;
	}

	ASSERT_NE(NULL, block);
	block[5 * GIB - 1] = 1;
	ASSERT_EQ(0, memid_buf_resize(buf, 5 * GIB));
	ASSERT_EQ(0, memid_buf_append(buf, "abc", 4));
	EXPECT_EQ(5 * GIB + 4, memid_buf_size(buf));
	EXPECT_STREQ("abc", (char *)memid_buf_data(buf) + 5 * GIB);
}

static void *churn(void *unused)
{
	for (;;)
		memid_block_free(memid_block_alloc(NULL, 1, 8, 0));
	return NULL;
}

TEST(a_child_can_allocate_whatever_other_threads_were_doing)
{
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, churn, NULL));
	for (int round = 0; round < 100; round++) {
		pid_t child = fork();

		if (!child) {
			alarm(20);
			_exit(!memid_block_alloc(NULL, 1, 8, 0));
		}
		ASSERT_EQ(0, exit_status(child));
	}
}

TEST_HARNESS_MAIN
