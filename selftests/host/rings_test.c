// SPDX-License-Identifier: GPL-2.0
/* The memory of scoped rings: which ring serves, when it is reclaimed, and a full ring. */
#include <pthread.h>
#include <sched.h>
#include <stdalign.h>

#include "../harness.h"
#include "rings.h"

#define SIZE	1000
#define MS	1000000ULL

FIXTURE(ring) {
	struct memid_rings *rings;
};

FIXTURE_SETUP(ring)
{
	self->rings = new_rings(3, SIZE);
}

FIXTURE_TEARDOWN(ring)
{
	memid_rings_free(self->rings);
}

#define RINGS		(self->rings)
#define USED(ring)	(stats_of(RINGS, ring).used)
#define TRY(size)	ERRNO_OF_NULL(memid_scope_try_alloc(RINGS, size, 1))

/* Allocates in a scope of its own, and returns the task that keeps the memory. */
static int64_t occupy(struct memid_rings *rings, size_t size, char **addr)
{
	char *block;
	int64_t task;

	begin(rings);
	block = alloc(rings, size);
	task = SUBMIT(rings, WRITES(block, size));
	end(rings);
	if (addr)
		*addr = block;
	return task;
}

TEST_F(ring, each_depth_has_its_own_and_the_deepest_is_shared)
{
	for (int depth = 0; depth < 100000; depth++) {
		begin(RINGS);
		if (depth < 10)
			EXPECT_EQ(depth < 2 ? depth : 2, memid_rings_find(RINGS, alloc(RINGS, 10)));
	}
	EXPECT_EQ(80, USED(2));

	for (int depth = 100000; depth > 2; depth--)
		end(RINGS);
	EXPECT_EQ(0, USED(2));
	EXPECT_EQ(1, memid_rings_find(RINGS, alloc(RINGS, 10)));
	EXPECT_EQ(20, USED(1));
	EXPECT_EQ(ENOENT, ERRNO_OF(memid_rings_find(RINGS, self)));
}

TEST_F(ring, inner_memory_does_not_wait_behind_outer)
{
	begin(RINGS);
	SUBMIT(RINGS, WRITES(alloc(RINGS, SIZE), SIZE));
	for (int i = 0; i < 100; i++)
		complete(RINGS, occupy(RINGS, SIZE, NULL));
	EXPECT_EQ(SIZE, USED(0));
	EXPECT_EQ(0, USED(1));
}

TEST_F(ring, memory_is_kept_until_its_scope_ends)
{
	begin(RINGS);
	complete(RINGS, SUBMIT(RINGS, WRITES(alloc(RINGS, 100), 100)));
	EXPECT_EQ(100, USED(0));
	end(RINGS);
	EXPECT_EQ(0, USED(0));
}

TEST_F(ring, a_view_from_an_inner_scope_keeps_the_outer_allocation)
{
	int64_t task;
	char *matrix;

	begin(RINGS);
	matrix = alloc(RINGS, 800);
	begin(RINGS);
	task = SUBMIT(RINGS, READS(matrix + 410, 10, { 4, 100 }));
	EXPECT_EQ(0, memid_rings_find(RINGS, matrix + 410));
	end(RINGS);
	end(RINGS);

	EXPECT_EQ(800, USED(0));
	complete(RINGS, task);
	EXPECT_EQ(0, USED(0));
}

TEST_F(ring, a_task_keeps_its_memory_after_a_write_has_retired_its_entry)
{
	char *block;
	int64_t first = occupy(RINGS, 100, &block);

	complete(RINGS, SUBMIT(RINGS, WRITES(block, 100)));
	EXPECT_EQ(100, USED(0));
	complete(RINGS, first);
	EXPECT_EQ(0, USED(0));
}

TEST_F(ring, is_reclaimed_first_in_first_out)
{
	int64_t tasks[3];

	begin(RINGS);
	for (int i = 0; i < 3; i++)
		tasks[i] = SUBMIT(RINGS, WRITES(alloc(RINGS, 100), 100));
	end(RINGS);

	complete(RINGS, tasks[1]);
	EXPECT_EQ(300, USED(0));
	complete(RINGS, tasks[0]);
	EXPECT_EQ(100, USED(0));
	EXPECT_EQ(300, stats_of(RINGS, 0).peak);
}

TEST_F(ring, full_is_not_taken_for_empty)
{
	int64_t first = occupy(RINGS, 400, NULL), second = occupy(RINGS, 600, NULL), third;

	complete(RINGS, first);
	/* Now the newest byte is next to the oldest, in the middle. */
	third = occupy(RINGS, 400, NULL);
	EXPECT_EQ(SIZE, USED(0));
	begin(RINGS);
	EXPECT_EQ(EAGAIN, TRY(1));
	EXPECT_EQ(1, stats_of(RINGS, 0).stalls);

	complete(RINGS, second);
	complete(RINGS, third);
	EXPECT_EQ(0, USED(0));
	EXPECT_EQ(0, TRY(SIZE));
}

TEST_F(ring, an_exact_fit_is_served_on_both_sides_of_the_wrap)
{
	char *base;
	int64_t first = occupy(RINGS, 300, &base);

	occupy(RINGS, 500, NULL);
	complete(RINGS, first);
	begin(RINGS);
	EXPECT_EQ(EAGAIN, TRY(301));
	EXPECT_EQ(base + 800, alloc(RINGS, 200));
	EXPECT_EQ(EAGAIN, TRY(301));
	EXPECT_EQ(base, alloc(RINGS, 300));
	EXPECT_EQ(EAGAIN, TRY(1));
}

TEST_F(ring, an_empty_ring_parked_in_the_middle_serves_its_whole_size)
{
	char *base;

	complete(RINGS, occupy(RINGS, SIZE / 2, &base));
	begin(RINGS);
	EXPECT_EQ(base, alloc(RINGS, SIZE));
	memset(base, 1, SIZE);
}

TEST_F(ring, zero_bytes_take_no_space_and_never_wait)
{
	char *nothing;

	begin(RINGS);
	nothing = memid_scope_alloc(RINGS, 0, 256);
	ASSERT_NE(NULL, nothing);
	EXPECT_EQ(0, (uintptr_t)nothing % 256);
	SUBMIT(RINGS, WRITES(nothing, 0));
	EXPECT_EQ(0, USED(0));

	alloc(RINGS, SIZE);
	EXPECT_EQ(0, TRY(0));
	end(RINGS);
	EXPECT_EQ(0, USED(0));
}

TEST_F(ring, allocations_are_aligned)
{
	struct memid_rings *large = new_rings(1, 16 * MIB);

	begin(large);
	for (size_t align = 1; align <= 4 * MIB; align *= 2) {
		char *addr = memid_scope_alloc(large, 3, align);

		ASSERT_NE(NULL, addr);
		EXPECT_EQ(0, (uintptr_t)addr % align);
	}
	EXPECT_EQ(0, (uintptr_t)memid_scope_alloc(large, 1, 0) % alignof(max_align_t));
	memid_rings_free(large);
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

TEST_F(ring, a_timed_wait_runs_out)
{
	int64_t task = occupy(RINGS, SIZE, NULL);
	uint64_t start = now_ns();

	begin(RINGS);
	EXPECT_EQ(ETIMEDOUT, ERRNO_OF_NULL(memid_scope_timed_alloc(RINGS, 1, 1, 30 * MS)));
	EXPECT_GE(now_ns() - start, 30 * MS);
	EXPECT_EQ(ETIMEDOUT, ERRNO_OF_NULL(memid_scope_timed_alloc(RINGS, 1, 1, 0)));
	complete(RINGS, task);
	EXPECT_NE(NULL, memid_scope_timed_alloc(RINGS, SIZE, 1, 0));
}

struct slow_tasks {
	struct memid_rings *rings;
	int64_t tasks[2];
};

/* Completes each task once the main thread waits for it. */
static void *complete_slowly(void *arg)
{
	struct slow_tasks *slow = arg;

	for (int i = 1; i >= 0; i--) {
		while (!strstr(read_text("/proc/self/status"), "State:\tS"))
			sched_yield();
		complete(slow->rings, slow->tasks[i]);
	}
	return NULL;
}

TEST_F(ring, a_full_ring_waits_for_another_thread)
{
	for (int timed = 0; timed < 2; timed++) {
		struct slow_tasks slow = { RINGS };
		pthread_t thread;

		for (int i = 0; i < 2; i++)
			slow.tasks[i] = occupy(RINGS, SIZE / 2, NULL);
		ASSERT_EQ(0, pthread_create(&thread, NULL, complete_slowly, &slow));

		begin(RINGS);
		EXPECT_NE(NULL, timed ? memid_scope_timed_alloc(RINGS, 1, 1, UINT64_MAX) :
					memid_scope_alloc(RINGS, 1, 1));
		/* The first completion was of no use, so it waited for both. */
		EXPECT_EQ(EINVAL, ERRNO_OF(memid_task_complete(RINGS, slow.tasks[0])));
		end(RINGS);
		pthread_join(thread, NULL);
	}
}

TEST_F(ring, a_scope_larger_than_its_ring_is_edeadlk_with_the_size_that_serves)
{
	begin(RINGS);
	SUBMIT(RINGS, WRITES(alloc(RINGS, 601), 601));
	EXPECT_EQ(EDEADLK, ERRNO_OF_NULL(memid_scope_alloc(RINGS, 600, 64)));
	EXPECT_NE(NULL, strstr(memid_last_error(), " 1240 would serve"));
	EXPECT_EQ(1240, stats_of(RINGS, 0).needed);
	EXPECT_EQ(EDEADLK, TRY(400));
	EXPECT_EQ(EDEADLK, ERRNO_OF_NULL(memid_scope_timed_alloc(RINGS, 400, 1, UINT64_MAX)));
	EXPECT_EQ(EDEADLK, TRY(SIZE_MAX));
	EXPECT_EQ(SIZE_MAX, stats_of(RINGS, 0).needed);
	EXPECT_EQ(0, TRY(399));

	begin(RINGS);
	EXPECT_EQ(EDEADLK, TRY(SIZE + 1));
	EXPECT_EQ(SIZE + 1, stats_of(RINGS, 1).needed);
}

TEST_F(ring, ended_scopes_behind_an_open_one_in_the_shared_ring_are_edeadlk)
{
	for (int i = 0; i < 3; i++)
		begin(RINGS);
	alloc(RINGS, 100);
	complete(RINGS, occupy(RINGS, 800, NULL));
	begin(RINGS);
	EXPECT_EQ(EDEADLK, ERRNO_OF_NULL(memid_scope_alloc(RINGS, 200, 1)));
	EXPECT_EQ(1100, stats_of(RINGS, 2).needed);
}

TEST(a_scope_of_70_kib_fits_in_100_behind_an_unfinished_task)
{
	const size_t kib = 1024;
	struct memid_rings *rings = new_rings(1, 100 * kib);
	int64_t earlier = occupy(rings, 35 * kib, NULL), writer, reader;
	char *first, *second;

	begin(rings);
	first = alloc(rings, 30 * kib);
	memset(first, 1, 30 * kib);
	ASSERT_EQ(EAGAIN, ERRNO_OF_NULL(memid_scope_try_alloc(rings, 40 * kib, 1)));
	complete(rings, earlier);
	second = alloc(rings, 40 * kib);
	memset(second, 2, 40 * kib);
	EXPECT_TRUE(first[0] == 1 && !memcmp(first, first + 1, 30 * kib - 1));
	EXPECT_EQ(0, memid_rings_find(rings, second + 40 * kib - 1));

	writer = SUBMIT(rings, WRITES(second, 40 * kib));
	reader = SUBMIT(rings, READS(second + 100, 1), READS(first + 100, 1));
	EXPECT_TRUE(WAITED_FOR(writer));
	end(rings);

	begin(rings);
	complete(rings, writer);
	EXPECT_EQ(EAGAIN, ERRNO_OF_NULL(memid_scope_try_alloc(rings, 1, 1)));
	complete(rings, reader);
	EXPECT_EQ(first - 35 * kib, alloc(rings, 100 * kib));
	memid_rings_free(rings);
}

TEST(a_scope_that_overflows_takes_no_more_memory_than_its_ring)
{
	struct memid_rings *rings = new_rings(1, 100 * PAGE);
	char *base, *blocks[3];
	int64_t earlier = occupy(rings, 50 * PAGE, &base);

	begin(rings);
	blocks[0] = alloc(rings, 30 * PAGE);
	complete(rings, earlier);
	blocks[1] = alloc(rings, 30 * PAGE);
	ASSERT_EQ(base, blocks[1]);
	fill(blocks[0], 30 * PAGE);
	fill(blocks[1], 30 * PAGE);

	/* What is free is in two pieces of 20 pages. */
	blocks[2] = alloc(rings, 40 * PAGE);
	EXPECT_EQ(100 * PAGE, bytes_present(base, 200 * PAGE));
	EXPECT_EQ(100 * PAGE, stats_of(rings, 0).committed);
	EXPECT_EQ(100 * PAGE, stats_of(rings, 0).used);
	fill(blocks[2], 40 * PAGE);
	EXPECT_TRUE(intact(blocks[0], 30 * PAGE) && intact(blocks[1], 30 * PAGE));
	end(rings);

	begin(rings);
	EXPECT_EQ(base, alloc(rings, 100 * PAGE));
	EXPECT_EQ(100 * PAGE, bytes_present(base, 100 * PAGE));
	EXPECT_EQ(100 * PAGE, bytes_present(base, 200 * PAGE));
	memid_rings_free(rings);
}

/*
 * Runs a scope while a task keeps the first @offset bytes of a ring of @size. If @nested,
 * each block is from a scope within that of the last. Returns 0, or the size that it needs.
 */
static size_t run_scope_at(size_t offset, size_t size, bool nested)
{
	static const size_t blocks[][2] = { { 30, 1 }, { 101, 32 }, { 64, 4 } };
	struct memid_rings *rings = new_rings(1, size);
	int64_t earlier = occupy(rings, offset, NULL);
	size_t needed;

	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++) {
		if (!i || nested)
			begin(rings);
		while (!memid_scope_try_alloc(rings, blocks[i][0], blocks[i][1]) && errno == EAGAIN)
			complete(rings, earlier);
	}
	needed = stats_of(rings, 0).needed;
	memid_rings_free(rings);
	return needed;
}

TEST(whether_a_scope_fits_does_not_depend_on_where_it_begins)
{
	/* With their padding, the blocks end at 30, 133 and 200. */
	for (int nested = 0; nested < 2; nested++) {
		for (size_t offset = 0; offset < 200; offset++) {
			ASSERT_EQ(0, run_scope_at(offset, 200, nested));
			ASSERT_EQ(200, run_scope_at(offset, 199, nested));
		}
	}
}

TEST_F(ring, a_scope_too_large_is_edeadlk_also_where_the_wrap_would_save_its_padding)
{
	int64_t earlier = occupy(RINGS, 900, NULL);

	begin(RINGS);
	alloc(RINGS, 100);
	complete(RINGS, earlier);
	EXPECT_EQ(EDEADLK, ERRNO_OF_NULL(memid_scope_try_alloc(RINGS, 900, 64)));
	EXPECT_EQ(128 + 900, stats_of(RINGS, 0).needed);
}

TEST(rings_differ_in_size_and_policy_and_are_populated_in_steps)
{
	struct memid_policy lazy = { .flags = MEMID_POLICY_LAZY };
	struct memid_ring_config configs[] = { { NULL, 256 * MIB }, { &lazy, 2 * MIB } };
	struct memid_rings *rings = memid_rings_new_each(configs, 2);
	char *first, *block;

	ASSERT_NE(NULL, rings);
	begin(rings);
	first = alloc(rings, PAGE);
	EXPECT_EQ(2 * MIB, bytes_present(first, 256 * MIB));
	fill(first, PAGE);

	/* Far more than a region reserves ahead of its first step. */
	block = alloc(rings, 33 * MIB);
	EXPECT_EQ(first + PAGE, block);
	EXPECT_EQ(34 * MIB, bytes_present(first, 256 * MIB));
	EXPECT_TRUE(intact(first, PAGE));
	EXPECT_EQ(34 * MIB, stats_of(rings, 0).committed);

	begin(rings);
	EXPECT_EQ(0, bytes_present(alloc(rings, 2 * MIB), 2 * MIB));
	EXPECT_EQ(EDEADLK, ERRNO_OF_NULL(memid_scope_alloc(rings, 1, 1)));
	EXPECT_EQ(2 * MIB, stats_of(rings, 1).size);
	memid_rings_free(rings);
}

TEST(the_default_rings_serve_any_depth)
{
	struct memid_rings *rings = memid_rings_new(NULL, PAGE);
	char *block;

	ASSERT_NE(NULL, rings);
	for (int depth = 0; depth < 200; depth++) {
		begin(rings);
		block = memid_scope_alloc(rings, 16, 0);
		ASSERT_NE(NULL, block);
		memset(block, 1, 16);
	}
	EXPECT_EQ(MEMID_RINGS_DEFAULT - 1, memid_rings_find(rings, block));
	memid_rings_free(rings);
	memid_rings_free(NULL);
}

TEST(a_depth_that_allocates_nothing_takes_no_memory)
{
	struct memid_rings *rings = memid_rings_new(NULL, 64 * MIB);
	char *block;

	ASSERT_NE(NULL, rings);
	for (int depth = 0; depth < 3; depth++)
		begin(rings);
	/* A ring that drains starts over, so it never gets past its first step. */
	for (int i = 0; i < 200; i++)
		complete(rings, occupy(rings, MIB, &block));

	EXPECT_EQ(2 * MIB, bytes_present(block, 64 * MIB));
	for (int ring = 0; ring < MEMID_RINGS_DEFAULT; ring++)
		EXPECT_EQ(ring == 3 ? 2 * MIB : 0, stats_of(rings, ring).committed);
	memid_rings_free(rings);
}

TEST(bad_descriptions_are_refused)
{
	struct memid_policy missing = { .mode = PMBIND_BIND, .nr_ids = 1, .ids = { 9999 } };
	struct memid_ring_config configs[65] = { { NULL, PAGE }, { &missing, PAGE } };

	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_rings_new(NULL, 0)));
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_rings_new(NULL, SIZE_MAX)));
	EXPECT_EQ(ENOMEM, ERRNO_OF_NULL(memid_rings_new(NULL, SIZE_MAX / 8)));
	EXPECT_EQ(ENODEV, ERRNO_OF_NULL(memid_rings_new_each(configs, 2)));
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_rings_new_each(configs, 0)));
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_rings_new_each(configs, 65)));
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_rings_new_each(NULL, 1)));
	configs[0].reserved[5] = 1;
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_rings_new_each(configs, 1)));
}

TEST_F(ring, bad_calls_are_refused)
{
	struct memid_ring_stats stats;

	EXPECT_EQ(EINVAL, TRY(1));
	EXPECT_NE(NULL, strstr(memid_last_error(), "memid_scope_begin"));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_scope_end(RINGS)));
	begin(RINGS);
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_scope_alloc(RINGS, 1, 24)));
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_scope_alloc(RINGS, 1, SIZE_MAX / 2 + 1)));
	EXPECT_EQ(ERANGE, ERRNO_OF(memid_rings_stats(RINGS, 3, &stats)));
	EXPECT_EQ(0, USED(0));

	EXPECT_EQ(EINVAL, ERRNO_OF(memid_rings_stats(RINGS, 0, NULL)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_rings_find(NULL, self)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_scope_begin(NULL)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_scope_end(NULL)));
	EXPECT_EQ(EINVAL, ERRNO_OF_NULL(memid_scope_alloc(NULL, 1, 1)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_task_submit(NULL, NULL, 0, NULL, NULL)));
	EXPECT_EQ(EINVAL, ERRNO_OF(memid_task_complete(NULL, 0)));
}

TEST_HARNESS_MAIN
