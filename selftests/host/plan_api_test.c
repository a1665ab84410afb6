// SPDX-License-Identifier: GPL-2.0
/* What the planner's calls refuse, and the memory of a plan. */
#include "../harness.h"
#include "plan_oracle.h"

FIXTURE(plan) {
	struct memid_plan *plan;
};

FIXTURE_SETUP(plan)
{
	self->plan = memid_plan_new(0);
	ASSERT_NE(NULL, self->plan);
}

FIXTURE_TEARDOWN(plan)
{
	memid_plan_free(self->plan);
	memid_plan_free(NULL);
	memid_plan_memory_free(NULL);
}

#define ADD(...) memid_plan_add(self->plan, &(struct memid_plan_buffer){ __VA_ARGS__ })

TEST(the_structs_keep_their_sizes)
{
	EXPECT_EQ(112, sizeof(struct memid_plan_buffer));
	EXPECT_EQ(64, sizeof(struct memid_plan_tier));
	EXPECT_EQ(96, sizeof(struct memid_plan_result));
	EXPECT_EQ(72 + 2 * sizeof(void *), sizeof(struct memid_plan_options));
	EXPECT_EQ(64, sizeof(struct memid_plan_fault));
}

TEST_F(plan, a_bad_buffer_is_refused_with_its_cause_and_adds_nothing)
{
	static const struct { struct memid_plan_buffer buffer; const char *cause;
	} cases[] = {
		{ { 1, 1 }, "upper 1 is not above lower 1" },
		{ { 0, 1, .align = MEMID_PLAN_MAX_ALIGN + 1 }, "alignment" },
		{ { 0, 1, .flags = 2 }, "unknown flags" },
		{ { 0, 1, .reserved[10] = 1 }, "reserved" },
		{ { 0, 1, .id = 1 }, "without MEMID_BUFFER_PINNED" },
		{ { 0, 1, .ownership = 5 }, "unknown ownership" },
		{ { 0, 1, .thread = 1 }, "a thread is named" },
		{ { 0, 1, .threads = 2 }, "only for block or cyclic" },
		{ { 0, 1, .ownership = MEMID_OWNER_THREAD, .thread = 65536 }, "no thread 65536" },
		{ { 0, 1, .ownership = MEMID_OWNER_BLOCK }, "1 to 65536 threads" },
		{ { 0, 1, .ownership = MEMID_OWNER_CYCLIC, .threads = 2 }, "needs a chunk" },
		{ { 0, 1, .ownership = MEMID_OWNER_BLOCK, .threads = 2, .chunk = -1 },
		  "a chunk of" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_EQ(EINVAL, ERRNO_OF(memid_plan_add(self->plan, &cases[i].buffer)));
		EXPECT_NE(NULL, strstr(memid_last_error(), cases[i].cause));
	}
	EXPECT_EQ(0, ADD(0, 1, 1));
}

TEST_F(plan, sizes_may_add_up_to_the_limit_and_no_further)
{
	struct memid_plan_result result;

	EXPECT_EQ(EOVERFLOW, ERRNO_OF(ADD(0, 1, UINT64_MAX)));
	ASSERT_EQ(0, ADD(0, 2, MEMID_PLAN_MAX_BYTES / 2));
	EXPECT_EQ(EOVERFLOW, ERRNO_OF(ADD(1, 3, MEMID_PLAN_MAX_BYTES / 2, 2)));
	ASSERT_EQ(1, ADD(1, 3, MEMID_PLAN_MAX_BYTES / 2));
	EXPECT_EQ(EOVERFLOW, ERRNO_OF(ADD(5, 6, 1)));
	EXPECT_EQ(EOVERFLOW, ERRNO_OF(memid_plan_set_place(self->plan, 0, ANY, INT64_MAX)));

	ASSERT_EQ(0, memid_plan_solve(self->plan, NULL, &result));
	EXPECT_EQ(MEMID_PLAN_MAX_BYTES, result.peak);
	EXPECT_EQ(NULL, memid_plan_instantiate(self->plan));
	EXPECT_EQ(ENOMEM, errno);
}

TEST_F(plan, unknown_options_and_indices_are_refused)
{
	struct memid_plan_options flagged = { .flags = 4 }, reserved = { .reserved[14] = 1 };
	struct memid_plan_tier tier;

	EXPECT_EQ(NULL, memid_plan_new(4));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_plan_solve(self->plan, &flagged, NULL)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_plan_solve(self->plan, &reserved, NULL)));
	EXPECT_EQ(ERANGE, ERRNO_OF(memid_plan_get_place(self->plan, 0, NULL, NULL)));
	EXPECT_EQ(ERANGE, ERRNO_OF(memid_plan_set_place(self->plan, 0, ANY, 0)));
	EXPECT_EQ(ERANGE, ERRNO_OF(memid_plan_get_tier(self->plan, 1, &tier)));

	for (uint32_t id = 0; id <= PMBIND_MAX_IDS; id++)
		ASSERT_EQ(0, memid_plan_set_capacity(self->plan, id, 1));
	EXPECT_EQ(E2BIG, ERRNO_OF(memid_plan_set_capacity(self->plan, ANY, 1)));
}

TEST_F(plan, may_be_empty_or_hold_buffers_of_no_size)
{
	struct memid_plan_memory *memory;
	struct memid_plan_result result;

	for (int count = 0; count < 2; count++) {
		ASSERT_EQ(0, memid_plan_solve(self->plan, NULL, &result));
		EXPECT_EQ(0, result.peak);
		memory = memid_plan_instantiate(self->plan);
		ASSERT_NE(NULL, memory);
		EXPECT_EQ(count, !!memid_plan_pointer(memory, 0));
		memid_plan_memory_free(memory);
		ASSERT_EQ(count, ADD(0, 1, 0));
	}
}

TEST_F(plan, only_a_sound_layout_gets_memory)
{
	struct memid_plan_fault fault;

	ASSERT_EQ(0, ADD(0, 2, 8));
	ASSERT_EQ(0, memid_plan_solve(self->plan, NULL, NULL));
	ASSERT_EQ(1, ADD(1, 3, 8));
	EXPECT_EQ(ENODATA, ERRNO_OF(memid_plan_get_place(self->plan, 1, NULL, NULL)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_plan_verify(self->plan, &fault)));
	EXPECT_EQ(MEMID_FAULT_UNPLACED, fault.kind);

	ASSERT_EQ(0, memid_plan_set_place(self->plan, 1, ANY, 7));
	EXPECT_EQ(NULL, memid_plan_instantiate(self->plan));
	EXPECT_STREQ("buffers 0 and 1 share byte 7 while both are alive", memid_last_error());
}

TEST_F(plan, pointers_are_aligned_overlaid_and_outlive_the_plan)
{
	const size_t align = 4 << 20;
	struct memid_plan_memory *one, *two;
	char *first, *second;

	ASSERT_EQ(0, ADD(0, 2, 5000, align));
	ASSERT_EQ(1, ADD(1, 3, 100, 64));
	ASSERT_EQ(2, ADD(2, 4, 5000, align));
	ASSERT_EQ(0, memid_plan_solve(self->plan, NULL, NULL));
	one = memid_plan_instantiate(self->plan);
	two = memid_plan_instantiate(self->plan);
	ASSERT_TRUE(one && two);
	memid_plan_free(self->plan);
	self->plan = NULL;

	first = memid_plan_pointer(one, 0);
	second = memid_plan_pointer(one, 1);
	EXPECT_EQ(0, (uintptr_t)first % align);
	EXPECT_EQ(first + 5056, second);
	EXPECT_EQ(first, memid_plan_pointer(one, 2));
	memset(second, 2, 100);
	memset(memid_plan_pointer(two, 1), 3, 100);
	EXPECT_EQ(2, second[99]);
	memid_plan_memory_free(one);
	memid_plan_memory_free(two);
}

TEST_F(plan, a_policy_gives_the_tiers_and_a_bad_one_changes_nothing)
{
	struct memid_policy policy, missing = { PMBIND_BIND, .nr_ids = 1, .ids = { 99999 } };
	struct memid_policy empty = { PMBIND_BIND };
	struct memid_plan_tier tier;

	ASSERT_EQ(0, memid_policy_parse(&policy, "ddr"));
	ASSERT_EQ(0, memid_plan_set_policy(self->plan, &policy));
	EXPECT_EQ(ENODEV, ERRNO_OF(memid_plan_set_policy(self->plan, &missing)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_plan_set_policy(self->plan, &empty)));
	policy.mode = PMBIND_INTERLEAVE;
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_plan_set_policy(self->plan, &policy)));

	ASSERT_EQ(0, memid_plan_get_tier(self->plan, 0, &tier));
	EXPECT_EQ(policy.ids[0], tier.id);
	EXPECT_NE(NO_LIMIT, tier.capacity);
	ASSERT_EQ(0, memid_plan_get_tier(self->plan, policy.nr_ids, &tier));
	EXPECT_TRUE(tier.id == ANY && tier.capacity == NO_LIMIT);

	ASSERT_EQ(0, memid_plan_set_policy(self->plan, NULL));
	ASSERT_EQ(0, memid_plan_get_tier(self->plan, 0, &tier));
	EXPECT_TRUE(tier.id == ANY && tier.capacity == NO_LIMIT);
	EXPECT_EQ(ERANGE, ERRNO_OF(memid_plan_get_tier(self->plan, 1, &tier)));
}

TEST_HARNESS_MAIN
