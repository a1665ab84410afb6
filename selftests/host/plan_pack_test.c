// SPDX-License-Identifier: GPL-2.0
/* Packing one address space for one thread. */
#include "../../lib/plan/problem.h"
#include "../harness.h"
#include "plan_oracle.h"

static const struct memid_plan_options fast = { .flags = MEMID_SOLVE_FAST };

/* The errno of solving for @capacity, or -1 for a layout that is not as promised. */
static int solve_for(const struct program *program, uint64_t capacity,
		     struct memid_plan_result *result)
{
	struct memid_plan *plan = plan_of(program, capacity);
	int code = ERRNO_OF(memid_plan_solve(plan, NULL, result));

	if (!is_sound_plan(program, plan, code ? result->peak : capacity))
		code = -1;
	memid_plan_free(plan);
	return code;
}

/* The search alone, since greed and splitting leave it few of the small instances. */
static int search_for(const struct memid_plan_buffer *buffers, size_t count, uint64_t capacity,
		      uint64_t seed, uint64_t *offsets)
{
	struct work_budget budget = { .limit = 300 * MEGASTEP };
	uint64_t found[MAX_BUFFERS];
	struct layout layout = { found };
	struct item items[MAX_BUFFERS];
	struct scratch scratch = {};
	struct problem problem;
	int result;

	for (uint32_t i = 0; i < count; i++)
		items[i] = (struct item){ buffers[i].size, buffers[i].align ?: 1, buffers[i].lower,
					  buffers[i].upper, i };
	result = problem_init(&problem, items, count, &scratch, &budget) ?:
		  search_fit(&problem, capacity, seed, &layout, &budget);
	for (uint32_t i = 0; result == FITS && i < count; i++)
		offsets[problem.items[i].index] = found[i];
	scratch_free(&scratch);
	return result;
}

TEST(agrees_with_brute_force_on_what_fits_and_what_cannot)
{
	size_t above_the_load = 0;

	for (uint64_t round = 0, seed = 1; round < 1500; round++) {
		struct program program = random_program(&seed, 2 + round % 6, 6, 4);
		uint64_t best = lowest_peak(&program), offsets[MAX_BUFFERS];
		struct memid_plan_result result;

		ASSERT_EQ(0, solve_for(&program, NO_LIMIT, &result));
		ASSERT_EQ(best, result.peak);
		ASSERT_EQ(best, result.bound);
		ASSERT_EQ(0, solve_for(&program, best, &result));
		above_the_load += result.bound < best;
		ASSERT_EQ(ENOSPC, solve_for(&program, best - 1, &result));

		ASSERT_EQ(FITS, search_for(program.buffers, program.count, best, round, offsets));
		ASSERT_TRUE(is_sound(&program, offsets, best));
		ASSERT_EQ(INFEASIBLE,
			  search_for(program.buffers, program.count, best - 1, round, offsets));
	}
	EXPECT_GT(above_the_load, 30);
}

/* Offsets are then no multiples of what the sizes and the larger alignment have in common. */
TEST(agrees_with_brute_force_where_alignments_do_not_divide_each_other)
{
	for (uint64_t round = 0, seed = 6; round < 300; round++) {
		struct program program = random_program(&seed, 4, 3, 2);
		struct memid_plan_result result;
		uint64_t best;

		for (size_t i = 0; i < program.count; i++) {
			program.buffers[i].size *= 6;
			program.buffers[i].align = random_below(&seed, 3) ? 9 : 2;
		}
		best = lowest_peak(&program);
		ASSERT_EQ(0, solve_for(&program, best, &result));
		ASSERT_EQ(0, solve_for(&program, NO_LIMIT, &result));
		ASSERT_EQ(best, result.peak);
		ASSERT_EQ(best, result.bound);
	}
}

/* Too large for brute force, but a prune or a jump that loses a layout shows here. */
TEST(the_search_finds_a_layout_wherever_one_was_planted)
{
	for (uint64_t round = 0, seed = 2; round < 4000; round++) {
		uint64_t height = 8 + round % 23, offsets[MAX_BUFFERS];
		struct instance made =
			generate_churn(12 + round % 19, 3 + round % 5, height, round);
		struct program program = {};

		instance_thin(&made, round % 3 * 10, round);
		for (; program.count < made.count; program.count++) {
			struct memid_plan_buffer *buffer = &program.buffers[program.count];
			uint64_t align = 1 + random_below(&seed, 4);

			*buffer = made.buffers[program.count];
			buffer->align =
				round & 1 && !(made.offsets[program.count] % align) ? align : 1;
		}
		ASSERT_EQ(FITS, search_for(program.buffers, program.count, height, round, offsets));
		ASSERT_TRUE(is_sound(&program, offsets, height));
		instance_free(&made);
	}
}

TEST(proves_that_the_load_cannot_always_be_reached)
{
	/* No alignment, and never more than 4 bytes alive. */
	static const struct program program = {
		{ { 0, 1, 2 }, { 0, 2, 2 }, { 1, 3, 1 }, { 1, 4, 1 }, { 2, 4, 1 }, { 2, 5, 1 },
		  { 3, 5, 1 }, { 4, 6, 2 }, { 5, 6, 2 } }, 9,
	};
	struct memid_plan_result result;

	ASSERT_FALSE(can_fit(&program, 4));
	EXPECT_EQ(ENOSPC, solve_for(&program, 4, &result));
	EXPECT_STREQ("infeasible: the capacity is 4, and every layout takes at least 5",
		     memid_last_error());
}

FIXTURE(hard) {
	struct instance made;
	struct memid_plan *plan;
	struct memid_plan_result result;
};

#define HEIGHT (1 << 20)

FIXTURE_SETUP(hard)
{
	self->made = generate_churn(2000, 30, HEIGHT, 3);
	instance_thin(&self->made, 3, 3);
	self->plan = instance_plan(&self->made, HEIGHT);
}

FIXTURE_TEARDOWN(hard)
{
	memid_plan_free(self->plan);
	instance_free(&self->made);
}

TEST_F(hard, running_out_of_effort_is_not_infeasible_and_leaves_a_layout)
{
	struct memid_plan_options options = { .effort = 20 };
	struct memid_plan_fault fault;

	EXPECT_EQ(ETIMEDOUT, ERRNO_OF(memid_plan_solve(self->plan, &options, &self->result)));
	EXPECT_NE(NULL, strstr(memid_last_error(), "effort exhausted"));
	EXPECT_EQ(HEIGHT, self->result.bound);
	EXPECT_GE(self->result.effort, 19);
	EXPECT_LE(self->result.effort, 22);

	EXPECT_EQ(EINVAL, ERRNO_OF(memid_plan_verify(self->plan, &fault)));
	EXPECT_EQ(MEMID_FAULT_CAPACITY, fault.kind);
	ASSERT_EQ(0, memid_plan_set_capacity(self->plan, ANY, self->result.peak));
	EXPECT_EQ(0, memid_plan_verify(self->plan, NULL));
}

static int stop_at_the_third(const struct memid_plan_result *so_far, void *context)
{
	int *calls = context;

	return so_far->peak > so_far->bound && ++*calls >= 3;
}

TEST_F(hard, progress_can_end_the_search)
{
	int calls = 0;
	struct memid_plan_options options = { NO_LIMIT, stop_at_the_third, &calls };

	EXPECT_EQ(ECANCELED, ERRNO_OF(memid_plan_solve(self->plan, &options, NULL)));
	EXPECT_EQ(3, calls);

	/* With no capacity, what it has by then is an answer. */
	ASSERT_EQ(0, memid_plan_set_capacity(self->plan, ANY, NO_LIMIT));
	EXPECT_EQ(0, memid_plan_solve(self->plan, &options, NULL));
	EXPECT_EQ(0, memid_plan_verify(self->plan, NULL));
}

TEST_F(hard, effort_lowers_the_peak_alike_in_every_run_and_order_of_input)
{
	struct memid_plan_options options = { .effort = 100 };
	uint64_t first[2100], second[2100], greedy, peak;

	ASSERT_EQ(0, memid_plan_set_capacity(self->plan, ANY, NO_LIMIT));
	ASSERT_EQ(0, memid_plan_solve(self->plan, &fast, &self->result));
	EXPECT_EQ(0, memid_plan_verify(self->plan, NULL));
	greedy = self->result.peak;

	ASSERT_EQ(0, memid_plan_solve(self->plan, &options, &self->result));
	EXPECT_EQ(0, memid_plan_verify(self->plan, NULL));
	peak = self->result.peak;
	EXPECT_LT(peak, greedy);
	get_offsets(self->plan, self->made.count, first);

	ASSERT_EQ(0, memid_plan_solve(self->plan, &options, NULL));
	get_offsets(self->plan, self->made.count, second);
	EXPECT_EQ(0, memcmp(first, second, self->made.count * sizeof(*first)));

	memid_plan_free(self->plan);
	instance_shuffle(&self->made, 4);
	self->plan = instance_plan(&self->made, NO_LIMIT);
	ASSERT_EQ(0, memid_plan_solve(self->plan, &options, &self->result));
	EXPECT_EQ(peak, self->result.peak);
}

TEST(fits_exactly_where_greed_is_far_off)
{
	for (uint64_t seed = 0; seed < 6; seed++) {
		struct instance made = seed & 1 ? generate_cuts(200, HEIGHT, seed) :
						  generate_churn(150, 20, HEIGHT, seed);
		struct memid_plan *plan = instance_plan(&made, HEIGHT);

		EXPECT_EQ(ETIMEDOUT, ERRNO_OF(memid_plan_solve(plan, &fast, NULL)));
		EXPECT_EQ(0, memid_plan_solve(plan, NULL, NULL));
		EXPECT_EQ(0, memid_plan_verify(plan, NULL));
		memid_plan_free(plan);
		instance_free(&made);
	}
}

/* Each effort ends in another method: merging, exact search, or local search of either form. */
TEST(larger_layouts_are_sound_wherever_the_effort_ends)
{
	for (uint64_t round = 0, seed = 5; round < 16; round++) {
		struct memid_plan_options options = { .effort = 5 + 6 * round };
		struct instance made = round & 2 ? generate_churn(500, 20, HEIGHT, round) :
						   generate_cuts(1500, 4096, round);
		struct memid_plan *plan;

		instance_thin(&made, 8, round);
		for (size_t i = 0; (round & 1) && i < made.count; i++)
			made.buffers[i].align = random_below(&seed, 4) ? 1 : 1 + i % 7;
		plan = instance_plan(&made, NO_LIMIT);
		ASSERT_EQ(0, memid_plan_solve(plan, &options, NULL));
		ASSERT_EQ(0, memid_plan_verify(plan, NULL));
		memid_plan_free(plan);
		instance_free(&made);
	}
}

/* Restarts that forget their layout do not finish one of this length. */
TEST(fits_ten_thousand_buffers_that_leave_no_byte_free)
{
	struct instance made = generate_churn(10000, 30, HEIGHT, 4);
	struct memid_plan *plan = instance_plan(&made, HEIGHT);

	EXPECT_EQ(0, memid_plan_solve(plan, &(struct memid_plan_options){ .effort = 3000 }, NULL));
	EXPECT_EQ(0, memid_plan_verify(plan, NULL));
	memid_plan_free(plan);
	instance_free(&made);
}

static int count_and_stop(const struct memid_plan_result *so_far, void *context)
{
	*(uint64_t *)context = so_far->effort;
	return so_far->effort >= 50;
}

/* Sorting these takes an effort of less than 50, and the first greedy pass much more. */
TEST(the_first_pass_reports_progress_and_still_ends_with_a_layout)
{
	struct instance made = generate_cuts(100000, HEIGHT, 1);
	struct memid_plan *plan = instance_plan(&made, NO_LIMIT);
	struct memid_plan_result result;
	uint64_t stopped_at = 0;
	struct memid_plan_options options = { NO_LIMIT, count_and_stop, &stopped_at };

	ASSERT_EQ(0, memid_plan_solve(plan, &options, &result));
	EXPECT_GE(stopped_at, 50);
	EXPECT_LT(stopped_at + 10, result.effort);
	EXPECT_EQ(0, memid_plan_verify(plan, NULL));
	memid_plan_free(plan);
	instance_free(&made);
}

TEST(sorting_is_stable_for_few_keys_and_for_many)
{
	static const uint64_t masks[] = { 0, 0xf, 0x8000000000100401, UINT64_MAX };
	static struct keyed array[2 * 3000];
	static uint64_t keys[3000];
	uint64_t seed = 1;

	for (uint32_t round = 0; round < 12; round++) {
		uint32_t count = 1000 * (1 + round / 4);

		for (uint32_t i = 0; i < count; i++) {
			keys[i] = random_below(&seed, UINT64_MAX) & masks[round % 4];
			array[i] = (struct keyed){ keys[i], i };
		}
		sort_keyed(array, count);
		for (uint32_t i = 1; i < count; i++) {
			struct keyed a = array[i - 1], b = array[i];

			ASSERT_EQ(keys[b.index], b.key);
			ASSERT_TRUE(a.key < b.key || (a.key == b.key && a.index < b.index));
		}
	}
}

TEST(lifetimes_may_nest_deeply_and_span_all_of_time)
{
	struct memid_plan *plan = memid_plan_new(0);
	struct memid_plan_result result;

	for (int64_t depth = 0; depth < 300; depth++) {
		struct memid_plan_buffer frame = { INT64_MIN + 2 * depth, INT64_MAX - depth, 10 };
		struct memid_plan_buffer leaf = { frame.lower + 1, frame.lower + 2, 7 };

		ASSERT_LE(0, memid_plan_add(plan, &frame));
		ASSERT_LE(0, memid_plan_add(plan, &leaf));
	}
	ASSERT_EQ(0, memid_plan_solve(plan, NULL, &result));
	EXPECT_EQ(3007, result.peak);
	EXPECT_EQ(0, memid_plan_verify(plan, NULL));
	memid_plan_free(plan);
}

TEST_HARNESS_MAIN
