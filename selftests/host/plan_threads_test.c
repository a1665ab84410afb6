// SPDX-License-Identifier: GPL-2.0
/* The rule for threads, in the verifier and in the solver. plan_tsan_test.c runs such plans. */
#include "../harness.h"
#include "plan_oracle.h"

#define CYCLIC(n, bytes)	.ownership = MEMID_OWNER_CYCLIC, .threads = (n), .chunk = (bytes)
#define BLOCKS(n)		.ownership = MEMID_OWNER_BLOCK, .threads = (n)
#define THREAD(n)		.ownership = MEMID_OWNER_THREAD, .thread = (n)

static const struct memid_plan_options add_barriers = { .flags = MEMID_SOLVE_ADD_BARRIERS };

static struct memid_plan_fault fault_at(const struct program *program, const uint64_t *offsets,
					uint64_t capacity)
{
	struct memid_plan *plan = plan_of(program, capacity);
	struct memid_plan_fault fault;

	for (size_t i = 0; i < program->count; i++)
		memid_plan_set_place(plan, i, ANY, offsets[i]);
	if (ERRNO_OF(memid_plan_verify(plan, &fault)) != (fault.kind ? EINVAL : 0))
		abort();
	memid_plan_free(plan);
	return fault;
}

/* 0 if the layout is not sound. */
static uint64_t peak_of(const struct program *program, const struct memid_plan_options *options)
{
	struct memid_plan *plan = plan_of(program, NO_LIMIT);
	struct memid_plan_result result;

	if (memid_plan_solve(plan, options, &result) || result.bound > result.peak ||
	    !is_sound_plan(program, plan, result.peak) || memid_plan_verify(plan, NULL))
		result.peak = 0;
	memid_plan_free(plan);
	return result.peak;
}

TEST(the_verifier_agrees_with_the_rule_byte_by_byte)
{
	size_t seen[MEMID_FAULT_LOOP_RACE + 1] = {};

	for (uint64_t round = 0, seed = 1; round < 40000; round++) {
		struct program program = random_program(&seed, 2 + round % 4, 10, 12);
		struct memid_plan_fault fault;
		uint64_t offsets[MAX_BUFFERS];

		if (round % 8)
			add_threads(&program, &seed, 2 + round % 3);
		for (size_t i = 0; i < program.count; i++)
			offsets[i] = random_below(&seed, 8) * (program.buffers[i].align ?: 1) +
				     !random_below(&seed, 30);

		fault = fault_at(&program, offsets, 30);
		ASSERT_EQ(is_sound(&program, offsets, 30), !fault.kind);
		if (fault.kind >= MEMID_FAULT_OVERLAP)
			ASSERT_FALSE(may_lie_at(&program, fault.buffer, offsets[fault.buffer],
						fault.other, offsets[fault.other]));
		seen[fault.kind]++;
	}
	EXPECT_GT(seen[MEMID_FAULT_NONE], 1000);
	for (int kind = MEMID_FAULT_ALIGNMENT; kind <= MEMID_FAULT_LOOP_RACE; kind++)
		EXPECT_GT(seen[kind], 100);
}

TEST(disjoint_subsets_per_thread_are_not_enough)
{
	struct program program = {
		{ { 0, 1, 64, BLOCKS(4) }, { 1, 2, 64, CYCLIC(4, 8) } }, 2, 0, true
	};
	struct memid_plan_fault fault = fault_at(&program, (uint64_t[]){ 0, 0 }, NO_LIMIT);

	EXPECT_EQ(MEMID_FAULT_RACE, fault.kind);
	EXPECT_EQ(8, fault.offset);
	EXPECT_STREQ("buffers 0 and 1 share byte 8 across threads, with no barrier between them",
		     memid_last_error());

	program.buffers[1].chunk = 16;
	EXPECT_EQ(64, peak_of(&program, NULL));
	EXPECT_EQ(MEMID_FAULT_RACE, fault_at(&program, (uint64_t[]){ 0, 16 }, NO_LIMIT).kind);
}

TEST(a_loop_needs_a_barrier_on_the_way_round_too)
{
	struct program program = { { { 0, 1, 64 }, { 1, 2, 64 } }, 2, 1 << 1, true };

	EXPECT_EQ(64, peak_of(&program, NULL));
	program.loop = true;
	EXPECT_EQ(128, peak_of(&program, NULL));
	EXPECT_EQ(MEMID_FAULT_LOOP_RACE, fault_at(&program, (uint64_t[]){ 0, 0 }, NO_LIMIT).kind);
	program.barriers |= 1 << 2;
	EXPECT_EQ(64, peak_of(&program, NULL));
}

TEST(the_solver_agrees_with_brute_force)
{
	size_t saved = 0;

	for (uint64_t round = 0, seed = 2; round < 1200; round++) {
		struct program program = random_program(&seed, 2 + round % 3, 6, 5), shared;
		struct memid_plan *plan;
		uint64_t best;

		add_threads(&program, &seed, 2 + round % 2);
		/* So that sizes and chunks have a common factor, which the search steps by. */
		for (size_t i = 0; round % 5 == 0 && i < program.count; i++) {
			program.buffers[i].size *= 2;
			program.buffers[i].chunk *= 2;
		}
		best = lowest_peak(&program);
		ASSERT_EQ(best, peak_of(&program, NULL));

		plan = plan_of(&program, best);
		ASSERT_EQ(0, memid_plan_solve(plan, NULL, NULL));
		ASSERT_TRUE(is_sound_plan(&program, plan, best));
		ASSERT_EQ(0, memid_plan_set_capacity(plan, ANY, best - 1));
		ASSERT_EQ(ENOSPC, ERRNO_OF(memid_plan_solve(plan, NULL, NULL)));
		ASSERT_TRUE(is_sound_plan(&program, plan, NO_LIMIT));
		memid_plan_free(plan);

		shared = program;
		for (size_t i = 0; i < program.count; i++)
			shared.buffers[i].ownership = MEMID_OWNER_SHARED;
		saved += !can_fit(&shared, best);
	}
	EXPECT_GT(saved, 100);
}

TEST(larger_programs_are_sound_with_any_effort)
{
	for (uint64_t round = 0, seed = 3; round < 150; round++) {
		struct program program = random_program(&seed, 10 + round % 50, 14, 40);
		struct memid_plan_options options = { 1, .flags = round & MEMID_SOLVE_FAST };

		add_threads(&program, &seed, 2 + round % 3);
		ASSERT_NE(0, peak_of(&program, &options));
	}
}

/* Too many for any search by pairs. */
TEST(a_long_program_reuses_each_threads_bytes_with_no_barrier)
{
	struct memid_plan_options options = { .effort = 50 };
	struct memid_plan *plan = memid_plan_new(MEMID_PLAN_LOOP);
	struct memid_plan_result result;

	for (int64_t time = 0; time < 4000; time++) {
		struct memid_plan_buffer tile = { time, time + 2, 4096, 64, CYCLIC(4, 64) };
		struct memid_plan_buffer own = { time, time + 1, 128, 64, THREAD(time % 4) };

		ASSERT_LE(0, memid_plan_add(plan, &tile));
		ASSERT_LE(0, memid_plan_add(plan, &own));
	}
	ASSERT_EQ(0, memid_plan_solve(plan, &options, &result));
	EXPECT_EQ(2 * 4096 + 4 * 128, result.peak);
	EXPECT_EQ(0, memid_plan_verify(plan, NULL));
	memid_plan_free(plan);
}

#define TIMES 8

/* TIMES + 1 if no barriers help. */
static int fewest_barriers(struct program program, uint64_t capacity)
{
	uint32_t declared = program.barriers;

	program.barriers = UINT32_MAX;
	for (int count = 0; count <= TIMES && (count || can_fit(&program, capacity)); count++) {
		for (uint32_t set = 0; set < 1 << TIMES; set++) {
			program.barriers = declared | set;
			if (__builtin_popcount(set) == count && can_fit(&program, capacity))
				return count;
		}
	}
	return TIMES + 1;
}

TEST(extra_barriers_are_as_few_as_brute_force_finds)
{
	size_t seen[TIMES + 2] = {};

	for (uint64_t round = 0, seed = 4; round < 500; round++) {
		struct program program = random_program(&seed, 3 + round % 3, 4, 3),
			       alone = program;
		uint64_t capacity = lowest_peak(&alone) + round % 4 / 2 - !(round % 8);
		struct memid_plan_result result;
		struct memid_plan *plan;
		int fewest, code;

		add_threads(&program, &seed, 2);
		fewest = fewest_barriers(program, capacity);
		seen[fewest]++;

		plan = plan_of(&program, capacity);
		code = ERRNO_OF(memid_plan_solve(plan, &add_barriers, &result));
		ASSERT_EQ(fewest > TIMES ? ENOSPC : 0, code);
		ASSERT_EQ(code ? 0 : fewest, result.extra_barriers);
		ASSERT_TRUE(is_sound_plan(&program, plan, code ? NO_LIMIT : capacity));
		ASSERT_EQ(!code, !memid_plan_verify(plan, NULL));

		/* They are part of that layout, and not of the program. */
		ASSERT_EQ(fewest ? ENOSPC : 0, ERRNO_OF(memid_plan_solve(plan, NULL, NULL)));
		ASSERT_EQ(0, extra_barriers_of(plan));
		memid_plan_free(plan);
	}
	EXPECT_TRUE(seen[0] > 20 && seen[1] > 20 && seen[2] > 20 && seen[TIMES + 1] > 20);
}

TEST(a_long_chain_gets_a_barrier_only_when_the_memory_is_full)
{
	struct memid_plan *plan = memid_plan_new(MEMID_PLAN_THREADED);
	int64_t times[20];

	for (int64_t time = 0; time < 200; time++)
		ASSERT_LE(0,
			  memid_plan_add(plan, &(struct memid_plan_buffer){ time, time + 1, 8 }));
	ASSERT_EQ(0, memid_plan_set_capacity(plan, 1, 48));
	ASSERT_EQ(0, memid_plan_set_capacity(plan, 2, 32));
	ASSERT_EQ(0, memid_plan_solve(plan, &add_barriers, NULL));
	EXPECT_EQ(0, memid_plan_verify(plan, NULL));

	ASSERT_EQ(19, memid_plan_get_extra_barriers(plan, times, ARRAY_SIZE(times)));
	for (int i = 0; i < 19; i++)
		EXPECT_EQ(10 * (i + 1), times[i]);
	memid_plan_free(plan);
}

TEST_HARNESS_MAIN
