// SPDX-License-Identifier: GPL-2.0
/* Where an arena's memory lies. The tests in host/ cover the rest of it. */
#include "host/alloc_checks.h"
#include "host/alloc_costs.h"
#include "paths.h"

static struct memid_arena *new_in_hbm(enum path path)
{
	struct memid_arena *arena;
	struct memid_policy hbm;

	use_path(path);
	arena = memid_policy_parse(&hbm, "bind:hbm") ? NULL : memid_arena_new(&hbm, PAGE);
	if (!arena)
		die("%s", memid_last_error());
	return arena;
}

FIXTURE(arena) {
	struct memid_arena *arena;
};

LIBRARY_PATHS(arena);

FIXTURE_SETUP(arena)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);

	/* A huge page would hide the faults of all but one of its pages. */
	ASSERT_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	self->arena = new_in_hbm(variant->path);
}

FIXTURE_TEARDOWN(arena)
{
	memid_arena_free(self->arena);
}

/* Filling the HBM is slow, and buf_test.c has regions do it without the module too. */
FIXTURE(full) {
	struct memid_arena *arena;
};

FIXTURE_SETUP(full)
{
	if (!is_four_tiers())
		SKIP(return, NEEDS_FOUR_TIERS);
	self->arena = new_in_hbm(LIBRARY);
}

FIXTURE_TEARDOWN(full)
{
	memid_arena_free(self->arena);
}

#define ARENA (self->arena)

TEST_F(arena, spills_into_hbm_and_then_needs_no_kernel)
{
	char *outer = filled(ARENA, PAGE, 0), *small = NULL, *large = NULL;
	struct costs before = {}, spent;
	struct memid_policy found;

	for (int pass = 1; pass <= 4; pass++) {
		MEMID_ARENA_SCOPE(ARENA);

		/* No sooner: each counted call is slow on emulated CPUs. */
		if (pass == 2)
			start_counting();
		if (pass == 3)
			before = costs_now();
		small = filled(ARENA, MIB / 4, PAGE);
		large = memid_arena_alloc(ARENA, 6 * MIB, PAGE);
		ASSERT_NE(NULL, large);
		if (pass == 1) {
			/* Before the first touch, so that it is the arena that has placed them. */
			EXPECT_EQ(6 * MIB, bytes_on(large, 6 * MIB, HBM_NODE));
			EXPECT_EQ(3, stats_of(ARENA).regions);
			EXPECT_EQ(PAGE + MIB / 4 + 6 * MIB,
				  memid_arena_bytes_on(ARENA, id_on(HBM_NODE)));
		}
		fill(large, 6 * MIB);
	}
	spent = costs_since(before);
	EXPECT_EQ(0, spent.calls);
	EXPECT_EQ(0, spent.faults);

	EXPECT_EQ(HBM_NODE, node_of(outer));
	EXPECT_GT(costs_since(before).calls, 0);
	EXPECT_EQ(MIB / 4 + 6 * MIB, bytes_on(small, MIB / 4 + 6 * MIB, HBM_NODE));
	if (variant->path == LIBRARY) {
		ASSERT_EQ(0, memid_get_binding(small, &found, NULL, NULL));
		EXPECT_EQ(PMBIND_BIND, found.mode);
	}
}

TEST_F(full, outgrowing_the_list_is_enomem_and_idle_pages_count_as_room)
{
	char *live = filled(ARENA, PAGE, 0), *large;
	struct memid_mark mark = memid_arena_checkpoint(ARENA);

	ASSERT_NE(NULL, memid_arena_alloc(ARENA, 9 * MIB, 0));
	ASSERT_NE(NULL, memid_arena_alloc(ARENA, 130 * MIB, 0));
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_arena_alloc(ARENA, 130 * MIB, 0)));
	EXPECT_EQ(PAGE + 139 * MIB, stats_of(ARENA).used);

	/* This needs a further region, and there is no room for it beside the idle pages. */
	ASSERT_EQ(0, memid_arena_reset(ARENA, mark));
	large = memid_arena_alloc(ARENA, 180 * MIB, PAGE);
	ASSERT_NE(NULL, large);
	EXPECT_EQ(180 * MIB, bytes_on(large, 180 * MIB, HBM_NODE));
	EXPECT_TRUE(intact(live, PAGE));

	ASSERT_EQ(0, memid_arena_reset(ARENA, mark));
	memid_arena_trim(ARENA);
	EXPECT_GT(node_levels(HBM_NODE).spare, (int64_t)(128 * MIB));
}

TEST_F(full, keeps_the_order_of_its_list_and_counts_each_id)
{
	struct memid_policy policy = policy_of(PMBIND_BIND, LIST(HBM_NODE, BIG_NODE));
	struct memid_mark empty = memid_arena_checkpoint(ARENA);
	size_t size = PAGE + 248 * MIB;
	char *all;

	ASSERT_EQ(0, memid_arena_rebind(ARENA, &policy, 0));
	ASSERT_NE(NULL, memid_arena_alloc(ARENA, PAGE + 8 * MIB, 0));
	ASSERT_NE(NULL, memid_arena_alloc(ARENA, 240 * MIB, 0));
	ASSERT_EQ(0, memid_arena_reset(ARENA, empty));

	all = memid_arena_alloc(ARENA, size, 0);
	ASSERT_NE(NULL, all);
	EXPECT_TRUE(lies_in_order(all, size, LIST(HBM_NODE, BIG_NODE)));
	EXPECT_GT(bytes_on(all, size, HBM_NODE), 190 * MIB);
	EXPECT_GT(bytes_on(all, size, BIG_NODE), 0);
	for (int node = HBM_NODE; node <= SMALL_NODE; node++)
		EXPECT_EQ(bytes_on(all, size, node), memid_arena_bytes_on(ARENA, id_on(node)));
}

TEST_F(arena, rebind_moves_every_region_and_steers_growth)
{
	struct memid_policy policy = policy_of(PMBIND_BIND, LIST(BIG_NODE));
	char *first = filled(ARENA, PAGE, 0), *second = filled(ARENA, MIB, 0), *third;

	ASSERT_EQ(2, stats_of(ARENA).regions);
	ASSERT_EQ(0, memid_arena_rebind(ARENA, &policy, PMBIND_F_MOVE));
	third = filled(ARENA, MIB, 0);

	EXPECT_EQ(BIG_NODE, node_of(first));
	EXPECT_EQ(MIB, bytes_on(second, MIB, BIG_NODE));
	EXPECT_EQ(MIB, bytes_on(third, MIB, BIG_NODE));
	EXPECT_TRUE(intact(first, PAGE) && intact(second, MIB));
	EXPECT_EQ(0, memid_arena_bytes_on(ARENA, id_on(HBM_NODE)));
}

TEST_HARNESS_MAIN
