// SPDX-License-Identifier: GPL-2.0
/* How the arena grows and learns, through the inline path that ASan turns off. */
#include "alloc_checks.h"
#include "alloc_costs.h"

FIXTURE(arena) {
	struct memid_policy policy;
	struct memid_arena *arena;
	struct memid_mark empty;
};

FIXTURE_VARIANT(arena) {
	const char *policy;
};

FIXTURE_VARIANT_ADD(arena, unbound) { "unbound" };
FIXTURE_VARIANT_ADD(arena, preferred) { "ddr" };

FIXTURE_SETUP(arena)
{
	ASSERT_EQ(0, prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	ASSERT_EQ(0, memid_policy_parse(&self->policy, variant->policy));
	self->arena = memid_arena_new(&self->policy, PAGE);
	ASSERT_NE(NULL, self->arena);
	self->empty = memid_arena_checkpoint(self->arena);
}

FIXTURE_TEARDOWN(arena)
{
	memid_arena_free(self->arena);
}

#define ARENA (self->arena)
#define STATS (stats_of(ARENA))

/* Two phases of mixed sizes and alignments, with inner scopes. The peak is in the second. */
static void workload(struct memid_arena *arena)
{
	MEMID_ARENA_SCOPE(arena);

	for (size_t phase = 1; phase <= 2; phase++) {
		MEMID_ARENA_SCOPE(arena);

		for (size_t i = 0, size = 24 * phase; size < 3 * MIB * phase; i++, size *= 3) {
			filled(arena, size, (size_t)8 << i % 4 * 4);
			MEMID_ARENA_SCOPE(arena);

			filled(arena, 2 * size + 8, 64);
		}
	}
}

static void expect_to_learn(struct __test_metadata *_metadata, struct memid_arena *arena)
{
	struct memid_arena_stats learnt;
	struct costs before, spent;

	start_counting();
	before = costs_now();
	workload(arena);
	spent = costs_since(before);
	learnt = stats_of(arena);
	EXPECT_GT(spent.calls, 0);
	EXPECT_GT(spent.faults, PAGES(8 * MIB));
	EXPECT_GT(learnt.spills, 2);
	EXPECT_GE(learnt.capacity, learnt.peak);
	EXPECT_LE(learnt.capacity, learnt.peak + 2 * MIB);

	/* One pass has taught it: the second differs only in padding. */
	before = costs_now();
	workload(arena);
	EXPECT_LT(costs_since(before).faults, PAGES(MIB));
	EXPECT_LE(stats_of(arena).peak, learnt.peak + 64 * 1024);

	learnt = stats_of(arena);
	before = costs_now();
	for (int pass = 3; pass <= 6; pass++)
		workload(arena);
	spent = costs_since(before);
	EXPECT_EQ(0, spent.calls);
	EXPECT_EQ(0, spent.faults);
	EXPECT_EQ(learnt.spills, stats_of(arena).spills);
}

TEST_F(arena, needs_no_kernel_from_the_third_pass)
{
	expect_to_learn(_metadata, ARENA);
}

TEST_F(arena, learns_though_it_is_never_empty)
{
	char *outer = filled(ARENA, 5000, 0);

	expect_to_learn(_metadata, ARENA);
	EXPECT_TRUE(intact(outer, 5000));
	EXPECT_EQ(5000, STATS.used);
}

TEST_F(arena, learns_under_a_lazy_policy)
{
	self->policy.flags = MEMID_POLICY_LAZY;
	ASSERT_EQ(0, memid_arena_rebind(ARENA, &self->policy, 0));
	expect_to_learn(_metadata, ARENA);
}

TEST_F(arena, learns_any_workload_by_the_third_pass)
{
	start_counting();
	for (unsigned int seed = 0; seed < 25; seed++) {
		struct memid_arena *arena = memid_arena_new(&self->policy, 1);
		struct costs before = {};

		filled(arena, seed * 333, 1);
		for (int pass = 1; pass <= 4; pass++) {
			struct memid_mark marks[40];
			unsigned int state = seed, depth = 0;

			if (pass == 3)
				before = costs_now();
			MEMID_ARENA_SCOPE(arena);

			for (int step = 0; step < 40; step++) {
				size_t size = rand_r(&state) % (16 << rand_r(&state) % 15);

				marks[depth++] = memid_arena_checkpoint(arena);
				filled(arena, size, (size_t)8 << rand_r(&state) % 14);
				if (rand_r(&state) % 6)
					continue;
				depth = rand_r(&state) % depth;
				ASSERT_EQ(0, memid_arena_reset(arena, marks[depth]));
			}
		}
		ASSERT_EQ(0, costs_since(before).calls) TH_LOG("seed %u", seed);
		ASSERT_EQ(0, costs_since(before).faults) TH_LOG("seed %u", seed);
		memid_arena_free(arena);
	}
}

TEST_F(arena, reset_keeps_the_pages_and_trim_returns_them)
{
	size_t before = anonymous_bytes();
	char *outer = filled(ARENA, 104, 0);
	struct memid_mark mark = memid_arena_checkpoint(ARENA);

	filled(ARENA, MIB / 2, 0);
	filled(ARENA, 4 * MIB, 0);
	filled(ARENA, 7 * MIB, 0);
	EXPECT_EQ(3, STATS.regions);
	ASSERT_EQ(0, memid_arena_reset(ARENA, mark));
	EXPECT_GE(anonymous_bytes(), before + 23 * MIB / 2);

	memid_arena_trim(ARENA);
	EXPECT_LT(anonymous_bytes(), before + MIB / 4);
	EXPECT_EQ(PAGE, STATS.capacity);
	EXPECT_GE(STATS.peak, 23 * MIB / 2);
	EXPECT_TRUE(intact(outer, 104));
	filled(ARENA, MIB, 0);
	EXPECT_EQ(0, memid_arena_reset(ARENA, mark));
}

TEST_F(arena, a_spill_takes_the_idle_pages_along)
{
	size_t before = anonymous_bytes();
	struct costs costs;

	filled(ARENA, MIB / 2, 0);
	filled(ARENA, 7 * MIB, 0);
	ASSERT_EQ(0, memid_arena_reset(ARENA, self->empty));

	costs = costs_now();
	filled(ARENA, 8, 0);
	filled(ARENA, 9 * MIB, 0);
	EXPECT_EQ(2, STATS.regions);
	EXPECT_LT(costs_since(costs).faults, PAGES(2 * MIB));
	EXPECT_LT(anonymous_bytes(), before + 10 * MIB);
}

TEST_F(arena, padding_for_the_old_block_does_not_overrun_the_new)
{
	for (size_t align = PAGE; align <= 32 * MIB; align *= 2) {
		struct memid_arena *arena;
		char *addr;

		self->policy.flags = MEMID_POLICY_LAZY;
		arena = memid_arena_new(&self->policy, 1);
		/* The old cursor needs no padding, and then a page less than the most. */
		for (int round = 0; round < 2; round++) {
			size_t size = (17 * PAGE << round * 6) + align;

			addr = memid_arena_alloc(arena, size, align);
			ASSERT_NE(NULL, addr);
			EXPECT_EQ(0, (uintptr_t)addr % align);
			addr[0] = addr[size - 1] = 1;
			EXPECT_LE(stats_of(arena).used, stats_of(arena).capacity);
		}
		memid_arena_free(arena);
	}
}

TEST_F(arena, rolling_back_at_the_end_of_a_block_does_not_grow_it)
{
	/* Each of these ends what is committed, and the second also what is reserved. */
	for (size_t outer = PAGE; outer <= 16 * PAGE; outer *= 16) {
		struct memid_arena *arena = memid_arena_new(&self->policy, PAGE);
		size_t mapped = 0;

		filled(arena, outer, 1);
		for (int round = 0; round < 10000; round++) {
			MEMID_ARENA_SCOPE(arena);

			filled(arena, 8, 8);
			mapped = mapped ?: address_space();
		}
		EXPECT_LE(stats_of(arena).capacity, 2 * outer);
		EXPECT_LE(stats_of(arena).spills, 2);
		EXPECT_EQ(mapped, address_space());
		memid_arena_free(arena);
	}
}

TEST_F(arena, an_exact_fit_does_not_spill)
{
	struct memid_arena *arena = memid_arena_new(&self->policy, MIB);
	struct costs before;

	start_counting();
	before = costs_now();
	filled(arena, MIB - 64, MIB);
	filled(arena, 32, 32);
	EXPECT_NE(NULL, (memid_arena_alloc)(arena, 32, 32));
	filled(arena, 0, 64);
	EXPECT_EQ(0, costs_since(before).calls);
	EXPECT_EQ(0, stats_of(arena).spills);
	EXPECT_EQ(MIB, stats_of(arena).used);

	filled(arena, 1, 1);
	EXPECT_EQ(1, stats_of(arena).spills);
}

TEST_F(arena, the_inline_path_and_the_function_agree)
{
	struct memid_arena *twin = memid_arena_new(&self->policy, PAGE);
	size_t size = 0;

	for (size_t i = 0; i < 2000; i++) {
		size_t align = i % 9 ? (size_t)1 << i % 9 >> 1 : 0;
		uintptr_t a = (uintptr_t)memid_arena_alloc(ARENA, size++, align);
		uintptr_t b = (uintptr_t)(memid_arena_alloc)(twin, i, align);

		ASSERT_EQ(0, a % (align ?: _Alignof(max_align_t)));
		ASSERT_EQ(a % HUGE_PAGE, b % HUGE_PAGE);
		ASSERT_EQ(stats_of(twin).used, STATS.used);
	}
}

TEST_F(arena, zero_sizes_give_aligned_addresses)
{
	filled(ARENA, 0, 0);
	EXPECT_EQ(0, STATS.used);
	memid_arena_trim(ARENA);
	EXPECT_EQ(0, STATS.capacity);
	filled(ARENA, 0, 64);
	EXPECT_EQ(0, memid_arena_rebind(ARENA, NULL, PMBIND_F_MOVE));
	EXPECT_EQ(0, memid_arena_bytes_on(ARENA, 0));
	filled(ARENA, 1, 1);
	filled(ARENA, 0, MIB);
	EXPECT_EQ(0, memid_arena_reset(ARENA, self->empty));
}

TEST_F(arena, absurd_requests_change_nothing)
{
	char *live = filled(ARENA, 104, 0);

	for (size_t less = 0; less <= 2 * PAGE; less += less / 2 + 1)
		EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_arena_alloc(ARENA, SIZE_MAX - less, 64)));
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_arena_alloc(ARENA, -(uintptr_t)live, 1)));
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_arena_alloc(ARENA, SIZE_MAX / 4, SIZE_MAX / 8 + 1)));
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_arena_alloc(ARENA, SIZE_MAX / 8, 1)));
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_arena_alloc(ARENA, 8, SIZE_MAX / 2 + 1)));
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_arena_alloc(ARENA, 8, SIZE_MAX)));
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_arena_alloc(ARENA, 8, 24)));

	EXPECT_EQ(104, STATS.peak);
	EXPECT_EQ(0, STATS.spills);
	EXPECT_EQ(live + 104, filled(ARENA, 8, 8));
}

TEST_F(arena, five_gib_do_not_wrap)
{
	struct memid_mark mark;
	char *huge, *after;

	self->policy.flags = MEMID_POLICY_LAZY;
	ASSERT_EQ(0, memid_arena_rebind(ARENA, &self->policy, 0));
	huge = memid_arena_alloc(ARENA, 5 * GIB, 64);
	if (!can_overcommit(5 * GIB)) {
		EXPECT_EQ(NULL, huge);
		return;
	}

	ASSERT_NE(NULL, huge);
	huge[5 * GIB - 1] = 1;
	mark = memid_arena_checkpoint(ARENA);
	after = filled(ARENA, 8, 8);
	EXPECT_EQ(huge + 5 * GIB, after);
	ASSERT_EQ(0, memid_arena_reset(ARENA, mark));
	EXPECT_EQ(5 * GIB, STATS.used);
	EXPECT_EQ(5 * GIB + 8, STATS.peak);
}

TEST_F(arena, keeps_to_its_limit)
{
	char *live;

	filled(ARENA, 4 * MIB, 0);
	EXPECT_EQ(EBUSY, ERRNO_OF(memid_arena_set_limit(ARENA, MIB)));
	ASSERT_EQ(0, memid_arena_reset(ARENA, self->empty));
	ASSERT_EQ(0, memid_arena_set_limit(ARENA, MIB + 8));
	EXPECT_EQ(MIB + 8, STATS.limit);

	live = filled(ARENA, MIB, 0);
	EXPECT_EQ(MIB + PAGE, bytes_present(live, 4 * MIB));
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_arena_alloc(ARENA, 9, 1)));
	EXPECT_NE(NULL, strstr(memid_last_error(), "limit"));
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_arena_alloc(ARENA, 100 * MIB, 1)));
	filled(ARENA, 8, 1);

	/* Nor does a step of growth go past it. */
	ASSERT_EQ(0, memid_arena_set_limit(ARENA, MIB + 3 * PAGE));
	filled(ARENA, PAGE, 1);
	EXPECT_EQ(MIB + 3 * PAGE, bytes_present(live, 4 * MIB));
	ASSERT_EQ(0, memid_arena_set_limit(ARENA, SIZE_MAX));
	filled(ARENA, MIB, 1);
	EXPECT_TRUE(intact(live, MIB));
}

TEST_F(arena, a_mark_of_a_freed_arena_is_foreign_to_its_successor)
{
	memid_arena_free(ARENA);
	ARENA = memid_arena_new(&self->policy, PAGE);
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_arena_reset(ARENA, self->empty)));
}

TEST_F(arena, gives_back_all_of_its_address_space)
{
	size_t before = 0;

	/* The first round lets malloc() settle. */
	for (int round = 0; round < 4; round++) {
		struct memid_arena *arena = memid_arena_new(&self->policy, 1);

		filled(arena, 5000, 0);
		workload(arena);
		memid_arena_trim(arena);
		filled(arena, MIB, 0);
		memid_arena_free(arena);
		before = before ?: address_space();
	}
	EXPECT_EQ(before, address_space());
}

TEST_HARNESS_MAIN
