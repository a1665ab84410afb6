// SPDX-License-Identifier: GPL-2.0
/* The arena's marks, scopes and poison. arena_bare_test.c has its inline path and its costs. */
#include <pthread.h>
#include <sanitizer/asan_interface.h>

#include "alloc_checks.h"

FIXTURE(arena) {
	struct memid_arena *arena;
	struct memid_mark empty;
};

FIXTURE_SETUP(arena)
{
	self->arena = memid_arena_new(NULL, PAGE);
	ASSERT_NE(NULL, self->arena);
	self->empty = memid_arena_checkpoint(self->arena);
}

FIXTURE_TEARDOWN(arena)
{
	memid_arena_free(self->arena);
	memid_arena_free(NULL);
}

#define ARENA	(self->arena)
#define USED	(stats_of(ARENA).used)

TEST_F(arena, nested_checkpoints_unwind_across_spills)
{
	struct memid_mark marks[6];
	size_t used[6], size = 104;
	char *live[6];

	for (int i = 0; i < 6; i++, size *= 9) {
		used[i] = USED;
		marks[i] = memid_arena_checkpoint(ARENA);
		live[i] = filled(ARENA, size, 8);
	}
	EXPECT_GE(stats_of(ARENA).regions, 3);

	for (int i = 6; i--;) {
		size /= 9;
		EXPECT_TRUE(intact(live[i], size));
		ASSERT_EQ(0, memid_arena_reset(ARENA, marks[i]));
		EXPECT_EQ(used[i], USED);
		/* This would show in an outer allocation that it overlapped. */
		memset(memid_arena_alloc(ARENA, size, 1), 0, size);
	}
	EXPECT_EQ(1, stats_of(ARENA).regions);
}

TEST_F(arena, a_stale_mark_is_refused_even_after_the_arena_has_regrown)
{
	struct memid_mark inner;
	char *live;

	filled(ARENA, 64, 0);
	inner = memid_arena_checkpoint(ARENA);
	ASSERT_EQ(0, memid_arena_reset(ARENA, inner));
	ASSERT_EQ(0, memid_arena_reset(ARENA, self->empty));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_arena_reset(ARENA, inner)));

	live = filled(ARENA, 128, 0);
	ASSERT_EQ(0, memid_arena_reset(ARENA, memid_arena_checkpoint(ARENA)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_arena_reset(ARENA, inner)));
	EXPECT_NE(NULL, strstr(memid_last_error(), "stale"));
	EXPECT_EQ(128, USED);
	EXPECT_TRUE(intact(live, 128));
	EXPECT_EQ(0, memid_arena_reset(ARENA, self->empty));
}

TEST_F(arena, a_foreign_mark_is_refused)
{
	struct memid_arena *other = memid_arena_new(NULL, 0);
	struct memid_mark zeroes = {};

	filled(ARENA, 64, 0);
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_arena_reset(ARENA, memid_arena_checkpoint(other))));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_arena_reset(other, self->empty)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_arena_reset(ARENA, zeroes)));
	EXPECT_EQ(64, USED);
	memid_arena_free(other);
}

TEST_F(arena, a_bad_policy_or_hint_is_refused)
{
	struct memid_policy policy = { .mode = PMBIND_PREFERRED, .nr_ids = 1, .ids = { 4000 } };

	EXPECT_EQ(ENODEV, ERRNO_OF_NULL(memid_arena_new(&policy, 0)));
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_arena_new(NULL, SIZE_MAX)));
	filled(ARENA, 8, 0);
	filled(ARENA, MIB, 0);
	EXPECT_EQ(ENODEV, ERRNO_OF(memid_arena_rebind(ARENA, &policy, 0)));
	EXPECT_NE(NULL, memid_arena_alloc(ARENA, MIB, 0));
}

static size_t used_in_scope(struct memid_arena *arena, int depth)
{
	for (int i = 0; i < 3; i++) {
		MEMID_ARENA_SCOPE(arena);

		filled(arena, 1024, 0);
		if (i == depth)
			return stats_of(arena).used;
	}
	return 0;
}

TEST_F(arena, a_scope_resets_on_every_way_out)
{
	struct memid_arena *arenas[] = { ARENA, NULL }, **next = arenas;

	filled(ARENA, 64, 0);
	EXPECT_EQ(64 + 1024, used_in_scope(ARENA, 2));
	EXPECT_EQ(64, USED);

	for (;;) {
		MEMID_ARENA_SCOPE(*next++);
		MEMID_ARENA_SCOPE(ARENA);

		filled(ARENA, MIB, 0);
		goto out;
	}
out:
	EXPECT_EQ(64, USED);
	EXPECT_EQ(arenas + 1, next);
}

static bool all_poisoned(const char *addr, size_t len)
{
	for (size_t i = 0; i < len; i++)
		if (!__asan_address_is_poisoned(addr + i))
			return false;
	return true;
}

TEST_F(arena, poisons_what_is_reset_and_nothing_that_lives)
{
	char *outer = filled(ARENA, 40, 0), *near, *far;
	struct memid_mark mark = memid_arena_checkpoint(ARENA);

	EXPECT_TRUE(all_poisoned(outer + 40, PAGE - 40));
	near = filled(ARENA, 1000, 0);
	far = filled(ARENA, MIB, 0);
	EXPECT_EQ(2, stats_of(ARENA).regions);
	EXPECT_EQ(near + 1000, __asan_region_is_poisoned(near, 1001));
	EXPECT_EQ(NULL, __asan_region_is_poisoned(far, MIB));

	ASSERT_EQ(0, memid_arena_reset(ARENA, mark));
	EXPECT_TRUE(all_poisoned(near, 1000));
	EXPECT_TRUE(all_poisoned(far, MIB));
	EXPECT_EQ(NULL, __asan_region_is_poisoned(outer, 40));
}

TEST_F(arena, leaves_no_poison_where_others_may_map)
{
	char *first = filled(ARENA, 8 * PAGE - 64, 0), *second = filled(ARENA, MIB, 0);

	ASSERT_EQ(0, memid_arena_reset(ARENA, self->empty));
	EXPECT_EQ(NULL, __asan_region_is_poisoned(first, 8 * PAGE));
	memid_arena_trim(ARENA);
	EXPECT_EQ(NULL, __asan_region_is_poisoned(second, MIB));

	first = filled(ARENA, 8, 0);
	second = filled(ARENA, MIB + 8, 0);
	memid_arena_free(ARENA);
	ARENA = NULL;
	EXPECT_EQ(NULL, __asan_region_is_poisoned(first, PAGE));
	EXPECT_EQ(NULL, __asan_region_is_poisoned(second, MIB + PAGE));
}

static void *use_default_arena(void *main_arena)
{
	if (memid_arena_default() == main_arena)
		return NULL;
	return filled(memid_arena_default(), MIB, PAGE);
}

TEST(each_thread_has_a_default_arena_until_it_exits)
{
	struct memid_arena *mine = memid_arena_default();
	pthread_t thread;
	void *theirs;

	ASSERT_NE(NULL, mine);
	EXPECT_EQ(mine, memid_arena_default());
	ASSERT_EQ(0, pthread_create(&thread, NULL, use_default_arena, mine));
	ASSERT_EQ(0, pthread_join(thread, &theirs));
	ASSERT_NE(NULL, theirs);
	EXPECT_EQ(0, bytes_present(theirs, MIB));

	filled(mine, 64, 0);
	memid_arena_free(mine);
	EXPECT_EQ(0, stats_of(memid_arena_default()).used);
}

TEST_HARNESS_MAIN
