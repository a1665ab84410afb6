// SPDX-License-Identifier: GPL-2.0
/* Where an instantiated plan's memory lies. host/plan_*_test.c cover the rest of the planner. */
#include <memoryids/plan.h>

#include "harness.h"
#include "paths.h"

FIXTURE(plan) {
	struct memid_policy policy;
	struct memid_plan *plan;
	struct memid_plan_memory *memory;
};

LIBRARY_PATHS(plan);

FIXTURE_SETUP(plan)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(variant->path);
	self->plan = memid_plan_new(0);
	ASSERT_NE(NULL, self->plan);
}

FIXTURE_TEARDOWN(plan)
{
	memid_plan_memory_free(self->memory);
	memid_plan_free(self->plan);
}

#define ADD(...) memid_plan_add(self->plan, &(struct memid_plan_buffer){ __VA_ARGS__ })
#define DATA(index) memid_plan_pointer(self->memory, index)

static int use_policy(FIXTURE_DATA(plan) *self, const char *text, uint32_t flags)
{
	if (memid_policy_parse(&self->policy, text))
		return -1;
	self->policy.flags = flags;
	return memid_plan_set_policy(self->plan, &self->policy);
}

static int instantiate(FIXTURE_DATA(plan) *self)
{
	if (memid_plan_solve(self->plan, NULL, NULL))
		return -1;
	self->memory = memid_plan_instantiate(self->plan);
	return self->memory ? 0 : -1;
}

TEST_F(plan, the_most_used_get_the_hbm_and_the_rest_spill_in_order)
{
	static const int nodes[] = { BIG_NODE, HBM_NODE, SMALL_NODE, HBM_NODE, BIG_NODE };
	const size_t size = 2 * MIB;

	ASSERT_EQ(0, use_policy(self, "bind:hbm,ddr@3,ddr@2", 0));
	ASSERT_EQ(0, memid_plan_set_capacity(self->plan, self->policy.ids[0], size));
	ASSERT_EQ(0, memid_plan_set_capacity(self->plan, self->policy.ids[1], size));
	ASSERT_EQ(0, ADD(0, 2, size, .accesses = 1));
	ASSERT_EQ(1, ADD(0, 1, size, .accesses = 30));
	ASSERT_EQ(2, ADD(0, 2, size, .accesses = 10));
	ASSERT_EQ(3, ADD(1, 2, size, .accesses = 20));
	ASSERT_EQ(4, ADD(2, 3, size, .accesses = 99, .flags = MEMID_BUFFER_PINNED,
			 .id = self->policy.ids[2]));
	ASSERT_EQ(0, instantiate(self));

	/* Before the first touch, so that it is the plan that has placed them. */
	for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
		EXPECT_EQ(size, bytes_on(DATA(i), size, nodes[i]));
	EXPECT_EQ(DATA(1), DATA(3));
}

TEST_F(plan, a_capacity_defaults_to_the_room)
{
	int64_t spare = node_levels(HBM_NODE).spare;
	struct memid_plan_tier tier;
	uint32_t id;

	ASSERT_EQ(0, use_policy(self, "hbm", MEMID_POLICY_LAZY));
	ASSERT_EQ(0, memid_plan_get_tier(self->plan, 0, &tier));
	EXPECT_LT(llabs((int64_t)tier.capacity - spare), (int64_t)(32 * MIB));

	/* Each fits the HBM alone, but not both. */
	ASSERT_EQ(0, ADD(0, 1, spare * 2 / 3, .accesses = 1));
	ASSERT_EQ(1, ADD(0, 1, spare * 2 / 3, .accesses = 2));
	ASSERT_EQ(0, instantiate(self));
	ASSERT_EQ(0, memid_plan_get_place(self->plan, 0, &id, NULL));
	EXPECT_EQ(MEMID_PLAN_ANY, id);

	EXPECT_EQ(0, bytes_present(DATA(1), MIB));
	fill(DATA(1), MIB);
	EXPECT_EQ(MIB, bytes_on(DATA(1), MIB, HBM_NODE));
}

/* On one path only, since it fills a node. */
TEST(a_pinned_buffer_that_its_id_cannot_hold_is_enomem_and_takes_nothing)
{
	FIXTURE_DATA(plan) data = {}, *self = &data;
	int64_t spare;

	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	use_path(LIBRARY);
	spare = node_levels(SMALL_NODE).spare;
	self->plan = memid_plan_new(0);

	ASSERT_EQ(0, use_policy(self, "ddr@3", 0));
	ASSERT_EQ(0, memid_plan_set_capacity(self->plan, self->policy.ids[0], 300 * MIB));
	ASSERT_EQ(0, ADD(0, 1, 300 * MIB, .flags = MEMID_BUFFER_PINNED, .id = self->policy.ids[0]));
	EXPECT_EQ(ENOMEM, ERRNO_OF(instantiate(self)));
	EXPECT_GT(node_levels(SMALL_NODE).spare, spare / 2);
}

TEST_HARNESS_MAIN
