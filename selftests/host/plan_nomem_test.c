// SPDX-License-Identifier: GPL-2.0
/* Fails the solver's allocations one at a time. The linker routes them here. */
#include <sanitizer/lsan_interface.h>

#include "../harness.h"
#include "plan_oracle.h"

static long countdown;

#define WRAP(name, parameters, arguments) \
	void *real_##name parameters __asm__("__real_" #name); \
	void *wrap_##name parameters __asm__("__wrap_" #name); \
	void *wrap_##name parameters { return --countdown ? real_##name arguments : NULL; }

WRAP(malloc, (size_t size), (size))
WRAP(calloc, (size_t count, size_t size), (count, size))
WRAP(reallocarray, (void *old, size_t count, size_t size), (old, count, size))

TEST(is_enomem_with_the_plan_unchanged_and_nothing_leaked)
{
	struct memid_plan_options options = { 3, .flags = MEMID_SOLVE_ADD_BARRIERS };
	size_t failures = 0;

	for (uint64_t round = 0, seed = 1; round < 12; round++) {
		struct program program = random_program(&seed, round & 1 ? 6 : 20, 8, 9);
		uint64_t before[MAX_BUFFERS], after[MAX_BUFFERS];
		struct memid_plan_result alone;
		struct memid_plan *plan = plan_of(&program, NO_LIMIT);

		ASSERT_EQ(0, memid_plan_solve(plan, &options, &alone));
		memid_plan_free(plan);
		if (round & 1)
			add_threads(&program, &seed, 2);
		plan = plan_of(&program, NO_LIMIT);
		ASSERT_EQ(0, memid_plan_solve(plan, &options, NULL));
		get_offsets(plan, program.count, before);
		memid_plan_set_capacity(plan, 1, round & 2 ? alone.peak / 2 : alone.peak);
		if (round & 2)
			memid_plan_set_capacity(plan, 2, alone.peak / 2 + 2);

		for (long nth = 1;; nth += 1 + nth / 40, failures++) {
			int code;

			countdown = nth;
			code = ERRNO_OF(memid_plan_solve(plan, &options, NULL));
			if (countdown > 0)
				break;
			ASSERT_EQ(ENOMEM, code);
			get_offsets(plan, program.count, after);
			ASSERT_EQ(0, memcmp(before, after, program.count * sizeof(*after)));
		}
		countdown = 0;
		memid_plan_free(plan);
	}
	EXPECT_GT(failures, 500);
	EXPECT_EQ(0, __lsan_do_recoverable_leak_check());
}

TEST_HARNESS_MAIN
