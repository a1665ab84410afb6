// SPDX-License-Identifier: GPL-2.0
/* Which buffers get which tier. ../plan_test.c covers where the tiers' memory lies. */
#include "../harness.h"
#include "plan_oracle.h"

#define NR_TIERS 3

static const uint32_t ids[NR_TIERS] = { 7, 2, 5 };

static struct memid_plan *tiered(const struct program *program, const uint64_t *capacities)
{
	struct memid_plan *plan = plan_of(program, NO_LIMIT);

	for (int tier = 0; tier < NR_TIERS; tier++)
		memid_plan_set_capacity(plan, ids[tier], capacities[tier]);
	return plan;
}

static uint32_t id_of(const struct memid_plan *plan, size_t index)
{
	uint32_t id = 0;

	memid_plan_get_place(plan, index, &id, NULL);
	return id;
}

/* The buffers that @where puts on @id. */
static struct program part_on(const struct program *program, const uint32_t *where, uint32_t id)
{
	struct program part = *program;

	for (size_t i = 0; i < program->count; i++)
		part.buffers[i].size *= where[i] == id;
	return part;
}

static bool fits_on(const struct program *program, const uint32_t *where, uint32_t id,
		    uint64_t capacity)
{
	struct program part = *program;

	part.count = 0;
	for (size_t i = 0; i < program->count; i++)
		if (where[i] == id)
			part.buffers[part.count++] = program->buffers[i];
	return can_fit(&part, capacity);
}

static bool is_sound_in_tiers(const struct program *program, const struct memid_plan *plan,
			      const uint64_t *capacities)
{
	uint64_t offsets[MAX_BUFFERS];
	uint32_t where[MAX_BUFFERS];
	bool sound = true;

	get_offsets(plan, program->count, offsets);
	for (size_t i = 0; i < program->count; i++) {
		int tier = 0;

		where[i] = id_of(plan, i);
		while (tier < NR_TIERS && ids[tier] != where[i])
			tier++;
		sound &= tier < NR_TIERS &&
			 offsets[i] + program->buffers[i].size <= capacities[tier];
		sound &= !program->buffers[i].flags || program->buffers[i].id == where[i];
	}
	for (int tier = 0; tier < NR_TIERS; tier++) {
		struct program part = part_on(program, where, ids[tier]);

		sound &= is_sound(&part, offsets, NO_LIMIT);
	}
	return sound;
}

/* Buffers come in falling order of accesses per byte, and a few are pinned. */
static struct program random_use(uint64_t *seed, size_t count, uint64_t max_size, bool threads)
{
	struct program program = random_program(seed, count, count < 10 ? 4 : 14, max_size);

	if (threads)
		add_threads(&program, seed, 2);
	for (size_t i = 0; i < count; i++) {
		program.buffers[i].accesses = program.buffers[i].size * (100 - i);
		if (!random_below(seed, count + 4)) {
			program.buffers[i].flags = MEMID_BUFFER_PINNED;
			program.buffers[i].id = ids[random_below(seed, NR_TIERS)];
		}
	}
	return program;
}

TEST(each_tier_takes_in_order_of_use_every_buffer_that_can_still_fit)
{
	size_t solved = 0;

	for (uint64_t round = 0, seed = 1; round < 500; round++) {
		struct program program = random_use(&seed, 3 + round % 5, 4, !(round % 3));
		uint64_t capacities[] = { 4 + round % 4, 4 + round % 3, NO_LIMIT };
		struct memid_plan *plan = tiered(&program, capacities);
		uint32_t where[MAX_BUFFERS] = {};
		bool feasible = true;

		for (size_t i = 0; i < program.count; i++)
			where[i] = program.buffers[i].id;
		for (int tier = 0; tier < NR_TIERS - 1; tier++) {
			feasible &= fits_on(&program, where, ids[tier], capacities[tier]);
			for (size_t i = 0; i < program.count; i++) {
				if (where[i])
					continue;
				where[i] = ids[tier];
				if (!fits_on(&program, where, ids[tier], capacities[tier]))
					where[i] = 0;
			}
		}

		ASSERT_EQ(feasible ? 0 : ENOSPC, ERRNO_OF(memid_plan_solve(plan, NULL, NULL)));
		for (size_t i = 0; feasible && i < program.count; i++)
			ASSERT_EQ(where[i] ?: ids[NR_TIERS - 1], id_of(plan, i));
		ASSERT_EQ(feasible, is_sound_in_tiers(&program, plan, capacities));
		solved += feasible;
		memid_plan_free(plan);
	}
	EXPECT_GT(solved, 400);
}

static bool can_share_out(const struct program *program, const uint64_t *capacities)
{
	size_t ways = 1;

	for (size_t i = 0; i < program->count; i++)
		ways *= NR_TIERS;
	while (ways--) {
		uint32_t where[MAX_BUFFERS];
		bool fits = true;

		for (size_t i = 0, rest = ways; i < program->count; i++, rest /= NR_TIERS)
			where[i] = program->buffers[i].id ?: ids[rest % NR_TIERS];
		for (int tier = 0; fits && tier < NR_TIERS; tier++)
			fits = fits_on(program, where, ids[tier], capacities[tier]);
		if (fits)
			return true;
	}
	return false;
}

TEST(limited_tiers_are_infeasible_only_if_no_sharing_out_fits)
{
	size_t solved = 0;

	for (uint64_t round = 0, seed = 2; round < 400; round++) {
		struct program program = random_use(&seed, 4 + round % 2, 4, !(round % 3));
		uint64_t capacities[] = { 3 + round % 3, 2 + round % 4, 1 + round % 2 };
		struct memid_plan *plan = tiered(&program, capacities);
		bool feasible = can_share_out(&program, capacities);

		ASSERT_EQ(feasible ? 0 : ENOSPC, ERRNO_OF(memid_plan_solve(plan, NULL, NULL)));
		ASSERT_EQ(feasible, is_sound_in_tiers(&program, plan, capacities));
		ASSERT_TRUE(is_sound_in_tiers(&program, plan,
					      (uint64_t[]){ NO_LIMIT, NO_LIMIT, NO_LIMIT }));
		solved += feasible;
		memid_plan_free(plan);
	}
	EXPECT_TRUE(solved > 100 && solved < 300);
}

TEST(with_little_effort_the_first_tier_is_still_filled_soundly)
{
	for (uint64_t round = 0, seed = 3; round < 100; round++) {
		struct memid_plan_options options = { 1, .flags = round & MEMID_SOLVE_FAST };
		struct program program = random_use(&seed, MAX_BUFFERS, 20, !(round % 3));
		uint64_t capacities[] = { 90, 80, NO_LIMIT };
		struct memid_plan *plan = tiered(&program, capacities);
		struct memid_plan_tier tier;

		ASSERT_EQ(0, memid_plan_solve(plan, &options, NULL));
		ASSERT_TRUE(is_sound_in_tiers(&program, plan, capacities));
		ASSERT_EQ(0, memid_plan_get_tier(plan, 0, &tier));
		EXPECT_GT(tier.peak, 70);
		memid_plan_free(plan);
	}
}

TEST(a_pin_must_name_a_tier_and_be_kept)
{
	struct program program = { { { 0, 1, 8, .flags = MEMID_BUFFER_PINNED, .id = 5 } }, 1 };
	struct memid_plan *plan = plan_of(&program, NO_LIMIT);
	struct memid_plan_fault fault;

	EXPECT_EQ(EINVAL, ERRNO_OF(memid_plan_solve(plan, NULL, NULL)));
	EXPECT_STREQ("buffer 0 is pinned to id 5, which is no tier of the plan",
		     memid_last_error());
	memid_plan_free(plan);

	plan = tiered(&program, (uint64_t[]){ 8, 8, 8 });
	for (uint32_t id = 4; id < 8; id++) {
		ASSERT_EQ(0, memid_plan_set_place(plan, 0, id, 0));
		memid_plan_verify(plan, &fault);
		EXPECT_EQ(id == 5 ? MEMID_FAULT_NONE : MEMID_FAULT_TIER, fault.kind);
	}
	memid_plan_free(plan);
}

TEST_HARNESS_MAIN
